#include "query/rewrite/materialize.h"

#include <algorithm>
#include <map>

#include "query/table/definition/clauses.h"
#include "sql/printer.h"
#include "storage/merge/expiry.h"
#include "storage/merge/merge.h"
#include "storage/part/part_reader.h"

namespace varve {
namespace {

using Kind = ast::AlterCommand::Kind;

// What a statement wants of one part.
struct Wishes {
  bool applies_ttl = false;
  std::map<std::string, bool> has_index;
};

void check(const ast::AlterCommand& command, const TableDefinition& definition, const TableSchema& schema) {
  if (command.kind == Kind::materialize_ttl && schema.ttl_rules.empty()) {
    throw Error(ErrorCode::INCORRECT_QUERY, "The table has no TTL to materialize. Give it one with MODIFY TTL.");
  }
  const bool names_index = command.kind == Kind::materialize_index || command.kind == Kind::clear_index;
  if (names_index && !command.if_exists) require_index(definition, command.name);
}

void add_wish(const ast::AlterCommand& command, Wishes& wishes) {
  if (command.kind == Kind::materialize_index || command.kind == Kind::clear_index) {
    wishes.has_index[command.name] = command.kind == Kind::materialize_index;
  } else {
    wishes.applies_ttl = true;
  }
}

// What to write, which is `schema` without the indexes that are to be cleared.
TableSchemaPtr without_cleared(const TableSchema& schema, const Wishes& wishes) {
  auto written = std::make_shared<TableSchema>(schema);
  written->ttl_rules.clear();  // They are not written, and name their summaries by position.
  std::erase_if(written->summaries, [&](const Summary& summary) {
    const auto wish = wishes.has_index.find(summary.index);
    return wish != wishes.has_index.end() && !wish->second;
  });
  return written;
}

// Nothing if the part is as wished. A null file if no row is left.
std::optional<DataFilePtr> fulfil(const MergeTreeBase& table, const TableSchemaPtr& schema, const ActivePart& active,
                                  const Wishes& wishes, const QueryContext& context) {
  const PartPtr part = active.file->part();
  const int64_t time = wishes.applies_ttl ? table.ttl_time(context.functions.statement_time) : 0;
  const auto is_not_as_wished = [&](const Summary& summary) {
    const auto wish = wishes.has_index.find(summary.index);
    return wish != wishes.has_index.end() && wish->second != (part->reader().find_summary(*schema, summary) != nullptr);
  };
  const bool has_expired = time != 0 && first_expiry(*schema, *part, context.execution) <= time;
  if (!has_expired && std::ranges::none_of(schema->summaries, is_not_as_wished)) return std::nullopt;
  return table.merge(schema, {&active, 1}, context.execution, {time, without_cleared(*schema, wishes)});
}

}  // namespace

bool is_materializing(const ast::AlterCommand& command) {
  return command.kind == Kind::modify_ttl || command.kind == Kind::materialize_ttl ||
         command.kind == Kind::materialize_index || command.kind == Kind::clear_index ||
         (command.kind == Kind::modify_column && command.column.ttl);
}

void materialize(const MergeTreeBase& table, TableHold& hold, std::span<const ast::AlterCommand> commands,
                 PartSwap& swap, const QueryContext& context) {
  const DefinitionPtr definition = swap.definition ? swap.definition : hold.definition();
  const TableSchemaPtr schema = table.schema_of(definition);
  std::map<PartName, std::pair<DataFilePtr, Wishes>> parts;
  for (const ast::AlterCommand& command : commands) {
    if (!is_materializing(command)) continue;
    check(command, *definition, *schema);
    if (command.kind != Kind::modify_column) swap.mutations.push_back(to_sql(command));
    const auto partition = command.partition ? table.partition_id(*command.partition, context) : std::nullopt;
    for (const ActivePart& part : hold.parts(partition)) {
      parts[part.name].first = part.file;
      add_wish(command, parts[part.name].second);
    }
  }

  std::map<PartName, DataFilePtr> replaced;
  for (const auto& [name, file] : swap.replaced) replaced[name] = file;
  for (const auto& [name, wanted] : parts) {
    const DataFilePtr file = replaced.contains(name) ? replaced.at(name) : wanted.first;
    if (!file) continue;
    if (auto result = fulfil(table, schema, {name, file}, wanted.second, context)) replaced[name] = *result;
  }
  swap.replaced.clear();
  for (const auto& [name, file] : replaced) swap.replaced.push_back({name, file});
}

}  // namespace varve
