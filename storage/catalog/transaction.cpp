#include "storage/catalog/transaction.h"

#include "core/error.h"
#include "core/io/bytes.h"

namespace varve {

using Kind = Transaction::Change::Kind;

void Transaction::create_database(std::string name, std::string definition) {
  add({.kind = Kind::create_database, .database = std::move(name), .text = std::move(definition)});
}

void Transaction::drop_database(std::string name) { add({.kind = Kind::drop_database, .database = std::move(name)}); }

void Transaction::create_table(TableId table, std::string database, std::string name, std::string definition) {
  add({.kind = Kind::create_table,
       .table = table,
       .database = std::move(database),
       .name = std::move(name),
       .text = std::move(definition)});
}

void Transaction::rename_table(TableId table, std::string database, std::string name) {
  add({.kind = Kind::rename_table, .table = table, .database = std::move(database), .name = std::move(name)});
}

void Transaction::drop_table(TableId table) { add({.kind = Kind::drop_table, .table = table}); }

void Transaction::set_definition(TableId table, std::string definition) {
  add({.kind = Kind::set_definition, .table = table, .text = std::move(definition)});
}

void Transaction::add_part(TableId table, PartName name, DataFilePtr file) {
  VARVE_ASSERT(file);
  add({.kind = Kind::add_part, .table = table, .part = std::move(name), .file = std::move(file)});
}

void Transaction::append_part(TableId table, std::string partition, DataFilePtr file) {
  VARVE_ASSERT(file);
  add({.kind = Kind::append_part, .table = table, .part = {std::move(partition)}, .file = std::move(file)});
}

void Transaction::remove_part(TableId table, PartName name) {
  add({.kind = Kind::remove_part, .table = table, .part = std::move(name)});
}

void Transaction::remove_all_parts(TableId table) { add({.kind = Kind::remove_all_parts, .table = table}); }

void Transaction::put(TableId scope, std::string key, std::string value, DataFilePtr file) {
  add({.kind = Kind::put, .table = scope, .name = std::move(key), .text = std::move(value), .file = std::move(file)});
}

void Transaction::erase(TableId scope, std::string key) {
  add({.kind = Kind::erase, .table = scope, .name = std::move(key)});
}

void Transaction::keep_parts(TableId table, std::string prefix) {
  add({.kind = Kind::keep_parts, .table = table, .name = std::move(prefix)});
}

void Transaction::add(const Transaction& other) {
  changes_.insert(changes_.end(), other.changes_.begin(), other.changes_.end());
}

// The changes simply follow one another, so the bytes of several transactions read back as one.
void Transaction::write(ByteWriter& out) const {
  for (const Change& change : changes_) {
    out.fixed(change.kind);
    out.fixed(change.table);
    out.string(change.database);
    out.string(change.name);
    out.string(change.text);
    out.string(change.part.partition);
    out.varint(change.part.min_block);
    out.varint(change.part.max_block);
    out.varint(change.part.level);
    const std::vector<DataFilePtr> layers = change.file ? change.file->layers() : std::vector<DataFilePtr>();
    out.varint(layers.size());
    for (const DataFilePtr& layer : layers) out.fixed(layer->id());
  }
}

Transaction Transaction::read(ByteReader& in, const std::function<DataFilePtr(RandomId)>& find_file) {
  Transaction transaction;
  while (!in.at_end()) {
    Change change;
    change.kind = in.fixed<Kind>();
    change.table = in.fixed<TableId>();
    change.database = in.string();
    change.name = in.string();
    change.text = in.string();
    change.part.partition = in.string();
    change.part.min_block = in.varint();
    change.part.max_block = in.varint();
    change.part.level = in.varint();
    std::vector<DataFilePtr> layers(in.count());
    for (DataFilePtr& layer : layers) layer = find_file(in.fixed<RandomId>());
    if (!layers.empty()) change.file = layers.size() == 1 ? layers[0] : std::make_shared<DataFile>(std::move(layers));
    const bool needs_file = change.kind == Kind::add_part || change.kind == Kind::append_part ||
                            change.kind == Kind::retire_file || change.kind == Kind::carry_file;
    if (needs_file && !change.file) throw Error(ErrorCode::CORRUPTED_DATA, "A change names no file.");
    transaction.add(std::move(change));
  }
  return transaction;
}

}  // namespace varve
