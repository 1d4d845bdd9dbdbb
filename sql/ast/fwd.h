// sql/ast/fwd.h: the names of the syntax tree's nodes, for headers that only pass them along.
//
// A node never changes once it is shared, so trees may share branches and be read from any thread. To rewrite one,
// copy it and change the copy. A null pointer is a clause that was left out.
#pragma once

#include <memory>
#include <vector>

namespace varve::ast {

struct DataType;
struct Expression;
struct Query;
struct Source;
struct Statement;
struct Window;

using DataTypePtr = std::shared_ptr<const DataType>;
using ExpressionPtr = std::shared_ptr<const Expression>;
using QueryPtr = std::shared_ptr<const Query>;
using SourcePtr = std::shared_ptr<const Source>;
using WindowPtr = std::shared_ptr<const Window>;

using Expressions = std::vector<ExpressionPtr>;

}  // namespace varve::ast
