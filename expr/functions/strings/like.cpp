// LIKE and ILIKE. A pattern of text and % is a series of substring searches; only _ needs a regular expression.
#include <algorithm>

#include "core/text/ascii.h"
#include "expr/functions/families.h"
#include "expr/functions/strings/pattern_argument.h"
#include "expr/functions/strings/regex.h"
#include "expr/functions/strings/substring_search.h"
#include "expr/functions/strings/text.h"

namespace varve {
namespace {

template <bool kIgnoresCase>
class LikePattern {
 public:
  explicit LikePattern(std::string_view pattern) {
    std::string regex = kIgnoresCase ? "(?i)^" : "^";
    bool needs_regex = kIgnoresCase && !is_ascii(pattern);
    for (size_t i = 0; i < pattern.size(); ++i) {
      if (pattern[i] == '%') {
        pieces_.emplace_back();
        regex += "\\C*";
      } else if (pattern[i] == '_') {
        needs_regex = true;
        regex += '.';
      } else {
        const char letter = pattern[i] == '\\' ? read_escape(pattern, i) : pattern[i];
        pieces_.back() += kIgnoresCase ? ascii::lower(letter) : letter;
        if (letter > ' ' && letter < 0x7F && !ascii::is_alphanumeric(letter)) regex += '\\';
        regex += letter;
      }
    }
    if (needs_regex) regex_.emplace(regex + "$");
  }

  bool matches(std::string_view text, std::string& scratch) const {
    if (regex_) return regex_->is_found_in(text);
    if (!kIgnoresCase) return matches_pieces(text);
    scratch.clear();
    append_lower_ascii(scratch, text);
    return matches_pieces(scratch);
  }

 private:
  // A backslash before anything but %, _ or itself is just a backslash.
  static char read_escape(std::string_view pattern, size_t& at) {
    if (at + 1 == pattern.size()) {
      throw Error(ErrorCode::CANNOT_PARSE_ESCAPE_SEQUENCE, "The LIKE pattern {} ends with a backslash. Double it",
                  quote_excerpt(pattern));
    }
    const char next = pattern[at + 1];
    return next == '%' || next == '_' || next == '\\' ? pattern[++at] : '\\';
  }

  bool matches_pieces(std::string_view text) const {
    const std::string& prefix = pieces_.front();
    const std::string& suffix = pieces_.back();
    if (pieces_.size() == 1) return text == prefix;
    if (text.size() < prefix.size() + suffix.size()) return false;
    if ((!prefix.empty() && !text.starts_with(prefix)) || (!suffix.empty() && !text.ends_with(suffix))) return false;
    text = {text.begin() + prefix.size(), text.end() - suffix.size()};
    for (const std::string* piece = &prefix + 1; piece != &suffix; ++piece) {
      const size_t place = find_substring(text, *piece);
      if (place == std::string_view::npos) return false;
      text.remove_prefix(place + piece->size());
    }
    return true;
  }

  std::vector<std::string> pieces_{1};  // Around and between the % signs.
  std::optional<Regex> regex_;
};

template <bool kIgnoresCase>
Bind bind_like(bool is_negated) {
  return [=](CallSite& call) -> BoundFunction {
    call.require_count(2);
    if (call.type(0).is_enum()) call.convert(0, TypeId::string);
    call.require_string(0);
    const PatternArgument<LikePattern<kIgnoresCase>> argument(call, 1);
    const auto kernel = [=](const Batch& batch) {
      auto patterns = argument;
      std::string scratch;
      return map_rows(batch, [&](std::string_view text, std::string_view pattern) {
        return patterns.compile(pattern).matches(text, scratch) != is_negated;
      });
    };
    return {.result_type = TypeId::uint8, .kernel = kernel, .can_throw = argument.can_throw(), .is_costly = true};
  };
}

}  // namespace

void register_like(FunctionRegistry& registry) {
  registry.add({.name = "like",
                .summary = "Whether a string fits a pattern, where % is any text and _ is one character.",
                .example = {"'varved clay' LIKE 'v_rve%'", "1"},
                .bind = bind_like<false>(false)});
  registry.add({.name = "notLike",
                .summary = "The opposite of like.",
                .example = {"'clay' NOT LIKE '%la%'", "0"},
                .bind = bind_like<false>(true)});
  registry.add({.name = "ilike",
                .summary = "Like like, in any letter case.",
                .example = {"'Växjö' ILIKE 'VÄX%'", "1"},
                .bind = bind_like<true>(false)});
  registry.add({.name = "notILike",
                .summary = "The opposite of ilike.",
                .example = {"'Clay' NOT ILIKE 'c%'", "0"},
                .bind = bind_like<true>(true)});
}

}  // namespace varve
