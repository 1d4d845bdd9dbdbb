#include "formats/binary/valid_values.h"

#include <algorithm>

#include "core/time/calendar.h"
#include "core/types/dispatch.h"
#include "expr/aggregates/aggregate_function.h"
#include "expr/cast.h"
#include "expr/cast/conversion.h"

namespace varve {
namespace {

template <typename IsValid>
void require_each(const Vector& values, ErrorCode code, const IsValid& is_valid) {
  const Type plain = values.type().plain();
  dispatch_integer(plain.physical(), [&]<typename T>() {
    T* const numbers = values.data().as<T>();
    for (size_t row = 0; row < values.size(); ++row) {
      if (is_valid(static_cast<Int128>(numbers[row]))) continue;
      if (!values.is_null(row)) {
        throw CastError({code, "The number {} is no stored form of {}. Correct the value, or use a wider type",
                         static_cast<Int128>(numbers[row]), plain.name()},
                        row);
      }
      numbers[row] = plain.default_value().as<T>();
    }
  });
}

void require_between(const Vector& values, Int128 least, Int128 most) {
  require_each(values, ErrorCode::VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE,
               [=](Int128 number) { return number >= least && number <= most; });
}

void require_members(const Vector& values) {
  const std::vector<EnumMember>& members = values.type().enum_members();
  require_each(values, ErrorCode::UNKNOWN_ELEMENT_OF_ENUM, [&](Int128 number) {
    return std::ranges::binary_search(members, static_cast<int16_t>(number), {}, &EnumMember::value);
  });
}

bool is_state(const AggregateFunction& function, std::string_view bytes) {
  Arena arena;
  const Buffer state = Buffer::zeroed(function.state_size());
  ByteReader reader(bytes);
  try {
    function.deserialize(state.data(), reader, arena);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::MEMORY_LIMIT_EXCEEDED) throw;
    return false;
  }
  return reader.at_end();
}

void require_states(const Vector& values) {
  const AggregateFunctionPtr function = bind_aggregate(values.type());
  for (size_t row = 0; row < values.size(); ++row) {
    if (is_state(*function, values.values<StringRef>()[row].view())) continue;
    throw CastError({ErrorCode::INCORRECT_DATA,
                     "The value is no state of {}. Varve reads only its own states; compute them from the rows",
                     values.type().name()},
                    row);
  }
}

void require_valid_elements(const Vector& arrays) {
  try {
    require_valid_values(arrays.elements());
  } catch (const CastError& error) {
    const std::span<const uint32_t> ends = arrays.offsets().subspan(1);
    throw CastError(error, std::ranges::upper_bound(ends, error.row()) - ends.begin());
  }
}

}  // namespace

void require_valid_values(const Vector& values) {
  const Type& type = values.type();
  switch (type.id()) {
    case TypeId::boolean: return require_between(values, 0, 1);
    case TypeId::date32:  // More than text can spell, so that dates from MySQL such as 9999-12-31 can be copied.
      return require_between(values, kFirstSecond / kSecondsPerDay, kLastSecond / kSecondsPerDay);
    case TypeId::datetime64: {
      const Int128 ticks = power_of_ten(type.scale());
      return require_between(values, kFirstSecond * ticks, (kLastSecond + 1) * ticks - 1);
    }
    case TypeId::decimal: {
      const Int128 most = power_of_ten(type.precision()) - 1;
      return require_between(values, -most, most);
    }
    case TypeId::enum8:
    case TypeId::enum16: return require_members(values);
    case TypeId::aggregate_function: return require_states(values);
    case TypeId::array:
    case TypeId::map: return require_valid_elements(values);
    case TypeId::tuple:
      for (const Vector& field : values.fields()) require_valid_values(field);
      return;
    default: return;
  }
}

}  // namespace varve
