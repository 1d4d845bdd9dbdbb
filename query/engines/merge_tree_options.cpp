#include "query/engines/merge_tree_options.h"

#include <algorithm>

#include "core/error.h"
#include "core/text/strings.h"
#include "sql/parser.h"
#include "sql/printer.h"

namespace varve {
namespace {

constexpr std::string_view kEncodingHints[] = {"alp", "default", "delta",   "doubledelta",
                                               "fpc", "gcd",     "gorilla", "t64"};

// They tune ClickHouse's files, syncs and merges, which Varve lays out and schedules in its own way.
constexpr std::string_view kTuningSettings[] = {
    "add_minmax_index_for_numeric_columns",
    "add_minmax_index_for_string_columns",
    "add_minmax_index_for_temporal_columns",
    "allow_experimental_replacing_merge_with_cleanup",
    "allow_remote_fs_zero_copy_replication",
    "allow_suspicious_indices",
    "allow_vertical_merges_from_compact_to_wide_parts",
    "always_fetch_merged_part",
    "auto_statistics_types",
    "cleanup_delay_period",
    "cleanup_delay_period_random_add",
    "cleanup_thread_preferred_points_per_iteration",
    "compress_marks",
    "compress_primary_key",
    "enable_block_number_column",
    "enable_block_offset_column",
    "enable_mixed_granularity_parts",
    "enable_vertical_merge_algorithm",
    "fsync_after_insert",
    "fsync_part_directory",
    "inactive_parts_to_delay_insert",
    "inactive_parts_to_throw_insert",
    "index_granularity",
    "index_granularity_bytes",
    "map_serialization_version",
    "marks_compression_codec",
    "max_bytes_to_merge_at_min_space_in_pool",
    "max_cleanup_delay_period",
    "max_compress_block_size",
    "max_delay_to_insert",
    "max_file_name_length",
    "max_merge_selecting_sleep_ms",
    "max_number_of_merges_with_ttl_in_pool",
    "max_parts_in_total",
    "max_parts_to_merge_at_once",
    "max_replicated_logs_to_keep",
    "max_replicated_merges_in_queue",
    "max_suspicious_broken_parts",
    "merge_max_block_size",
    "merge_max_block_size_bytes",
    "merge_selecting_sleep_ms",
    "min_bytes_for_compact_part",
    "min_bytes_for_full_part_storage",
    "min_bytes_for_wide_part",
    "min_compress_block_size",
    "min_index_granularity_bytes",
    "min_level_for_wide_part",
    "min_merge_bytes_to_use_direct_io",
    "min_replicated_logs_to_keep",
    "min_rows_for_compact_part",
    "min_rows_for_full_part_storage",
    "min_rows_for_wide_part",
    "nullable_serialization_version",
    "number_of_free_entries_in_pool_to_execute_mutation",
    "number_of_free_entries_in_pool_to_lower_max_size_of_merge",
    "old_parts_lifetime",
    "optimize_row_order",
    "parts_to_delay_insert",
    "parts_to_throw_insert",
    "prewarm_mark_cache",
    "primary_key_compression_codec",
    "primary_key_lazy_load",
    "primary_key_ratio_of_unique_prefix_values_to_skip_suffix_columns",
    "ratio_of_defaults_for_sparse_serialization",
    "remove_empty_parts",
    "replace_long_file_name_to_hash",
    "serialization_info_version",
    "string_serialization_version",
    "use_const_adaptive_granularity",
    "use_minimalistic_part_header_in_zookeeper",
    "use_primary_key_cache",
    "vertical_merge_algorithm_min_bytes_to_activate",
    "vertical_merge_algorithm_min_columns_to_activate",
    "vertical_merge_algorithm_min_rows_to_activate",
    "write_final_mark",
    "write_marks_for_substreams_in_compact_parts",
};

int zstd_level(const ast::Function* call) {
  constexpr uint64_t kMaxLevel = 22;
  if (!call || call->arguments.empty()) return 1;
  const auto* level = call->arguments[0]->as<ast::Literal>();
  if (call->arguments.size() > 1 || !level || !level->value.is<uint64_t>() || level->value.as<uint64_t>() > kMaxLevel) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "ZSTD takes one level from 1 to {}, not {}.", kMaxLevel,
                to_sql(call->arguments));
  }
  return level->value.as<int>();
}

bool is_on(const ast::Setting& setting) {
  if (setting.value != Value(0) && setting.value != Value(1)) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "The setting {} is 0 or 1.", setting.name);
  }
  return setting.value == Value(1);
}

uint64_t count_of(const ast::Setting& setting) {
  if (setting.value.is<uint64_t>()) return setting.value.as<uint64_t>();
  throw Error(ErrorCode::BAD_ARGUMENTS, "The setting {} is a whole number that is not negative.", setting.name);
}

Codec codec_of(const ast::Setting& setting) {
  if (!setting.value.is<std::string>()) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "The setting {} is a codec in quotes, such as 'ZSTD(3)'.", setting.name);
  }
  return setting.value.string().empty() ? Codec() : bind_codec({parse_expression(setting.value.string())}, {});
}

// There is one disk.
bool names_default_storage(const ast::Setting& setting) {
  return (setting.name == "storage_policy" || setting.name == "disk") && setting.value == Value("default");
}

}  // namespace

Codec bind_codec(const ast::Expressions& codecs, Codec table_default) {
  Codec codec = table_default;
  for (const ast::ExpressionPtr& written : codecs) {
    const auto* call = written->as<ast::Function>();
    const auto* identifier = written->as<ast::Identifier>();
    const std::string name = to_lower(call ? call->name : identifier ? identifier->full_name() : "");
    if (name == "none") {
      codec = {Codec::Method::none};
    } else if (name == "lz4" || name == "lz4hc" || name == "zxc") {
      codec = {Codec::Method::lz4};
    } else if (name == "zstd") {
      codec = {Codec::Method::zstd, zstd_level(call)};
    } else if (name == "default" && call && !call->arguments.empty()) {
      throw Error(ErrorCode::BAD_ARGUMENTS, "The codec Default takes no arguments.");
    } else if (std::ranges::count(kEncodingHints, name) == 0) {
      throw Error(ErrorCode::UNKNOWN_CODEC, "The codec {} is unknown or not implemented. Use LZ4, ZSTD or NONE.",
                  to_sql(*written));
    }
  }
  return codec;
}

MergeTreeSettings bind_merge_tree_settings(const ast::Settings& settings) {
  MergeTreeSettings bound;
  for (const ast::Setting& setting : settings) {
    if (setting.name == "allow_nullable_key") {
      bound.allow_nullable_key = is_on(setting);
    } else if (setting.name == "allow_floating_point_partition_key") {
      bound.allow_floating_point_partition_key = is_on(setting);
    } else if (setting.name == "default_compression_codec") {
      bound.default_codec = codec_of(setting);
    } else if (setting.name == "max_bytes_to_merge_at_max_space_in_pool") {
      bound.merging.max_result_bytes = count_of(setting);
    } else if (setting.name == "merge_with_ttl_timeout") {
      bound.merging.longest_ttl_pause_seconds = count_of(setting);
    } else if (setting.name == "ttl_only_drop_parts") {
      bound.merging.ttl_only_drops_parts = is_on(setting);
    } else if (std::ranges::count(kTuningSettings, setting.name) == 0 && !names_default_storage(setting)) {
      const std::vector<std::string> known(std::begin(kTuningSettings), std::end(kTuningSettings));
      throw Error(ErrorCode::UNKNOWN_SETTING, "The MergeTree setting {} is unknown or not implemented.{}",
                  backquote_if_needed(setting.name), did_you_mean(setting.name, known));
    }
  }
  return bound;
}

}  // namespace varve
