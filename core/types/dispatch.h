// core/types/dispatch.h: from a physical layout, known at run time, to a C++ type.
//
//   dispatch_number(type.physical(), [&]<typename T>() { kernel<T>(vector.values<T>()); });
//
// Nesting two dispatches makes 144 copies of a kernel: convert the operands to one type first.
#pragma once

#include "core/error.h"
#include "core/types/string_ref.h"
#include "core/types/type.h"

namespace varve {

template <typename Action>
decltype(auto) dispatch_integer(Physical physical, Action&& action) {
  switch (physical) {
    case Physical::u8: return action.template operator()<uint8_t>();
    case Physical::u16: return action.template operator()<uint16_t>();
    case Physical::u32: return action.template operator()<uint32_t>();
    case Physical::u64: return action.template operator()<uint64_t>();
    case Physical::u128: return action.template operator()<UInt128>();
    case Physical::i8: return action.template operator()<int8_t>();
    case Physical::i16: return action.template operator()<int16_t>();
    case Physical::i32: return action.template operator()<int32_t>();
    case Physical::i64: return action.template operator()<int64_t>();
    case Physical::i128: return action.template operator()<Int128>();
    default: VARVE_UNREACHABLE();
  }
}

// Every fixed-width layout.
template <typename Action>
decltype(auto) dispatch_number(Physical physical, Action&& action) {
  if (physical == Physical::f32) return action.template operator()<float>();
  if (physical == Physical::f64) return action.template operator()<double>();
  return dispatch_integer(physical, action);
}

// Every layout that is not nested.
template <typename Action>
decltype(auto) dispatch_scalar(Physical physical, Action&& action) {
  if (physical == Physical::string) return action.template operator()<StringRef>();
  return dispatch_number(physical, action);
}

// The unsigned integer of `width` bytes, for code that moves values without reading them.
template <typename Action>
decltype(auto) dispatch_width(size_t width, Action&& action) {
  switch (width) {
    case 1: return action.template operator()<uint8_t>();
    case 2: return action.template operator()<uint16_t>();
    case 4: return action.template operator()<uint32_t>();
    case 8: return action.template operator()<uint64_t>();
    case 16: return action.template operator()<UInt128>();
    default: VARVE_UNREACHABLE();
  }
}

}  // namespace varve
