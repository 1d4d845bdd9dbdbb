// expr/functions/dates/joda_layout.h: layouts such as yyyy-MM-dd'T'HH:mm, where a run of one letter is a field.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace varve {

struct JodaPiece {
  char letter = '\0';  // Zero for plain text.
  size_t count = 0;
  std::string text;
};
using JodaLayout = std::vector<JodaPiece>;

// Throws for a field whose letter is not among `letters`.
JodaLayout parse_joda_layout(std::string_view layout, std::string_view letters);

}  // namespace varve
