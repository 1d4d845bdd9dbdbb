// formats/input/error_allowance.h: how many bad rows of one input the settings let a reader skip.
//
// Either the number or the ratio must hold. The ratio is that of the whole input, so where the bad rows are is no
// matter.
#pragma once

#include <cstdint>
#include <optional>

#include "core/error.h"

namespace varve {

struct Settings;

class ErrorAllowance {
 public:
  explicit ErrorAllowance(const Settings& settings);

  bool allows_any() const { return most_rows_ > 0 || largest_share_ > 0; }

  // Throws as soon as no rest of the input could make up for this row.
  void skip(const Error& error);

  // At the end of the input. `rows` counts the bad ones too.
  void check_share(uint64_t rows) const;

 private:
  const uint64_t most_rows_;
  const double largest_share_;
  uint64_t skipped_ = 0;
  std::optional<Error> first_excess_;
};

}  // namespace varve
