// server/system/row_table.h: a system table as a list of things and, for each column, how to read it from one of them.
//
// Only the columns that a query names are computed.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "query/table/chunk_table.h"
#include "sql/parser.h"

namespace varve {

template <typename Row>
class RowTable final : public ChunkTable {
 public:
  struct Field {
    std::string name;
    std::string type;
    Value (*read)(const Row&);
  };
  using Fields = std::vector<Field>;
  using List = std::function<std::vector<Row>(const QueryContext&)>;

  static TablePtr make(std::string engine, std::string comment, List list, Fields fields) {
    return std::make_shared<RowTable>(std::move(engine), std::move(comment), std::move(list), std::move(fields));
  }

  RowTable(std::string engine, std::string comment, List list, Fields fields)
      : ChunkTable(std::move(engine), columns_of(fields), std::move(comment)),
        list_(std::move(list)),
        fields_(std::move(fields)) {}

 private:
  static Columns columns_of(const Fields& fields) {
    Columns columns;
    for (const Field& field : fields) columns.push_back({field.name, parse_type(field.type)});
    return columns;
  }

  std::vector<Chunk> read(const TableScan& request, const QueryContext& context) const override {
    const std::vector<Row> rows = list_(context);
    const DefinitionPtr table = definition(context);
    std::vector<std::vector<Value>> values(rows.size());
    for (const Field& field : fields_) {
      const bool is_wanted = std::any_of(request.columns.begin(), request.columns.end(),
                                         [&](const WantedColumn& wanted) { return wanted.name == field.name; });
      const Value filler = table->column(field.name).type.default_value();
      for (size_t row = 0; row < rows.size(); ++row) values[row].push_back(is_wanted ? field.read(rows[row]) : filler);
    }
    return to_chunks(values);
  }

  const List list_;
  const Fields fields_;
};

}  // namespace varve
