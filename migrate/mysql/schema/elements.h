// migrate/mysql/schema/elements.h: the columns, keys and options that CREATE TABLE and ALTER TABLE share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "migrate/mysql/schema/table.h"
#include "migrate/mysql/schema/tokens.h"

namespace varve::mysql {

struct DeclaredColumn {
  enum class Default { none, null, number, string, computed };

  Column column;  // A text that names no character set has none yet.
  bool states_nullability = false;
  Default default_kind = Default::none;
  std::string default_text;
  bool is_primary_key = false;
  bool is_unique = false;
  bool has_unknown_attributes = false;
  std::string unlogged_changes;  // As in Table.

  // Where an ALTER puts it.
  bool is_first = false;
  std::string after;
};

// From the name to the end of the item.
DeclaredColumn read_column(Tokens& in);
void inherit_charset(ColumnType& type, const std::string& table_charset);

// An index, a foreign key or a check.
struct Constraint {
  enum class Kind { primary_key, unique, other };
  Kind kind = Kind::other;
  std::string name;
  std::vector<std::string> columns;  // Of a key. An expression is an empty name.
  bool is_hash = false;
  std::string unlogged_changes;
};

bool at_constraint(const Tokens& in);
Constraint read_constraint(Tokens& in);

// CHARACTER SET x, or COLLATE x_ci, as the name of the character set.
std::optional<std::string> accept_charset(Tokens& in);

}  // namespace varve::mysql
