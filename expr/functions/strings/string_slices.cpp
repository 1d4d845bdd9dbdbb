// Cutting, trimming and padding strings. Positions count from 1, and negative ones from the end.
#include <algorithm>
#include <bitset>

#include "expr/functions/families.h"
#include "expr/functions/strings/substring_search.h"
#include "expr/functions/strings/text.h"

namespace varve {
namespace {

// Far enough for any string, and safe to add.
int64_t bounded(int64_t count) { return std::clamp<int64_t>(count, -(int64_t{1} << 61), int64_t{1} << 61); }

// A negative length leaves that much off the end.
template <typename Units>
std::string_view substring(std::string_view text, int64_t position, int64_t length) noexcept {
  if (position == 0) return {};
  const auto size = static_cast<int64_t>(position < 0 || length < 0 ? Units::length(text) : text.size());
  int64_t start = position > 0 ? bounded(position) - 1 : size + bounded(position);
  // In ClickHouse, places before the text use up the length only if it counts bytes, as it does for ASCII.
  if (start < 0 && Units::length(text) != text.size()) start = 0;
  const int64_t end = bounded(length) + (length < 0 ? size : start);
  const int64_t first = std::max<int64_t>(start, 0);
  if (end <= first) return {};
  text.remove_prefix(Units::offset(text, first));
  return text.substr(0, Units::offset(text, end - first));
}

template <typename Units>
std::string_view left(std::string_view text, int64_t length) noexcept {
  return substring<Units>(text, 1, length);
}

template <typename Units>
std::string_view right(std::string_view text, int64_t length) noexcept {
  return substring<Units>(text, length >= 0 ? -length : 1 - bounded(length), INT64_MAX);
}

template <typename Units>
BoundFunction bind_substring(CallSite& call) {
  call.require_count(2, 3);
  if (call.type(0).is_enum()) call.convert(0, TypeId::string);
  if (call.size() == 2) call.append(make_constant(TypeId::int64, INT64_MAX));
  return row_function<substring<Units>>()(call);
}

std::string_view substring_index(std::string_view text, std::string_view delimiter, int64_t count) noexcept {
  if (count == 0 || delimiter.empty()) return {};
  if (count > 0) {
    for (std::string_view rest = text;;) {
      const size_t place = find_substring(rest, delimiter);
      if (place == std::string_view::npos) return text;
      if (--count == 0) return {text.begin(), rest.begin() + place};
      rest.remove_prefix(place + delimiter.size());
    }
  }
  for (std::string_view rest = text;;) {
    const size_t place = rest.rfind(delimiter);
    if (place == std::string_view::npos) return text;
    if (++count == 0) return text.substr(place + delimiter.size());
    rest = rest.substr(0, place);
  }
}

Bind bind_trim(bool trims_start, bool trims_end) {
  return [=](CallSite& call) -> BoundFunction {
    call.require_count(1, 2);
    call.require_string(0);
    std::bitset<256> dropped;
    for (const uint8_t byte : call.size() == 2 ? call.constant_string(1) : " ") dropped[byte] = true;
    const auto trim = [=](std::string_view text) {
      while (trims_start && !text.empty() && dropped[static_cast<uint8_t>(text.front())]) text.remove_prefix(1);
      while (trims_end && !text.empty() && dropped[static_cast<uint8_t>(text.back())]) text.remove_suffix(1);
      return text;
    };
    return {.result_type = TypeId::string, .kernel = row_kernel(trim)};
  };
}

template <typename Units, bool kPadsStart>
void pad(std::string& out, std::string_view text, int64_t length, std::string_view filler) {
  constexpr int64_t kMaxLength = 1'000'000;
  if (length > kMaxLength) {
    throw Error(ErrorCode::TOO_LARGE_STRING_SIZE, "A string can be padded to {} at most, not to {}", kMaxLength,
                length);
  }
  const size_t wanted = std::max<int64_t>(length, 0);
  text = text.substr(0, Units::offset(text, wanted));
  if (Units::length(filler) == 0) filler = " ";
  if (!kPadsStart) out += text;
  const size_t missing = wanted - std::min(wanted, Units::length(text));
  const size_t filler_length = Units::length(filler);
  const size_t bytes = missing / filler_length * filler.size() + Units::offset(filler, missing % filler_length);
  require_string_size(out.size() + bytes);
  if (filler.size() == 1) {
    out.append(bytes, filler[0]);
  } else {
    for (size_t filled = 0; filled < bytes; filled += filler.size()) out += filler.substr(0, bytes - filled);
  }
  if (kPadsStart) out += text;
}

template <typename Units, bool kPadsStart>
BoundFunction bind_pad(CallSite& call) {
  call.require_count(2, 3);
  if (call.size() == 2) call.append(make_literal(" "));
  return row_function<pad<Units, kPadsStart>>()(call);
}

template <typename Units>
void overlay(std::string& out, std::string_view text, std::string_view patch, int64_t position,
             int64_t length) noexcept {
  const auto size = static_cast<int64_t>(Units::length(text));
  const int64_t start = std::clamp<int64_t>(position > 0 ? position - 1 : size + position, 0, size);
  const size_t end = start + (length < 0 ? Units::length(patch) : bounded(length));
  out.append(text, 0, Units::offset(text, start)).append(patch).append(text, Units::offset(text, end));
}

template <typename Units>
BoundFunction bind_overlay(CallSite& call) {
  call.require_count(3, 4);
  if (call.size() == 3) call.append(make_literal(-1));
  return row_function<overlay<Units>>()(call);
}

template <typename Units>
void register_slices(FunctionRegistry& registry, const std::string& suffix, std::string_view units) {
  const auto add = [&](const char* name, std::vector<std::string> aliases, std::string_view summary,
                       const char* arguments, const char* result, Bind bind) {
    registry.add({.name = name + suffix,
                  .aliases = suffix.empty() ? std::move(aliases) : std::vector<std::string>(),
                  .ignores_case = true,
                  .summary = fmt::format("{} Counts {}.", summary, units),
                  .example = {fmt::format("{}{}({})", name, suffix, arguments), result},
                  .bind = std::move(bind)});
  };
  add("substring", {"substr", "mid", "byteSlice"}, "The part from a position, of a length or to the end.",
      "'sediment', 3, 4", "dime", bind_substring<Units>);
  add("left", {}, "The start of a string.", "'sediment', 3", "sed", row_function<left<Units>>());
  add("right", {}, "The end of a string.", "'sediment', 3", "ent", row_function<right<Units>>());
  add("leftPad", {"lpad"}, "Fills the start up to a length, or cuts to it.", "'7', 3, '0'", "007",
      bind_pad<Units, true>);
  add("rightPad", {"rpad"}, "Fills the end up to a length, or cuts to it.", "'7', 3, '0'", "700",
      bind_pad<Units, false>);
  add("overlay", {}, "Writes over a string from a position.", "'clay', 'p', 1", "play", bind_overlay<Units>);
}

}  // namespace

void register_string_slices(FunctionRegistry& registry) {
  register_slices<Bytes>(registry, "", "bytes");
  register_slices<CodePoints>(registry, "UTF8", "code points");
  registry.add({.name = "substringIndex",
                .aliases = {"SUBSTRING_INDEX"},
                .ignores_case = true,
                .summary = "What comes before the nth delimiter; or after it, counting from the end.",
                .example = {"substringIndex('a.b.c', '.', 2)", "a.b"},
                .bind = row_function<substring_index>()});
  registry.add({.name = "trimBoth",
                .aliases = {"trim"},
                .summary = "Drops spaces, or given characters, at both ends.",
                .example = {"trimBoth('--a-', '-')", "a"},
                .bind = bind_trim(true, true)});
  registry.add({.name = "trimLeft",
                .aliases = {"ltrim"},
                .summary = "Drops spaces, or given characters, at the start.",
                .example = {"trimLeft('--a-', '-')", "a-"},
                .bind = bind_trim(true, false)});
  registry.add({.name = "trimRight",
                .aliases = {"rtrim"},
                .summary = "Drops spaces, or given characters, at the end.",
                .example = {"trimRight('--a-', '-')", "--a"},
                .bind = bind_trim(false, true)});
}

}  // namespace varve
