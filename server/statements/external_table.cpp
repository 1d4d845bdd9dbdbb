#include "server/statements/external_table.h"

#include "core/text/strings.h"
#include "formats/inline_data.h"
#include "query/files/file_call.h"
#include "query/table/constant_table.h"

namespace varve {
namespace {

TablePtr read_table(const ExternalTable& table, const QueryContext& context) {
  MemoryInput input(table.data);
  ReadRequest request{input, table.columns, {}, context.settings, context.execution, context.functions};
  request.temporary_folder = temporary_folder(context);
  return std::make_shared<ConstantTable>("Memory", table.columns, read_all(find_input_format(table.format), request));
}

}  // namespace

Columns parse_column_types(std::string_view text) {
  const Type all = parse_type(fmt::format("Tuple({})", text));
  Columns columns;
  for (const Type& type : all.fields()) columns.push_back({fmt::format("_{}", columns.size() + 1), type});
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
