#include "replication/log/binary.h"

namespace varve {
namespace {

void write(ByteWriter& out, const PartName& name) {
  out.string(name.partition);
  out.varint(name.min_block);
  out.varint(name.max_block);
  out.varint(name.level);
}

void read(ByteReader& in, PartName& name) {
  name = {std::string(in.string()), in.varint(), in.varint(), static_cast<uint32_t>(in.varint())};
}

void write(ByteWriter& out, const std::string& text) { out.string(text); }
void read(ByteReader& in, std::string& text) { text = in.string(); }

void write(ByteWriter& out, const Sibling& sibling) {
  out.string(sibling.root);
  out.string(sibling.table_id);
  out.varint(sibling.index);
}

void read(ByteReader& in, Sibling& sibling) {
  sibling = {std::string(in.string()), std::string(in.string()), in.varint()};
}

template <typename T>
void write_list(ByteWriter& out, const std::vector<T>& items) {
  out.varint(items.size());
  for (const T& item : items) write(out, item);
}

template <typename T>
void read_list(ByteReader& in, std::vector<T>& items) {
  for (size_t left = in.count(); left > 0; --left) read(in, items.emplace_back());
}

}  // namespace

void write(ByteWriter& out, const LogPart& part) {
  write(out, part.name);
  out.varint(part.bytes);
  out.fixed(part.checksum);
}

void read(ByteReader& in, LogPart& part) {
  read(in, part.name);
  part.bytes = in.varint();
  part.checksum = in.fixed<uint64_t>();
}

void write(ByteWriter& out, const Recipes& recipes) {
  out.varint(recipes.size());
  for (const auto& [result, recipe] : recipes) {
    write(out, result);
    write_list(out, recipe.sources);
    out.varint(recipe.schema_version);
    out.string(recipe.definition);
    out.varint(recipe.ttl_time);
  }
}

void read(ByteReader& in, Recipes& recipes) {
  for (size_t left = in.count(); left > 0; --left) {
    PartName result;
    read(in, result);
    Recipe& recipe = recipes[result];
    read_list(in, recipe.sources);
    recipe.schema_version = in.varint();
    recipe.definition = in.string();
    recipe.ttl_time = in.varint();
  }
}

void write(ByteWriter& out, const QueueEntry& entry) {
  out.varint(entry.index);
  out.fixed(entry.kind);
  out.fixed(entry.create_time);
  out.string(entry.source_replica);
  write_list(out, entry.adds);
  write_list(out, entry.removes);
  write(out, entry.recipes);
  write_list(out, entry.commands);
  write_list(out, entry.siblings);
  out.fixed<uint8_t>(entry.schema_before.has_value());
  if (!entry.schema_before) return;
  out.varint(entry.schema_before->version);
  out.string(entry.schema_before->definition);
}

void read(ByteReader& in, QueueEntry& entry) {
  entry = {in.varint(), in.fixed<EntryKind>(), in.fixed<int64_t>(), std::string(in.string())};
  read_list(in, entry.adds);
  read_list(in, entry.removes);
  read(in, entry.recipes);
  read_list(in, entry.commands);
  read_list(in, entry.siblings);
  if (in.fixed<uint8_t>() != 0) entry.schema_before = {in.varint(), std::string(in.string())};
}

void write(ByteWriter& out, const LogState& state) {
  out.varint(state.next_index);
  out.varint(state.schema_version);
  out.string(state.definition);
  out.varint(state.layout_version);
  out.varint(state.last_insert);
  out.varint(state.parts.size());
  for (const auto& [name, part] : state.parts) write(out, part);
  out.varint(state.next_blocks.size());
  for (const auto& [partition, block] : state.next_blocks) {
    out.string(partition);
    out.varint(block);
  }
  const RecentInserts& recent = state.recent_inserts;
  out.varint(recent.lasting().size() + recent.passing().size());
  for (const RecentInserts::ByIndex* inserts : {&recent.lasting(), &recent.passing()}) {
    for (const auto& [index, insert] : *inserts) {
      out.varint(index);
      out.fixed(insert.create_time);
      out.string(insert.block_id);
      out.string(insert.data_hash);
      write_list(out, insert.partitions);
    }
  }
}

void read(ByteReader& in, LogState& state) {
  state = {in.varint(), in.varint(), std::string(in.string())};
  state.layout_version = in.varint();
  state.last_insert = in.varint();
  for (size_t left = in.count(); left > 0; --left) {
    LogPart part;
    read(in, part);
    state.parts.emplace(part.name, part);
  }
  for (size_t left = in.count(); left > 0; --left) {
    const std::string partition(in.string());
    state.next_blocks[partition] = in.varint();
  }
  for (size_t left = in.count(); left > 0; --left) {
    InsertRecord insert{in.varint(), in.fixed<int64_t>(), std::string(in.string()), std::string(in.string())};
    read_list(in, insert.partitions);
    state.recent_inserts.add(std::move(insert));
  }
}

}  // namespace varve
