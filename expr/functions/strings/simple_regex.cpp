#include "expr/functions/strings/simple_regex.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

#include "core/text/ascii.h"
#include "core/text/utf8.h"
#include "expr/functions/strings/substring_search.h"

namespace varve {

class SimpleRegex::Compiler {
 public:
  explicit Compiler(std::string_view pattern) : pattern_(pattern) {}

  std::optional<SimpleRegex> compile() {
    regex_.steps_ = read_alternatives();
    choose_clues();
    return is_simple_ && pattern_.empty() ? std::optional(std::move(regex_)) : std::nullopt;
  }

 private:
  using Steps = std::vector<Step>;
  using Kind = Step::Kind;

  static void append(Steps& steps, const Steps& more) { steps.insert(steps.end(), more.begin(), more.end()); }

  // The longest text that no fork or jump can pass over.
  static std::string longest_certain_text(const Steps& steps) {
    std::string longest;
    size_t first_certain = 0;
    for (size_t i = 0; i < steps.size(); ++i) {
      const Step& step = steps[i];
      if (step.kind == Kind::fork || step.kind == Kind::jump)
        first_certain = std::max(first_certain, i + step.operand + 1);
      if (step.kind == Kind::text && i >= first_certain && step.text.size() > longest.size()) longest = step.text;
    }
    return longest;
  }

  void choose_clues() {
    constexpr size_t kMostClues = 6;  // Past this, searching for each takes longer than RE2 does.
    if (alternatives_.size() > kMostClues) return;
    regex_.is_plain_text_ = true;
    for (const Steps& steps : alternatives_) {
      regex_.clues_.push_back(longest_certain_text(steps));
      regex_.is_plain_text_ &= steps.size() == 1 && steps[0].kind == Kind::text;
    }
  }

  bool skip(std::string_view prefix) {
    if (!pattern_.starts_with(prefix)) return false;
    pattern_.remove_prefix(prefix.size());
    return true;
  }

  char take() {
    is_simple_ &= !pattern_.empty();
    return pattern_.empty() ? '\0' : std::exchange(pattern_, pattern_.substr(1))[0];
  }

  bool at_any(std::string_view letters) const {
    return !pattern_.empty() && letters.find(pattern_[0]) != std::string_view::npos;
  }

  Steps read_alternatives() {
    Steps first = read_sequence();
    if (depth_ == 0) alternatives_.push_back(first);
    if (!skip("|")) return first;
    const Steps rest = read_alternatives();
    Steps steps = {{Kind::fork, first.size() + 1}};
    append(steps, first);
    steps.push_back({Kind::jump, rest.size()});
    append(steps, rest);
    return steps;
  }

  Steps read_sequence() {
    Steps steps;
    for (bool follows_text = false; is_simple_ && !pattern_.empty() && !at_any("|)");) {
      if (skip("(")) {
        append(steps, read_group());
        follows_text = false;
        continue;
      }
      Step step = read_atom();
      const bool is_text = step.kind == Kind::text;
      if (is_text && follows_text) {
        steps.back().text += step.text;
      } else {
        steps.push_back(std::move(step));
      }
      follows_text = is_text;
    }
    return steps;
  }

  Steps read_group() {
    const size_t group = skip("?:") ? 0 : ++regex_.groups_;
    ++depth_;
    Steps steps = read_alternatives();
    --depth_;
    is_simple_ &= skip(")");
    if (group > 0) {
      steps.insert(steps.begin(), {Kind::mark, 2 * group});
      steps.push_back({Kind::mark, 2 * group + 1});
    }
    if (skip("?")) steps.insert(steps.begin(), {Kind::fork, steps.size()});
    return steps;
  }

  // A quantifier where an atom should be is a flag, a lazy or a repeated one, or one on a group.
  Step read_atom() {
    is_simple_ &= !at_any("*+?{");
    if (skip("^")) return {Kind::at_start};
    if (skip("$")) return {Kind::at_end};
    Step step{Kind::run};
    if (skip(".")) {
      step.set.fill(true);
    } else if (skip("[")) {
      read_class(step.set);
    } else if (!read_named_class(step.set)) {
      const char letter = read_letter();
      if (!at_any("*+?{")) return {.kind = Kind::text, .text = {letter}};
      add_range(step.set, letter, letter);
    }
    read_quantifier(step);
    const auto outsiders = std::ranges::count(step.set, false);
    step.is_any_byte = outsiders == 0;
    if (outsiders == 1) step.text.assign(1, static_cast<char>(std::ranges::find(step.set, false) - step.set.begin()));
    regex_.reads_code_points_ |= step.set.back();
    return step;
  }

  char read_letter() {
    if (!skip("\\")) return take();
    const char letter = take();
    if (const size_t known = std::string_view("nrt").find(letter); known != std::string_view::npos)
      return "\n\r\t"[known];
    is_simple_ &= !ascii::is_alphanumeric(letter);
    return letter;
  }

  void add_range(ByteSet& set, uint8_t first, uint8_t last) {
    is_simple_ &= first < 0x80 && last < 0x80;
    for (unsigned byte = first; byte <= last; ++byte) set[byte] = true;
  }

  // \d, \s, \w and their opposites.
  bool read_named_class(ByteSet& set) {
    if (pattern_.size() < 2 || pattern_[0] != '\\') return false;
    const char name = ascii::lower(pattern_[1]);
    if (name != 'd' && name != 's' && name != 'w') return false;
    for (size_t byte = 0; byte < set.size(); ++byte) {
      const auto letter = static_cast<char>(byte);
      const bool is_member = name == 'd'   ? ascii::is_digit(letter)
                             : name == 's' ? ascii::is_space(letter) && letter != '\v'
                                           : ascii::is_alphanumeric(letter) || letter == '_';
      set[byte] |= is_member == ascii::is_lower(pattern_[1]);
    }
    pattern_.remove_prefix(2);
    return true;
  }

  void read_class(ByteSet& set) {
    const bool is_negated = skip("^");
    do {
      is_simple_ &= !pattern_.starts_with("[:");
      if (read_named_class(set)) continue;
      const char first = read_letter();
      const bool is_range = !pattern_.starts_with("-]") && skip("-");
      add_range(set, first, is_range ? read_letter() : first);
    } while (is_simple_ && !skip("]"));
    for (bool& is_member : set) is_member = is_member != is_negated;
  }

  size_t read_count() {
    size_t count = 0;
    const auto [end, error] = std::from_chars(pattern_.begin(), pattern_.end(), count);
    const size_t digits = end - pattern_.begin();
    is_simple_ &= error == std::errc() && digits <= 4 && (digits == 1 || pattern_[0] != '0');
    pattern_.remove_prefix(digits);
    return count;
  }

  void read_quantifier(Step& step) {
    if (skip("{")) {
      step.least = read_count();
      step.most = !skip(",") ? step.least : at_any("}") ? Step::kUnbounded : read_count();
      is_simple_ &= skip("}");
    } else if (at_any("*+?")) {
      const char quantifier = take();
      step.least = quantifier == '+';
      step.most = quantifier == '?' ? 1 : Step::kUnbounded;
    }
  }

  std::string_view pattern_;
  SimpleRegex regex_;
  std::vector<Steps> alternatives_;  // Those outside all groups.
  size_t depth_ = 0;
  bool is_simple_ = true;
};

// Steps only lead forward, so the calls nest no deeper than the pattern is long.
class SimpleRegex::Matcher {
 public:
  Matcher(const SimpleRegex& regex, std::string_view text, const char** bounds, int64_t& budget)
      : last_(regex.steps_.data() + regex.steps_.size()),
        begin_(text.data()),
        end_(begin_ + text.size()),
        bounds_(bounds),
        budget_(budget) {}

  bool match(const Step* step, const char* at) {
    if (--budget_ < 0) return false;
    for (; step != last_; ++step) {
      switch (step->kind) {
        case Step::Kind::text:
          for (const char letter : step->text) {
            if (at == end_ || *at != letter) return false;
            ++at;
          }
          break;
        case Step::Kind::run: return match_run(step, at);
        case Step::Kind::fork:
          if (match(step + 1, at)) return true;
          [[fallthrough]];
        case Step::Kind::jump: step += step->operand; break;
        case Step::Kind::mark:
          if (!match(step + 1, at)) return false;
          bounds_[step->operand] = at;
          return true;
        case Step::Kind::at_start:
          if (at != begin_) return false;
          break;
        case Step::Kind::at_end:
          if (at != end_) return false;
          break;
      }
    }
    bounds_[1] = at;
    return budget_ >= 0;  // Otherwise a match that is preferred may have been passed over.
  }

 private:
  bool take_member(const Step& run, const char*& at) const {
    if (at == end_ || !run.set[static_cast<uint8_t>(*at)]) return false;
    ++at;
    while (run.set.back() && at != end_ && is_continuation_byte(*at)) ++at;
    return true;
  }

  const char* end_of_run(const Step& run, const char* at) const {
    if (run.most != Step::kUnbounded) {
      for (size_t count = run.least; count < run.most && take_member(run, at);) ++count;
      return at;
    }
    if (run.is_any_byte) return end_;
    if (run.text.empty()) return std::find_if_not(at, end_, [&](uint8_t byte) { return run.set[byte]; });
    const void* outsider = std::memchr(at, run.text[0], end_ - at);
    return outsider ? static_cast<const char*>(outsider) : end_;
  }

  bool match_run(const Step* run, const char* at) {
    budget_ -= static_cast<int64_t>(run->least);
    for (size_t count = 0; count < run->least; ++count) {
      if (!take_member(*run, at)) return false;
    }
    const char* stop = end_of_run(*run, at);
    budget_ -= (stop - at) / 4;
    while (!match(run + 1, stop)) {
      if (stop == at || budget_ < 0) return false;
      --stop;
      while (stop != at && is_continuation_byte(*stop)) --stop;
    }
    return true;
  }

  const Step* const last_;
  const char* const begin_;
  const char* const end_;
  const char** const bounds_;
  int64_t& budget_;
};

std::optional<SimpleRegex> SimpleRegex::compile(std::string_view pattern) {
  constexpr size_t kMaxPatternBytes = 200;
  return pattern.size() <= kMaxPatternBytes ? Compiler(pattern).compile() : std::nullopt;
}

bool SimpleRegex::may_be_in(std::string_view text) const {
  const auto is_there = [&](const std::string& clue) { return find_substring(text, clue) != std::string_view::npos; };
  return clues_.empty() || std::ranges::any_of(clues_, is_there);
}

bool SimpleRegex::accepts(std::string_view text) const { return !reads_code_points_ || is_valid_utf8(text); }

SimpleRegex::Outcome SimpleRegex::find(std::string_view text, size_t from, const char** bounds, int64_t& budget) const {
  const auto splits_code_point = [&](size_t at) {
    return reads_code_points_ && at < text.size() && is_continuation_byte(text[at]);
  };
  if (steps_.empty() || splits_code_point(from)) return Outcome::gave_up;
  const Step& first = steps_[0];
  const Step* opening = &first;
  while (opening->kind == Step::Kind::mark && opening != &steps_.back()) ++opening;
  std::fill_n(bounds, 2 * (groups_ + 1), nullptr);
  Matcher matcher(*this, text, bounds, budget);
  for (size_t start = from; start <= text.size() && budget >= 0; ++start) {
    if (first.kind == Step::Kind::at_start && start > 0) break;
    if (opening->kind == Step::Kind::text) start = text.find(opening->text[0], start);
    if (opening->kind == Step::Kind::run && opening->least > 0) {
      while (start < text.size() && !opening->set[static_cast<uint8_t>(text[start])]) ++start;
    }
    if (start == std::string_view::npos) break;
    if (splits_code_point(start) || !matcher.match(&first, text.data() + start)) continue;
    bounds[0] = text.data() + start;
    return Outcome::found;
  }
  return budget < 0 ? Outcome::gave_up : Outcome::not_found;
}

}  // namespace varve
