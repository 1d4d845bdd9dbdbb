// client/client_command.h: `varve client`, which takes clickhouse-client's common options.
#pragma once

#include "migrate/tool/command.h"

namespace varve {

Command client_command();

}  // namespace varve
