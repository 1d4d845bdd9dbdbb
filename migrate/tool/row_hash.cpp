#include "migrate/tool/row_hash.h"

#include <numeric>

#include "core/text/strings.h"

namespace varve {
namespace {

// The tuple keeps one NULL from making the whole hash NULL.
Evaluator make_evaluator(const Columns& columns, std::span<const size_t> positions) {
  std::vector<ColumnId> layout(columns.size());
  std::iota(layout.begin(), layout.end(), 0);
  Expressions values;
  for (const size_t position : positions) values.push_back(make_column(layout[position], columns[position].type));
  return {{make_call("xxh3", {make_call("tuple", values)})}, layout};
}

}  // namespace

std::string hash_sql(std::span<const std::string> expressions) {
  return fmt::format("xxh3(tuple({}))", join(expressions, ", "));
}

RowHasher::RowHasher(const Columns& columns, std::span<const size_t> positions)
    : evaluator_(make_evaluator(columns, positions)) {}

Vector RowHasher::hashes(const Chunk& rows) { return evaluator_.evaluate(rows).columns[0].flatten(); }

Checksum RowHasher::checksum(const Chunk& rows) {
  const Vector all = hashes(rows);
  const std::span<const uint64_t> values = all.values<uint64_t>();
  return {rows.rows, std::accumulate(values.begin(), values.end(), uint64_t{0})};
}

}  // namespace varve
