// expr/functions/strings/simple_regex.h: a backtracking matcher for the regular expressions that need no loop.
//
// Those are made of text, repeated character classes, anchors, alternatives and optional groups. On short strings it
// finds their groups many times faster than RE2, and finds the same ones. It gives up when it has spent its budget, so
// that the caller can turn to RE2 and time stays linear.
//
// Immutable and thread-safe.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace varve {

class SimpleRegex {
 public:
  enum class Outcome : uint8_t { found, not_found, gave_up };

  // Nothing if the pattern, which RE2 has accepted, is not that simple. A dot matches a line end too.
  static std::optional<SimpleRegex> compile(std::string_view pattern);

  // False if `text` lacks what every match would hold. That is the whole answer if the pattern is only plain text.
  bool may_be_in(std::string_view text) const;
  bool is_plain_text() const { return is_plain_text_; }

  bool is_anchored() const { return !steps_.empty() && steps_[0].kind == Step::Kind::at_start; }

  // Whether find() may be given `text`: RE2's classes match only valid UTF-8.
  bool accepts(std::string_view text) const;

  // The leftmost match that starts at `from` or later. `bounds` gets the start and the end of the match and then of
  // each group, with null for a group that took no part.
  Outcome find(std::string_view text, size_t from, const char** bounds, int64_t& budget) const;

 private:
  class Compiler;
  class Matcher;

  // Either all bytes past ASCII are in a set or none is.
  using ByteSet = std::array<bool, 256>;

  struct Step {
    enum class Kind : uint8_t { text, run, fork, jump, mark, at_start, at_end };
    static constexpr size_t kUnbounded = SIZE_MAX;

    Kind kind;
    size_t operand = 0;  // How many steps a fork or a jump skips; which bound a mark sets.
    std::string text;    // For a run, its set's only non-member, if there is just one.
    ByteSet set{};
    bool is_any_byte = false;
    size_t least = 1;
    size_t most = 1;
  };

  std::vector<Step> steps_;
  std::vector<std::string> clues_;  // A match holds one of these, unless there are none.
  bool is_plain_text_ = false;
  size_t groups_ = 0;
  bool reads_code_points_ = false;
};

}  // namespace varve
