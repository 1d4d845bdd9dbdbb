// core/text/text_rules.h: the rules and the outcomes that all parsers of values share.
#pragma once

#include <cstdint>

namespace varve {

enum class ParseStatus : uint8_t {
  ok,
  malformed,
  out_of_range,  // Well formed, but the type has no such value: 300 for UInt8, or 2020-02-30.
  ambiguous,     // 01/02/2024 with no DateOrder to settle it, or 1.000 as an integer.
};

enum class DateOrder : uint8_t { unknown, day_first, month_first };

// The defaults are the rules of an INSERT.
struct TextRules {
  // If off, integers wrap, floats overflow to infinity, dates stop at their type's ends and 30 February is in March.
  bool check_range = true;

  // Also reads what people and spreadsheets write: spaces around a value, 1.0 and 1e3 as integers, 7 Aug 2020.
  bool everyday_spellings = true;

  bool cut_time_from_date = false;  // Otherwise a Date takes no time of day but midnight.

  // Reads a year of two digits, and takes date_order only for a preference: 12/31/99 is read even day first.
  bool guess_dates = false;
  DateOrder date_order = DateOrder::unknown;

  // The rules of CAST and of functions such as toUInt8().
  static TextRules for_cast() {
    return {.check_range = false,
            .everyday_spellings = false,
            .cut_time_from_date = true,
            .guess_dates = true,
            .date_order = DateOrder::day_first};
  }
};

}  // namespace varve
