#include "formats/input/error_allowance.h"

#include "config/settings.h"

namespace varve {

ErrorAllowance::ErrorAllowance(const Settings& settings)
    : most_rows_(settings.input_format_allow_errors_num), largest_share_(settings.input_format_allow_errors_ratio) {}

void ErrorAllowance::skip(const Error& error) {
  if (++skipped_ <= most_rows_ || first_excess_) return;
  if (largest_share_ == 0) {
    throw Error(error.code(), "More than {} rows are bad, which is input_format_allow_errors_num. {}", most_rows_,
                error.message());
  }
  first_excess_ = error;
}

void ErrorAllowance::check_share(uint64_t rows) const {
  if (!first_excess_ || static_cast<double>(skipped_) / static_cast<double>(rows) <= largest_share_) return;
  throw Error(first_excess_->code(), "{} of {} rows are bad, and input_format_allow_errors_ratio is {}. {}", skipped_,
              rows, largest_share_, first_excess_->message());
}

}  // namespace varve
