// formats/arrow/formats.h: the formats that Apache Arrow reads and writes. A build without it leaves this folder out.
#pragma once

#include "formats/registry.h"

namespace varve {

void register_arrow(FormatRegistry& registry);
void register_orc(FormatRegistry& registry);
void register_parquet(FormatRegistry& registry);

}  // namespace varve
