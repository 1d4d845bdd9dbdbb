// expr/functions/strings/pattern_argument.h: a string argument that is compiled before use, as a regular expression is.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "expr/function.h"

namespace varve {

// A constant is compiled once, when the call is bound. A kernel works on its own copy, which remembers the last of
// the patterns that vary by row.
template <typename Pattern>
class PatternArgument {
 public:
  PatternArgument(const CallSite& call, size_t index) {
    call.require_string(index);
    is_constant_ = call.is_constant(index) && !call.constant(index).is_null();
    if (is_constant_) compiled_ = std::make_shared<const Pattern>(call.constant_string(index));
  }

  bool can_throw() const { return !is_constant_; }

  const Pattern& compile(std::string_view text) {
    if (!is_constant_ && (!compiled_ || text != text_)) {
      compiled_ = std::make_shared<const Pattern>(text);
      text_ = text;
    }
    return *compiled_;
  }

 private:
  bool is_constant_;
  std::string text_;
  std::shared_ptr<const Pattern> compiled_;
};

}  // namespace varve
