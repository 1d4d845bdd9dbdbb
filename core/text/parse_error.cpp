// What to tell the user about a text that is not a value of its type.
#include <limits>

#include "core/text/parse.h"
#include "core/text/parse_time.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"
#include "core/text/write.h"
#include "core/types/dispatch.h"

namespace varve {
namespace {

struct Advice {
  ErrorCode code;
  std::string remedy;
};

Advice advise_malformed(const Type& type, std::string_view text) {
  if (type.is_number() && type.id() != TypeId::boolean) {
    const bool has_comma = text.find(',') != std::string_view::npos;
    return {ErrorCode::CANNOT_PARSE_TEXT, has_comma ? "Write numbers with a decimal point and no thousands separator, "
                                                      "or set input_format_decimal_comma = 1 for 1.234,5"
                                          : type.is_integer() ? "Write a whole number in plain digits"
                                                              : "Write a plain number, such as 1234.5"};
  }
  switch (type.id()) {
    case TypeId::boolean: return {ErrorCode::CANNOT_PARSE_BOOL, "Write true or false"};
    case TypeId::date:
    case TypeId::date32: return {ErrorCode::CANNOT_PARSE_DATE, "Write a date as YYYY-MM-DD, with no time of day"};
    case TypeId::datetime:
    case TypeId::datetime64: return {ErrorCode::CANNOT_PARSE_DATETIME, "Write a time as YYYY-MM-DD hh:mm:ss"};
    case TypeId::enum8:
    case TypeId::enum16: return {ErrorCode::UNKNOWN_ELEMENT_OF_ENUM, "Write one of the type's names"};
    case TypeId::uuid: return {ErrorCode::CANNOT_PARSE_UUID, "Write 32 hexadecimal digits, grouped 8-4-4-4-12"};
    case TypeId::ipv4: return {ErrorCode::CANNOT_PARSE_IPV4, "Write an address such as 192.0.2.1"};
    case TypeId::ipv6: return {ErrorCode::CANNOT_PARSE_IPV6, "Write an address such as 2001:db8::1"};
    case TypeId::array: return {ErrorCode::CANNOT_READ_ARRAY_FROM_TEXT, "Write an array as [1, 2] or ['a', 'b']"};
    case TypeId::tuple: return {ErrorCode::CANNOT_PARSE_INPUT_ASSERTION_FAILED, "Give every field, as in (1, 'a')"};
    case TypeId::map: return {ErrorCode::CANNOT_PARSE_INPUT_ASSERTION_FAILED, "Write a map as {'a': 1, 'b': 2}"};
    default: return {ErrorCode::CANNOT_PARSE_TEXT, "Check its quotes and escapes"};
  }
}

Advice advise_out_of_range(const Type& type, std::string_view text, TextRules rules) {
  constexpr ErrorCode kCode = ErrorCode::VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE;
  const auto range = [&](const Value& least, const Value& most) {
    return Advice{kCode, fmt::format("The type holds {} to {}. Correct the value, or use a wider type",
                                     to_text(type, least), to_text(type, most))};
  };
  rules.check_range = true;
  if (WrittenTime time; type.is_temporal() && parse_time(trim(text), rules, time) == ParseStatus::out_of_range) {
    return {type.id() <= TypeId::date32 ? ErrorCode::CANNOT_PARSE_DATE : ErrorCode::CANNOT_PARSE_DATETIME,
            "The calendar has no such day or time. Correct the value"};
  }
  if (type.is_integer() || type.id() == TypeId::date || type.id() == TypeId::datetime) {
    return dispatch_integer(type.physical(), [&]<typename T>() {
      return range(std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
    });
  }
  switch (type.id()) {
    case TypeId::date32: return range(kFirstDay, kLastDay);
    case TypeId::fixed_string:
      return {ErrorCode::TOO_LARGE_STRING_SIZE, fmt::format("It has {} bytes. Shorten it, or use String", text.size())};
    case TypeId::decimal:
      return {ErrorCode::ARGUMENT_OUT_OF_BOUND,
              fmt::format("The type holds {} digits before the point. Correct the value, or raise the precision",
                          type.precision() - type.scale())};
    default: return {kCode, "Correct the value, or use a wider type"};
  }
}

}  // namespace

Error TextParser::error(std::string_view text, ParseStatus status) const {
  const Type type = type_.plain();
  const std::string value = quote_excerpt(text);
  if (status == ParseStatus::out_of_range) {
    const Advice advice = advise_out_of_range(type, text, rules_);
    return {advice.code, "The value {} does not fit {}. {}", value, type.name(), advice.remedy};
  }
  const Advice advice = advise_malformed(type, text);
  if (status == ParseStatus::malformed) {
    return {advice.code, "Cannot read {} as {}. {}", value, type.name(), advice.remedy};
  }
  if (type.is_integer()) {
    return {advice.code, "The value {} is ambiguous: its point may separate thousands. {}", value, advice.remedy};
  }
  if (may_count_days(trim(text))) {
    return {advice.code,
            "The value {} is ambiguous: it may be Unix time, or a spreadsheet's count of days. Format the cells as "
            "YYYY-MM-DD hh:mm:ss before saving",
            value};
  }
  return {advice.code,
          "The value {} is ambiguous: the day or the month may come first. Set input_format_date_order to 'dmy' or "
          "'mdy', or write dates as YYYY-MM-DD",
          value};
}

}  // namespace varve
