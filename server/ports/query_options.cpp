#include "server/ports/query_options.h"

#include <algorithm>

#include "config/quantity.h"
#include "core/error.h"
#include "core/text/strings.h"
#include "storage/catalog/random_id.h"

namespace varve {
namespace {

constexpr std::string_view kParameterPrefix = "param_";
constexpr size_t kMaxQueryIdBytes = 1024;

// The URL parameters that are not settings. The last three change nothing that a client can tell.
constexpr std::string_view kRequestParameters[] = {
    "query",    "query_id",   "database",        "default_format", "user",
    "password", "session_id", "session_timeout", "session_check",  "close_session",
    "compress", "decompress", "quota_key",       "buffer_size",    "stacktrace",
};

bool is_on(const http::Request& request, std::string_view parameter) {
  const std::string_view value = request.parameter(parameter).value_or("0");
  return value != "0" && value != "false";
}

void refuse_unimplemented(const http::Request& request) {
  for (const char* parameter : {"compress", "decompress"}) {
    if (is_on(request, parameter)) throw Error(ErrorCode::NOT_IMPLEMENTED, "{}=1 is not implemented", parameter);
  }
  if (const auto encoding = request.header("Content-Encoding"); encoding && *encoding != "identity") {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "Content-Encoding {} is not implemented; send the body uncompressed",
                quote_string(*encoding));
  }
  if (request.header("Content-Type").value_or("").starts_with("multipart/form-data")) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "multipart/form-data is not implemented; use curl's --data-binary, not -F");
  }
}

std::optional<SessionRequest> read_session(const http::Request& request, const std::string& user) {
  const std::optional<std::string_view> id = request.parameter("session_id");
  if (!id) return std::nullopt;
  SessionRequest session{.user = user, .id = std::string(*id), .must_exist = is_on(request, "session_check")};
  if (const auto timeout = request.parameter("session_timeout")) {
    const std::optional<uint64_t> seconds = parse_quantity(*timeout);
    if (!seconds || std::cmp_greater(*seconds, Sessions::kMaxTimeout.count())) {
      throw Error(ErrorCode::INVALID_SESSION_TIMEOUT, "session_timeout must be a number of seconds up to {}",
                  Sessions::kMaxTimeout.count());
    }
    session.timeout = std::chrono::seconds(*seconds);
  }
  if (is_on(request, "close_session")) session.timeout = {};
  return session;
}

std::optional<std::string> header_or_parameter(const http::Request& request, const char* header,
                                               const char* parameter) {
  for (const auto value : {request.header(header), request.parameter(parameter)}) {
    if (value && !value->empty()) return std::string(*value);
  }
  return std::nullopt;
}

std::string new_query_id() {
  std::string id = RandomId::generate().text();
  for (const size_t dash : {8, 13, 18, 23}) id.insert(dash, 1, '-');
  return id;
}

}  // namespace

Settings QueryOptions::settings_over(Settings base) const {
  // readonly comes last, or it would forbid the settings that happen to follow it in the URL.
  for (const bool is_last_round : {false, true}) {
    for (const auto& [name, value] : settings) {
      if ((name == "readonly") == is_last_round) base.set(name, value);
    }
  }
  if (is_read_only && base.readonly == 0) base.readonly = 2;
  return base;
}

QueryOptions read_query_options(const http::Request& request, const std::string& user) {
  refuse_unimplemented(request);
  QueryOptions options{
      .sql = std::string(request.parameter("query").value_or("")),
      .database = header_or_parameter(request, "X-ClickHouse-Database", "database"),
      .default_format = header_or_parameter(request, "X-ClickHouse-Format", "default_format").value_or("TabSeparated"),
      .session = read_session(request, user),
      .is_read_only = request.method != "POST"};
  if (!options.sql.empty() && !options.sql.ends_with('\n')) options.sql += '\n';

  for (const auto& [name, value] : request.parameters) {
    if (name.starts_with(kParameterPrefix)) {
      options.parameters.emplace(name.substr(kParameterPrefix.size()), value);
    } else if (std::count(std::begin(kRequestParameters), std::end(kRequestParameters), name) == 0) {
      options.settings.emplace_back(name, value);
    }
  }
  return options;
}

std::string read_query_id(const http::Request& request) {
  const std::string_view id =
      request.parameter("query_id").value_or(request.header("X-ClickHouse-Query-Id").value_or(""));
  if (id.size() > kMaxQueryIdBytes ||
      std::any_of(id.begin(), id.end(), [](unsigned char c) { return std::iscntrl(c); })) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "query_id may have at most {} bytes, and no control characters",
                kMaxQueryIdBytes);
  }
  return id.empty() ? new_query_id() : std::string(id);
}

}  // namespace varve
