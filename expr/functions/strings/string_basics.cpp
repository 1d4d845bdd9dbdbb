// The length of strings, their letter case, and joining them.
#include <algorithm>
#include <charconv>

#include "core/text/ascii.h"
#include "expr/functions/arrays/members.h"
#include "expr/functions/families.h"
#include "expr/functions/strings/text.h"

namespace varve {
namespace {

bool is_collection(const Type& type) { return type.physical() == Physical::array; }

uint64_t length_utf8(std::string_view text) noexcept { return count_code_points(text); }
bool is_valid(std::string_view text) noexcept { return is_valid_utf8(text); }
void make_valid(std::string& out, std::string_view text) noexcept { append_valid_utf8(text, out); }
int32_t first_byte(std::string_view text) noexcept { return text.empty() ? 0 : text[0]; }
void reverse_bytes(std::string& out, std::string_view text) noexcept { out.assign(text.rbegin(), text.rend()); }

void reverse_code_points(std::string& out, std::string_view text) noexcept {
  while (!text.empty()) {
    size_t start = text.size() - 1;
    while (start > 0 && is_continuation_byte(text[start])) --start;
    out += text.substr(start);
    text = text.substr(0, start);
  }
}

void capitalize_words(std::string& out, std::string_view text) noexcept {
  append_lower_ascii(out, text);
  if (text.empty()) return;
  char* __restrict letters = out.data();
  letters[0] = ascii::upper(text[0]);
  for (size_t i = 1; i < text.size(); ++i) {
    const char upper = ascii::upper(text[i]);
    letters[i] = ascii::is_alphanumeric(text[i - 1]) ? letters[i] : upper;
  }
}

BoundFunction bind_length(CallSite& call) {
  call.require_count(1);
  if (is_collection(call.type(0))) return replace_with(call.call("arrayLength", call.expressions()));
  call.require(0, call.type(0).is_string(), "a string, an array or a map");
  return {TypeId::uint64, row_kernel([](const StringRef& text) -> uint64_t { return text.size(); })};
}

Bind bind_empty(bool wanted) {
  return [=](CallSite& call) -> BoundFunction {
    call.require_count(1);
    const Type type = call.type(0);
    if (type.id() == TypeId::string) {
      return {TypeId::uint8, row_kernel([=](const StringRef& text) { return text.empty() == wanted; })};
    }
    const bool has_zero =
        type.is_string() || type.id() == TypeId::uuid || type.id() == TypeId::ipv4 || type.id() == TypeId::ipv6;
    call.require(0, has_zero || is_collection(type), "a string, an array, a map, a UUID or an IP address");
    const ExpressionPtr value = has_zero ? call.expression(0) : call.call("length", call.expressions());
    const Type compared = value->type().plain();
    return replace_with(
        call.call(wanted ? "equals" : "notEquals", {value, make_constant(compared, compared.default_value())}));
  };
}

// For functions whose result is as long as their argument, so that a FixedString stays one.
template <auto kRow>
BoundFunction bind_same_length(CallSite& call) {
  BoundFunction bound = row_function<kRow>()(call);
  bound.result_type = call.type(0);
  return bound;
}

BoundFunction bind_reverse(CallSite& call) {
  call.require_count(1);
  if (is_collection(call.type(0))) return replace_with(call.call("arrayReverse", call.expressions()));
  if (call.type(0).id() == TypeId::tuple) return replace_with(reversed_tuple(call.expression(0)));
  return bind_same_length<reverse_bytes>(call);
}

// Each row is `texts` with the arguments at `indexes` between them.
struct Template {
  std::vector<std::string> texts{1};
  std::vector<size_t> indexes;

  void add_argument(size_t index) {
    indexes.push_back(index);
    texts.emplace_back();
  }

  Vector operator()(const Batch& batch) const {
    std::vector<RowReader<std::string_view>> readers;
    readers.reserve(indexes.size());
    for (const size_t index : indexes) readers.emplace_back(batch[index]);
    VectorBuilder result(batch.result_type, batch.rows);
    std::string joined;
    for (size_t row = 0; row < batch.rows; ++row) {
      joined = texts[0];
      for (size_t i = 0; i < readers.size(); ++i) {
        joined += readers[i][row];
        if (!texts[i + 1].empty()) joined += texts[i + 1];
        if (joined.size() > StringRef::kMaxBytes) require_string_size(joined.size());
      }
      result.append_string(joined);
    }
    return result.finish();
  }
};

BoundFunction fill_in(CallSite& call, Template layout) {
  for (size_t i = 0; i < call.size(); ++i) {
    if (!call.type(i).is_string()) call.convert(i, TypeId::string);
  }
  return {.result_type = TypeId::string, .kernel = std::move(layout), .is_costly = true};
}

BoundFunction bind_concat(CallSite& call) {
  if (call.size() == 0) return replace_with(make_literal(""));
  for (const auto& [id, function] :
       {std::pair{TypeId::array, "arrayConcat"}, {TypeId::map, "mapConcat"}, {TypeId::tuple, "tupleConcat"}}) {
    const auto has_id = [id = id](const ExpressionPtr& argument) { return argument->type().id() == id; };
    if (std::ranges::all_of(call.expressions(), has_id)) return replace_with(call.call(function, call.expressions()));
  }
  Template layout;
  for (size_t i = 0; i < call.size(); ++i) layout.add_argument(i);
  return fill_in(call, std::move(layout));
}

BoundFunction bind_concat_with_separator(CallSite& call) {
  call.require_count(1, CallSite::kAnyCount);
  call.require_string(0);
  Template layout;
  for (size_t i = 1; i < call.size(); ++i) {
    if (i > 1) layout.add_argument(0);
    layout.add_argument(i);
  }
  return fill_in(call, std::move(layout));
}

BoundFunction bind_format(CallSite& call) {
  call.require_count(2, CallSite::kAnyCount);
  const std::string pattern = call.constant_string(0);
  Template layout;
  for (std::string_view rest = pattern; !rest.empty();) {
    const bool is_doubled = rest.starts_with("{{") || rest.starts_with("}}");
    if (is_doubled || (rest[0] != '{' && rest[0] != '}')) {
      layout.texts.back() += rest[0];
      rest.remove_prefix(is_doubled ? 2 : 1);
      continue;
    }
    size_t index = layout.indexes.size();
    const auto [closing, error] = std::from_chars(rest.begin() + 1, rest.end(), index);
    if (rest[0] == '}' || closing == rest.end() || *closing != '}' || error == std::errc::result_out_of_range ||
        index >= call.size() - 1) {
      throw Error(ErrorCode::BAD_ARGUMENTS,
                  "format has no argument for {}. Write {{}} or {{0}} for an argument, and double any other brace",
                  quote_excerpt(rest));
    }
    layout.add_argument(index + 1);
    rest = {closing + 1, rest.end()};
  }
  return fill_in(call, std::move(layout));
}

void repeat(std::string& out, std::string_view text, int64_t count) {
  if (count <= 0 || text.empty()) return;
  require_string_size(std::min<size_t>(count, StringRef::kMaxBytes + 1) * text.size());
  const size_t size = count * text.size();
  out.reserve(size);
  for (out = text; out.size() < size;) out.append(out, 0, size - out.size());
}

void spaces(std::string& out, int64_t count) { repeat(out, " ", count); }

void append_missing(std::string& out, std::string_view text, std::string_view last) noexcept {
  out = text;
  if (!text.empty() && !text.ends_with(last)) out += last;
}

bool is_ascii(std::string_view text) noexcept {
  uint8_t bits = 0;
  for (const char byte : text) bits |= byte;
  return bits < 0x80;
}

std::string_view first_line(std::string_view text) noexcept { return text.substr(0, text.find_first_of("\r\n")); }
std::string_view before_zero(std::string_view text) noexcept { return text.substr(0, text.find('\0')); }

void register_lengths(FunctionRegistry& registry) {
  registry.add({.name = "length",
                .aliases = {"OCTET_LENGTH", "CARDINALITY"},
                .ignores_case = true,
                .summary = "Counts the bytes of a string, or the elements of an array or a map.",
                .example = {"length('Växjö')", "7"},
                .bind = bind_length});
  registry.add({.name = "lengthUTF8",
                .aliases = {"CHAR_LENGTH", "CHARACTER_LENGTH"},
                .ignores_case = true,
                .summary = "Counts the code points of a string.",
                .example = {"lengthUTF8('Växjö')", "5"},
                .bind = row_function<length_utf8>()});
  registry.add({.name = "empty",
                .summary = "Whether a string, an array or a map has nothing in it.",
                .example = {"empty('')", "1"},
                .bind = bind_empty(true)});
  registry.add({.name = "notEmpty",
                .summary = "The opposite of empty.",
                .example = {"notEmpty('')", "0"},
                .bind = bind_empty(false)});
  registry.add({.name = "isValidUTF8",
                .summary = "Whether a string is valid UTF-8.",
                .example = {R"(isValidUTF8('\xC3'))", "0"},
                .bind = row_function<is_valid>()});
  registry.add({.name = "isValidASCII",
                .aliases = {"isASCII"},
                .summary = "Whether a string has only ASCII.",
                .example = {"isValidASCII('Växjö')", "0"},
                .bind = row_function<is_ascii>()});
  registry.add({.name = "firstLine",
                .summary = "What comes before the first line break.",
                .example = {R"(firstLine('a\nb'))", "a"},
                .bind = row_function<first_line>()});
  registry.add({.name = "toStringCutToZero",
                .summary = "What comes before the first zero byte, such as the padding of a FixedString.",
                .example = {"length(toStringCutToZero(toFixedString('ab', 5)))", "2"},
                .bind = row_function<before_zero>()});
  registry.add({.name = "toValidUTF8",
                .summary = "Replaces each run of invalid bytes with U+FFFD.",
                .example = {R"(toValidUTF8('a\xC3'))", "a\uFFFD"},
                .bind = row_function<make_valid>()});
  registry.add({.name = "ascii",
                .ignores_case = true,
                .summary = "The first byte, as a number.",
                .example = {"ascii('A')", "65"},
                .bind = row_function<first_byte>()});
}

void register_cases(FunctionRegistry& registry) {
  registry.add({.name = "lower",
                .aliases = {"lcase"},
                .ignores_case = true,
                .summary = "Makes ASCII letters small.",
                .example = {"lower('CLAY')", "clay"},
                .bind = bind_same_length<append_lower_ascii>});
  registry.add({.name = "upper",
                .aliases = {"ucase"},
                .ignores_case = true,
                .summary = "Makes ASCII letters capital.",
                .example = {"upper('clay')", "CLAY"},
                .bind = bind_same_length<append_upper_ascii>});
  registry.add({.name = "lowerUTF8",
                .summary = "Makes all letters small.",
                .example = {"lowerUTF8('VÄXJÖ')", "växjö"},
                .bind = row_function<append_lower_utf8>()});
  registry.add({.name = "upperUTF8",
                .summary = "Makes all letters capital.",
                .example = {"upperUTF8('växjö')", "VÄXJÖ"},
                .bind = row_function<append_upper_utf8>()});
  registry.add({.name = "initcap",
                .ignores_case = true,
                .summary = "Starts each ASCII word with a capital, and makes the rest small.",
                .example = {"initcap('varved CLAY')", "Varved Clay"},
                .bind = row_function<capitalize_words>()});
  registry.add({.name = "reverse",
                .ignores_case = true,
                .summary = "The bytes of a string, or the elements of an array, backwards.",
                .example = {"reverse('clay')", "yalc"},
                .bind = bind_reverse});
  registry.add({.name = "reverseUTF8",
                .summary = "The code points backwards.",
                .example = {"reverseUTF8('Växjö')", "öjxäV"},
                .bind = row_function<reverse_code_points>()});
}

}  // namespace

void register_string_basics(FunctionRegistry& registry) {
  register_lengths(registry);
  register_cases(registry);
  registry.add({.name = "concat",
                .aliases = {"concatAssumeInjective"},
                .ignores_case = true,
                .summary = "Joins the text of its arguments; or joins arrays, maps or tuples.",
                .example = {"concat('layer ', 12)", "layer 12"},
                .bind = bind_concat});
  registry.add({.name = "concatWithSeparator",
                .aliases = {"concat_ws"},
                .ignores_case = true,
                .summary = "Joins the other arguments with the first between them.",
                .example = {"concatWithSeparator('-', 'a', 'b')", "a-b"},
                .bind = bind_concat_with_separator});
  registry.add({.name = "format",
                .summary = "Puts arguments in place of {} or {0} in a pattern.",
                .example = {"format('{1} of {0}', 9, 2)", "2 of 9"},
                .bind = bind_format});
  registry.add({.name = "repeat",
                .ignores_case = true,
                .summary = "A string several times over.",
                .example = {"repeat('ab', 3)", "ababab"},
                .bind = row_function<repeat>()});
  registry.add({.name = "space",
                .ignores_case = true,
                .summary = "A number of spaces.",
                .example = {"length(space(3))", "3"},
                .bind = row_function<spaces>()});
  registry.add({.name = "appendTrailingCharIfAbsent",
                .summary = "Ends a string that is not empty with a character.",
                .example = {"appendTrailingCharIfAbsent('/data', '/')", "/data/"},
                .bind = row_function<append_missing>()});
}

}  // namespace varve
