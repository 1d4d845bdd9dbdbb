#include "storage/part/partition.h"

#include <algorithm>
#include <unordered_map>

#include "core/text/strings.h"
#include "core/time/calendar.h"
#include "core/types/dispatch.h"
#include "core/vector/binary.h"
#include "expr/evaluator.h"

namespace varve {
namespace {

// The bytes that ClickHouse puts before each kind of value when it hashes a partition key.
enum class Tag : uint8_t {
  null = 0,
  uint64 = 1,
  int64 = 2,
  float64 = 3,
  uint128 = 4,
  int128 = 5,
  string = 16,
  array = 17,
  tuple = 18,
  decimal32 = 19,
  decimal64 = 20,
  decimal128 = 21,
  map = 26,
};

template <typename T>
void write_tagged(Tag tag, T value, ByteWriter& out) {
  out.fixed(tag);
  out.fixed(value);
}

void write_for_hash(const Type& type, const Value& value, ByteWriter& out) {
  if (value.is_null()) return out.fixed(Tag::null);
  if (type.is_nested()) {
    const bool is_tuple = type.id() == TypeId::tuple;
    const Tag tag = is_tuple ? Tag::tuple : type.id() == TypeId::map ? Tag::map : Tag::array;
    write_tagged<uint64_t>(tag, value.list().size(), out);
    for (size_t i = 0; i < value.list().size(); ++i) {
      write_for_hash(is_tuple ? type.fields()[i] : type.element(), value.list()[i], out);
    }
  } else if (type.physical() == Physical::string) {
    write_tagged<uint64_t>(Tag::string, value.string().size(), out);
    out.bytes(value.string());
  } else if (type.id() == TypeId::ipv6) {
    write_tagged<uint64_t>(Tag::string, sizeof(UInt128), out);
    for (int shift = 120; shift >= 0; shift -= 8) out.fixed<uint8_t>(value.as<UInt128>() >> shift);
  } else if (type.id() == TypeId::uuid) {
    write_tagged(Tag::uint128, value.as<UInt128>() << 64 | value.as<UInt128>() >> 64, out);
  } else if (type.id() == TypeId::decimal || type.id() == TypeId::datetime64) {
    out.fixed(type.width() == 4 ? Tag::decimal32 : type.width() == 8 ? Tag::decimal64 : Tag::decimal128);
    write_binary(type.plain(), value, out);
  } else if (type.width() == sizeof(UInt128)) {
    out.fixed(type.is_signed() ? Tag::int128 : Tag::uint128);
    write_binary(type.plain(), value, out);
  } else if (type.is_float()) {
    write_tagged(Tag::float64, value.as<double>(), out);
  } else {
    write_tagged(value.is<int64_t>() ? Tag::int64 : Tag::uint64, value.as<uint64_t>(), out);
  }
}

std::string hashed_id(const TableSchema& schema, const std::vector<Value>& key) {
  std::string bytes;
  ByteWriter out(bytes);
  for (size_t i = 0; i < key.size(); ++i) write_for_hash(schema.partition_key[i]->type(), key[i], out);
  const ExpressionPtr hash = make_call("sipHash128", {make_constant(TypeId::string, bytes)});
  return to_lower(make_call("hex", {hash})->value().string());
}

// Nothing for a value that is not a plain integer or a date.
std::optional<std::string> readable_id(const Type& type, const Value& value) {
  if (type.id() == TypeId::decimal || type.id() == TypeId::datetime64) return std::nullopt;
  if (value.is<int64_t>()) return std::to_string(value.as<int64_t>());
  if (!value.is<uint64_t>()) return std::nullopt;
  if (type.id() != TypeId::date) return std::to_string(value.as<uint64_t>());
  const CivilDate date = civil_date(value.as<int32_t>());
  return std::to_string(date.year * 10000 + date.month * 100 + date.day);
}

// The rows of each distinct key, ascending, in the order of their first rows. `order` is what they point into.
std::vector<Rows> group_rows(const Chunk& keys, std::vector<uint32_t>& order) {
  std::vector<SortKey> by_all(keys.columns.size());
  for (size_t i = 0; i < by_all.size(); ++i) by_all[i].column = i;
  order = sort_rows(keys.columns, keys.rows, by_all);

  std::vector<Rows> groups;
  for (auto start = order.begin(); start != order.end();) {
    const auto end = std::partition_point(start, order.end(), [&](uint32_t row) {
      return compare_rows(keys.columns, *start, keys.columns, row, by_all) == 0;
    });
    groups.emplace_back(start, end);
    start = end;
  }
  std::sort(groups.begin(), groups.end(), [](Rows left, Rows right) { return left[0] < right[0]; });
  return groups;
}

// A slice of a few rows costs more to handle than to copy, so chunks that have many partitions are joined first.
constexpr size_t kWantedSliceRows = 512;
constexpr size_t kMostJoinedRows = 64 << 10;

// At least one, as one chunk.
Chunk take_first_chunks(std::span<Chunk>& chunks, size_t wanted_rows) {
  std::vector<Chunk> taken;
  for (size_t rows = 0; !chunks.empty() && (taken.empty() || rows < wanted_rows); chunks = chunks.subspan(1)) {
    rows += taken.emplace_back(std::move(chunks.front())).rows;
  }
  return taken.size() == 1 ? std::move(taken[0]) : concatenate(taken);
}

}  // namespace

Partition make_partition(const TableSchema& schema, const std::vector<Value>& key) {
  VARVE_ASSERT(key.size() == schema.partition_key.size());
  Partition partition;
  ByteWriter out(partition.value);
  std::vector<std::string> pieces;
  for (size_t i = 0; i < key.size(); ++i) {
    const Type& type = schema.partition_key[i]->type();
    write_binary(type, key[i], out);
    if (auto piece = readable_id(type, key[i])) pieces.push_back(std::move(*piece));
  }
  if (!key.empty()) partition.id = pieces.size() == key.size() ? join(pieces, "-") : hashed_id(schema, key);
  return partition;
}

std::vector<Value> partition_key_values(const TableSchema& schema, const Partition& partition) {
  ByteReader in(partition.value);
  std::vector<Value> key;
  key.reserve(schema.partition_key.size());
  for (const ExpressionPtr& element : schema.partition_key) key.push_back(read_binary(in, element->type()));
  return key;
}

std::vector<PartitionRows> split_by_partition(const TableSchema& schema, std::vector<Chunk> chunks) {
  std::erase_if(chunks, [](const Chunk& chunk) { return chunk.rows == 0; });
  std::vector<PartitionRows> partitions;
  if (schema.partition_key.empty()) {
    if (!chunks.empty()) partitions.push_back({.chunks = std::move(chunks)});
    return partitions;
  }

  Evaluator evaluator(schema.partition_key, schema.layout());
  std::unordered_map<std::string, size_t> places;  // By Partition::value.
  std::vector<uint32_t> order;
  size_t wanted_rows = 0;
  for (std::span<Chunk> rest = chunks; !rest.empty();) {
    const Chunk chunk = take_first_chunks(rest, wanted_rows);
    const Chunk keys = evaluator.evaluate(chunk);
    const std::vector<Rows> groups = group_rows(keys, order);
    wanted_rows = std::min(groups.size() * kWantedSliceRows, kMostJoinedRows);
    for (const Rows rows : groups) {
      Partition partition;
      ByteWriter out(partition.value);
      for (const Vector& element : keys.columns) write_binary(element, rows[0], out);
      const auto [place, is_new] = places.try_emplace(partition.value, partitions.size());
      if (is_new) partitions.push_back({make_partition(schema, partition_key_values(schema, partition))});
      partitions[place->second].chunks.push_back(rows.size() == chunk.rows ? chunk : chunk.take(rows));
    }
  }
  return partitions;
}

}  // namespace varve
