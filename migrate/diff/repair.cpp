#include "migrate/diff/repair.h"

#include "core/text/strings.h"
#include "migrate/diff/literals.h"

namespace varve::diff {
namespace {

constexpr size_t kInsertBytes = 64 << 10;

std::string row_literal(const Chunk& rows, size_t row) {
  std::vector<std::string> values;
  values.reserve(rows.columns.size());
  for (const Vector& column : rows.columns) values.push_back(varve_literal(column, row));
  return '(' + join(values, ", ") + ')';
}

}  // namespace

void write_row_repair(TableSide& source, const SourceTable& target, const Comparison& comparison,
                      const StatementSink& sink) {
  Shape shape = comparison.shape;
  shape.where.clear();  // A row that has left the range on the source must come back after its DELETE.
  const std::string table = backquote(target.database) + '.' + backquote(target.table);
  for (const std::string& condition : varve_key_conditions(shape, comparison.keys)) {
    sink(fmt::format("DELETE FROM {} WHERE {};", table, condition));
  }

  std::vector<std::string> names;
  for (const Column& column : shape.columns) names.push_back(backquote(column.name));
  std::string values;
  const auto flush = [&] {
    sink(fmt::format("INSERT INTO {} ({}) SETTINGS insert_deduplicate = 0 VALUES {};", table, join(names, ", "),
                     values));
    values.clear();
  };
  source.visit_rows(shape, comparison.keys, [&](const Chunk& rows) {
    for (size_t row = 0; row < rows.rows; ++row) {
      values += (values.empty() ? "" : ", ") + row_literal(rows, row);
      if (values.size() >= kInsertBytes) flush();
    }
  });
  if (!values.empty()) flush();
}

void write_reload(const SourceTable& target, const StatementSink& sink) {
  sink(fmt::format("ALTER DATABASE {} RELOAD TABLE {};", backquote(target.database), backquote(target.table)));
  sink(fmt::format("ALTER DATABASE {} SYNC;", backquote(target.database)));
}

}  // namespace varve::diff
