// server/system/system_tables.h: the system tables that describe the catalog and the server.
//
// Columns have ClickHouse's names and types. A column that has no meaning here is left out, unless clients select it.
#pragma once

namespace varve {

class LiveConfig;
class ProcessList;
class Replication;
class Tables;

// databases, tables and columns.
void attach_schema_tables(Tables& tables);

// The views of information_schema, which read those three.
void attach_information_schema(Tables& tables);

void attach_parts_table(Tables& tables);
void attach_mutations_table(Tables& tables);
void attach_detached_parts_table(Tables& tables);
void attach_followed_tables(Tables& tables);

// merges, detached_parts and data_skipping_indices.
void attach_merge_tree_tables(Tables& tables);

// settings, functions, formats, table_engines, data_type_families, keywords and projections.
void attach_feature_tables(Tables& tables);

// clusters, macros and processes. `config` and `processes` must outlive `tables`.
void attach_node_tables(Tables& tables, const LiveConfig& config, const ProcessList& processes,
                        Replication& replication);

}  // namespace varve
