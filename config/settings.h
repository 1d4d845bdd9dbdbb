// config/settings.h: what a URL parameter, SET or a SETTINGS clause may change for one statement.
//
// Names, defaults and meanings are ClickHouse's; settings.cpp describes each one. A setting is either a field here,
// and then it is honoured, or a tuning hint that cannot change a result (accepted_settings.cpp), or refused.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/types/value.h"

namespace varve {

// A row of system.settings.
struct SettingDescription {
  std::string name;
  std::string value;
  std::string default_value;
  std::string_view type;
  std::string_view description;
};

struct Settings {
  // The value of insert_quorum that is spelt 'auto'.
  static constexpr uint64_t kMajority = UINT64_MAX;

  // Throws UNKNOWN_SETTING, BAD_ARGUMENTS for a value of the wrong kind, or READONLY. `value` is a number or text.
  void set(std::string_view name, const Value& value);
  void reset(std::string_view name);  // SET name = DEFAULT.

  std::vector<SettingDescription> describe() const;  // Sorted by name.

  // Limits. Zero is no limit, and for threads it is all cores.
  uint64_t max_threads = 0;
  uint64_t max_final_threads = 0;
  uint64_t max_memory_usage = 0;
  std::chrono::milliseconds max_execution_time{0};
  uint64_t max_query_size = 262144;
  uint64_t readonly = 0;  // 1 forbids writes and changes of settings; 2 forbids only writes.

  // Queries.
  bool final = false;
  bool join_use_nulls = false;
  bool transform_null_in = false;
  bool cast_keep_nullable = false;
  bool prefer_column_name_to_alias = false;
  bool enable_positional_arguments = true;
  bool query_plan_enable_optimizations = true;
  bool check_query_single_value_result = false;

  // Replication and distributed DDL.
  bool insert_deduplicate = true;
  std::string insert_deduplication_token;
  uint64_t insert_quorum = 0;
  std::chrono::milliseconds insert_quorum_timeout{600'000};
  bool select_sequential_consistency = false;
  std::chrono::milliseconds distributed_ddl_task_timeout{180'000};  // Zero does not wait; negative waits forever.
  std::chrono::milliseconds receive_timeout{300'000};               // How long SYSTEM SYNC REPLICA waits.
  uint64_t alter_sync = 1;                                          // Wait for no replica (0), this one (1) or all (2).

  // Shards.
  bool skip_unavailable_shards = false;
  bool prefer_localhost_replica = true;
  bool optimize_skip_unused_shards = false;
  uint64_t force_optimize_skip_unused_shards = 0;

  // The query log.
  bool log_queries = true;
  std::string log_comment;

  // Formats.
  char format_csv_delimiter = ',';
  std::string format_csv_null_representation = "\\N";
  std::string format_tsv_null_representation = "\\N";
  std::string date_time_input_format = "best_effort";  // Or "basic" or "best_effort_us".
  std::string date_time_output_format = "simple";      // Or "iso" or "unix_timestamp".
  std::string input_format_date_order = "auto";        // Or "dmy" or "mdy". ClickHouse has no such setting.
  bool input_format_csv_allow_invalid_utf8 = false;    // Nor this one.
  uint64_t input_format_csv_skip_first_lines = 0;
  uint64_t input_format_tsv_skip_first_lines = 0;
  bool input_format_csv_detect_header = true;
  bool input_format_tsv_detect_header = true;
  bool input_format_skip_unknown_fields = true;
  bool input_format_null_as_default = true;
  bool input_format_with_names_use_header = true;
  bool output_format_json_quote_64bit_integers = false;
  bool output_format_json_quote_denormals = false;
  bool output_format_json_escape_forward_slashes = true;
  bool output_format_decimal_trailing_zeros = false;
  bool output_format_write_statistics = true;
  uint64_t output_format_pretty_max_rows = 1000;
  uint64_t input_format_allow_errors_num = 0;
  double input_format_allow_errors_ratio = 0;
  std::string input_format_encoding = "auto";
  bool input_format_decimal_comma = false;
  bool input_format_csv_allow_variable_number_of_columns = false;
  bool input_format_tsv_allow_variable_number_of_columns = false;
  char input_format_hive_text_fields_delimiter = '\x01';
  char input_format_hive_text_collection_items_delimiter = '\x02';
  char input_format_hive_text_map_keys_delimiter = '\x03';
  std::string input_format_hive_text_null_representation = "\\N";
  bool input_format_hive_text_escaped = false;
  bool input_format_hive_text_allow_variable_number_of_columns = true;
  bool output_format_csv_crlf_end_of_line = false;
  bool output_format_tsv_crlf_end_of_line = false;
  bool output_format_json_array_of_rows = false;
  std::string output_format_arrow_compression_method = "lz4_frame";
  bool output_format_arrow_string_as_string = true;
  std::string output_format_orc_compression_method = "zstd";
  bool output_format_orc_string_as_string = true;
  std::string output_format_parquet_compression_method = "zstd";
  uint64_t output_format_parquet_row_group_size = 1'000'000;
  bool output_format_parquet_string_as_string = true;

  // Files.
  bool engine_file_truncate_on_insert = false;
  bool s3_truncate_on_insert = false;
  bool use_hive_partitioning = true;

  // HTTP.
  bool http_wait_end_of_query = false;
  bool enable_http_compression = true;
  uint64_t http_zlib_compression_level = 3;
  bool send_progress_in_http_headers = false;
  std::chrono::milliseconds http_headers_progress_interval_ms{100};

  // The part of a SELECT's result that the client gets. Zero is no limit.
  uint64_t limit = 0;
  uint64_t offset = 0;
  uint64_t max_result_rows = 0;
  std::string result_overflow_mode = "throw";  // Or "break".
};

}  // namespace varve
