// server/statements/parameter_room.h: the memory that the values of {name:Type} take once they are put into SQL.
#pragma once

#include "core/memory/budget.h"
#include "sql/parser.h"

namespace varve {

// Each use of a parameter makes plain strings, which no budget sees, and max_query_size does not bound their number.
Reservation reserve_room_for_parameters(std::string_view sql, const QueryParameters& parameters);

}  // namespace varve
