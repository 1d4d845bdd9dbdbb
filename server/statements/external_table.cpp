#include "server/statements/external_table.h"

#include "core/text/strings.h"
#include "formats/inline_data.h"
#include "query/table/constant_table.h"

namespace varve {
namespace {

TablePtr read_table(const ExternalTable& table, const QueryContext& context) {
  MemoryInput input(table.data);
  const ReadRequest request{input, table.columns, {}, context.settings, context.execution, context.functions};
  return std::make_shared<ConstantTable>("Memory", table.columns, read_all(find_input_format(table.format), request));
}

}  // namespace

Columns parse_external_columns(std::string_view text) {
  const Type all = parse_type(fmt::format("Tuple({})", text));
  Columns columns;
  for (size_t i = 0; i < all.fields().size(); ++i) {
    columns.push_back({all.field_names().empty() ? fmt::format("_{}", i + 1) : all.field_names()[i], all.fields()[i]});
  }
  if (columns.empty()) throw Error(ErrorCode::BAD_ARGUMENTS, "An external table needs at least one column");
  return columns;
}

void attach_external_tables(const std::vector<ExternalTable>& tables, QueryContext& context) {
  for (const ExternalTable& table : tables) {
    try {
      if (context.external_tables.emplace(table.name, read_table(table, context)).second) continue;
      throw Error(ErrorCode::TABLE_ALREADY_EXISTS, "The form has two files of this name");
    } catch (Error& error) {
      error.add_place("In the external table " + backquote_if_needed(table.name));
      throw;
    }
  }
}

}  // namespace varve
