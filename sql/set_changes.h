// sql/set_changes.h: what a SET statement changes: settings, and with the prefix param_ the values of {name:Type}.
#pragma once

#include "sql/ast/select.h"
#include "sql/parser.h"

namespace varve {

inline constexpr std::string_view kParameterPrefix = "param_";

struct SetChanges {
  explicit SetChanges(const ast::Settings& assignments);

  ast::Settings settings;
  QueryParameters parameters;
};

}  // namespace varve
