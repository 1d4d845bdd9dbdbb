// migrate/mysql/hidden_members.h: the members of an ENUM or a SET that a table's definition does not spell out.
//
// A server prints definitions in utf8mb3, so an emoji there is "?", like a true question mark.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "migrate/mysql/connection.h"
#include "migrate/mysql/schema/table.h"

namespace varve::mysql {

// Asks the server for each member that has a "?", and puts it right. Returns the columns that are still in doubt: to a
// user without CREATE TEMPORARY TABLES, MySQL can tell only a member that some row holds. Not inside a transaction.
std::vector<const Column*> reveal_members(Connection& connection, std::string_view database, std::string_view name,
                                          Table& table);

[[noreturn]] void fail_hidden_member(const Column& in_doubt);

// `create`, from SHOW CREATE TABLE, with the members of `revealed`, and with each default as the server tells it.
std::string spell_out(Connection& connection, std::string_view database, std::string_view create,
                      const Table& revealed);

}  // namespace varve::mysql
