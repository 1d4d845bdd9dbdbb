// server/watch/watch_tables.h: the system tables for watching a server. What they are given outlives every statement.
#pragma once

#include <string>

namespace varve {

class Metrics;
class QueryLog;
class Tables;

// events, metrics, asynchronous_metrics, errors and disks.
void attach_metric_tables(Tables& tables, const Metrics& metrics);

void attach_query_log_table(Tables& tables, QueryLog& log);

}  // namespace varve
