#include <re2/re2.h>

#include <catch2/catch.hpp>
#include <random>

#include "expr/functions/strings/regex.h"
#include "expr/functions/strings/substring_search.h"

namespace varve {
namespace {

std::string random_text(std::mt19937& random, const std::vector<std::string>& pieces, size_t most) {
  std::string text;
  for (size_t count = random() % (most + 1); count > 0; --count) text += pieces[random() % pieces.size()];
  return text;
}

std::string random_pattern(std::mt19937& random, int depth) {
  static const std::vector<std::string> kAtoms = {"a",     "b",   "ab",  "/",      "\\.", ".", "[^/]", "[a-b1]",
                                                  "[]a-]", "\\d", "\\W", "[^\\s]", "é",   "^", "$"};
  static const std::vector<std::string> kQuantifiers = {"", "", "", "*", "+", "?", "{2}", "{1,2}", "{2,}", "*?"};
  std::string pattern;
  for (size_t count = random() % 4; count > 0; --count) {
    if (depth > 0 && random() % 3 == 0) {
      pattern += (random() % 2 ? "(" : "(?:") + random_pattern(random, depth - 1) + (random() % 2 ? ")" : ")?");
    } else {
      pattern += kAtoms[random() % kAtoms.size()] + kQuantifiers[random() % kQuantifiers.size()];
    }
    if (random() % 8 == 0) pattern += '|';
  }
  return pattern;
}

bool finds_what_re2_finds(const Regex& regex, const RE2& expected, const std::string& text) {
  std::vector<re2::StringPiece> groups(regex.groups() + 1);
  if (regex.is_found_in(text) != RE2::PartialMatch(text, expected)) return false;
  RegexSearch search(regex, text);
  for (size_t from = 0;; from = groups[0].end() - text.data() + groups[0].empty()) {
    if (from > text.size() ||
        !expected.Match(text, from, text.size(), RE2::UNANCHORED, groups.data(), std::ssize(groups))) {
      return !search.next();
    }
    if (!search.next()) return false;
    for (size_t i = 0; i < groups.size(); ++i) {
      if (search.group(i).data() != groups[i].data() || search.group(i).size() != groups[i].size()) return false;
    }
  }
}

TEST_CASE("the simple matcher finds the same groups as RE2") {
  std::mt19937 random(1);
  RE2::Options options(RE2::Quiet);
  options.set_dot_nl(true);
  size_t simple = 0;
  for (int i = 0; i < 10'000; ++i) {
    const std::string pattern = random_pattern(random, 2);
    const RE2 expected(pattern, options);
    if (!expected.ok() || !SimpleRegex::compile(pattern)) continue;
    ++simple;
    const Regex regex(pattern);
    for (int j = 0; j < 20; ++j) {
      const std::string text =
          random_text(random, {"a", "a", "b", "/", ".", "1", "\n", "]", "é", j == 0 ? "\xFF" : "ab"}, 8);
      if (!finds_what_re2_finds(regex, expected, text)) FAIL(pattern << " in " << text);
    }
  }
  CHECK(simple > 3000);
}

TEST_CASE("a pattern that backtracks without end is handed to RE2") {
  const Regex regex("(a*)(a*)(a*)(a*)(a*)(a*)(a*)(a*)b|(c)");
  const std::string text = std::string(100'000, 'a') + "c";
  RegexSearch search(regex, text);
  REQUIRE(search.next());
  CHECK(search.group(9) == "c");
}

TEST_CASE("substring search agrees with the standard library") {
  std::mt19937 random(2);
  for (int i = 0; i < 50'000; ++i) {
    const std::string text = random_text(random, {"a", "b", "aaaaaaaa"}, 30);
    const std::string needle = random_text(random, {"a", "b", "aaaaaaaa"}, 8);
    if (find_substring(text, needle) != text.find(needle)) FAIL(needle << " in " << text);
  }
  SUCCEED();
}

}  // namespace
}  // namespace varve
