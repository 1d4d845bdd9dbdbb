// Expressions and data types. An operator inside another is always put in brackets, as ClickHouse does.
#include <algorithm>
#include <utility>

#include "core/text/strings.h"
#include "core/text/write.h"
#include "sql/print/writer.h"

namespace varve::sql {
namespace {

using ast::Expression;
using ast::ExpressionPtr;
using ast::Function;

std::string value_text(const Value& value) {
  if (value.is_null()) return "NULL";
  if (value.is<std::string>()) return quote_string(value.string());
  if (value.is<Value::List>()) {
    std::vector<std::string> elements;
    for (const Value& element : value.list()) elements.push_back(value_text(element));
    return "[" + join(elements, ", ") + "]";
  }
  if (!value.is<double>()) return fmt::format("{}", value.as<Int128>());
  // Without a point or an exponent the number would be read back as an integer.
  const std::string text = to_text(TypeId::float64, value);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + "." : text;
}

const BinaryOperator* infix_operator(const Function& call) {
  const bool gathers = call.name == "and" || call.name == "or";
  if (!call.is_operator || call.arguments.size() < 2 || (call.arguments.size() > 2 && !gathers)) return nullptr;
  const auto* found = std::find_if(std::begin(kBinaryOperators), std::end(kBinaryOperators),
                                   [&](const BinaryOperator& op) { return op.function == call.name; });
  return found == std::end(kBinaryOperators) ? nullptr : found;
}

bool is_unary_operator(const Function& call) {
  if (call.arguments.size() != 1) return false;
  // not(a) = b would be read back as NOT (a = b), so it is never printed as a call.
  return call.name == "not" ||
         (call.is_operator && (call.name == "negate" || call.name == "isNull" || call.name == "isNotNull"));
}

bool needs_brackets_as_operand(const Expression& expression) {
  if (!expression.alias.empty() || expression.as<ast::Lambda>()) return true;
  const auto* call = expression.as<Function>();
  return call && (infix_operator(*call) || is_unary_operator(*call));
}

bool is_number(const Expression& expression) {
  const auto* literal = expression.as<ast::Literal>();
  return literal && literal->value.is_number();
}

void write_operand(Writer& out, const ExpressionPtr& operand, bool force_brackets) {
  const bool brackets = force_brackets || needs_brackets_as_operand(*operand);
  if (brackets) out << "(";
  write_item(out, operand);
  if (brackets) out << ")";
}

void write_infix(Writer& out, const Function& call, const BinaryOperator& op) {
  const bool is_in = op.phrase.ends_with("IN");
  write_operand(out, call.arguments[0], false);
  for (size_t i = 1; i < call.arguments.size(); ++i) {
    out << " " << op.phrase << " ";
    write_operand(out, call.arguments[i], is_in && call.arguments[i]->as<ast::Literal>());
  }
}

void write_unary(Writer& out, const Function& call) {
  const ExpressionPtr& operand = call.arguments[0];
  if (call.name == "not") out << "NOT ";
  if (call.name == "negate") out << "-";
  write_operand(out, operand, call.name == "negate" && is_number(*operand));
  if (call.name == "isNull") out << " IS NULL";
  if (call.name == "isNotNull") out << " IS NOT NULL";
}

void write_items(Writer& out, std::string_view opening, const ast::Expressions& items, std::string_view closing) {
  out << opening;
  // Without brackets, a later lambda would take the names before it for its own parameters.
  out.list(items, [&](Writer&, const ExpressionPtr& item) {
    item->as<ast::Lambda>() && &item != items.data() ? write_operand(out, item, true) : write_item(out, item);
  });
  out << closing;
}

// [a], (a, b), a[1] and a.1. Returns false for any other call.
bool write_bracket_operator(Writer& out, const Function& call) {
  const ast::Expressions& arguments = call.arguments;
  const auto* field = arguments.size() == 2 ? arguments[1]->as<ast::Literal>() : nullptr;
  if (call.name == "array") {
    write_items(out, "[", arguments, "]");
  } else if (call.name == "tuple") {
    write_items(out, "(", arguments, arguments.size() == 1 ? ",)" : ")");
  } else if (call.name == "arrayElement" && arguments.size() == 2) {
    write_operand(out, arguments[0], is_number(*arguments[0]));
    write_items(out, "[", {arguments[1]}, "]");
  } else if (call.name == "tupleElement" && field && field->value.is<uint64_t>()) {
    write_operand(out, arguments[0], arguments[0]->as<ast::Literal>() || arguments[0]->as<ast::Asterisk>());
    out << "." << literal_text(*field);
  } else if (call.name == "tupleElement" && field && field->value.is<std::string>()) {
    write_operand(out, arguments[0], !arguments[0]->as<Function>());
    out << "." << backquote_if_needed(field->value.string());
  } else {
    return false;
  }
  return true;
}

void write_open_parameter(Writer& out, const Function& call) {
  const auto text = [&](size_t i) { return call.arguments[i]->as<ast::Literal>()->value.string(); };
  out << "{" << backquote_if_needed(text(0)) << ":" << text(1) << "}";
}

void write_call(Writer& out, const Function& call) {
  if (call.is_operator && call.name == kOpenParameter) return write_open_parameter(out, call);
  if (const BinaryOperator* op = infix_operator(call)) return write_infix(out, call, *op);
  if (is_unary_operator(call)) return write_unary(out, call);
  if (call.is_operator && write_bracket_operator(out, call)) return;
  // Bare, the name CAST would promise its own syntax, which has exactly two arguments.
  const bool is_odd_cast = call.arguments.size() != 2 && equals_ignoring_case(call.name, "CAST");
  out << (is_odd_cast ? backquote(call.name) : backquote_if_needed(call.name));
  if (!call.parameters.empty()) write_items(out, "(", call.parameters, ")");
  write_items(out, "(", call.arguments, ")");
  write_call_modifiers(out, call);
}

void write_lambda(Writer& out, const ast::Lambda& lambda) {
  const bool brackets = lambda.parameters.size() != 1;
  if (brackets) out << "(";
  out.list(lambda.parameters, write_name);
  out << (brackets ? ") -> " : " -> ");
  write_operand(out, lambda.body, false);
}

void write_transformer(Writer& out, const ast::ColumnTransformer& transformer) {
  out << " " << phrase_of(kTransformers, transformer.kind) << (transformer.strict ? " STRICT " : " ");
  const auto* applied =
      transformer.kind == ast::ColumnTransformer::Kind::apply ? transformer.arguments[0]->as<Function>() : nullptr;
  if (!applied) return write_items(out, "(", transformer.arguments, ")");
  out << "(" << backquote_if_needed(applied->name);
  if (!applied->parameters.empty()) write_items(out, "(", applied->parameters, ")");
  out << ")";
}

void write_asterisk(Writer& out, const ast::Asterisk& asterisk) {
  for (const std::string& part : asterisk.qualifier) out << backquote_if_needed(part) << ".";
  if (asterisk.pattern) {
    out << "COLUMNS(" << quote_string(*asterisk.pattern) << ")";
  } else if (!asterisk.columns.empty()) {
    write_items(out, "COLUMNS(", asterisk.columns, ")");
  } else {
    out << "*";
  }
  for (const auto& transformer : asterisk.transformers) write_transformer(out, transformer);
}

void write_node(Writer& out, const Expression& expression) {
  if (const auto* literal = expression.as<ast::Literal>()) out << literal_text(*literal);
  if (const auto* identifier = expression.as<ast::Identifier>()) out.list(identifier->parts, write_name, ".");
  if (const auto* call = expression.as<Function>()) write_call(out, *call);
  if (const auto* lambda = expression.as<ast::Lambda>()) write_lambda(out, *lambda);
  if (const auto* subquery = expression.as<ast::Subquery>()) write_subquery(out, *subquery->query);
  if (const auto* asterisk = expression.as<ast::Asterisk>()) write_asterisk(out, *asterisk);
}

void write_frame_bound(Writer& out, const ast::FrameBound& bound) {
  if (!bound.offset) {
    out << phrase_of(kFixedBounds, bound.kind);
    return;
  }
  write_expression(out, bound.offset);
  out << " " << phrase_of(kOffsetBounds, bound.kind);
}

void write_type_argument(Writer& out, const ast::TypeArgument& argument) {
  if (argument.is_member) {
    out << quote_string(argument.name) << " = ";
  } else if (!argument.name.empty()) {
    out << backquote_if_needed(argument.name) << " ";
  }
  argument.type ? write_type(out, *argument.type) : write_expression(out, argument.value);
}

}  // namespace

std::string literal_text(const ast::Literal& literal) {
  if (literal.is_bool) return literal.value.as<uint64_t>() != 0 ? "true" : "false";
  return value_text(literal.value);
}

void write_item_node(Writer& out, const Expression& expression) {
  write_node(out, expression);
  if (!expression.alias.empty()) out << " AS " << backquote_if_needed(expression.alias);
}

void write_item(Writer& out, const ExpressionPtr& expression) { write_item_node(out, *expression); }

void write_expression(Writer& out, const ExpressionPtr& expression) {
  expression->alias.empty() ? write_node(out, *expression) : write_operand(out, expression, true);
}

void write_name(Writer& out, const std::string& name) { out << backquote_if_needed(name); }

void write_call_modifiers(Writer& out, const Function& call) {
  if (call.nulls != ast::NullsAction::unspecified) out << " " << phrase_of(kNullsActions, call.nulls);
  if (!call.window) return;
  const ast::Window& window = *call.window;
  out << " OVER ";
  const bool only_named =
      !window.base.empty() && window.partition_by.empty() && window.order_by.empty() && !window.frame;
  only_named ? write_name(out, window.base) : write_window(out, window);
}

void write_window(Writer& out, const ast::Window& window) {
  std::string_view space;
  const auto begin = [&](std::string_view text) { out << std::exchange(space, " ") << text; };
  out << "(";
  if (!window.base.empty()) begin(backquote_if_needed(window.base));
  if (!window.partition_by.empty()) begin("PARTITION BY ");
  out.list(window.partition_by, write_item);
  if (!window.order_by.empty()) begin("ORDER BY ");
  out.list(window.order_by, write_order_item);
  if (window.frame) {
    begin(phrase_of(kFrameUnits, window.frame->unit));
    write_frame_bound(out << " BETWEEN ", window.frame->begin);
    write_frame_bound(out << " AND ", window.frame->end);
  }
  out << ")";
}

void write_order_item(Writer& out, const ast::OrderItem& item) {
  write_item(out, item.expression);
  out << (item.descending ? " DESC" : " ASC");
  if (item.nulls_first) out << (*item.nulls_first ? " NULLS FIRST" : " NULLS LAST");
  if (!item.collation.empty()) out << " COLLATE " << quote_string(item.collation);
  if (item.with_fill) out << " WITH FILL";
  if (item.fill_from) write_item(out << " FROM ", item.fill_from);
  if (item.fill_to) write_item(out << " TO ", item.fill_to);
  if (item.fill_step) write_item(out << " STEP ", item.fill_step);
  if (item.fill_staleness) write_item(out << " STALENESS ", item.fill_staleness);
}

void write_type(Writer& out, const ast::DataType& type) {
  write_name(out, type.name);
  if (type.arguments.empty()) return;
  out << "(";
  if (out.multi_line() && type.name == "Tuple" && type.arguments.size() > 1 && !type.arguments[0].name.empty()) {
    out.indented([&] {
      out.list(type.arguments, [](Writer& out, const auto& field) { write_type_argument(out.line(), field); }, ",");
    });
  } else {
    out.list(type.arguments, write_type_argument);
  }
  out << ")";
}

}  // namespace varve::sql
