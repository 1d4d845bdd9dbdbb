#include "query/table/definition/clauses.h"

#include <algorithm>

#include "core/error.h"
#include "core/text/strings.h"
#include "query/table/definition/column_rules.h"

namespace varve {
namespace {

using Command = ast::AlterCommand;

bool is_merge_tree(const TableDefinition& definition) { return definition.engine.name.ends_with("MergeTree"); }

auto find_index(const TableDefinition& definition, const std::string& name) {
  return std::ranges::find(definition.indexes, name, &ast::IndexDefinition::name);
}

void add_index(TableDefinition& definition, const Command& command) {
  if (find_index(definition, command.index.name) != definition.indexes.end()) {
    if (command.if_exists) return;
    throw Error(ErrorCode::ILLEGAL_COLUMN, "The table already has an index {}.",
                backquote_if_needed(command.index.name));
  }
  auto position = command.first ? definition.indexes.cbegin() : definition.indexes.cend();
  if (!command.after.empty()) position = find_index(definition, require_index(definition, command.after).name) + 1;
  definition.indexes.insert(position, command.index);
}

void drop_index(TableDefinition& definition, const Command& command) {
  if (!command.if_exists) require_index(definition, command.name);
  std::erase_if(definition.indexes, [&](const ast::IndexDefinition& index) { return index.name == command.name; });
}

void remove_ttl(TableDefinition& definition) {
  if (definition.engine.ttl.empty()) throw Error(ErrorCode::BAD_ARGUMENTS, "The table has no TTL to remove.");
  definition.engine.ttl.clear();
}

void change_settings(TableDefinition& definition, const Command& command) {
  if (!is_merge_tree(definition)) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "The engine {} has no settings to change.", definition.engine.name);
  }
  ast::Settings& settings = definition.engine.settings;
  for (const ast::Setting& change : command.settings) {
    const auto present = std::ranges::find(settings, change.name, &ast::Setting::name);
    if (command.kind == Command::Kind::reset_setting || change.value.is_null()) {
      if (present != settings.end()) settings.erase(present);
    } else if (present != settings.end()) {
      *present = change;
    } else {
      settings.push_back(change);
    }
  }
}

ast::ExpressionPtr complete_codec(const ast::ExpressionPtr& codec, const Type& type) {
  const auto* identifier = codec->as<ast::Identifier>();
  if (!identifier) return codec;
  const std::string name = identifier->full_name();
  const auto with = [&](uint64_t argument) { return ast::make_call(name, {ast::make_literal(argument)}); };
  if (name == "ZSTD") return with(1);
  if (name == "LZ4HC") return with(0);
  if (name == "FPC") return with(12);
  const bool has_width = type.is_number() || type.is_temporal();
  return has_width && (name == "Delta" || name == "Gorilla") ? with(type.width()) : codec;
}

}  // namespace

bool alter_clause(TableDefinition& definition, const Command& command) {
  switch (command.kind) {
    case Command::Kind::add_index: add_index(definition, command); break;
    case Command::Kind::drop_index: drop_index(definition, command); break;
    case Command::Kind::modify_ttl: definition.engine.ttl = command.ttl; break;
    case Command::Kind::remove_ttl: remove_ttl(definition); break;
    case Command::Kind::modify_setting:
    case Command::Kind::reset_setting: change_settings(definition, command); break;
    default: return false;
  }
  return true;
}

void rename_in_clauses(TableDefinition& definition, const std::string& from, const std::string& to) {
  for (TableColumn& column : definition.columns) column.ttl = rename_in(column.ttl, from, to);
  for (ast::IndexDefinition& index : definition.indexes) index.expression = rename_in(index.expression, from, to);
  for (ast::TtlRule& rule : definition.engine.ttl) {
    rule.deadline = rename_in(rule.deadline, from, to);
    rule.where = rename_in(rule.where, from, to);
  }
}

void complete_clauses(TableDefinition& definition) {
  bool has_ttl = !definition.engine.ttl.empty();
  for (TableColumn& column : definition.columns) {
    has_ttl = has_ttl || column.ttl;
    for (ast::ExpressionPtr& codec : column.codecs) codec = complete_codec(codec, column.type);
  }
  if (is_merge_tree(definition) || (!has_ttl && definition.indexes.empty())) return;
  throw Error(ErrorCode::BAD_ARGUMENTS, "The engine {} takes no {}. MergeTree does.", definition.engine.name,
              has_ttl ? "TTL" : "INDEX");
}

const ast::IndexDefinition& require_index(const TableDefinition& definition, const std::string& name) {
  if (const auto found = find_index(definition, name); found != definition.indexes.end()) return *found;
  std::vector<std::string> names;
  names.reserve(definition.indexes.size());
  for (const ast::IndexDefinition& index : definition.indexes) names.push_back(index.name);
  throw Error(ErrorCode::BAD_ARGUMENTS, "The table has no index {}.{}", backquote_if_needed(name),
              did_you_mean(name, names));
}

}  // namespace varve
