// query/analyzer/names/source_columns.h: the columns that FROM offers to a SELECT, and the names that reach them.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "expr/expression.h"

namespace varve::analyzer {

struct SourceTable {
  std::string database;
  std::string name;
  std::string alias;
};

struct SourceColumn {
  static constexpr size_t kNoTable = SIZE_MAX;  // Made by USING or ARRAY JOIN.

  std::string name;
  ExpressionPtr value;  // A constant, or a column of the plan.
  size_t table = 0;
  bool in_asterisk = true;
  bool needs_qualifier = false;  // USING has merged it into another column, which its bare name means.
  bool yields = false;           // ON equates it with a column of the same name, so the two are not ambiguous.
  bool is_redefined = false;     // An alias in its subquery has the same name, so only an asterisk reaches it.
};

class SourceColumns {
 public:
  // A column whose name is the start of an identifier. The `rest` may name its members.
  struct Match {
    const SourceColumn* column = nullptr;
    std::span<const std::string> rest;
    bool is_qualified = false;
  };

  SourceColumns() = default;
  SourceColumns(std::vector<SourceTable> tables, std::vector<SourceColumn> columns);

  const std::vector<SourceTable>& tables() const { return tables_; }
  const std::vector<SourceColumn>& columns() const { return columns_; }  // In the order of an asterisk.

  // The best reading first. Throws AMBIGUOUS_IDENTIFIER.
  std::vector<Match> find(std::span<const std::string> identifier) const;

  bool is_named(size_t table, std::span<const std::string> qualifier) const;

  // In a result, a column has its table's name in front only where the bare name could be another column.
  std::string result_name(const SourceColumn& column) const;

 private:
  const std::vector<size_t>& positions_of(const std::string& name) const;
  const SourceColumn* find_bare(const std::string& name) const;
  const SourceColumn* find_qualified(std::span<const std::string> qualifier, const std::string& name) const;

  std::vector<SourceTable> tables_;
  std::vector<SourceColumn> columns_;
  std::unordered_map<std::string, std::vector<size_t>> positions_;
};

}  // namespace varve::analyzer
