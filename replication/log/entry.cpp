#include "replication/log/entry.h"

#include <ctime>

#include "core/error.h"
#include "core/text/strings.h"
#include "replication/log/line_reader.h"

namespace varve {
namespace {

constexpr const char* kTimeFormat = "%Y-%m-%d %H:%M:%S";
constexpr const char* kNoHash = "-";

std::string time_to_text(time_t seconds) {
  tm fields{};
  char text[32];
  return {text, strftime(text, sizeof(text), kTimeFormat, gmtime_r(&seconds, &fields))};
}

int64_t read_time(LineReader& in) {
  const std::string text(in.field("create_time"));
  tm fields{};
  if (strptime(text.c_str(), kTimeFormat, &fields) != text.c_str() + text.size()) in.fail("a time", text);
  return timegm(&fields);
}

PartName parse_name(const LineReader& in, std::string_view text) {
  const std::optional<PartName> name = PartName::parse(text);
  if (!name) in.fail("the name of a part", text);
  return *name;
}

PartName read_name(LineReader& in) { return parse_name(in, in.line()); }

void write_siblings(const LogEntry& entry, std::string& out) {
  for (const auto& [root, table_id, index] : entry.siblings)
    out += fmt::format("with: {} {} {}\n", index, table_id, root);
}

void write_insert(const LogEntry& entry, std::string& out) {
  if (entry.chunks.empty()) {
    for (const LogPart& part : entry.parts) out += part.name.text() + '\n';
    for (const LogPart& part : entry.parts) out += fmt::format("file: {} {:016x}\n", part.bytes, part.checksum);
  }
  for (const std::string& chunk : entry.chunks) out += fmt::format("chunk: {}\n", chunk);
  write_siblings(entry, out);
  for (const SharerIdentity& sharer : entry.sharers) {
    out += fmt::format("insert: {} {}", sharer.block_id, sharer.has_token() ? sharer.data_hash : kNoHash);
    for (const std::string& partition : sharer.partitions) out += ' ' + partition;
    out += '\n';
  }
  if (!entry.data_hash.empty()) out += fmt::format("data hash: {}\n", entry.data_hash);
}

void read_parts(LineReader& in, std::vector<LogPart>& parts) {
  do {
    parts.push_back({.name = read_name(in)});
  } while (!in.next_starts_with("file: "));
  for (LogPart& part : parts) {
    const std::string_view text = in.field("file");
    const std::vector<std::string_view> numbers = split(text, ' ');
    if (numbers.size() != 2) in.fail("a size and a checksum", text);
    part.bytes = in.number(numbers[0]);
    part.checksum = in.number(numbers[1], 16);
  }
}

Sibling read_sibling(LineReader& in) {
  const std::string_view text = in.field("with");
  const std::vector<std::string_view> words = split(text, ' ');
  if (words.size() < 3) in.fail("an index, a table's id and its path", text);
  return {std::string(words[2].begin(), text.end()), std::string(words[1]), in.number(words[0])};
}

SharerIdentity read_sharer(LineReader& in) {
  const std::string_view text = in.field("insert");
  const std::vector<std::string_view> words = split(text, ' ');
  if (words.size() < 3) in.fail("a block id, a hash and partitions", text);
  return {std::string(words[0]), std::string(words[1] == kNoHash ? "" : words[1]), {words.begin() + 2, words.end()}};
}

void read_insert(LineReader& in, LogEntry& entry) {
  while (in.next_starts_with("chunk: ")) entry.chunks.emplace_back(in.field("chunk"));
  if (entry.chunks.empty()) read_parts(in, entry.parts);
  while (in.next_starts_with("with: ")) entry.siblings.push_back(read_sibling(in));
  while (in.next_starts_with("insert: ")) entry.sharers.push_back(read_sharer(in));
  if (!in.rest().empty()) entry.data_hash = in.field("data hash");
}

void write_merge(const LogEntry& entry, std::string& out) {
  for (const PartName& source : entry.sources) out += source.text() + '\n';
  out += fmt::format("into\n{}\nschema version: {}\n", PartName::merged(entry.sources).text(), entry.schema_version);
  out += fmt::format("ttl time: {}\n", entry.ttl_time);
}

void read_merge(LineReader& in, LogEntry& entry) {
  do {
    entry.sources.push_back(read_name(in));
    const PartName& source = entry.sources.back();
    if (source.partition != entry.sources.front().partition) in.fail("parts of one partition", source.text());
  } while (!in.next_starts_with("into\n"));
  in.line();
  const PartName result = read_name(in);
  if (result != PartName::merged(entry.sources)) in.fail("the part that covers the sources", result.text());
  entry.schema_version = in.number(in.field("schema version"));
  entry.ttl_time = in.number(in.field("ttl time"));
}

void write_rewrite(const LogEntry& entry, std::string& out) {
  for (const std::string& command : entry.commands) out += fmt::format("command: {}\n", command);
  for (const PartName& source : entry.sources) out += fmt::format("remove: {}\n", source.text());
  for (const LogPart& part : entry.parts) {
    out += fmt::format("add: {} {} {:016x}\n", part.name.text(), part.bytes, part.checksum);
  }
  for (const std::string& partition : entry.forgotten) out += fmt::format("forget: {}\n", partition);
  for (const PartName& name : entry.detached) out += fmt::format("detach: {}\n", name.text());
  for (const PartName& name : entry.undetached) out += fmt::format("undetach: {}\n", name.text());
  for (const PartName& name : entry.lost) out += fmt::format("gone: {}\n", name.text());
  for (const uint64_t index : entry.forgotten_inserts) out += fmt::format("forget insert: {}\n", index);
  write_siblings(entry, out);
  if (entry.changes_layout) out += "new layout\n";
}

void read_rewrite(LineReader& in, LogEntry& entry) {
  while (in.next_starts_with("command: ")) entry.commands.emplace_back(in.field("command"));
  while (in.next_starts_with("remove: ")) entry.sources.push_back(parse_name(in, in.field("remove")));
  while (in.next_starts_with("add: ")) {
    const std::string_view text = in.field("add");
    const std::vector<std::string_view> words = split(text, ' ');
    if (words.size() != 3) in.fail("a part, a size and a checksum", text);
    entry.parts.push_back({parse_name(in, words[0]), in.number(words[1]), in.number(words[2], 16)});
  }
  while (in.next_starts_with("forget: ")) entry.forgotten.emplace_back(in.field("forget"));
  while (in.next_starts_with("detach: ")) entry.detached.push_back(parse_name(in, in.field("detach")));
  while (in.next_starts_with("undetach: ")) entry.undetached.push_back(parse_name(in, in.field("undetach")));
  while (in.next_starts_with("gone: ")) entry.lost.push_back(parse_name(in, in.field("gone")));
  while (in.next_starts_with("forget insert: "))
    entry.forgotten_inserts.push_back(in.number(in.field("forget insert")));
  while (in.next_starts_with("with: ")) entry.siblings.push_back(read_sibling(in));
  entry.changes_layout = in.next_starts_with("new layout\n");
  if (entry.changes_layout) in.line();
}

int format_version_of(const LogEntry& entry) {
  if (entry.kind == EntryKind::lost) return kLostEntryFormatVersion;
  return entry.sharers.empty() ? kLogFormatVersion : kSharedEntryFormatVersion;
}

EntryKind read_kind(LineReader& in) {
  const std::string_view name = in.line();
  for (const EntryKind kind : {EntryKind::insert, EntryKind::merge, EntryKind::truncate, EntryKind::alter,
                               EntryKind::rewrite, EntryKind::lost}) {
    if (name == entry_kind_name(kind)) return kind;
  }
  in.fail("get, merge, truncate, alter, rewrite or lost", name);
}

}  // namespace

PartName name_before_rewrite(PartName name) {
  --name.level;
  return name;
}

std::string_view entry_kind_name(EntryKind kind) {
  switch (kind) {
    case EntryKind::insert: return "get";
    case EntryKind::merge: return "merge";
    case EntryKind::truncate: return "truncate";
    case EntryKind::alter: return "alter";
    case EntryKind::adopt: return "adopt";
    case EntryKind::rewrite: return "rewrite";
    case EntryKind::lost: return "lost";
  }
  VARVE_UNREACHABLE();
}

std::string entry_to_text(const LogEntry& entry) {
  const int version = format_version_of(entry);
  std::string out =
      fmt::format("format version: {}\ncreate_time: {}\nsource replica: {}\nblock_id: {}\n{}\n", version,
                  time_to_text(entry.create_time), entry.source_replica, entry.block_id, entry_kind_name(entry.kind));
  if (entry.kind == EntryKind::insert) write_insert(entry, out);
  if (entry.kind == EntryKind::merge) write_merge(entry, out);
  if (entry.kind == EntryKind::rewrite || entry.kind == EntryKind::lost) write_rewrite(entry, out);
  if (!entry.definition.empty()) {
    out += fmt::format("schema version: {}\n{}", entry.schema_version, entry.definition);
  }
  return out;
}

LogEntry entry_from_text(std::string_view text) {
  LineReader in(text, "An entry of the replication log");
  in.require_version("format version", kLostEntryFormatVersion);
  LogEntry entry;
  entry.create_time = read_time(in);
  entry.source_replica = in.field("source replica");
  entry.block_id = in.field("block_id");
  entry.kind = read_kind(in);
  if (entry.kind == EntryKind::insert) read_insert(in, entry);
  if (entry.kind == EntryKind::merge) read_merge(in, entry);
  if (entry.kind == EntryKind::rewrite || entry.kind == EntryKind::lost) read_rewrite(in, entry);
  if (entry.kind == EntryKind::alter || (entry.kind == EntryKind::rewrite && !in.rest().empty())) {
    entry.schema_version = in.number(in.field("schema version"));
    entry.definition = in.rest();
  } else if (!in.rest().empty()) {
    in.fail("its end", in.rest());
  }
  return entry;
}

}  // namespace varve
