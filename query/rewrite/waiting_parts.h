// query/rewrite/waiting_parts.h: parts of a plain table that appear once the outcome of a replicated INSERT is known.
//
// They are entries of the replicated table, whose values start with the plain table's id.
#pragma once

#include <string_view>

#include "query/table/context.h"

namespace varve {

inline constexpr std::string_view kWaitingPartKeys = "plain/";

// Returns once `table` has none, so that a change of type misses no part. Throws after receive_timeout.
void await_waiting_parts(TableId table, const QueryContext& context);

}  // namespace varve
