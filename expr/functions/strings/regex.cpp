#include "expr/functions/strings/regex.h"

#include <re2/re2.h>

#include <atomic>
#include <mutex>

#include "core/error.h"
#include "core/text/utf8.h"

namespace varve {

// RE2 locks its automaton for each match, so threads that share one wait for each other's caches.
class Regex::Copies {
 public:
  Copies(std::string_view pattern, bool is_text)
      : pattern_(pattern), options_(is_text ? RE2::DefaultOptions : RE2::Latin1) {
    options_.set_dot_nl(true);
    options_.set_log_errors(false);
  }

  const RE2& of_this_thread() {
    static std::atomic<size_t> threads = 0;
    thread_local const size_t thread = threads++;
    Copy& copy = copies_[thread % copies_.size()];
    if (const RE2* ready = copy.ready.load(std::memory_order_acquire)) return *ready;
    const std::lock_guard lock(mutex_);
    if (!copy.owned) copy.owned = std::make_unique<RE2>(pattern_, options_);
    copy.ready.store(copy.owned.get(), std::memory_order_release);
    return *copy.owned;
  }

 private:
  struct Copy {
    std::unique_ptr<RE2> owned;
    std::atomic<const RE2*> ready = nullptr;
  };

  const std::string pattern_;
  RE2::Options options_;
  std::mutex mutex_;
  std::array<Copy, 16> copies_;
};

Regex::Regex(std::string_view pattern) : is_empty_(pattern.empty()) {
  const bool is_text = is_valid_utf8(pattern);
  general_ = std::make_shared<Copies>(pattern, is_text);
  const RE2& compiled = general_->of_this_thread();
  if (!compiled.ok()) {
    throw Error(
        ErrorCode::CANNOT_COMPILE_REGEXP,
        "The regular expression {} is not valid: {}. The syntax is RE2's; in a SQL string, double each backslash",
        quote_excerpt(pattern), compiled.error());
  }
  groups_ = compiled.NumberOfCapturingGroups();
  if (groups_ > kMaxGroups) {
    throw Error(
        ErrorCode::CANNOT_COMPILE_REGEXP,
        "The regular expression has {} groups, and the limit is {}. Write (?:...) for those that need no number",
        groups_, kMaxGroups);
  }
  if (is_text) simple_ = SimpleRegex::compile(pattern);
}

bool Regex::is_found_in(std::string_view text) const {
  if (simple_ && simple_->is_anchored()) return RegexSearch(*this, text).next();
  if (simple_ && !simple_->may_be_in(text)) return false;
  if (simple_ && simple_->is_plain_text()) return true;
  // With no groups to report, RE2 needs only its automaton, which is fast.
  return general_->of_this_thread().Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, nullptr, 0);
}

RegexSearch::RegexSearch(const Regex& regex, std::string_view text)
    : regex_(regex),
      text_(text),
      simple_budget_(regex.simple_ && regex.simple_->accepts(text) ? 4 * std::ssize(text) + 100 : -1) {}

bool RegexSearch::next() {
  if (from_ > text_.size() || !find()) return false;
  from_ = bounds_[1] - text_.data() + group(0).empty();
  return true;
}

bool RegexSearch::find() {
  if (simple_budget_ >= 0) {
    const SimpleRegex::Outcome outcome = regex_.simple_->find(text_, from_, bounds_.data(), simple_budget_);
    if (outcome != SimpleRegex::Outcome::gave_up) return outcome == SimpleRegex::Outcome::found;
  }
  std::vector<re2::StringPiece> groups(regex_.groups_ + 1);
  if (!regex_.general_->of_this_thread().Match({text_.data(), text_.size()}, from_, text_.size(), RE2::UNANCHORED,
                                               groups.data(), static_cast<int>(groups.size()))) {
    return false;
  }
  for (size_t i = 0; i < groups.size(); ++i) {
    bounds_[2 * i] = groups[i].data();
    bounds_[2 * i + 1] = groups[i].data() + groups[i].size();
  }
  return true;
}

}  // namespace varve
