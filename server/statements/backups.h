// server/statements/backups.h: BACKUP and RESTORE as statements: their ids, ASYNC, and system.backups.
//
// Thread-safe. Destroying it cancels those that run in the background, and waits for them.
#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "query/select.h"

namespace varve {

class DistributedDdl;
class Error;
class ProcessList;
class Tables;
struct Process;

namespace shards {
class Service;
}

class Backups {
 public:
  // Attaches system.backups. All of them outlive it.
  Backups(Tables& tables, ProcessList& processes, DistributedDdl& ddl, shards::Service& shards);
  ~Backups();

  // Gives one row, with the id and the status. `process` is the statement's own.
  SelectResult run(const ast::Statement& statement, const Process& process, const QueryContext& context);

 private:
  struct Operation;
  struct Listed;

  void add(const std::shared_ptr<Operation>& operation);
  void start_in_background(Operation& operation, Process process, const QueryContext& context);
  void carry_out(Operation& operation, const QueryContext& context);
  void finish(Operation& operation, const Error* failure);
  std::vector<Listed> list() const;

  ProcessList& processes_;
  DistributedDdl& ddl_;
  shards::Service& shards_;
  mutable std::mutex mutex_;
  std::list<std::shared_ptr<Operation>> operations_;  // From old to new.
};

}  // namespace varve
