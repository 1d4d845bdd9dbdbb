// expr/functions/strings/regex.h: regular expressions in RE2's syntax, where a dot matches a line end too.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string_view>

#include "expr/functions/strings/simple_regex.h"

namespace varve {

// Immutable and thread-safe.
class Regex {
 public:
  static constexpr size_t kMaxGroups = 127;

  explicit Regex(std::string_view pattern);  // Throws CANNOT_COMPILE_REGEXP.

  size_t groups() const { return groups_; }
  bool is_empty() const { return is_empty_; }
  bool is_found_in(std::string_view text) const;

 private:
  friend class RegexSearch;

  class Copies;

  std::shared_ptr<Copies> general_;
  std::optional<SimpleRegex> simple_;
  size_t groups_ = 0;
  bool is_empty_;
};

// The matches in one text, from left to right. After an empty match, the search goes on a byte later.
class RegexSearch {
 public:
  RegexSearch(const Regex& regex, std::string_view text);

  bool next();
  bool next_before_end() { return from_ < text_.size() && next(); }  // Does not look for an empty match after the text.

  // Group 0 is the whole match. One that took no part is empty.
  std::string_view group(size_t index) const { return {bounds_[2 * index], bounds_[2 * index + 1]}; }

 private:
  bool find();

  const Regex& regex_;
  const std::string_view text_;
  size_t from_ = 0;
  int64_t simple_budget_;
  std::array<const char*, 2 * (Regex::kMaxGroups + 1)> bounds_;
};

}  // namespace varve
