// server/watch/metrics.h: the figures about a server that both the system tables and /metrics show.
//
// Each is read when it is asked for, from memory alone, so all are there while ZooKeeper is down. None names a table.
//
// Thread-safe. Not for the replication loop, which some of them wait for.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "core/counters.h"

namespace varve {

class ProcessList;
class ServerMemory;
class Tables;

class Metrics {
 public:
  using Readings = std::vector<counters::Reading>;

  // All of them outlive it.
  Metrics(const std::string& data_dir, const Tables& tables, const ProcessList& processes, const ServerMemory& memory)
      : data_dir_(data_dir), tables_(tables), processes_(processes), memory_(memory) {}

  // Named after the system tables that ClickHouse has them in.
  Readings events() const;
  Readings metrics() const;
  Readings asynchronous_metrics() const;

  const std::string& data_dir() const { return data_dir_; }

 private:
  const std::string& data_dir_;
  const Tables& tables_;
  const ProcessList& processes_;
  const ServerMemory& memory_;
  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

}  // namespace varve
