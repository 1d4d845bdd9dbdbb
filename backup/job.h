// backup/job.h: one BACKUP or RESTORE on one node, in the steps that ON CLUSTER keeps in time on several.
//
// Making a job does all that can be checked beforehand, and shows nothing. Destroying one before keep() undoes it.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backup/manifest.h"
#include "sql/ast/statement.h"

namespace varve::backup {

struct Request {
  // Fills in the current database, and refuses by name the settings that are not implemented.
  static Request parse(const ast::Backup& statement, const QueryContext& context);
  ast::Backup to_statement() const;  // What another node needs of it.

  bool is_restore = false;
  std::vector<ast::Backup::Element> elements;
  Address address;
  std::optional<Address> base;

  bool structure_only = false;
  bool allow_non_empty_tables = false;
  bool allow_different_table_def = false;
  bool select_sequential_consistency = true;

  bool is_async = false;
  std::string id;  // May be empty.
};

// Thread-safe.
struct Tally {
  std::atomic<uint64_t> files = 0;  // That the tables consist of.
  std::atomic<uint64_t> bytes = 0;
  std::atomic<uint64_t> copied_files = 0;  // That were written or read so far.
  std::atomic<uint64_t> copied_bytes = 0;
};

class Job {
 public:
  virtual ~Job() = default;
  virtual void carry_out() = 0;
  virtual void keep() = 0;
};

// The arguments that are references must outlive the job.
std::unique_ptr<Job> prepare_backup(const Request& request, Tally& tally, const QueryContext& context);

// `contents` are what the backup's manifest has, perhaps without the rows that another node restores.
std::unique_ptr<Job> prepare_restore(const Request& request, const Manifest& contents, Tally& tally,
                                     const QueryContext& context);

}  // namespace varve::backup
