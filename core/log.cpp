#include "core/log.h"

#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <atomic>

#include "core/counters.h"
#include "core/log_context.h"
#include "core/text/escape.h"
#include "core/text/utf8.h"

namespace varve::log {
namespace {

constexpr const char* kTextPattern = "%Y-%m-%d %H:%M:%S.%e %l %v";
constexpr const char* kJsonPattern = R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})";

std::atomic<Format> line_format = Format::text;

spdlog::logger& logger() {
  // Never destroyed, because other threads may log while the process exits.
  static auto* const instance = [] {
    auto* made = new spdlog::logger("varve", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern(kTextPattern);
    return made;
  }();
  return *instance;
}

spdlog::level::level_enum to_spdlog(Level level) {
  switch (level) {
    case Level::debug: return spdlog::level::debug;
    case Level::info: return spdlog::level::info;
    case Level::warning: return spdlog::level::warn;
    case Level::error: return spdlog::level::err;
  }
  return spdlog::level::err;
}

// Messages quote names and values from users, who must not be able to forge a line.
std::string as_text(std::string_view query_id, const std::string& message) {
  std::string line = query_id.empty() ? message : fmt::format("{{{}}} {}", query_id, message);
  for (char& letter : line) {
    if (static_cast<unsigned char>(letter) < ' ') letter = ' ';
  }
  return line;
}

std::string json_member(std::string_view name, std::string_view text) {
  std::string valid;
  append_valid_utf8(text, valid);
  std::string escaped;
  append_json_escaped(valid, /*escape_slashes=*/false, escaped);
  return fmt::format(R"("{}":"{}")", name, escaped);
}

std::string as_json_members(std::string_view query_id, const std::string& message) {
  return (query_id.empty() ? "" : json_member("query_id", query_id) + ',') + json_member("message", message);
}

}  // namespace

void set_level(Level level) { logger().set_level(to_spdlog(level)); }

void set_format(Format format) {
  line_format = format;
  if (format == Format::text) logger().set_pattern(kTextPattern);
  if (format == Format::json) logger().set_pattern(kJsonPattern, spdlog::pattern_time_type::utc);
}

void write(Level level, fmt::string_view format, fmt::format_args args) {
  if (level == Level::warning) counters::add(counters::Event::logged_warnings);
  if (level == Level::error) counters::add(counters::Event::logged_errors);
  if (!logger().should_log(to_spdlog(level))) return;
  const auto spell = line_format == Format::json ? as_json_members : as_text;
  logger().log(to_spdlog(level), spdlog::string_view_t(spell(QueryScope::current_id(), fmt::vformat(format, args))));
}

}  // namespace varve::log
