// Values that are not nested. parse_literal.cpp reads the rest, and parse_error.cpp explains failures.
#include "core/text/parse.h"

#include <algorithm>

#include "core/text/addresses.h"
#include "core/text/parse_number.h"
#include "core/text/parse_time.h"
#include "core/text/strings.h"
#include "core/types/dispatch.h"

namespace varve {

struct TextParser::Scalars {
  template <typename T>
  using Reader = ParseStatus (*)(const TextParser&, std::string_view, T&);

  template <typename T>
  static ParseStatus read_integer(const TextParser& parser, std::string_view text, T& value) {
    return parse_integer(text, parser.rules_, value);
  }

  template <typename T>
  static ParseStatus read_float(const TextParser& parser, std::string_view text, T& value) {
    return parse_float(text, parser.rules_, value);
  }

  template <typename T>
  static ParseStatus read_decimal(const TextParser& parser, std::string_view text, T& value) {
    Int128 wide = 0;
    const ParseStatus status = parse_decimal(text, parser.type_.precision(), parser.type_.scale(), wide);
    value = static_cast<T>(wide);
    return status;
  }

  template <typename T, auto kParse>
  static ParseStatus read_optional(const TextParser&, std::string_view text, T& value) {
    const auto parsed = kParse(text);
    value = parsed.value_or(0);
    return parsed ? ParseStatus::ok : ParseStatus::malformed;
  }

  // By name, or else by number.
  template <typename T>
  static ParseStatus read_enum(const TextParser& parser, std::string_view text, T& value) {
    const auto found = std::ranges::lower_bound(parser.members_by_name_, text, std::less(), &EnumMember::name);
    if (found != parser.members_by_name_.end() && (*found)->name == text) {
      value = static_cast<T>((*found)->value);
      return ParseStatus::ok;
    }
    const bool is_member = parse_integer(text, {.everyday_spellings = false}, value) == ParseStatus::ok &&
                           std::ranges::binary_search(parser.type_.enum_members(), value, {}, &EnumMember::value);
    return is_member ? ParseStatus::ok : ParseStatus::malformed;
  }

  static ParseStatus read_whole_time(const TextParser& parser, std::string_view text, WrittenTime& time) {
    const ParseStatus status = parse_time(text, parser.rules_, time);
    return time.is_partial ? ParseStatus::malformed : status;
  }

  template <typename T>
  static ParseStatus fit(const TextParser& parser, int64_t wide, int64_t least, int64_t most, T& value) {
    value = static_cast<T>(std::clamp(wide, least, most));
    return value == wide || !parser.rules_.check_range ? ParseStatus::ok : ParseStatus::out_of_range;
  }

  template <typename T, int64_t kLeast, int64_t kMost>
  static ParseStatus read_date(const TextParser& parser, std::string_view text, T& value) {
    WrittenTime time;
    if (const ParseStatus status = read_whole_time(parser, text, time); status != ParseStatus::ok) return status;
    const int32_t day = day_of_seconds(time.local_seconds);
    const bool has_time = time.local_seconds != day * kSecondsPerDay || time.nanoseconds != 0;
    if (has_time && !parser.rules_.cut_time_from_date) return ParseStatus::malformed;
    if (uint64_t year = 0;
        !parser.rules_.everyday_spellings && (text.size() < 8 || !parse_digits(text.substr(0, 4), year))) {
      return ParseStatus::malformed;
    }
    return fit(parser, day, kLeast, kMost, value);
  }

  static ParseStatus read_datetime(const TextParser& parser, std::string_view text, uint32_t& value) {
    WrittenTime time;
    if (const ParseStatus status = read_whole_time(parser, text, time); status != ParseStatus::ok) return status;
    return fit(parser, time.instant(*parser.zone_), 0, UINT32_MAX, value);
  }

  static ParseStatus read_datetime64(const TextParser& parser, std::string_view text, int64_t& value) {
    WrittenTime time;
    if (const ParseStatus status = read_whole_time(parser, text, time); status != ParseStatus::ok) return status;
    const std::optional<int64_t> ticks = time.ticks(*parser.zone_, parser.type_.scale());
    value = ticks.value_or(0);
    return ticks ? ParseStatus::ok : ParseStatus::out_of_range;
  }

  // Clean text never pays for trimming: it is the second attempt.
  [[gnu::noinline]] static ParseStatus retry_trimmed(const TextParser& parser, std::string_view text,
                                                     VectorBuilder& into) {
    const std::string_view trimmed = trim(text);
    if (!parser.rules_.everyday_spellings || trimmed.size() == text.size()) return ParseStatus::malformed;
    return parser.parse(trimmed, into);
  }

  template <typename T, Reader<T> kRead>
  [[gnu::flatten]] static ParseStatus append(const TextParser& parser, std::string_view text, VectorBuilder& into) {
    T value{};
    const ParseStatus status = kRead(parser, text, value);
    if (status == ParseStatus::ok) into.append(value);
    return status == ParseStatus::malformed ? retry_trimmed(parser, text, into) : status;
  }

  static ParseStatus append_string(const TextParser&, std::string_view text, VectorBuilder& into) {
    into.append_string(text);
    return ParseStatus::ok;
  }

  static ParseStatus append_fixed_string(const TextParser& parser, std::string_view text, VectorBuilder& into) {
    const size_t length = parser.type_.fixed_length();
    if (text.size() > length) return ParseStatus::out_of_range;
    if (text.size() == length) return append_string(parser, text, into);
    return append_string(parser, std::string(text).append(length - text.size(), '\0'), into);
  }

  static ParseStatus append_nested(const TextParser& parser, std::string_view text, VectorBuilder& into) {
    return parser.parse_quoted(text, into);
  }

  static Function choose(const Type& type) {
    switch (type.id()) {
      case TypeId::nothing:
        return [](const TextParser&, std::string_view, VectorBuilder&) { return ParseStatus::malformed; };
      case TypeId::boolean: return append<uint8_t, read_optional<uint8_t, parse_bool>>;
      case TypeId::float32: return append<float, read_float<float>>;
      case TypeId::float64: return append<double, read_float<double>>;
      case TypeId::decimal:
        if (type.physical() == Physical::i32) return append<int32_t, read_decimal<int32_t>>;
        if (type.physical() == Physical::i64) return append<int64_t, read_decimal<int64_t>>;
        return append<Int128, read_decimal<Int128>>;
      case TypeId::string:
      case TypeId::aggregate_function: return append_string;
      case TypeId::fixed_string: return append_fixed_string;
      case TypeId::date: return append<uint16_t, read_date<uint16_t, 0, UINT16_MAX>>;
      case TypeId::date32: return append<int32_t, read_date<int32_t, kFirstDay, kLastDay>>;
      case TypeId::datetime: return append<uint32_t, read_datetime>;
      case TypeId::datetime64: return append<int64_t, read_datetime64>;
      case TypeId::enum8: return append<int8_t, read_enum<int8_t>>;
      case TypeId::enum16: return append<int16_t, read_enum<int16_t>>;
      case TypeId::uuid: return append<UInt128, read_optional<UInt128, parse_uuid>>;
      case TypeId::ipv4: return append<uint32_t, read_optional<uint32_t, parse_ipv4>>;
      case TypeId::ipv6: return append<UInt128, read_optional<UInt128, parse_ipv6>>;
      case TypeId::array:
      case TypeId::tuple:
      case TypeId::map: return append_nested;
      default:
        return dispatch_integer(type.physical(), []<typename T>() -> Function { return append<T, read_integer<T>>; });
    }
  }
};

TextParser::TextParser(Type type, TextRules rules)
    : type_(std::move(type)), rules_(rules), parse_(Scalars::choose(type_)) {
  if (type_.id() == TypeId::datetime || type_.id() == TypeId::datetime64) zone_ = &type_.time_zone();
  if (type_.is_enum()) {
    for (const EnumMember& member : type_.enum_members()) members_by_name_.push_back(&member);
    std::ranges::sort(members_by_name_, {}, &EnumMember::name);
  }
  if (type_.physical() == Physical::array) children_.emplace_back(type_.element(), rules);
  if (type_.physical() == Physical::tuple) {
    for (const Type& field : type_.fields()) children_.emplace_back(field, rules);
  }
}

Value parse_value(const Type& type, std::string_view text, TextRules rules) {
  const TextParser parser(type, rules);
  VectorBuilder builder(type);
  if (const ParseStatus status = parser.parse(text, builder); status != ParseStatus::ok)
    throw parser.error(text, status);
  return builder.finish().value(0);
}

}  // namespace varve
