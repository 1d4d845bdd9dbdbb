#include "server/statements/result_window.h"

#include <algorithm>

#include "config/settings.h"
#include "core/error.h"

namespace varve {

ResultWindow::ResultWindow(const Settings& settings) : rows_to_skip_(settings.offset) {
  if (settings.limit != 0) most_given_ = settings.limit;
  if (settings.max_result_rows != 0) most_allowed_ = settings.max_result_rows;
  if (settings.result_overflow_mode == "break") most_given_ = std::min(most_given_, most_allowed_);
}

Chunk ResultWindow::admit(Chunk chunk) {
  const uint64_t skipped = std::min(rows_to_skip_, chunk.rows);
  const uint64_t given = std::min(chunk.rows - skipped, most_given_ - rows_given_);
  rows_to_skip_ -= skipped;
  rows_given_ += given;
  if (rows_given_ > most_allowed_) {
    throw Error(ErrorCode::TOO_MANY_ROWS_OR_BYTES,
                "The result has more than max_result_rows ({}). Add a LIMIT, or set result_overflow_mode = 'break'",
                most_allowed_);
  }
  return given == chunk.rows ? std::move(chunk) : chunk.slice(skipped, given);
}

}  // namespace varve
