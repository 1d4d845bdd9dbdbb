#include "server/ports/query_options.h"

#include <algorithm>

#include "config/quantity.h"
#include "core/error.h"
#include "core/text/strings.h"
#include "formats/inline_data.h"
#include "sql/set_changes.h"
#include "storage/catalog/random_id.h"

namespace varve {
namespace {

constexpr size_t kMaxQueryIdBytes = 1024;

// The URL parameters that are not settings. The last three change nothing that a client can tell.
constexpr std::string_view kRequestParameters[] = {
    "query",
    "query_id",
    "database",
    "default_format",
    "user",
    "password",
    "session_id",
    "session_timeout",
    "session_check",
    "close_session",
    "compress",
    "decompress",
    "client_protocol_version",
    "quota_key",
    "buffer_size",
    "stacktrace",
};

// They are read before the body is.
constexpr std::string_view kOnlyInUrl[] = {"user", "password", "query_id", "compress", "decompress"};

http::Request with_form_fields(http::Request request, const std::vector<http::FormPart>& form) {
  for (const http::FormPart& part : form) {
    if (part.is_file) continue;
    if (std::ranges::count(kOnlyInUrl, part.name) > 0) {
      throw Error(ErrorCode::BAD_ARGUMENTS, "{} cannot be a field of the form. Put it in the URL", part.name);
    }
    request.parameters.emplace_back(part.name, part.content);
  }
  return request;
}

// Removes the parameter, so that it is not taken for a setting.
std::optional<std::string> take_parameter(http::Request& request, const std::string& name) {
  std::optional<std::string> value(request.parameter(name));
  std::erase_if(request.parameters, [&](const auto& parameter) { return parameter.first == name; });
  return value;
}

ExternalTable take_external_table(http::Request& request, const http::FormPart& file) {
  const std::optional<std::string> structure = take_parameter(request, file.name + "_structure");
  const std::optional<std::string> types = take_parameter(request, file.name + "_types");
  if (!structure && !types) {
    throw Error(ErrorCode::BAD_ARGUMENTS,
                "A file in a form is a table for the query, and needs the parameter {}. To insert a file, send it as "
                "the whole body, as curl's --data-binary does",
                quote_string(file.name + "_structure"));
  }
  return {.name = file.name,
          .columns = structure ? parse_structure(*structure) : parse_column_types(*types),
          .format = take_parameter(request, file.name + "_format").value_or("TabSeparated"),
          .data = file.content};
}

uint64_t read_protocol_version(const http::Request& request) {
  const std::optional<uint64_t> version = parse_quantity(request.parameter("client_protocol_version").value_or("0"));
  if (!version) throw Error(ErrorCode::BAD_ARGUMENTS, "client_protocol_version must be a whole number");
  return *version;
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

bool is_on(const http::Request& request, std::string_view parameter) {
  const std::string_view value = request.parameter(parameter).value_or("0");
  return value != "0" && value != "false";
}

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

QueryOptions read_query_options(const http::Request& sent, const std::vector<http::FormPart>& form,
                                const std::string& user) {
  http::Request request = with_form_fields(sent, form);
  QueryOptions options{
      .database = header_or_parameter(request, "X-ClickHouse-Database", "database"),
      .default_format = header_or_parameter(request, "X-ClickHouse-Format", "default_format").value_or("TabSeparated"),
      .session = read_session(request, user),
      .client_protocol_version = read_protocol_version(request),
      .is_read_only = request.method != "POST"};
  for (const http::FormPart& part : form) {
    if (part.is_file) options.external_tables.push_back(take_external_table(request, part));
  }
  for (auto& [name, value] : request.parameters) {
    if (name == "query") {
      options.sql += value.empty() || value.ends_with('\n') ? value : value + '\n';
    } else if (name.starts_with(kParameterPrefix)) {
      options.parameters.emplace(name.substr(kParameterPrefix.size()), std::move(value));
    } else if (std::ranges::count(kRequestParameters, name) == 0) {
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
