// sql/ast.h: the whole syntax tree. Code that needs only a part of it includes that part from sql/ast/.
#pragma once

#include "sql/ast/definition.h"
#include "sql/ast/expression.h"
#include "sql/ast/select.h"
#include "sql/ast/statement.h"
