// migrate/mysql/hidden_members.h: the members of an ENUM or a SET that a table's definition does not spell out.
//
// A server prints definitions in utf8mb3, so an emoji there is "?", like a true question mark.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "migrate/mysql/connection.h"
#include "migrate/mysql/schema/table.h"

namespace varve::mysql {

// Asks the server for each member that has a "?", and puts it right. MySQL can tell only one that some row holds.
// Returns the name of an ENUM column that is still in doubt, if any is. A SET's bits mean the same whatever its names.
std::optional<std::string> reveal_members(Connection& connection, std::string_view database, std::string_view name,
                                          Table& table);

}  // namespace varve::mysql
