// query/access/authorize.h: the right that each kind of statement needs on what it changes.
//
// What a statement reads is checked as its names are looked up, by QueryContext::table().
// Closed by default: a statement or a command that authorize.cpp does not list is for server admins.
#pragma once

#include "query/table/context.h"
#include "sql/ast/statement.h"

namespace varve {

// Throws ACCESS_DENIED. Every statement of a client passes here before it runs, and again on each host of ON CLUSTER.
void authorize(const ast::Statement& statement, const QueryContext& context);

}  // namespace varve
