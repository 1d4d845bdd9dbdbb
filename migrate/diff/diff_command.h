// migrate/diff/diff_command.h: `varve diff`. docs/migration.md is its manual.
#pragma once

#include "migrate/tool/command.h"

namespace varve {

Command diff_command();

}  // namespace varve
