// server/scrubber.h: finds damaged parts before a query does, and checks those that a failed read has made suspect.
//
// At start it opens every footer. Later it reads all parts again and again, at a bounded rate. Between passes it costs
// one timer. What it finds goes to check_part(), and from there to the replicas.
#pragma once

#include <atomic>
#include <memory>

#include "config/config.h"
#include "replication/async/scope.h"
#include "storage/catalog/snapshot.h"

namespace varve {

class Catalog;

class Scrubber {
 public:
  Scrubber(Catalog& catalog, Runtime& runtime, ScrubConfig config);  // Starts it.
  ~Scrubber();

 private:
  Task<> start();
  Task<> keep_checking_suspects();
  Task<> keep_scrubbing();
  Task<> scrub(std::weak_ptr<DataFile> file);

  // These block.
  void open_footers() const;
  void check_suspects() const;
  void throw_if_stopping() const;

  Catalog& catalog_;
  const ScrubConfig config_;
  Scope scope_;
  std::atomic<bool> is_stopping_ = false;
};

}  // namespace varve
