#include "migrate/mysql/table_filter.h"

#include <re2/re2.h>

#include <algorithm>

#include "core/error.h"
#include "core/text/ascii.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"

namespace varve::mysql {
namespace {

// Turns the two sides of a rule into regular expressions.
class RuleReader {
 public:
  RuleReader(std::string_view rule, TableFilter::Case letter_case) : rule_(rule), rest_(rule), case_(letter_case) {}

  bool accept(char symbol) {
    const bool is_next = rest_.starts_with(symbol);
    if (is_next) rest_.remove_prefix(1);
    return is_next;
  }

  std::shared_ptr<const RE2> read_side() {
    RE2::Options options;
    options.set_case_sensitive(case_ == TableFilter::Case::sensitive);
    options.set_dot_nl(true);
    options.set_log_errors(false);
    auto pattern = std::make_shared<RE2>(accept('/') ? read_expression() : "^" + read_name() + "$", options);
    if (!pattern->ok()) fail(pattern->error());
    return pattern;
  }

  bool at_end() const { return rest_.empty(); }

  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(ErrorCode::BAD_ARGUMENTS, "The table filter {} is wrong: {}. Write rules like shop.* and !*.tmp_*.",
                quote_excerpt(rule_), cause);
  }

 private:
  char take() {
    if (at_end()) fail("it ends too early");
    const char byte = rest_[0];
    rest_.remove_prefix(1);
    return byte;
  }

  std::string read_expression() {
    std::string pattern;
    while (!accept('/')) {
      pattern += take();
      if (pattern.back() == '\\') pattern += take();
    }
    return pattern;
  }

  std::string read_name() {
    for (const char quote : {'"', '`'}) {
      if (!accept(quote)) continue;
      std::string name;
      for (char byte = take(); byte != quote || accept(quote); byte = take()) name += byte;
      return RE2::QuoteMeta(name);
    }
    std::string pattern;
    while (!at_end() && rest_[0] != '.') pattern += read_wildcard();
    if (pattern.empty()) fail("a name is missing");
    return pattern;
  }

  std::string read_wildcard() {
    if (accept('*')) return ".*";
    if (accept('?')) return ".";
    if (accept('[')) {
      std::string set = accept('!') ? "[^" : "[";
      while (!accept(']'))
        set += accept('-') ? "-" : RE2::QuoteMeta(std::string(1, accept('\\') ? take_escaped() : take()));
      return set + "]";
    }
    if (accept('\\')) return RE2::QuoteMeta(std::string(1, take_escaped()));
    const std::string byte(1, take());
    if (is_ascii(byte) && !ascii::is_alphanumeric(byte[0]) && byte != "_" && byte != "$") {
      fail(fmt::format("{} needs a backslash before it", quote_string(byte)));
    }
    return RE2::QuoteMeta(byte);
  }

  char take_escaped() {
    const char byte = take();
    if (ascii::is_alphanumeric(byte)) fail("a backslash escapes only punctuation");
    return byte;
  }

  const std::string_view rule_;
  std::string_view rest_;
  const TableFilter::Case case_;
};

bool matches(std::string_view name, const RE2& pattern) {
  return RE2::PartialMatch({name.data(), name.size()}, pattern);
}

}  // namespace

TableFilter::TableFilter(const std::vector<std::string>& rules, Case letter_case) {
  for (const std::string& written : rules) {
    RuleReader in(trim(written), letter_case);
    if (in.at_end() || in.accept('#')) continue;
    if (in.accept('@')) in.fail("rules cannot be read from a file here");
    Rule& rule = rules_.emplace_back(Rule{.accepts = !in.accept('!')});
    rule.database = in.read_side();
    if (!in.accept('.')) in.fail("it has no dot between the database and the table");
    rule.table = in.read_side();
    if (!in.at_end()) in.fail("something follows the table");
  }
}

bool TableFilter::accepts(std::string_view database, std::string_view table) const {
  const auto last = std::find_if(rules_.rbegin(), rules_.rend(), [&](const Rule& rule) {
    return matches(database, *rule.database) && matches(table, *rule.table);
  });
  return last != rules_.rend() && last->accepts;
}

bool TableFilter::may_accept(std::string_view database) const {
  return std::ranges::any_of(rules_,
                             [&](const Rule& rule) { return rule.accepts && matches(database, *rule.database); });
}

}  // namespace varve::mysql
