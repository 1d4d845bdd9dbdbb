#include "migrate/follow/state.h"

#include "core/io/bytes.h"

namespace varve::follow {
namespace {

constexpr uint64_t kFirstVersion = 1;
constexpr uint64_t kVersionWithFile = 2;
constexpr uint64_t kStateVersion = 3;  // It added the file's mark.

// A Writer and a Reader take the same calls, so each stored form is spelt out once.
struct Writer {
  ByteWriter out;
  uint64_t version;

  void field(const std::string& text) { out.string(text); }
  void field(const std::optional<mysql::Position>& position) {
    field(position.has_value());
    if (position) field(position->text());
  }
  template <typename Number>
  void field(const Number& number) {
    out.varint(static_cast<uint64_t>(number));
  }
  template <typename Item, typename Each>
  void list(const std::vector<Item>& items, const Each& each) {
    out.varint(items.size());
    for (const Item& item : items) each(item);
  }
};

struct Reader {
  ByteReader in;
  uint64_t version = 0;

  void field(std::string& text) { text = in.string(); }
  void field(std::optional<mysql::Position>& position) {
    if (in.varint() != 0) position = mysql::Position::parse(in.string());
  }
  template <typename Number>
  void field(Number& number) {
    number = static_cast<Number>(in.varint());
  }
  template <typename Item, typename Each>
  void list(std::vector<Item>& items, const Each& each) {
    items.resize(in.count());
    for (Item& item : items) each(item);
  }
};

void fields(auto& io, auto&... values) { (io.field(values), ...); }

void field_list(auto& io, auto& values) {
  io.list(values, [&](auto& value) { io.field(value); });
}

void state_fields(auto& io, auto& state) {
  fields(io, state.position, state.server, state.source_time, state.version, state.is_paused, state.needs_listing);
  if (io.version >= kVersionWithFile) fields(io, state.file.name, state.file.created);
  if (io.version >= kStateVersion) fields(io, state.file.mark.offset, state.file.mark.hash);
}

void table_fields(auto& io, auto& table) {
  fields(io, table.phase, table.note, table.id.high, table.id.low, table.from);
}

void schema_fields(auto& io, auto& schema) {
  fields(io, schema.name, schema.charset, schema.key_name, schema.has_hash_keys);
  field_list(io, schema.key);
  io.list(schema.columns, [&](auto& column) {
    fields(io, column.name, column.is_nullable, column.is_generated, column.is_auto_increment);
    fields(io, column.type.kind, column.type.length, column.type.scale, column.type.is_unsigned, column.type.charset);
    io.field(column.type.counts_bytes);
    field_list(io, column.type.members);
  });
}

void progress_fields(auto& io, auto& progress) {
  fields(io, progress.rows, progress.is_done, progress.refusal);
  field_list(io, progress.last_key);
}

Writer start_writing(std::string& bytes, uint64_t version = kFirstVersion) {
  Writer writer{ByteWriter(bytes), version};
  writer.field(version);
  return writer;
}

Reader start_reading(std::string_view bytes, uint64_t newest = kFirstVersion) {
  Reader reader{ByteReader(bytes)};
  reader.field(reader.version);
  if (reader.version >= kFirstVersion && reader.version <= newest) return reader;
  throw Error(ErrorCode::UNKNOWN_FORMAT_VERSION,
              "A newer release of Varve wrote the follower's state. Run that release.");
}

}  // namespace

const FollowedTable* State::find(std::string_view name) const {
  const auto found = tables.find(name);
  return found == tables.end() ? nullptr : found->second.get();
}

void State::set(const std::string& name, FollowedTable table) {
  tables[name] = std::make_shared<FollowedTable>(std::move(table));
}

void State::copy_again(const std::string& name, std::string why) { set(name, {Phase::waiting, std::move(why)}); }

void State::refuse(const std::string& name, std::string why) { set(name, {Phase::refused, std::move(why)}); }

std::string to_bytes(const State& state) {
  std::string bytes;
  Writer writer = start_writing(bytes, kStateVersion);
  state_fields(writer, state);
  return bytes;
}

std::string to_bytes(const FollowedTable& table) {
  std::string bytes;
  Writer writer = start_writing(bytes);
  table_fields(writer, table);
  if (table.has_rows()) schema_fields(writer, *table.schema);
  return bytes;
}

std::string to_bytes(const CopyProgress& progress) {
  std::string bytes;
  Writer writer = start_writing(bytes);
  progress_fields(writer, progress);
  return bytes;
}

State state_from_bytes(std::string_view bytes) {
  Reader reader = start_reading(bytes, kStateVersion);
  State state;
  state_fields(reader, state);
  return state;
}

FollowedTable table_from_bytes(std::string_view bytes) {
  Reader reader = start_reading(bytes);
  FollowedTable table;
  table_fields(reader, table);
  if (!table.has_rows()) return table;
  auto schema = std::make_shared<mysql::Table>();
  schema_fields(reader, *schema);
  table.schema = std::move(schema);
  return table;
}

CopyProgress progress_from_bytes(std::string_view bytes) {
  Reader reader = start_reading(bytes);
  CopyProgress progress;
  progress_fields(reader, progress);
  return progress;
}

}  // namespace varve::follow
