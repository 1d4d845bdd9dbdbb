#include "storage/index/summary.h"

#include <algorithm>

#include "core/vector/binary.h"
#include "expr/evaluator.h"
#include "expr/value_index.h"
#include "expr/value_set.h"
#include "storage/encoding/segment.h"
#include "storage/index/bloom_filter.h"

namespace varve {
namespace {

void write_members(const ValueSet& set, ByteWriter& out) {
  const Vector members = set.members();
  out.varint(members.size());
  out.fixed<uint8_t>(set.has_null());
  for (const uint32_t row : sort_rows({&members, 1}, members.size(), std::array{SortKey{}})) {
    write_binary(members, row, out);
  }
}

void write_structure(const Expression& expression, const TableSchema& schema, ByteWriter& out) {
  out.fixed(expression.kind());
  out.string(expression.type().name());
  if (expression.is_column()) {
    const ColumnId id = expression.column_id();
    out.varint(id < kFirstLambdaParameter ? schema.columns[id].id : id);
  } else if (expression.is_constant()) {
    write_binary(expression.constant(), 0, out);
  } else {
    out.string(expression.name());
    out.varint(expression.arguments().size());
    for (const ExpressionPtr& argument : expression.arguments()) write_structure(*argument, schema, out);
    if (expression.set()) write_members(*expression.set(), out);
  }
}

BlockRun encode_sets(const Vector& values, size_t most) {
  std::string bytes;
  ByteWriter out(bytes);
  for (size_t start = 0; start < values.size(); start += kGranuleRows) {
    ValueIndex distinct(values.type());
    distinct.insert(values.slice(start, std::min(kGranuleRows, values.size() - start)).flatten());
    const size_t count = distinct.size() <= most ? distinct.size() : 0;
    out.varint(count);
    const Vector members = distinct.values();
    for (size_t row = 0; row < count; ++row) write_binary(members, row, out);
  }
  BlockRun run;
  BlockWriter({}, run).add(bytes);
  return run;
}

}  // namespace

uint64_t signature_of(const Summary& summary, const TableSchema& schema, std::string_view context) {
  std::string bytes;
  ByteWriter out(bytes);
  out.fixed(summary.kind);
  out.varint(summary.size);
  out.varint(summary.probes);
  out.string(context);
  write_structure(*summary.expression, schema, out);
  return checksum_of(bytes);
}

Vector evaluate_rows(const ExpressionPtr& expression, const Chunk& table, Rows rows) {
  const std::vector<ColumnId> layout = columns_used(expression);
  Chunk inputs{.rows = rows.size()};
  for (const ColumnId position : layout) inputs.columns.push_back(table.columns[position].take(rows));
  return Evaluator({expression}, layout).evaluate(inputs).columns[0].flatten();
}

BlockRun encode_summary(const Summary& summary, const Vector& values) {
  return summary.kind == Summary::Kind::set ? encode_sets(values, summary.size) : encode_filter(summary, values);
}

GranuleSets read_sets(std::string_view block, const Type& type) {
  ByteReader in(block);
  VectorBuilder values(type);
  std::vector<uint32_t> counts;
  while (!in.at_end()) {
    counts.push_back(in.count());
    for (uint32_t i = 0; i < counts.back(); ++i) read_binary(in, values);
  }
  return {values.finish(), std::move(counts)};
}

}  // namespace varve
