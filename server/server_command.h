// server/server_command.h: `varve server`.
#pragma once

#include "migrate/tool/command.h"

namespace varve {

Command server_command();

}  // namespace varve
