// migrate/dump/dump_command.h: `varve dump`. docs/migration.md is its manual.
#pragma once

#include "migrate/tool/command.h"

namespace varve {

Command dump_command();

}  // namespace varve
