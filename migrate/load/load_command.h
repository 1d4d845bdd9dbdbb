// migrate/load/load_command.h: `varve load`.
#pragma once

#include "migrate/tool/command.h"

namespace varve {

Command load_command();

}  // namespace varve
