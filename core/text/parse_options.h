// core/text/parse_options.h: the rules and the outcomes that all text parsers share.
#pragma once

#include <cstdint>

namespace varve {

enum class ParseStatus : uint8_t {
  ok,
  malformed,
  out_of_range,  // Well formed, but the type has no such value: 300 for UInt8, or 2020-02-30.
  ambiguous,     // 01/02/2024, with no DateOrder to settle it.
};

enum class DateOrder : uint8_t { unknown, day_first, month_first };

// The defaults are the rules of an INSERT.
struct ParseOptions {
  // If off, integers wrap, floats overflow to infinity, dates stop at their type's ends and 30 February is in March.
  bool check_range = true;

  // Also reads what people and spreadsheets write: spaces around a value, 1.0 and 1e3 as integers, 7 Aug 2020.
  bool everyday_spellings = true;

  DateOrder date_order = DateOrder::unknown;

  // The rules of CAST and of functions such as toUInt8().
  static ParseOptions for_cast() {
    return {.check_range = false, .everyday_spellings = false, .date_order = DateOrder::day_first};
  }
};

}  // namespace varve
