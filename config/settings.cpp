#include "config/settings.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <variant>

#include "config/accepted_settings.h"
#include "config/changed_settings.h"
#include "config/quantity.h"
#include "core/error.h"
#include "core/text/strings.h"

namespace varve {
namespace {

std::optional<bool> parse_flag(std::string_view text) {
  if (text == "1" || equals_ignoring_case(text, "true")) return true;
  if (text == "0" || equals_ignoring_case(text, "false")) return false;
  return std::nullopt;
}

// Each kind of setting names its field, and says how text becomes its value and the reverse.

struct Flag {
  static constexpr std::string_view kType = "Bool";
  bool Settings::* field;

  std::optional<bool> parse(std::string_view text) const { return parse_flag(text); }
  std::string print(bool value) const { return value ? "1" : "0"; }
  std::string expected() const { return "0 or 1"; }
};

struct Count {
  static constexpr std::string_view kType = "UInt64";
  uint64_t Settings::* field;
  uint64_t maximum = INT64_MAX;
  std::optional<uint64_t> automatic = {};  // What 'auto' stands for, if it is allowed.

  std::optional<uint64_t> parse(std::string_view text) const {
    if (text == "auto") return automatic;
    const std::optional<uint64_t> number = parse_quantity(text);
    return number && *number <= maximum ? number : std::nullopt;
  }
  std::string print(uint64_t value) const { return value > maximum ? "auto" : std::to_string(value); }
  std::string expected() const {
    return fmt::format("a whole number from 0 to {}{}", maximum, automatic ? ", or 'auto'" : "");
  }
};

std::optional<double> parse_number(std::string_view text) {
  double number = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  return failure != std::errc() || end != text.end() || std::isnan(number) ? std::nullopt : std::optional(number);
}

struct Share {
  static constexpr std::string_view kType = "Float";
  double Settings::* field;

  std::optional<double> parse(std::string_view text) const {
    const std::optional<double> share = parse_number(text);
    return share && *share >= 0 && *share <= 1 ? share : std::nullopt;
  }
  std::string print(double value) const { return fmt::format("{}", value); }
  std::string expected() const { return "a number from 0 to 1"; }
};

struct Seconds {
  static constexpr std::string_view kType = "Seconds";
  static constexpr double kLongest = 1e9;  // Thirty years: as good as forever, and safe to add to a clock.
  std::chrono::milliseconds Settings::* field;
  bool may_be_negative = false;

  std::optional<std::chrono::milliseconds> parse(std::string_view text) const {
    const std::optional<double> seconds = parse_number(text);
    if (!seconds || (*seconds < 0 && !may_be_negative)) return std::nullopt;
    return std::chrono::milliseconds(static_cast<int64_t>(std::ceil(std::clamp(*seconds, -kLongest, kLongest) * 1000)));
  }
  std::string print(std::chrono::milliseconds value) const { return fmt::format("{}", value.count() / 1000.0); }
  std::string expected() const { return "a number of seconds"; }
};

struct Milliseconds {
  static constexpr std::string_view kType = "Milliseconds";
  static constexpr uint64_t kLongest = Seconds::kLongest * 1000;
  std::chrono::milliseconds Settings::* field;

  std::optional<std::chrono::milliseconds> parse(std::string_view text) const {
    const std::optional<uint64_t> number = parse_quantity(text);
    if (!number) return std::nullopt;
    return std::chrono::milliseconds(std::min(*number, kLongest));
  }
  std::string print(std::chrono::milliseconds value) const { return std::to_string(value.count()); }
  std::string expected() const { return "a whole number of milliseconds"; }
};

struct Character {
  static constexpr std::string_view kType = "Char";
  char Settings::* field;

  std::optional<char> parse(std::string_view text) const {
    return text.size() == 1 ? std::optional(text[0]) : std::nullopt;
  }
  std::string print(char value) const { return {value}; }
  std::string expected() const { return "one character"; }
};

struct Text {
  static constexpr std::string_view kType = "String";
  std::string Settings::* field;
  std::string_view choices = {};  // Between bars. Empty allows any text.

  std::optional<std::string> parse(std::string_view text) const {
    const std::vector<std::string_view> allowed = split(choices, '|');
    if (!choices.empty() && std::find(allowed.begin(), allowed.end(), text) == allowed.end()) return std::nullopt;
    return std::string(text);
  }
  std::string print(const std::string& value) const { return value; }
  std::string expected() const { return fmt::format("one of {}", choices); }
};

struct Definition {
  std::string_view name;
  std::variant<Flag, Count, Share, Seconds, Milliseconds, Character, Text> kind;
  std::string_view description;
  std::string_view alias = {};
};

constexpr uint64_t kMostThreads = 65536;

constexpr Definition kDefinitions[] = {
    {"alter_sync", Count{&Settings::alter_sync, 2},
     "Which replicas ALTER, TRUNCATE and OPTIMIZE wait for: none (0), this one (1) or all (2).",
     "replication_alter_partitions_sync"},
    {"cast_keep_nullable", Flag{&Settings::cast_keep_nullable}, "CAST of a Nullable value gives a Nullable type."},
    {"check_query_single_value_result", Flag{&Settings::check_query_single_value_result},
     "CHECK TABLE answers with one 1 or 0 in place of a row for each part."},
    {"date_time_input_format", Text{&Settings::date_time_input_format, "basic|best_effort|best_effort_us"},
     "best_effort_us reads 01/02/2024 with the month first. The other two read the same spellings."},
    {"date_time_output_format", Text{&Settings::date_time_output_format, "simple|iso|unix_timestamp"},
     "How the output formats spell a time."},
    {"distributed_ddl_task_timeout", Seconds{&Settings::distributed_ddl_task_timeout, true},
     "How long ON CLUSTER waits for the hosts. Zero does not wait, and a negative number waits without end."},
    {"enable_http_compression", Flag{&Settings::enable_http_compression},
     "Compresses a result as Accept-Encoding allows."},
    {"enable_positional_arguments", Flag{&Settings::enable_positional_arguments},
     "A number in GROUP BY or ORDER BY names a column of the result."},
    {"engine_file_truncate_on_insert", Flag{&Settings::engine_file_truncate_on_insert},
     "INSERT INTO FUNCTION file() replaces a file that exists."},
    {"final", Flag{&Settings::final}, "Reads every table as if FINAL followed its name."},
    {"force_optimize_skip_unused_shards", Count{&Settings::force_optimize_skip_unused_shards, 2},
     "With optimize_skip_unused_shards, refuses a query with no filter on the sharding key, if there is one (1) or "
     "always (2)."},
    {"format_csv_delimiter", Character{&Settings::format_csv_delimiter}, "The character between CSV fields."},
    {"format_csv_null_representation", Text{&Settings::format_csv_null_representation}, "How CSV spells NULL."},
    {"format_tsv_null_representation", Text{&Settings::format_tsv_null_representation},
     "How TabSeparated spells NULL."},
    {"http_headers_progress_interval_ms", Milliseconds{&Settings::http_headers_progress_interval_ms},
     "The time between two X-ClickHouse-Progress headers."},
    {"http_wait_end_of_query", Flag{&Settings::http_wait_end_of_query},
     "Holds back the whole result, so that a late error still gets its HTTP status.", "wait_end_of_query"},
    {"http_zlib_compression_level", Count{&Settings::http_zlib_compression_level, 9},
     "How hard gzip and deflate work on a result, from 1 to 9."},
    {"input_format_allow_errors_num", Count{&Settings::input_format_allow_errors_num},
     "How many bad rows of text are skipped before the input is refused."},
    {"input_format_allow_errors_ratio", Share{&Settings::input_format_allow_errors_ratio},
     "What share of the rows of text may be bad and skipped, if they are more than input_format_allow_errors_num."},
    {"input_format_csv_allow_invalid_utf8", Flag{&Settings::input_format_csv_allow_invalid_utf8},
     "Stores the bytes of a CSV file that is not UTF-8 as they are."},
    {"input_format_csv_allow_variable_number_of_columns",
     Flag{&Settings::input_format_csv_allow_variable_number_of_columns},
     "Missing fields of a CSV row take their defaults, and extra ones are skipped."},
    {"input_format_csv_detect_header", Flag{&Settings::input_format_csv_detect_header},
     "A first row of CSV that names the columns is a header."},
    {"input_format_csv_skip_first_lines", Count{&Settings::input_format_csv_skip_first_lines},
     "How many lines to skip at the start of CSV."},
    {"input_format_date_order", Text{&Settings::input_format_date_order, "auto|dmy|mdy"},
     "Whether the day or the month comes first in 01/02/2024. With auto, such a date is refused."},
    {"input_format_decimal_comma", Flag{&Settings::input_format_decimal_comma},
     "Numbers in CSV and TabSeparated have a decimal comma, as in 1.234,5."},
    {"input_format_encoding", Text{&Settings::input_format_encoding},
     "The encoding of text input, such as windows-1252. With auto it is UTF-8, or UTF-16 after a byte order mark."},
    {"input_format_hive_text_allow_variable_number_of_columns",
     Flag{&Settings::input_format_hive_text_allow_variable_number_of_columns},
     "Missing fields of a HiveText row are NULL, and extra ones are skipped."},
    {"input_format_hive_text_collection_items_delimiter",
     Character{&Settings::input_format_hive_text_collection_items_delimiter},
     "The character between the items of an array, a map or a struct in HiveText."},
    {"input_format_hive_text_escaped", Flag{&Settings::input_format_hive_text_escaped},
     "A backslash in HiveText escapes the character after it."},
    {"input_format_hive_text_fields_delimiter", Character{&Settings::input_format_hive_text_fields_delimiter},
     "The character between HiveText fields."},
    {"input_format_hive_text_map_keys_delimiter", Character{&Settings::input_format_hive_text_map_keys_delimiter},
     "The character between a key and its value in HiveText."},
    {"input_format_hive_text_null_representation", Text{&Settings::input_format_hive_text_null_representation},
     "How HiveText spells NULL."},
    {"input_format_null_as_default", Flag{&Settings::input_format_null_as_default},
     "NULL for a column that is not Nullable inserts the column's default."},
    {"input_format_skip_unknown_fields", Flag{&Settings::input_format_skip_unknown_fields},
     "Skips named fields that the table lacks."},
    {"input_format_tsv_allow_variable_number_of_columns",
     Flag{&Settings::input_format_tsv_allow_variable_number_of_columns},
     "Missing fields of a TabSeparated row take their defaults, and extra ones are skipped."},
    {"input_format_tsv_detect_header", Flag{&Settings::input_format_tsv_detect_header},
     "A first row of TabSeparated that names the columns is a header."},
    {"input_format_tsv_skip_first_lines", Count{&Settings::input_format_tsv_skip_first_lines},
     "How many lines to skip at the start of TabSeparated."},
    {"input_format_with_names_use_header", Flag{&Settings::input_format_with_names_use_header},
     "Matches fields to columns by the names in the header, and not by position."},
    {"insert_deduplicate", Flag{&Settings::insert_deduplicate},
     "A replicated table stores a repeated INSERT only once."},
    {"insert_deduplication_token", Text{&Settings::insert_deduplication_token},
     "Names an INSERT, so that a retry with the same token is stored only once."},
    {"insert_quorum", Count{&Settings::insert_quorum, INT32_MAX, Settings::kMajority},
     "How many replicas must hold an INSERT before it commits; 'auto' is a majority."},
    {"insert_quorum_timeout", Milliseconds{&Settings::insert_quorum_timeout},
     "How long an INSERT waits for its quorum."},
    {"join_use_nulls", Flag{&Settings::join_use_nulls}, "An outer join fills missing rows with NULL, not defaults."},
    {"limit", Count{&Settings::limit}, "Gives only this many rows of a SELECT's result. 0 is all."},
    {"log_comment", Text{&Settings::log_comment}, "A text for the statement's rows in system.query_log."},
    {"log_queries", Flag{&Settings::log_queries}, "Lists the statement in system.query_log."},
    {"max_execution_time", Seconds{&Settings::max_execution_time}, "Stops a statement after this long. 0 is never."},
    {"max_final_threads", Count{&Settings::max_final_threads, kMostThreads, 0},
     "The most threads that FINAL uses. 0 is max_threads."},
    {"max_memory_usage", Count{&Settings::max_memory_usage},
     "The most bytes that a statement may hold. 0 leaves only the server's limit."},
    {"max_query_size", Count{&Settings::max_query_size, 1 << 30},
     "The most bytes of SQL in a statement, not counting an INSERT's data."},
    {"max_result_rows", Count{&Settings::max_result_rows},
     "The most rows in a SELECT's result; see result_overflow_mode. 0 is no limit."},
    {"max_threads", Count{&Settings::max_threads, kMostThreads, 0},
     "The most threads that a statement uses. 0 is one for each core."},
    {"optimize_skip_unused_shards", Flag{&Settings::optimize_skip_unused_shards},
     "Vouches that every row lies on the shard of its key, so a filter on the key does not even ask the others."},
    {"output_format_arrow_compression_method",
     Text{&Settings::output_format_arrow_compression_method, "none|lz4_frame|zstd"}, "How Arrow output is compressed."},
    {"output_format_arrow_string_as_string", Flag{&Settings::output_format_arrow_string_as_string},
     "Arrow output marks a String as text, and not as bytes."},
    {"output_format_csv_crlf_end_of_line", Flag{&Settings::output_format_csv_crlf_end_of_line},
     "CSV lines end with CRLF."},
    {"offset", Count{&Settings::offset}, "Skips this many rows of a SELECT's result."},
    {"output_format_decimal_trailing_zeros", Flag{&Settings::output_format_decimal_trailing_zeros},
     "Writes a Decimal with all the digits of its scale."},
    {"output_format_json_array_of_rows", Flag{&Settings::output_format_json_array_of_rows},
     "JSONEachRow writes one array of all the rows."},
    {"output_format_json_escape_forward_slashes", Flag{&Settings::output_format_json_escape_forward_slashes},
     "JSON formats put a backslash before each slash."},
    {"output_format_json_quote_64bit_integers", Flag{&Settings::output_format_json_quote_64bit_integers},
     "JSON formats write integers of 64 bits and more as strings."},
    {"output_format_json_quote_denormals", Flag{&Settings::output_format_json_quote_denormals},
     "JSON formats write NaN and the infinities as strings, and not as null."},
    {"output_format_orc_compression_method",
     Text{&Settings::output_format_orc_compression_method, "none|snappy|lz4|zlib|zstd"},
     "How ORC output is compressed."},
    {"output_format_orc_string_as_string", Flag{&Settings::output_format_orc_string_as_string},
     "ORC output marks a String as text, and not as bytes."},
    {"output_format_parquet_compression_method",
     Text{&Settings::output_format_parquet_compression_method, "none|snappy|lz4|gzip|brotli|zstd"},
     "How Parquet output is compressed."},
    {"output_format_parquet_row_group_size", Count{&Settings::output_format_parquet_row_group_size},
     "The most rows in a row group of Parquet output."},
    {"output_format_parquet_string_as_string", Flag{&Settings::output_format_parquet_string_as_string},
     "Parquet output marks a String as text, and not as bytes."},
    {"output_format_pretty_max_rows", Count{&Settings::output_format_pretty_max_rows},
     "The most rows that a Pretty format shows."},
    {"output_format_tsv_crlf_end_of_line", Flag{&Settings::output_format_tsv_crlf_end_of_line},
     "TabSeparated lines end with CRLF."},
    {"output_format_write_statistics", Flag{&Settings::output_format_write_statistics},
     "JSON formats end with the time taken and the rows read."},
    {"prefer_column_name_to_alias", Flag{&Settings::prefer_column_name_to_alias},
     "A name that is both a column and an alias means the column."},
    {"prefer_localhost_replica", Flag{&Settings::prefer_localhost_replica},
     "A shard of which this node is a replica is read here."},
    {"query_plan_enable_optimizations", Flag{&Settings::query_plan_enable_optimizations},
     "Rewrites the plan to run faster. The result is the same without."},
    {"readonly", Count{&Settings::readonly, 2}, "1 forbids writes and changes of settings; 2 forbids only writes."},
    {"receive_timeout", Seconds{&Settings::receive_timeout}, "How long SYSTEM SYNC REPLICA waits."},
    {"s3_truncate_on_insert", Flag{&Settings::s3_truncate_on_insert},
     "INSERT INTO FUNCTION s3() replaces an object that exists."},
    {"result_overflow_mode", Text{&Settings::result_overflow_mode, "throw|break"},
     "Whether a result fails or just ends at max_result_rows."},
    {"select_sequential_consistency", Flag{&Settings::select_sequential_consistency},
     "A replica catches up with the log before it reads."},
    {"send_progress_in_http_headers", Flag{&Settings::send_progress_in_http_headers},
     "Sends X-ClickHouse-Progress headers until the result begins."},
    {"skip_unavailable_shards", Flag{&Settings::skip_unavailable_shards},
     "A query leaves out the shards of which no replica answers, and so gives a partial result."},
    {"transform_null_in", Flag{&Settings::transform_null_in}, "IN treats NULL as a value that equals itself."},
    {"use_hive_partitioning", Flag{&Settings::use_hive_partitioning},
     "Folders named key=value give file() and s3() a column for each key."},
};

const Definition* find_definition(std::string_view name) {
  for (const Definition& definition : kDefinitions) {
    if (definition.name == name || (!name.empty() && definition.alias == name)) return &definition;
  }
  return nullptr;
}

std::string value_of(const Definition& definition, const Settings& settings) {
  return std::visit([&](const auto& kind) { return kind.print(settings.*kind.field); }, definition.kind);
}

const AcceptedSetting& find_accepted(std::string_view name) {
  for (const AcceptedSetting& accepted : accepted_settings()) {
    if (accepted.name == name) return accepted;
  }
  std::vector<std::string> known;
  for (const Definition& definition : kDefinitions) known.emplace_back(definition.name);
  for (const AcceptedSetting& accepted : accepted_settings()) known.emplace_back(accepted.name);
  throw Error(ErrorCode::UNKNOWN_SETTING, "Unknown setting {}; system.settings lists those that Varve has.{}",
              quote_string(name), did_you_mean(name, known));
}

void check_accepted(std::string_view name, std::string_view text) {
  const char* only_value = find_accepted(name).only_value;
  if (only_value == nullptr || text == only_value) return;
  if (parse_flag(text) && parse_flag(text) == parse_flag(only_value)) return;
  throw Error(ErrorCode::NOT_IMPLEMENTED, "The setting {} = {} is not implemented; Varve always works as with {}", name,
              quote_string(text), only_value);
}

void check_changeable(std::string_view name, uint64_t readonly) {
  if (readonly == 1 || (readonly == 2 && name == "readonly")) {
    throw Error(ErrorCode::READONLY, "Cannot modify '{}' setting in readonly mode", name);
  }
}

std::string setting_text(std::string_view name, const Value& value) {
  if (value.is<std::string>()) return value.string();
  if (value.is<uint64_t>()) return std::to_string(value.as<uint64_t>());
  if (value.is<int64_t>()) return std::to_string(value.as<int64_t>());
  if (value.is_number()) return fmt::format("{}", value.as<double>());
  if (find_definition(name) == nullptr) find_accepted(name);
  throw Error(ErrorCode::BAD_ARGUMENTS, "The setting {} takes a number or a string", name);
}

}  // namespace

void Settings::set(std::string_view name, const Value& value) {
  const std::string text = setting_text(name, value);
  const Definition* definition = find_definition(name);
  if (definition == nullptr) return check_accepted(name, text);
  std::visit(
      [&](const auto& kind) {
        const auto parsed = kind.parse(text);
        if (!parsed) {
          throw Error(ErrorCode::BAD_ARGUMENTS, "The setting {} cannot be {}; it takes {}", name, quote_string(text),
                      kind.expected());
        }
        if (*parsed != this->*kind.field) check_changeable(name, readonly);
        this->*kind.field = *parsed;
      },
      definition->kind);
}

void Settings::reset(std::string_view name) {
  if (const Definition* definition = find_definition(name)) return set(name, value_of(*definition, Settings()));
  find_accepted(name);
}

std::vector<SettingDescription> Settings::describe() const {
  const Settings defaults;
  std::vector<SettingDescription> descriptions;
  for (const Definition& definition : kDefinitions) {
    descriptions.push_back({.name = std::string(definition.name),
                            .value = value_of(definition, *this),
                            .default_value = value_of(definition, defaults),
                            .type = std::visit([](const auto& kind) { return kind.kType; }, definition.kind),
                            .description = definition.description});
  }
  std::ranges::sort(descriptions, {}, &SettingDescription::name);
  return descriptions;
}

std::vector<std::pair<std::string, std::string>> changed_settings(const Settings& settings) {
  static const Settings kDefaults;
  std::vector<std::pair<std::string, std::string>> changed;
  for (const Definition& definition : kDefinitions) {
    const auto differs = [&](const auto& kind) { return settings.*kind.field != kDefaults.*kind.field; };
    if (std::visit(differs, definition.kind)) changed.emplace_back(definition.name, value_of(definition, settings));
  }
  return changed;
}

}  // namespace varve
