#include "expr/functions/dates/joda_layout.h"

#include <algorithm>

#include "core/error.h"
#include "core/text/ascii.h"
#include "core/text/utf8.h"

namespace varve {

JodaLayout parse_joda_layout(std::string_view layout, std::string_view letters) {
  JodaLayout pieces;
  bool is_quoted = false;
  for (std::string_view rest = layout; !rest.empty();) {
    const char next = rest[0];
    size_t size = 1;
    if (rest.starts_with("''")) {
      size = 2;
      pieces.push_back({.text = "'"});
    } else if (next == '\'') {
      is_quoted = !is_quoted;
    } else if (is_quoted || !ascii::is_letter(next)) {
      pieces.push_back({.text = {next}});
    } else if (letters.find(next) != std::string_view::npos) {
      size = std::min(rest.find_first_not_of(next), rest.size());
      pieces.push_back({.letter = next, .count = size});
    } else {
      throw Error(ErrorCode::NOT_IMPLEMENTED,
                  "The field {} of the layout {} is not implemented. Use one of {}, and put other letters in quotes",
                  next, quote_excerpt(layout), letters);
    }
    rest.remove_prefix(size);
  }
  if (is_quoted) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "A quote in the layout {} never closes. Write a quote as two",
                quote_excerpt(layout));
  }
  return pieces;
}

}  // namespace varve
