// formats/arrow/import_types.h: the types that hold Arrow's. Each function throws for one that Varve lacks.
#pragma once

#include <arrow/type_fwd.h>

#include "core/types/type.h"

namespace varve {

Type import_type(const arrow::DataType& type);  // Never Nullable at the top.
Columns import_columns(const arrow::Schema& schema);

// An extension type's storage, or else `type` itself.
const arrow::DataType& storage_of(const std::shared_ptr<arrow::DataType>& type);

bool is_list(const arrow::DataType& type);  // A map is one too.

}  // namespace varve
