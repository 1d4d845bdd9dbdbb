// formats/input/layout.h: what the first rows of TabSeparated or CSV say about all the others.
#pragma once

#include <optional>
#include <vector>

#include "formats/header_rows.h"
#include "formats/input/dialect.h"
#include "formats/input/row_collector.h"

namespace varve {

struct TextLayout {
  Dialect dialect;
  size_t data_offset = 0;  // After any title and header.
  bool has_header = false;

  // Every row has these fields. One with no column is skipped under a header, and otherwise must be blank.
  std::vector<std::optional<size_t>> column_of_field;
  std::vector<size_t> omitted_columns;

  std::string advice;  // For errors, if the text seems to have a header that could not be used.
};

// A carriage return if the text has lines but no line feed.
char detect_line_end(std::string_view text);

// Finds the delimiter, the line ends, a title, and a header even where the format promises none. `text` is the start
// of the input. Throws for a header that does not suit the columns.
TextLayout detect_layout(std::string_view text, bool is_whole_input, Dialect dialect, HeaderRows header_rows,
                         const TargetColumns& columns, const Settings& settings);

}  // namespace varve
