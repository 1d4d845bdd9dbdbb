// expr/functions/general/type_names.h: a type's name as toTypeName() and DESCRIBE show it.
#pragma once

#include <string>

#include "core/types/type.h"

namespace varve {

// Type::name(), but with each field of a named tuple on a line of its own.
std::string pretty_type_name(const Type& type, size_t depth = 0);

}  // namespace varve
