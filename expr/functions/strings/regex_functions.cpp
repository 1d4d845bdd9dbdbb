// Matching, extracting and replacing with regular expressions.
#include "core/text/ascii.h"
#include "expr/functions/families.h"
#include "expr/functions/strings/pattern_argument.h"
#include "expr/functions/strings/regex.h"
#include "expr/functions/strings/text.h"

namespace varve {
namespace {

using RegexArgument = PatternArgument<Regex>;

// f(text, pattern), where kRow(text, regex) returns what a row function may.
template <auto kRow>
BoundFunction bind_regex_row(CallSite& call) {
  call.require_count(2);
  call.require_string(0);
  const RegexArgument argument(call, 1);
  const auto kernel = [=](const Batch& batch) {
    RegexArgument patterns = argument;
    return map_rows(
        batch, [&](std::string_view text, std::string_view pattern) { return kRow(text, patterns.compile(pattern)); });
  };
  using Result = std::invoke_result_t<decltype(kRow), std::string_view, const Regex&>;
  return {
      .result_type = natural_type<Result>(), .kernel = kernel, .can_throw = argument.can_throw(), .is_costly = true};
}

bool match(std::string_view text, const Regex& regex) { return regex.is_found_in(text); }

std::string_view extract(std::string_view text, const Regex& regex) {
  RegexSearch search(regex, text);
  return search.next() ? search.group(regex.groups() > 0) : std::string_view();
}

uint64_t count_matches(std::string_view text, const Regex& regex) {
  uint64_t count = 0;
  for (RegexSearch search(regex, text); search.next();) count += !search.group(0).empty();
  return count;
}

using AddMatches = void (*)(RegexSearch& search, size_t groups, VectorBuilder& elements);

Bind bind_matches(const Type& result, AddMatches add_matches) {
  return [=](CallSite& call) -> BoundFunction {
    call.require_count(2);
    call.require_string(0);
    const auto regex = std::make_shared<const Regex>(call.constant_string(1));
    const auto kernel = [=](const Batch& batch) {
      const RowReader<std::string_view> texts(batch[0]);
      return collect_pieces(batch, [&](size_t row, VectorBuilder& elements) {
        RegexSearch search(*regex, texts[row]);
        add_matches(search, regex->groups(), elements);
      });
    };
    return {.result_type = result, .kernel = kernel, .is_costly = true};
  };
}

void add_all_matches(RegexSearch& search, size_t groups, VectorBuilder& elements) {
  while (search.next()) {
    if (!search.group(0).empty()) elements.append_string(search.group(groups > 0));
  }
}

void add_groups(const RegexSearch& search, size_t groups, VectorBuilder& elements) {
  for (size_t group = 1; group <= groups; ++group) elements.append_string(search.group(group));
}

void add_first_groups(RegexSearch& search, size_t groups, VectorBuilder& elements) {
  if (search.next()) add_groups(search, groups, elements);
}

void add_groups_by_match(RegexSearch& search, size_t groups, VectorBuilder& elements) {
  for (; search.next_before_end(); elements.end_row()) add_groups(search, groups, elements.elements());
}

void add_matches_by_group(RegexSearch& search, size_t groups, VectorBuilder& elements) {
  for (size_t group = 1; group <= groups; ++group, elements.end_row()) {
    for (RegexSearch again = search; again.next_before_end();) elements.elements().append_string(again.group(group));
  }
}

BoundFunction bind_regexp_extract(CallSite& call) {
  call.require_count(2, 3);
  call.require_string(0);
  const auto regex = std::make_shared<const Regex>(call.constant_string(1));
  const size_t group = call.size() == 3 ? call.constant_integer(2) : regex->groups() > 0;
  if (group > regex->groups()) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "regexpExtract is asked for a group that its pattern lacks. Use 0 to {}",
                regex->groups());
  }
  const auto pick = [=](std::string_view text) {
    RegexSearch search(*regex, text);
    return search.next() ? search.group(group) : std::string_view();
  };
  return {.result_type = TypeId::string, .kernel = row_kernel(pick), .is_costly = true};
}

// Text in which \0 to \9 stand for groups, and two backslashes for one.
class Replacement {
 public:
  explicit Replacement(std::string_view text) {
    for (size_t i = 0; i < text.size(); ++i) {
      const char escaped = text[i] == '\\' && i + 1 < text.size() ? text[i + 1] : '\0';
      if (ascii::is_digit(escaped)) {
        pieces_.back().group = text[++i] - '0';
        last_group_ = std::max(last_group_, *pieces_.back().group);
        pieces_.emplace_back();
      } else {
        pieces_.back().text += text[i];
        i += escaped == '\\';
      }
    }
  }

  void require_groups_of(const Regex& regex) const {
    if (last_group_ <= regex.groups()) return;
    throw Error(ErrorCode::BAD_ARGUMENTS,
                "The replacement refers to group {}, but the pattern has {}. Add the group, or use \\0", last_group_,
                regex.groups());
  }

  void append(const RegexSearch& search, std::string& out) const {
    for (const Piece& piece : pieces_) {
      if (!piece.text.empty()) out += piece.text;
      if (piece.group) out += search.group(*piece.group);
      if (out.size() > StringRef::kMaxBytes) require_string_size(out.size());
    }
  }

 private:
  struct Piece {
    std::string text;
    std::optional<size_t> group;  // After the text.
  };

  std::vector<Piece> pieces_{1};
  size_t last_group_ = 0;
};

void replace(std::string_view text, const Regex& regex, const Replacement& replacement, bool replaces_all,
             std::string& out) {
  replacement.require_groups_of(regex);
  const char* copied = text.data();
  for (RegexSearch search(regex, text); !regex.is_empty() && search.next();) {
    if (search.group(0).data() != copied) out += std::string_view(copied, search.group(0).begin());
    replacement.append(search, out);
    copied = search.group(0).end();
    if (!replaces_all) break;
  }
  if (copied != text.end()) out += std::string_view(copied, text.end());
}

Bind bind_replace(bool replaces_all) {
  return [=](CallSite& call) -> BoundFunction {
    call.require_count(3);
    call.require_string(0);
    RegexArgument pattern_argument(call, 1);
    PatternArgument<Replacement> replacement_argument(call, 2);
    const bool can_throw = pattern_argument.can_throw() || replacement_argument.can_throw();
    if (!can_throw) replacement_argument.compile({}).require_groups_of(pattern_argument.compile({}));
    const auto kernel = [=](const Batch& batch) {
      auto patterns = pattern_argument;
      auto replacements = replacement_argument;
      return map_rows(batch,
                      [&](std::string& out, std::string_view text, std::string_view pattern, std::string_view with) {
                        replace(text, patterns.compile(pattern), replacements.compile(with), replaces_all, out);
                      });
    };
    return {.result_type = TypeId::string, .kernel = kernel, .can_throw = can_throw, .is_costly = true};
  };
}

// The number of the first pattern that matches, or as a UInt8 whether any does.
template <typename Result>
BoundFunction bind_match_any(CallSite& call) {
  call.require_count(2);
  call.require_string(0);
  accept_string_array(call, 1);
  const Value patterns = call.constant(1);
  std::vector<Regex> regexes;
  for (const Value& pattern : patterns.list()) regexes.emplace_back(pattern.string());
  const auto first_match = [regexes](std::string_view text) -> Result {
    for (size_t i = 0; i < regexes.size(); ++i) {
      if (regexes[i].is_found_in(text)) return i + 1;
    }
    return 0;
  };
  return {.result_type = natural_type<Result>(), .kernel = row_kernel(first_match), .is_costly = true};
}

void quote_meta(std::string& out, std::string_view text) noexcept {
  constexpr std::string_view kSpecial("\\|()^$.[]?*+{:-\0", 16);
  for (const char letter : text) {
    if (kSpecial.find(letter) != std::string_view::npos) out += '\\';
    out += letter;
  }
}

}  // namespace

void register_regex_functions(FunctionRegistry& registry) {
  const Type strings = string_array_type();
  registry.add({.name = "match",
                .aliases = {"REGEXP_MATCHES"},
                .ignores_case = true,
                .summary = "Whether a regular expression matches somewhere in a string.",
                .example = {"match('layer 12', '[0-9]+$')", "1"},
                .bind = bind_regex_row<match>});
  registry.add({.name = "multiMatchAny",
                .summary = "Whether any regular expression of an array matches.",
                .example = {"multiMatchAny('clay', ['^x', 'y$'])", "1"},
                .bind = bind_match_any<bool>});
  registry.add({.name = "multiMatchAnyIndex",
                .summary = "The index of a regular expression of an array that matches, or 0.",
                .example = {"multiMatchAnyIndex('clay', ['^x', 'y$'])", "2"},
                .bind = bind_match_any<uint64_t>});
  registry.add({.name = "extract",
                .summary = "The first match, or its first group if the pattern has one.",
                .example = {"extract('depth=12m', '=([0-9]+)')", "12"},
                .bind = bind_regex_row<extract>});
  registry.add({.name = "regexpExtract",
                .aliases = {"REGEXP_EXTRACT"},
                .ignores_case = true,
                .summary = "A numbered group of the first match.",
                .example = {"regexpExtract('10-20', '([0-9]+)-([0-9]+)', 2)", "20"},
                .bind = bind_regexp_extract});
  registry.add({.name = "countMatches",
                .summary = "Counts the matches that are not empty.",
                .example = {"countMatches('1 22 333', '[0-9]+')", "3"},
                .bind = bind_regex_row<count_matches>});
  registry.add({.name = "extractAll",
                .summary = "All matches, or their first groups if the pattern has one.",
                .example = {"extractAll('a1b22', '[0-9]+')", "['1','22']"},
                .bind = bind_matches(strings, add_all_matches)});
  registry.add({.name = "extractGroups",
                .summary = "The groups of the first match.",
                .example = {"extractGroups('a=1', '(.)=(.)')", "['a','1']"},
                .bind = bind_matches(strings, add_first_groups)});
  registry.add({.name = "extractAllGroupsVertical",
                .aliases = {"extractAllGroups"},
                .summary = "For each match, its groups.",
                .example = {"extractAllGroupsVertical('a=1 b=2', '(.)=(.)')", "[['a','1'],['b','2']]"},
                .bind = bind_matches(Type::array(strings), add_groups_by_match)});
  registry.add({.name = "extractAllGroupsHorizontal",
                .summary = "For each group, what it held in each match.",
                .example = {"extractAllGroupsHorizontal('a=1 b=2', '(.)=(.)')", "[['a','b'],['1','2']]"},
                .bind = bind_matches(Type::array(strings), add_matches_by_group)});
  registry.add({.name = "replaceRegexpOne",
                .summary = "Replaces the first match. In the replacement, \\1 is the first group.",
                .example = {"replaceRegexpOne('a1b2', '[0-9]', '#')", "a#b2"},
                .bind = bind_replace(false)});
  registry.add({.name = "replaceRegexpAll",
                .aliases = {"REGEXP_REPLACE"},
                .ignores_case = true,
                .summary = "Replaces every match. In the replacement, \\1 is the first group.",
                .example = {R"(replaceRegexpAll('a1b2', '([0-9])', '<\\1>'))", "a<1>b<2>"},
                .bind = bind_replace(true)});
  registry.add({.name = "regexpQuoteMeta",
                .summary = "Puts a backslash before the characters that are special in a regular expression.",
                .example = {"regexpQuoteMeta('1+1')", "1\\+1"},
                .bind = row_function<quote_meta>()});
}

}  // namespace varve
