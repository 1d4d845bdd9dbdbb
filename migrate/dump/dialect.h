// migrate/dump/dialect.h: the options that change how a dump spells its rows, which its reader must know too.
#pragma once

#include <string>
#include <vector>

#include "migrate/tool/command.h"

namespace varve::dump {

struct Dialect {
  bool has_backslash_escapes = true;

  // Of CSV.
  bool has_header = true;
  std::string separator = ",";
  std::string quote = "\"";  // One byte, or none.
  std::string line_end = "\r\n";
  std::string null_text = "\\N";
};

std::vector<Option> dialect_options();
Dialect read_dialect(const Arguments& arguments);  // Throws UsageError.

}  // namespace varve::dump
