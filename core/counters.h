// core/counters.h: what this process has done and is doing, for the system tables and /metrics. Thread-safe.
//
// To count something new, add a line to one of the two lists: its name here and in Prometheus, its name in the system
// table, which is ClickHouse's if that has one, and what it means.
#pragma once

#include <cstdint>
#include <ctime>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"

#define VARVE_EVENTS(X)                                                                                              \
  X(queries, "Query", "Statements that have ended, well or not.")                                                    \
  X(select_queries, "SelectQuery", "SELECTs that have ended.")                                                       \
  X(insert_queries, "InsertQuery", "INSERTs that have ended.")                                                       \
  X(failed_queries, "FailedQuery", "Statements that have failed.")                                                   \
  X(failed_select_queries, "FailedSelectQuery", "SELECTs that have failed.")                                         \
  X(failed_insert_queries, "FailedInsertQuery", "INSERTs that have failed.")                                         \
  X(query_microseconds, "QueryTimeMicroseconds", "The time that statements have taken.")                             \
  X(select_microseconds, "SelectQueryTimeMicroseconds", "The time that SELECTs have taken.")                         \
  X(insert_microseconds, "InsertQueryTimeMicroseconds", "The time that INSERTs have taken.")                         \
  X(selected_rows, "SelectedRows", "Rows that statements have read.")                                                \
  X(selected_bytes, "SelectedBytes", "Bytes that statements have read.")                                             \
  X(inserted_rows, "InsertedRows", "Rows that successful statements have written.")                                  \
  X(inserted_bytes, "InsertedBytes", "Bytes that successful statements have written, before compression.")           \
  X(deduplicated_inserts, "DuplicatedInsertedBlocks", "INSERTs that repeated an earlier one, and stored nothing.")   \
  X(delayed_inserts, "DelayedInserts", "INSERTs that were slowed because a partition had too many parts.")           \
  X(merges, "Merge", "Merges that were started.")                                                                    \
  X(spilled_bytes, "ExternalProcessingCompressedBytesTotal", "Bytes that queries have spilled to disk.")             \
  X(bytes_from_shards, "DistributedReceivedBytes", "Bytes that other nodes have sent in answer to reads of shards.") \
  X(part_fetches, "ReplicatedPartFetches", "Parts that were fetched from other replicas.")                           \
  X(failed_part_fetches, "ReplicatedPartFailedFetches", "Tries to fetch a part that no replica gave.")               \
  X(zookeeper_requests, "ZooKeeperTransactions", "Requests to ZooKeeper.")                                           \
  X(zookeeper_connections, "ZooKeeperInit", "Connections to ZooKeeper that were made.")                              \
  X(finished_ddl_tasks, "FinishedDDLTasks", "ON CLUSTER statements that this node has finished, well or not.")       \
  X(logged_warnings, "LogWarning", "Warnings in the server's log.")                                                  \
  X(logged_errors, "LogError", "Errors in the server's log.")                                                        \
  X(dropped_query_log_rows, "DroppedQueryLogRows", "Rows of the query log that were lost for want of a disk.")

#define VARVE_GAUGES(X)                                                                       \
  X(connections, "HTTPConnection", "Connections from clients and from other nodes.")          \
  X(running_merges, "Merge", "Merges that are running.")                                      \
  X(running_fetches, "ReplicatedFetch", "Parts that are being fetched from other replicas.")  \
  X(zookeeper_connected, "ZooKeeperSession", "1 while the server is connected to ZooKeeper.") \
  X(pending_ddl_tasks, "PendingDDLTasks", "Entries of the DDL queue that this node has seen and not passed.")

namespace varve::counters {

#define VARVE_COUNTER_ENUMERATOR(id, name, description) id,
enum class Event : uint8_t { VARVE_EVENTS(VARVE_COUNTER_ENUMERATOR) };  // These only grow.
enum class Gauge : uint8_t { VARVE_GAUGES(VARVE_COUNTER_ENUMERATOR) };
#undef VARVE_COUNTER_ENUMERATOR

void add(Event event, uint64_t amount = 1);
void set(Gauge gauge, uint64_t value);

// Adds one to a gauge for as long as it lives.
class InProgress {
 public:
  explicit InProgress(Gauge gauge);
  InProgress(const InProgress&) = delete;
  InProgress& operator=(const InProgress&) = delete;
  ~InProgress();

 private:
  const Gauge gauge_;
};

struct Reading {
  std::string_view id;
  std::string_view name;
  std::string_view description;
  uint64_t value = 0;
};

std::vector<Reading> read_events();
std::vector<Reading> read_gauges();

// How often one code has come up, and its latest case.
struct ErrorTally {
  ErrorCode code = ErrorCode::UNKNOWN_EXCEPTION;
  uint64_t count = 0;
  time_t time = 0;
  std::string message;
  std::string query_id;  // Empty for background work.
};

// For an error that ends a statement, or an attempt at background work.
void add(const Error& error);

std::vector<ErrorTally> read_errors();  // In the order of their codes.

}  // namespace varve::counters
