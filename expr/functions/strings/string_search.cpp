// Finding and replacing plain text.
#include <algorithm>
#include <array>

#include "core/text/ascii.h"
#include "expr/functions/families.h"
#include "expr/functions/strings/substring_search.h"
#include "expr/functions/strings/text.h"
#include "expr/functions/typing.h"

namespace varve {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

template <typename Units>
uint64_t position(std::string_view text, std::string_view needle, uint64_t from) noexcept {
  const size_t skipped = std::max<uint64_t>(from, 1) - 1;
  if (skipped > 0 && skipped > Units::length(text)) return 0;
  text.remove_prefix(Units::offset(text, skipped));
  const size_t place = find_substring(text, needle);
  return place == kNotFound ? 0 : skipped + Units::length(text.substr(0, place)) + 1;
}

template <typename Units>
uint64_t count_substrings(std::string_view text, std::string_view needle, uint64_t from) noexcept {
  text.remove_prefix(Units::offset(text, std::max<uint64_t>(from, 1) - 1));
  uint64_t count = 0;
  for (size_t place = 0; !needle.empty() && (place = find_substring(text, needle)) != kNotFound; ++count) {
    text.remove_prefix(place + needle.size());
  }
  return count;
}

template <auto kRow>
BoundFunction bind_from_position(CallSite& call) {
  call.require_count(2, 3);
  if (call.size() == 2) call.append(make_literal(1));
  return row_function<kRow>()(call);
}

BoundFunction bind_locate(CallSite& call) {
  call.require_count(2, 3);
  Expressions arguments = call.expressions();
  std::swap(arguments[0], arguments[1]);
  return replace_with(call.call("position", std::move(arguments)));
}

bool starts_with(std::string_view text, std::string_view prefix) noexcept { return text.starts_with(prefix); }
bool ends_with(std::string_view text, std::string_view suffix) noexcept { return text.ends_with(suffix); }

bool splits_code_point(std::string_view text, size_t place) {
  return place > 0 && place < text.size() && is_continuation_byte(text[place]);
}

bool starts_with_code_points(std::string_view text, std::string_view prefix) noexcept {
  return text.starts_with(prefix) && !splits_code_point(text, prefix.size());
}

bool ends_with_code_points(std::string_view text, std::string_view suffix) noexcept {
  return text.ends_with(suffix) && !splits_code_point(text, text.size() - suffix.size());
}

bool has_token(std::string_view text, std::string_view token) {
  if (!std::ranges::all_of(token, is_token_byte)) {
    throw Error(ErrorCode::BAD_ARGUMENTS,
                "The token {} has a space or punctuation in it. Search for one word, or use LIKE",
                quote_excerpt(token));
  }
  for (size_t place = 0; !token.empty() && (place = find_substring(text, token)) != kNotFound;) {
    const size_t end = std::find_if_not(text.begin() + place, text.end(), is_token_byte) - text.begin();
    if (end - place == token.size() && (place == 0 || !is_token_byte(text[place - 1]))) return true;
    text.remove_prefix(end);
  }
  return false;
}

template <bool kReplacesAll>
void replace(std::string& out, std::string_view text, std::string_view needle, std::string_view replacement) {
  if (kReplacesAll && needle.size() == 1 && replacement.size() == 1) {
    out = text;
    for (const char from = needle[0], to = replacement[0]; char& byte : out) byte = byte == from ? to : byte;
    return;
  }
  for (size_t place = 0; !needle.empty() && (place = find_substring(text, needle)) != kNotFound;) {
    out.append(text, 0, place).append(replacement);
    require_string_size(out.size());
    text.remove_prefix(place + needle.size());
    if (!kReplacesAll) break;
  }
  out += text;
}

// Characters of `from` that have no partner in `to` are dropped.
BoundFunction bind_translate(CallSite& call) {
  call.require_count(3);
  call.require_string(0);
  for (const size_t index : {1, 2}) {
    if (is_ascii(call.constant_string(index))) continue;
    throw Error(ErrorCode::BAD_ARGUMENTS, "Argument {} of translate must be ASCII. Use replaceAll for other characters",
                index + 1);
  }
  struct Partner {
    char letter;
    bool is_kept;
  };
  const std::string from = call.constant_string(1);
  const std::string to = call.constant_string(2);
  std::array<Partner, 256> partners;
  for (size_t byte = 0; byte < partners.size(); ++byte) {
    const auto letter = static_cast<char>(byte);
    const size_t index = from.find(letter);
    partners[byte] = index < to.size() ? Partner{to[index], true} : Partner{letter, index == kNotFound};
  }
  const auto translate = [partners](std::string& out, std::string_view text) {
    out.resize(text.size());
    char* next = out.data();
    for (const uint8_t byte : text) {
      const Partner partner = partners[byte];
      *next = partner.letter;
      next += partner.is_kept;
    }
    out.resize(next - out.data());
  };
  return {.result_type = TypeId::string, .kernel = row_kernel(translate), .is_costly = true};
}

using Needles = std::span<const StringRef>;

uint64_t first_found(std::string_view text, Needles needles) {
  const auto found = std::ranges::find_if(
      needles, [&](const StringRef& needle) { return find_substring(text, needle.view()) != kNotFound; });
  return found == needles.end() ? 0 : found - needles.begin() + 1;
}

bool any_found(std::string_view text, Needles needles) { return first_found(text, needles) != 0; }

template <typename Units>
uint64_t first_position(std::string_view text, Needles needles) {
  size_t first = kNotFound;
  for (const StringRef& needle : needles) first = std::min(first, find_substring(text, needle.view()));
  return first == kNotFound ? 0 : Units::length(text.substr(0, first)) + 1;
}

template <auto kRow>
BoundFunction bind_many_needles(CallSite& call) {
  using Result = decltype(kRow({}, {}));
  call.require_count(2);
  call.require_string(0);
  accept_string_array(call, 1);
  const auto kernel = [](const Batch& batch) {
    const RowReader<std::string_view> texts(batch[0]);
    Vector result = Vector::allocate(batch.result_type, batch.rows);
    for (size_t row = 0; row < batch.rows; ++row)
      result.mutable_values<Result>()[row] = kRow(texts[row], strings_of(batch[1], row));
    return result;
  };
  return {.result_type = natural_type<Result>(), .kernel = kernel, .is_costly = true};
}

template <typename Units>
BoundFunction bind_all_positions(CallSite& call) {
  call.require_count(2);
  call.require_string(0);
  accept_string_array(call, 1);
  const auto kernel = [](const Batch& batch) {
    const RowReader<std::string_view> texts(batch[0]);
    return collect_pieces(batch, [&](size_t row, VectorBuilder& positions) {
      for (const StringRef& needle : strings_of(batch[1], row))
        positions.append(position<Units>(texts[row], needle.view(), 1));
    });
  };
  return {.result_type = Type::array(TypeId::uint64), .kernel = kernel, .is_costly = true};
}

template <typename Units>
bool has_subsequence(std::string_view text, std::string_view letters) noexcept {
  while (!letters.empty()) {
    const std::string_view letter = letters.substr(0, std::max<size_t>(Units::offset(letters, 1), 1));
    const size_t place = text.find(letter);
    if (place == kNotFound) return false;
    text.remove_prefix(place + letter.size());
    letters.remove_prefix(letter.size());
  }
  return true;
}

// The same search, after `lower` has made the text and the needle small.
Bind ignoring_case(const std::string& search, const char* lower) {
  return [=](CallSite& call) {
    call.require_count(2, 3);
    Expressions arguments = call.expressions();
    arguments[0] = call.call(lower, {arguments[0]});
    if (call.type(1).id() == TypeId::array) {
      const ExpressionPtr needle = make_parameter(0, TypeId::string);
      accept_string_array(call, 1);
      arguments[1] = call.call("arrayMap", {make_lambda({needle}, call.call(lower, {needle})), call.expression(1)});
    } else {
      arguments[1] = call.call(lower, {arguments[1]});
    }
    return replace_with(call.call(search, std::move(arguments)));
  };
}

struct Search {
  std::string name;
  std::string summary;
  std::string arguments;
  std::string result;
  Bind in_bytes;
  Bind in_code_points;
};

// Adds it plain, and with CaseInsensitive, UTF8 or both after its name.
void add_variants(FunctionRegistry& registry, const Search& search) {
  const auto add = [&](const std::string& suffix, const std::string& summary, const Bind& bind) {
    registry.add({.name = search.name + suffix,
                  .ignores_case = search.name + suffix == "position",
                  .summary = summary,
                  .example = {fmt::format("{}{}({})", search.name, suffix, search.arguments), search.result},
                  .bind = bind});
  };
  add("", search.summary, search.in_bytes);
  add("CaseInsensitive", "Like " + search.name + ", in any ASCII letter case.", ignoring_case(search.name, "lower"));
  if (!search.in_code_points) return;
  add("UTF8", "Like " + search.name + ", by code points.", search.in_code_points);
  add("CaseInsensitiveUTF8", "Like " + search.name + ", by code points and in any letter case.",
      ignoring_case(search.name + "UTF8", "lowerUTF8"));
}

}  // namespace

void register_string_search(FunctionRegistry& registry) {
  const Search searches[] = {
      {"position", "Where a string first occurs in another, from 1; or 0. A third argument is where to start.",
       "'sediment', 'dim'", "3", bind_from_position<position<Bytes>>, bind_from_position<position<CodePoints>>},
      {"countSubstrings", "How often a string occurs in another, without overlaps.", "'banana', 'an'", "2",
       bind_from_position<count_substrings<Bytes>>, bind_from_position<count_substrings<CodePoints>>},
      {"startsWith", "Whether a string starts with another.", "'sediment', 'sed'", "1", row_function<starts_with>(),
       row_function<starts_with_code_points>()},
      {"endsWith", "Whether a string ends with another.", "'sediment', 'sed'", "0", row_function<ends_with>(),
       row_function<ends_with_code_points>()},
      {"hasToken", "Whether a string has a whole word.", "'fine, grey clay', 'grey'", "1", row_function<has_token>()},
      {"hasSubsequence", "Whether the characters of one string occur in another, in order.", "'sediment', 'sdt'", "1",
       row_function<has_subsequence<Bytes>>(), row_function<has_subsequence<CodePoints>>()},
      {"multiSearchAllPositions", "The position of each string of an array in a string, or 0.", "'clay', ['y', 'x']",
       "[4,0]", bind_all_positions<Bytes>, bind_all_positions<CodePoints>},
      {"multiSearchAny", "Whether any string of an array occurs in a string.", "'clay', ['x', 'la']", "1",
       bind_many_needles<any_found>, bind_many_needles<any_found>},
      {"multiSearchFirstIndex", "The index of the first string of an array that occurs in a string, or 0.",
       "'clay', ['x', 'y']", "2", bind_many_needles<first_found>, bind_many_needles<first_found>},
      {"multiSearchFirstPosition", "The first position at which any string of an array occurs, or 0.",
       "'clay', ['y', 'a']", "3", bind_many_needles<first_position<Bytes>>,
       bind_many_needles<first_position<CodePoints>>},
  };
  for (const Search& search : searches) add_variants(registry, search);
  registry.add({.name = "locate",
                .ignores_case = true,
                .summary = "Like position, with the string to find first.",
                .example = {"locate('dim', 'sediment')", "3"},
                .bind = bind_locate});
  registry.add({.name = "instr",
                .ignores_case = true,
                .summary = "The same as positionCaseInsensitive.",
                .example = {"instr('Sediment', 'SED')", "1"},
                .bind = ignoring_case("position", "lower")});
  registry.add({.name = "replaceOne",
                .summary = "Replaces the first occurrence of a string.",
                .example = {"replaceOne('banana', 'a', 'o')", "bonana"},
                .bind = row_function<replace<false>>()});
  registry.add({.name = "replaceAll",
                .aliases = {"replace"},
                .ignores_case = true,
                .summary = "Replaces every occurrence of a string.",
                .example = {"replaceAll('banana', 'a', 'o')", "bonono"},
                .bind = row_function<replace<true>>()});
  registry.add({.name = "translate",
                .summary = "Replaces each ASCII character of one list by its partner in another.",
                .example = {"translate('banana', 'bn', 'pm')", "pamama"},
                .bind = bind_translate});
}

}  // namespace varve
