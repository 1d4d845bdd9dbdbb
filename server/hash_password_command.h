// server/hash_password_command.h: `varve hash-password`.
#pragma once

#include "migrate/tool/command.h"

namespace varve {

Command hash_password_command();

}  // namespace varve
