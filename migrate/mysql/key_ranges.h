// migrate/mysql/key_ranges.h: cuts a table into ranges of its key, which the server reads through the key's index.
//
// The order is the server's, with its collations, and need not be Varve's. All of this requires a table with a key.
#pragma once

#include <string>
#include <vector>

#include "migrate/mysql/connection.h"
#include "migrate/mysql/schema/table.h"

namespace varve::mysql {

// A field for each column of the key, as select_item() gives it. An empty one is no bound.
using Key = std::vector<std::string>;

struct KeyRange {
  Key after;
  Key last;
};

// SQL that compares with `column` as the value `text` does.
std::string literal_of(const Column& column, std::string_view text);

std::string key_order(const Table& table);                             // For ORDER BY.
std::string key_condition(const Table& table, const KeyRange& range);  // For WHERE. Never empty.

// Ranges of at most `rows` rows that cover every possible key. Unless the key is an integer with few gaps, which
// `estimated_rows` helps to tell, it reads the index once.
std::vector<KeyRange> split_by_key(Connection& connection, std::string_view database, const Table& table, size_t rows,
                                   uint64_t estimated_rows);

}  // namespace varve::mysql
