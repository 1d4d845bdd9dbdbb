#include "replication/log/entry.h"

#include <ctime>

#include "core/error.h"
#include "core/text/strings.h"
#include "replication/log/line_reader.h"

namespace varve {
namespace {

constexpr const char* kTimeFormat = "%Y-%m-%d %H:%M:%S";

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

PartName read_name(LineReader& in) {
  const std::string_view text = in.line();
  const std::optional<PartName> name = PartName::parse(text);
  if (!name) in.fail("the name of a part", text);
  return *name;
}

void write_insert(const LogEntry& entry, std::string& out) {
  if (entry.chunks.empty()) {
    for (const LogPart& part : entry.parts) out += part.name.text() + '\n';
    for (const LogPart& part : entry.parts) out += fmt::format("file: {} {:016x}\n", part.bytes, part.checksum);
  }
  for (const std::string& chunk : entry.chunks) out += fmt::format("chunk: {}\n", chunk);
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

void read_insert(LineReader& in, LogEntry& entry) {
  while (in.next_starts_with("chunk: ")) entry.chunks.emplace_back(in.field("chunk"));
  if (entry.chunks.empty()) read_parts(in, entry.parts);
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

EntryKind read_kind(LineReader& in) {
  const std::string_view name = in.line();
  for (const EntryKind kind : {EntryKind::insert, EntryKind::merge, EntryKind::truncate, EntryKind::alter}) {
    if (name == entry_kind_name(kind)) return kind;
  }
  in.fail("get, merge, truncate or alter", name);
}

}  // namespace

std::string_view entry_kind_name(EntryKind kind) {
  switch (kind) {
    case EntryKind::insert: return "get";
    case EntryKind::merge: return "merge";
    case EntryKind::truncate: return "truncate";
    case EntryKind::alter: return "alter";
    case EntryKind::adopt: return "adopt";
  }
  VARVE_UNREACHABLE();
}

std::string entry_to_text(const LogEntry& entry) {
  std::string out =
      fmt::format("format version: {}\ncreate_time: {}\nsource replica: {}\nblock_id: {}\n{}\n", kLogFormatVersion,
                  time_to_text(entry.create_time), entry.source_replica, entry.block_id, entry_kind_name(entry.kind));
  if (entry.kind == EntryKind::insert) write_insert(entry, out);
  if (entry.kind == EntryKind::merge) write_merge(entry, out);
  if (entry.kind == EntryKind::alter) {
    out += fmt::format("schema version: {}\n{}", entry.schema_version, entry.definition);
  }
  return out;
}

LogEntry entry_from_text(std::string_view text) {
  LineReader in(text, "An entry of the replication log");
  in.require_version("format version", kLogFormatVersion);
  LogEntry entry;
  entry.create_time = read_time(in);
  entry.source_replica = in.field("source replica");
  entry.block_id = in.field("block_id");
  entry.kind = read_kind(in);
  if (entry.kind == EntryKind::insert) read_insert(in, entry);
  if (entry.kind == EntryKind::merge) read_merge(in, entry);
  if (entry.kind == EntryKind::alter) {
    entry.schema_version = in.number(in.field("schema version"));
    entry.definition = in.rest();
  } else if (!in.rest().empty()) {
    in.fail("its end", in.rest());
  }
  return entry;
}

}  // namespace varve
