#include "migrate/diff/compare.h"

#include <algorithm>
#include <unordered_map>

#include "core/text/strings.h"
#include "core/vector/binary.h"
#include "core/vector/sort.h"

namespace varve::diff {
namespace {

// Small chunks leave few rows to look at, also when the source's writers are all over the table.
constexpr uint64_t kChunkRows = 64;
constexpr uint64_t kMostChunks = 1 << 20;

constexpr uint64_t kRowsAtOnce = 2'000'000;
constexpr size_t kChunksAtOnce = 30'000;
constexpr int kMostLooks = 4;
constexpr size_t kMostPassingDifferences = 10'000;  // That a replica's delay could explain.

using KeyDifferences = std::unordered_map<std::string, KeyDifference>;  // By key_bytes().

const Column* find_named(const Columns& columns, const std::string& name) {
  const auto found = std::ranges::find(columns, name, &Column::name);
  return found == columns.end() ? nullptr : &*found;
}

Shape make_shape(TableSide& source, const Structure& target, const CompareOptions& options) {
  Shape shape{.where = options.where};
  const std::vector<std::string> key = source.key();
  for (const Column& column : source.structure().columns) {
    const Column* other = find_named(target.columns, column.name);
    if (!other || other->type != column.type) continue;
    if (!options.ignored_columns.contains(column.name)) shape.compared.push_back(shape.columns.size());
    shape.columns.push_back(column);
  }
  if (shape.compared.empty()) throw Error(ErrorCode::BAD_ARGUMENTS, "--ignore-columns leaves no column to compare.");
  for (const std::string& name : key) {
    if (const Column* column = find_named(shape.columns, name); column && !options.ignored_columns.contains(name)) {
      shape.key.push_back(column - shape.columns.data());
    }
  }
  if (shape.key.size() < key.size()) shape.key.clear();
  const uint64_t rows = std::max(source.structure().estimated_rows, target.estimated_rows);
  shape.chunks = std::clamp<uint64_t>(rows / kChunkRows, 1, kMostChunks);
  return shape;
}

class RowComparer {
 public:
  RowComparer(TableSide& source, TableSide& target, Comparison& result)
      : source_(source), target_(target), result_(result), shape_(result.shape), key_columns_(shape_.key_columns()) {}

  void run(size_t most_differences) {
    ProgressLine progress({.unit = JobProgress::Unit::rows,
                           .total = source_.structure().estimated_rows + target_.structure().estimated_rows});
    source_.catch_up();
    target_.catch_up();
    const std::vector<Checksum> left = source_.chunk_checksums(shape_, progress);
    const std::vector<Checksum> right = target_.chunk_checksums(shape_, progress);
    for (size_t chunk = 0; chunk < shape_.chunks; ++chunk) {
      result_.source_rows += left[chunk].rows;
      result_.target_rows += right[chunk].rows;
    }
    KeyDifferences found;
    for (size_t next = 0; !result_.is_cut_short;) {
      const std::vector<bool> wanted = next_differing_chunks(left, right, next);
      if (wanted.empty()) break;
      result_.is_cut_short = found.size() >= most_differences;
      if (!result_.is_cut_short) found.merge(confirm(suspects_in(wanted)));
    }
    list_in_order(found);
  }

 private:
  // As many as fit in memory, from `next` on. Empty if none is left.
  std::vector<bool> next_differing_chunks(const std::vector<Checksum>& left, const std::vector<Checksum>& right,
                                          size_t& next) const {
    std::vector<bool> wanted(shape_.chunks);
    size_t count = 0;
    for (uint64_t rows = 0; next < shape_.chunks && rows < kRowsAtOnce && count < kChunksAtOnce; ++next) {
      if (left[next] == right[next]) continue;
      wanted[next] = true;
      rows += std::max(left[next].rows, right[next].rows);
      ++count;
    }
    return count == 0 ? std::vector<bool>() : wanted;
  }

  void add(const Chunk& digest, Checksum KeyDifference::* side, KeyDifferences& all) const {
    const std::span<const uint64_t> hashes = digest.columns.back().values<uint64_t>();
    for (size_t row = 0; row < digest.rows; ++row) {
      (all[key_bytes(digest, key_columns_.size(), row)].*side).add({1, hashes[row]});
    }
  }

  static void drop_equal(KeyDifferences& all) {
    std::erase_if(all, [](const auto& entry) { return entry.second.source == entry.second.target; });
  }

  KeyDifferences suspects_in(const std::vector<bool>& chunks) {
    KeyDifferences all;
    source_.visit_digests(shape_, chunks, [&](const Chunk& digest) { add(digest, &KeyDifference::source, all); });
    target_.visit_digests(shape_, chunks, [&](const Chunk& digest) { add(digest, &KeyDifference::target, all); });
    drop_equal(all);
    return all;
  }

  // A key must differ in two looks, since the mark of a deletion during one may be purged before it is seen.
  KeyDifferences confirm(KeyDifferences suspects) {
    const bool is_followed = source_.structure().is_followed || target_.structure().is_followed;
    if (!is_followed && suspects.size() > kMostPassingDifferences) return suspects;
    const int least_looks = is_followed ? 2 : 1;
    for (int look = 1; !suspects.empty(); ++look) {
      source_.catch_up();
      target_.catch_up();
      suspects = look_again(keys_of(suspects));
      if (suspects.empty() || look < least_looks) continue;
      KeyDifferences quiet = without_written(suspects);
      if (quiet.size() < suspects.size() && look < kMostLooks) continue;
      result_.busy_keys += suspects.size() - quiet.size();
      return quiet;
    }
    return suspects;
  }

  KeyDifferences look_again(const Chunk& keys) {
    KeyDifferences all;
    Digester digester(shape_);
    source_.visit_rows(shape_, keys,
                       [&](const Chunk& rows) { add(digester.digest(rows), &KeyDifference::source, all); });
    target_.visit_rows(shape_, keys,
                       [&](const Chunk& rows) { add(digester.digest(rows), &KeyDifference::target, all); });
    drop_equal(all);
    return all;
  }

  KeyDifferences without_written(KeyDifferences suspects) {
    for (TableSide* side : {&source_, &target_}) {
      side->catch_up_again(shape_, [&](const Chunk& keys) {
        for (size_t row = 0; row < keys.rows; ++row) suspects.erase(key_bytes(keys, key_columns_.size(), row));
      });
    }
    return suspects;
  }

  // In the order of the map.
  Chunk keys_of(const KeyDifferences& differences) const {
    std::vector<VectorBuilder> builders;
    builders.reserve(key_columns_.size());
    for (const Column& column : key_columns_) builders.emplace_back(column.type);
    for (const auto& [bytes, difference] : differences) {
      ByteReader in(bytes);
      for (VectorBuilder& builder : builders) read_binary(in, builder);
    }
    Chunk keys{.rows = differences.size()};
    for (VectorBuilder& builder : builders) keys.columns.push_back(builder.finish());
    return keys;
  }

  void list_in_order(const KeyDifferences& found) {
    const Chunk keys = keys_of(found);
    std::vector<SortKey> order;
    while (order.size() < keys.columns.size()) order.push_back({order.size()});
    result_.keys = keys.take(sort_rows(keys.columns, keys.rows, order));
    for (size_t row = 0; row < keys.rows; ++row) {
      result_.differences.push_back(found.at(key_bytes(result_.keys, key_columns_.size(), row)));
    }
  }

  TableSide& source_;
  TableSide& target_;
  Comparison& result_;
  const Shape& shape_;
  const Columns key_columns_;
};

}  // namespace

std::string_view KeyDifference::kind() const {
  if (source.rows == target.rows) return "changed";
  return source.rows > target.rows ? "missing" : "extra";
}

uint64_t KeyDifference::rows() const {
  const auto [fewer, more] = std::minmax(source.rows, target.rows);
  return fewer == more ? more : more - fewer;
}

std::vector<std::string> compare_structures(const Structure& source, const Structure& target,
                                            const std::set<std::string>& ignored_columns) {
  std::vector<std::string> differences;
  for (const auto& [name, type] : source.columns) {
    const Column* other = find_named(target.columns, name);
    if (ignored_columns.contains(name) || (!other && source.generated.contains(name))) continue;
    if (!other) {
      differences.push_back(fmt::format("the target lacks the column {} {}", backquote_if_needed(name), type.name()));
    } else if (other->type != type) {
      differences.push_back(fmt::format("{} is {} in the source, and {} in the target", backquote_if_needed(name),
                                        type.name(), other->type.name()));
    }
  }
  for (const auto& [name, type] : target.columns) {
    if (ignored_columns.contains(name) || find_named(source.columns, name)) continue;
    differences.push_back("only the target has the column " + backquote_if_needed(name));
  }
  return differences;
}

Comparison compare_tables(TableSide& source, TableSide& target, const CompareOptions& options) {
  Comparison result{.structure = compare_structures(source.structure(), target.structure(), options.ignored_columns)};
  if (!result.structure.empty() || !options.compares_rows) return result;
  result.shape = make_shape(source, target.structure(), options);
  RowComparer(source, target, result).run(options.most_differences);
  return result;
}

}  // namespace varve::diff
