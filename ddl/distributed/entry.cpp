#include "ddl/distributed/entry.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "core/text/escape.h"
#include "core/text/strings.h"
#include "replication/coordinator/coordinator.h"

namespace varve {
namespace {

constexpr size_t kMaxErrorBytes = 16 << 10;

std::string escaped(std::string_view text) {
  std::string out;
  append_escaped(text, out);
  return out;
}

std::string unescaped(std::string_view text) {
  std::string out;
  append_unescaped(text, out);
  return out;
}

// ['a','b'].
std::string list_text(std::vector<std::string> items) {
  for (std::string& item : items) item = quote_string(item);
  return "[" + join(items, ",") + "]";
}

std::optional<std::vector<std::string>> parse_list(std::string_view text) {
  if (!text.starts_with('[')) return std::nullopt;
  std::vector<std::string> items;
  for (text.remove_prefix(1); text.starts_with('\'');) {
    const size_t size = quoted_size(text);
    if (size == std::string_view::npos) return std::nullopt;
    items.push_back(unescaped(text.substr(1, size - 2)));
    text.remove_prefix(text.substr(size).starts_with(',') ? size + 1 : size);
  }
  return text == "]" ? std::optional(items) : std::nullopt;
}

template <typename Number>
bool parse_whole_number(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

}  // namespace

bool DdlEntry::lists(std::string_view node) const { return std::find(hosts.begin(), hosts.end(), node) != hosts.end(); }

std::string DdlEntry::text() const {
  std::vector<std::string> assignments;
  for (const ast::Setting& setting : settings) assignments.push_back(setting.name + '=' + setting.value.string());
  return fmt::format(
             "version: {}\nquery: {}\nhosts: {}\ninitiator: {}\nid: {}\ncluster: {}\ndatabase: {}\nuser: {}\nsettings: "
             "{}\n",
             version, escaped(query), list_text(hosts), escaped(initiator), id, escaped(cluster), escaped(database),
             escaped(user), list_text(assignments)) +
         (acting_user.empty() ? "" : fmt::format("rights of: {}\n", escaped(acting_user))) +
         (first_queued_ms == 0 ? "" : fmt::format("first queued: {}\n", first_queued_ms));
}

std::optional<DdlEntry> DdlEntry::parse(std::string_view text) {
  std::map<std::string_view, std::string_view> fields;
  for (const std::string_view line : split(text, '\n')) {
    const size_t colon = line.find(": ");
    if (colon != std::string_view::npos) fields.emplace(line.substr(0, colon), line.substr(colon + 2));
  }
  DdlEntry entry;
  auto hosts = parse_list(fields["hosts"]);
  if (!hosts || !parse_whole_number(fields["version"], entry.version)) return std::nullopt;
  entry.hosts = *std::move(hosts);
  entry.query = unescaped(fields["query"]);
  entry.initiator = unescaped(fields["initiator"]);
  entry.id = fields["id"];
  entry.cluster = unescaped(fields["cluster"]);
  entry.database = unescaped(fields["database"]);
  entry.user = unescaped(fields["user"]);
  entry.acting_user = unescaped(fields["rights of"]);
  parse_whole_number(fields["first queued"], entry.first_queued_ms);
  for (const std::string& assignment : parse_list(fields["settings"]).value_or(std::vector<std::string>())) {
    const size_t equals = assignment.find('=');
    entry.settings.push_back({assignment.substr(0, equals), assignment.substr(equals + 1)});
  }
  return entry;
}

DdlOutcome DdlOutcome::of(const Error& error) {
  return {static_cast<int64_t>(error.code()), error.message().substr(0, kMaxErrorBytes)};
}

std::string DdlOutcome::text() const { return fmt::format("{}\n{}", status, error); }

DdlOutcome DdlOutcome::parse(std::string_view text) {
  const size_t line_end = std::min(text.find('\n'), text.size());
  DdlOutcome outcome{0, std::string(text.substr(std::min(line_end + 1, text.size())))};
  if (parse_whole_number(text.substr(0, line_end), outcome.status)) return outcome;
  return of(
      Error(ErrorCode::UNEXPECTED_NODE_IN_ZOOKEEPER, "The recorded outcome cannot be read: {}", quote_string(text)));
}

DdlPaths::DdlPaths(std::string_view entry_name) : entry_(fmt::format("{}/{}", kDdlQueuePath, entry_name)) {}

std::string DdlPaths::active(std::string_view node) const { return active() + '/' + escape_znode_name(node); }

std::string DdlPaths::finished(std::string_view node) const { return finished() + '/' + escape_znode_name(node); }

std::string DdlPaths::shard(std::string_view table_path) const {
  return shards() + '/' + escape_znode_name(table_path);
}

}  // namespace varve
