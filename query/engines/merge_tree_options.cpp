#include "query/engines/merge_tree_options.h"

#include <algorithm>

#include "core/error.h"
#include "core/text/strings.h"
#include "sql/printer.h"

namespace varve {
namespace {

constexpr std::string_view kEncodingHints[] = {"default", "delta", "doubledelta", "fpc", "gcd", "gorilla", "t64"};

// They tune ClickHouse's files, syncs and merges, which Varve lays out and schedules in its own way.
constexpr std::string_view kTuningSettings[] = {
    "allow_suspicious_indices",
    "compress_marks",
    "compress_primary_key",
    "enable_mixed_granularity_parts",
    "enable_vertical_merge_algorithm",
    "fsync_after_insert",
    "fsync_part_directory",
    "index_granularity",
    "index_granularity_bytes",
    "max_compress_block_size",
    "max_parts_in_total",
    "max_suspicious_broken_parts",
    "merge_max_block_size",
    "min_bytes_for_full_part_storage",
    "min_bytes_for_wide_part",
    "min_compress_block_size",
    "min_index_granularity_bytes",
    "min_rows_for_wide_part",
    "old_parts_lifetime",
    "parts_to_delay_insert",
    "parts_to_throw_insert",
    "ratio_of_defaults_for_sparse_serialization",
    "use_minimalistic_part_header_in_zookeeper",
    "vertical_merge_algorithm_min_bytes_to_activate",
    "vertical_merge_algorithm_min_columns_to_activate",
    "vertical_merge_algorithm_min_rows_to_activate",
    "write_final_mark",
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

}  // namespace

Codec bind_codec(const ast::Expressions& codecs) {
  Codec codec;
  for (const ast::ExpressionPtr& written : codecs) {
    const auto* call = written->as<ast::Function>();
    const auto* identifier = written->as<ast::Identifier>();
    const std::string name = to_lower(call ? call->name : identifier ? identifier->full_name() : "");
    if (name == "none") {
      codec = {Codec::Method::none};
    } else if (name == "lz4" || name == "lz4hc") {
      codec = {Codec::Method::lz4};
    } else if (name == "zstd") {
      codec = {Codec::Method::zstd, zstd_level(call)};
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
    } else if (std::ranges::count(kTuningSettings, setting.name) == 0) {
      const std::vector<std::string> known(std::begin(kTuningSettings), std::end(kTuningSettings));
      throw Error(ErrorCode::UNKNOWN_SETTING, "The MergeTree setting {} is unknown or not implemented.{}",
                  backquote_if_needed(setting.name), did_you_mean(setting.name, known));
    }
  }
  return bound;
}

}  // namespace varve
