// The syntax of data types. What the names mean is decided in sql/types.cpp.
#include "core/text/strings.h"
#include "sql/parse/grammar.h"

namespace varve::sql {
namespace {

// The names from standard SQL that have several words, such as DOUBLE PRECISION.
std::string read_type_name(Cursor& in) {
  if (!in.at(TokenKind::word) && !in.at(TokenKind::quoted_name)) in.fail("a data type");
  const bool may_continue = in.at_any({"DOUBLE", "CHAR", "CHARACTER", "NCHAR", "BINARY", "NATIONAL"});
  std::string name = in.name("a data type");
  while (may_continue && in.at_any({"PRECISION", "VARYING", "LARGE", "OBJECT", "CHAR", "CHARACTER"})) {
    name += ' ' + to_upper(in.take().text);
  }
  return name;
}

ast::TypeArgument read_type_argument(Cursor& in) {
  ast::TypeArgument argument;
  if (in.at(TokenKind::string) && in.at("=", 1)) {
    argument.name = in.string("the name of a member");
    argument.is_member = true;
    in.take();
    argument.value = read_expression(in);
  } else if (!in.at_name() || in.at_any({"NULL", "TRUE", "FALSE"}) || in.at("=", 1)) {
    argument.value = read_expression(in);
  } else {
    const bool continues_type = in.at_any({"PRECISION", "VARYING", "SIGNED", "UNSIGNED"}, 1);
    if ((in.at_name(1) && !continues_type) || in.at(".", 1))
      argument.name = read_dotted_name(in, "the name of a field");
    argument.type = read_type(in);
  }
  return argument;
}

}  // namespace

ast::DataTypePtr read_type(Cursor& in) {
  const Cursor::Subtree subtree(in);
  auto type = std::make_shared<ast::DataType>();
  type->name = read_type_name(in);
  if (equals_ignoring_case(type->name, "JSON") && in.at("(")) in.refuse("The type JSON");
  if (in.at("(")) {
    in.take();
    while (!in.accept(")")) {
      type->arguments.push_back(read_type_argument(in));
      if (!in.at(")")) in.expect(",");
    }
  }
  if (in.at_any({"SIGNED", "UNSIGNED"})) {
    type->name += ' ' + to_upper(in.take().text);
    type->arguments.clear();  // MySQL's display width.
  }
  in.add_level();
  return type;
}

}  // namespace varve::sql
