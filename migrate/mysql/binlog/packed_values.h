// migrate/mysql/binlog/packed_values.h: the binary forms of MySQL's decimals, times and JSON.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/time/calendar.h"
#include "core/types/value.h"

namespace varve::mysql {

// MySQL's numbers for its types.
enum WireType : uint8_t {
  kInt1 = 1,
  kInt2 = 2,
  kInt4 = 3,
  kFloat = 4,
  kDouble = 5,
  kOldTimestamp = 7,
  kInt8 = 8,
  kInt3 = 9,
  kDate = 10,
  kOldTime = 11,
  kOldDatetime = 12,
  kYear = 13,
  kVarchar = 15,
  kBit = 16,
  kTimestamp = 17,
  kDatetime = 18,
  kTime = 19,
  kVector = 242,
  kJson = 245,
  kDecimal = 246,
  kEnum = 247,
  kSet = 248,
  kBlob = 252,
  kChar = 254,
  kGeometry = 255,
};

// The last two require `bytes` of that size, which is not zero.
size_t decimal_bytes(unsigned precision, unsigned scale);
Int128 unpack_decimal(std::string_view bytes, unsigned precision, unsigned scale);
std::string decimal_text(std::string_view bytes, unsigned precision, unsigned scale);

struct DateAndTime {
  CivilDate date;
  int64_t microseconds_of_day = 0;
};

// `bytes` are one whole value of the type. A time and a timestamp come as microseconds.
DateAndTime unpack_date(std::string_view bytes, uint8_t type);
int64_t unpack_time(std::string_view bytes, uint8_t type);
int64_t unpack_timestamp(std::string_view bytes, uint8_t type);

// The fields of a DATETIME, and of a TIME's length, as MySQL packs them above the fraction.
DateAndTime unpack_date_fields(uint64_t fields);
int64_t unpack_time_fields(uint64_t fields);

// Writes binary JSON exactly as MySQL prints it. Damage throws.
void append_json_text(std::string_view binary, std::string& out);

}  // namespace varve::mysql
