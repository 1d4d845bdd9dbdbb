// expr/row_kernel.h: turns a C++ function of one row into a kernel.
//
// Its parameters are numbers, std::string_view or const StringRef&, one for each leading argument. It returns:
//   a number or bool                      for a value of any type with that layout;
//   std::string_view                      for a piece of its first argument, or static text, which is not copied;
//   std::optional of one of those         for a Nullable result;
//   void, with std::string& out first     for new text, which it appends to the empty `out`.
//
// row_function<f>() is the whole bind step of a function whose types follow from that signature. Any other bind step
// returns row_kernel(closure), or calls map_rows() from a kernel of its own.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "core/vector/builder.h"
#include "expr/function.h"

namespace varve {

// Reads the rows of a flat or constant vector alike.
template <typename T>
class RowReader {
 public:
  explicit RowReader(const Vector& source)
      : values_(source.base().data().as<const Stored>()), row_mask_(source.is_constant() ? 0 : ~size_t{0}) {}

  decltype(auto) operator[](size_t row) const { return at(row & row_mask_); }

  // For a vector known to be flat, in a loop that the compiler can then vectorize.
  decltype(auto) at(size_t row) const {
    if constexpr (std::is_same_v<T, std::string_view>) {
      return values_[row].view();
    } else {
      return values_[row];
    }
  }

 private:
  using Stored = std::conditional_t<std::is_same_v<T, std::string_view>, StringRef, T>;
  const Stored* values_;
  size_t row_mask_;
};

// The SQL type that a C++ type stands for.
template <typename T>
Type natural_type() {
  if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? TypeId::float32 : TypeId::float64;
  } else if constexpr (std::is_integral_v<T>) {
    return Type::integer(std::is_signed_v<T>, sizeof(T));
  } else if constexpr (requires(T optional) { optional.has_value(); }) {
    return natural_type<typename T::value_type>().nullable();
  } else {
    return TypeId::string;
  }
}

// Checks that an argument is a string, an integer or a number, as `target` is, and converts a number to it.
void accept_argument(CallSite& call, size_t index, const Type& target);

namespace row_kernel_detail {

template <typename Result>
void store(Vector& target, size_t row, Result value) {
  if constexpr (std::is_same_v<Result, std::string_view>) {
    target.mutable_values<StringRef>()[row] = StringRef(value);
  } else {
    target.mutable_values<Result>()[row] = value;
  }
}

template <typename Result, typename Compute>
Vector collect(const Batch& batch, const Compute& compute) {
  const size_t rows = batch.rows;
  Vector result = Vector::allocate(batch.result_type, rows);
  if constexpr (std::is_arithmetic_v<Result>) {
    Result* __restrict values = result.mutable_values<Result>().data();
    for (size_t row = 0; row < rows; ++row) values[row] = compute(row);
    return result;
  } else if constexpr (std::is_same_v<Result, std::string_view>) {
    for (size_t row = 0; row < rows; ++row) store(result, row, compute(row));
  } else {
    const Buffer nulls = Buffer::allocate(rows);
    for (size_t row = 0; row < rows; ++row) {
      const Result value = compute(row);
      nulls.as<bool>()[row] = !value;
      store(result, row, value.value_or(typename Result::value_type{}));
    }
    result.set_nulls(nulls);
  }
  if (batch.result_type.is_string()) result.keep_alive(batch[0].base().string_owner());
  return result;
}

template <typename Compute>
Vector collect_text(const Batch& batch, const Compute& compute) {
  VectorBuilder result(batch.result_type, batch.rows);
  std::string text;
  for (size_t row = 0; row < batch.rows; ++row) {
    text.clear();
    compute(row, text);
    result.append_string(text);
  }
  return result.finish();
}

template <typename Result, typename... Parameters>
struct Signature {
  using Returned = Result;

  static void accept(CallSite& call) {
    call.require_count(sizeof...(Parameters));
    [[maybe_unused]] size_t index = 0;
    (accept_argument(call, index++, natural_type<std::decay_t<Parameters>>()), ...);
  }

  template <typename Row>
  static Vector run(const Batch& batch, const Row& compute) {
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return run_over(batch, compute, RowReader<std::decay_t<Parameters>>(batch[kIndex])...);
    }(std::index_sequence_for<Parameters...>());
  }

  template <typename Row, typename... Readers>
  static Vector run_over(const Batch& batch, const Row& compute, Readers... readers) {
    if constexpr (std::is_void_v<Result>) {
      return collect_text(batch, [&]([[maybe_unused]] size_t row, std::string& out) { compute(out, readers[row]...); });
    } else {
      if constexpr (sizeof...(Readers) == 1 && std::is_arithmetic_v<Result>) {
        if (batch[0].is_flat()) return collect<Result>(batch, [&](size_t row) { return compute(readers.at(row)...); });
      }
      return collect<Result>(batch, [&]([[maybe_unused]] size_t row) { return compute(readers[row]...); });
    }
  }
};

template <typename Result, typename... Parameters>
Signature<Result, Parameters...> signature_of(const std::function<Result(Parameters...)>&);
template <typename... Parameters>
Signature<void, Parameters...> signature_of(const std::function<void(std::string&, Parameters...)>&);

template <typename Row>
using SignatureOf = decltype(signature_of(std::function(std::declval<Row>())));

template <auto kRow, typename Result, bool kNoexcept, typename... Parameters>
BoundFunction bind_row(CallSite& call, Result (*)(Parameters...) noexcept(kNoexcept)) {
  using Shape = SignatureOf<decltype(kRow)>;
  Shape::accept(call);
  const auto kernel = [](const Batch& batch) {
    return Shape::run(batch, [](Parameters... values) { return kRow(values...); });
  };
  return {.result_type = natural_type<Result>(),
          .kernel = kernel,
          .can_throw = !kNoexcept,
          .is_costly = call.size() > 0 && call.type(0).is_string()};
}

}  // namespace row_kernel_detail

// The arguments must have the layouts of the parameters of `compute`, which is not generic.
template <typename Row>
Vector map_rows(const Batch& batch, const Row& compute) {
  return row_kernel_detail::SignatureOf<Row>::run(batch, compute);
}

template <typename Row>
Kernel row_kernel(Row compute) {
  return [compute = std::move(compute)](const Batch& batch) { return map_rows(batch, compute); };
}

// A row function that is not noexcept counts as one that can throw.
template <auto kRow>
Bind row_function() {
  return [](CallSite& call) { return row_kernel_detail::bind_row<kRow>(call, kRow); };
}

}  // namespace varve
