// formats/tab_separated.h: how TabSeparated divides its text, which TSKV shares.
#pragma once

#include "formats/input/dialect.h"

namespace varve {

struct Settings;

Dialect tab_separated_dialect(const Settings& settings);

}  // namespace varve
