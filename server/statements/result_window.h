// server/statements/result_window.h: the rows of a result that limit, offset and max_result_rows let through.
#pragma once

#include "core/vector/chunk.h"

namespace varve {

struct Settings;

class ResultWindow {
 public:
  ResultWindow() = default;  // Lets all through.
  explicit ResultWindow(const Settings& settings);

  // The part of the next chunk to give, which may be empty. Throws TOO_MANY_ROWS_OR_BYTES.
  Chunk admit(Chunk chunk);

  bool is_full() const { return rows_given_ == most_given_; }

 private:
  uint64_t rows_to_skip_ = 0;
  uint64_t most_given_ = UINT64_MAX;
  uint64_t most_allowed_ = UINT64_MAX;
  uint64_t rows_given_ = 0;
};

}  // namespace varve
