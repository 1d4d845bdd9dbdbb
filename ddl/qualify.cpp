#include "ddl/qualify.h"

#include <algorithm>

#include "shards/engine_arguments.h"

namespace varve {
namespace {

// Each visit() changes a copy of a node in place, or replaces a pointer with one to a changed copy.
class QueryQualifier {
 public:
  explicit QueryQualifier(const QueryContext& context, TableRenamer rename = {})
      : context_(context), rename_(std::move(rename)) {}

  const QuerySources& sources() const { return sources_; }

  void visit(ast::QueryPtr& query) {
    const size_t outer_names = local_names_.size();
    visit_keeping_names(query);
    local_names_.resize(outer_names);
  }

  void visit(ast::ExpressionPtr& expression) {
    if (!expression) return;
    if (expression->as<ast::Subquery>()) return visit(std::get<ast::Subquery>(make_writable(expression).node).query);
    if (expression->as<ast::Asterisk>()) {
      auto& asterisk = std::get<ast::Asterisk>(make_writable(expression).node);
      for (auto& transformer : asterisk.transformers) visit(transformer.arguments);
      if (rename_ && asterisk.qualifier.size() > 1) rename_start(asterisk.qualifier);
      return;
    }
    if (rename_) rename_within(expression);
    expression = ast::map_children(expression, [&](const ast::ExpressionPtr& child) {
      ast::ExpressionPtr copy = child;
      visit(copy);
      return copy;
    });
    if (is_in_table(*expression)) {
      auto& set = std::get<ast::Function>(make_writable(expression).node).arguments[1];
      auto& parts = std::get<ast::Identifier>(make_writable(set).node).parts;
      parts.insert(parts.begin(), context_.functions.database);
    }
    note_set(*expression);
  }

 private:
  template <typename Node>
  static Node& make_writable(std::shared_ptr<const Node>& pointer) {
    auto copy = std::make_shared<Node>(*pointer);
    pointer = copy;
    return *copy;
  }

  // The WITH of a set operation's first SELECT serves the later ones too.
  void visit_keeping_names(ast::QueryPtr& query) {
    auto& node = make_writable(query).node;
    if (auto* select = std::get_if<ast::Select>(&node)) return visit(*select);
    auto& inputs = std::get<ast::SetOperation>(node).inputs;
    visit_keeping_names(inputs[0]);
    for (size_t i = 1; i < inputs.size(); ++i) visit(inputs[i]);
  }

  void visit(ast::Select& select) {
    // Within its own query a name still means the table, unless the WITH is recursive.
    for (const ast::WithItem& item : select.with) local_names_.push_back(item.name);
    const size_t first = local_names_.size() - select.with.size();
    for (size_t i = 0; i < select.with.size(); ++i) {
      ast::WithItem& item = select.with[i];
      if (!select.recursive) local_names_[first + i].clear();
      item.query ? visit(item.query) : visit(item.expression);
      local_names_[first + i] = item.name;
    }
    if (select.from) visit(select.from);
    for (auto* clause : {&select.prewhere, &select.where, &select.having, &select.qualify, &select.limit,
                         &select.offset, &select.limit_by_count, &select.limit_by_offset}) {
      visit(*clause);
    }
    for (auto* list : {&select.columns, &select.group_by, &select.limit_by}) visit(*list);
    for (auto& set : select.grouping_sets) visit(set);
    if (select.interpolate) visit(*select.interpolate);
    visit(select.order_by);
    for (ast::NamedWindow& named : select.windows) {
      ast::Window& window = make_writable(named.window);
      visit(window.partition_by);
      visit(window.order_by);
    }
  }

  void visit(ast::SourcePtr& source) {
    auto& node = make_writable(source).node;
    if (auto* table = std::get_if<ast::TableSource>(&node)) {
      if (table->subquery) visit(table->subquery);
      visit(table->function);
      if (table->function) {
        name_view_database(table->function);
        sources_.functions.push_back(table->function->as<ast::Function>()->name);
      }
      if (!table->name.table.empty() && !is_local(table->name.table))
        table->name.database = context_.database_of(table->name);
      if (rename_) rename_source(*table);
      if (!table->name.database.empty()) sources_.tables.push_back(table->name);
    } else if (auto* join = std::get_if<ast::Join>(&node)) {
      visit(join->left);
      visit(join->right);
      visit(join->on);
    } else if (auto* array_join = std::get_if<ast::ArrayJoin>(&node)) {
      visit(array_join->input);
      visit(array_join->arrays);
    }
  }

  void visit(std::vector<ast::OrderItem>& items) {
    for (ast::OrderItem& item : items) {
      for (auto* part : {&item.expression, &item.fill_from, &item.fill_to, &item.fill_step, &item.fill_staleness})
        visit(*part);
    }
  }

  void visit(ast::Expressions& expressions) {
    for (ast::ExpressionPtr& expression : expressions) visit(expression);
  }

  // The parser gives database.view(...) as one name.
  void name_view_database(ast::ExpressionPtr& call) const {
    const TablePtr view = context_.snapshot->find({context_.functions.database, call->as<ast::Function>()->name});
    if (!view || !view->definition(context_)->is_parameterized_view()) return;
    std::get<ast::Function>(make_writable(call).node).name.insert(0, context_.functions.database + ".");
  }

  // The name in x IN name. Null for any other expression.
  static const ast::Identifier* named_set(const ast::Expression& expression) {
    const auto* call = expression.as<ast::Function>();
    if (!call || call->arguments.size() != 2) return nullptr;
    if (call->name != "in" && call->name != "notIn" && call->name != "globalIn" && call->name != "globalNotIn")
      return nullptr;
    return call->arguments[1]->as<ast::Identifier>();
  }

  // `parts` begin with a database and a table.
  void rename_start(std::vector<std::string>& parts) const {
    QualifiedName name = rename_({parts[0], parts[1]});
    parts[0] = std::move(name.database);
    parts[1] = std::move(name.table);
  }

  // database.table.column, and x IN database.table.
  void rename_within(ast::ExpressionPtr& expression) const {
    if (const auto* column = expression->as<ast::Identifier>(); column && column->parts.size() > 2) {
      rename_start(std::get<ast::Identifier>(make_writable(expression).node).parts);
    } else if (const ast::Identifier* name = named_set(*expression); name && name->parts.size() == 2) {
      auto& set = std::get<ast::Function>(make_writable(expression).node).arguments[1];
      rename_start(std::get<ast::Identifier>(make_writable(set).node).parts);
    }
  }

  // The old name stays as an alias, for the columns that are written as table.column.
  void rename_source(ast::TableSource& source) const {
    if (source.function) {
      std::string& view = std::get<ast::Function>(make_writable(source.function).node).name;
      const size_t dot = view.find('.');
      if (dot == std::string::npos) return;
      const QualifiedName name = rename_({view.substr(0, dot), view.substr(dot + 1)});
      view = name.database + "." + name.table;
    } else if (!source.name.database.empty()) {
      const QualifiedName name = rename_({source.name.database, source.name.table});
      if (name.table != source.name.table && source.alias.empty()) source.alias = source.name.table;
      source.name = {name.database, name.table};
    }
  }

  // x IN name, where the name is that of a table in the current database.
  bool is_in_table(const ast::Expression& expression) const {
    const ast::Identifier* set = named_set(expression);
    return set && set->parts.size() == 1 && !is_local(set->parts[0]) && context_.find_table({"", set->parts[0]});
  }

  void note_set(const ast::Expression& expression) {
    const ast::Identifier* set = named_set(expression);
    if (set && set->parts.size() == 2 && context_.snapshot->has_database(set->parts[0])) {
      sources_.tables.push_back({set->parts[0], set->parts[1]});
    }
  }

  bool is_local(const std::string& name) const {
    return std::ranges::count(local_names_, name) > 0 || context_.is_temporary({"", name});
  }

  const QueryContext& context_;
  const TableRenamer rename_;  // May be empty.
  std::vector<std::string> local_names_;
  QuerySources sources_;
};

struct StatementQualifier {
  const QueryContext& context;

  void fill(ast::TableName& name) const {
    if (!name.table.empty()) name.database = context.database_of(name);
  }

  void operator()(ast::CreateTable& create) const {
    if (!create.temporary) fill(create.name);
    if (create.to) fill(*create.to);
    shards::spell_out_names(create.engine, context.functions);
    if (create.as_table) fill(*create.as_table);
    if (create.as_select) create.as_select = qualify(create.as_select, context);
  }
  void operator()(ast::Alter& alter) const {
    fill(alter.table);
    for (ast::AlterCommand& command : alter.commands) {
      if (command.table) fill(*command.table);
      QueryQualifier(context).visit(command.expression);
      for (ast::Assignment& assignment : command.assignments) QueryQualifier(context).visit(assignment.value);
    }
  }
  void operator()(ast::Drop& drop) const {
    for (ast::TableName& name : drop.names) fill(name);
  }
  void operator()(ast::Rename& rename) const {
    for (ast::Rename::Pair& pair : rename.pairs) {
      fill(pair.from);
      fill(pair.to);
    }
  }
  void operator()(ast::Optimize& optimize) const { fill(optimize.table); }
  void operator()(ast::Undrop& undrop) const { fill(undrop.table); }
  void operator()(ast::System& system) const { fill(system.table); }
  void operator()(const auto& /*names_no_table*/) const {}
};

}  // namespace

QualifiedName qualify(const ast::TableName& name, const QueryContext& context) {
  return {context.database_of(name), name.table};
}

ast::QueryPtr qualify(const ast::QueryPtr& query, const QueryContext& context) {
  ast::QueryPtr qualified = query;
  QueryQualifier(context).visit(qualified);
  return qualified;
}

ast::QueryPtr rename_tables_in(ast::QueryPtr query, const TableRenamer& rename, const QueryContext& context) {
  QueryContext nowhere = context;  // So that no name is taken for one of the current database.
  nowhere.functions.database.clear();
  QueryQualifier(nowhere, rename).visit(query);
  return query;
}

QuerySources sources_of(ast::QueryPtr query, const QueryContext& context) {
  QueryQualifier qualifier(context);
  qualifier.visit(query);
  return qualifier.sources();
}

ast::Statement qualify(ast::Statement statement, const QueryContext& context) {
  std::visit(StatementQualifier{context}, statement.node);
  return statement;
}

}  // namespace varve
