#include "storage/part/bounds.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/types/dispatch.h"
#include "core/vector/binary.h"
#include "storage/encoding/segment.h"
#include "storage/encoding/value_range.h"

namespace varve {
namespace {

struct Extremes {
  Value least;
  Value greatest;
  bool has_nan = false;
};

template <typename T>
Extremes extremes_of(std::span<const T> values) {
  const auto is_nan = [](T value) { return std::is_floating_point_v<T> && std::isnan(static_cast<double>(value)); };
  const auto first = std::find_if_not(values.begin(), values.end(), is_nan);
  if (first == values.end()) return {T{0}, T{0}, true};
  const auto [least, greatest] = value_range(&*first, values.end() - first);
  return {least, greatest, std::any_of(values.begin(), values.end(), is_nan)};
}

Extremes extremes_of(std::span<const StringRef> values) {
  const StringRef* least = &values[0];
  const StringRef* greatest = least;
  for (const StringRef& text : values) {
    if (text < *least) {
      least = &text;
    } else if (*greatest < text) {
      greatest = &text;
    }
  }
  return {least->view(), greatest->view()};
}

// A string of about `longest` bytes that is not less than `text`.
std::string shortened_upward(std::string text, size_t longest) {
  if (text.size() <= longest) return text;
  const size_t raised = text.find_first_not_of('\xff', longest - 1);
  if (raised == std::string::npos) return text;
  text.resize(raised + 1);
  ++text.back();
  return text;
}

// A flat vector with the same set of values, which spares comparing the repeats of a dictionary's entries.
Vector each_entry_once(const Vector& values) {
  if (!values.is_dictionary()) return values.flatten();
  std::vector<uint8_t> is_seen(values.base().size());
  std::vector<uint32_t> entries(values.size());
  size_t count = 0;
  for (const uint32_t code : values.codes()) {
    entries[count] = code;
    count += !std::exchange(is_seen[code], 1);
  }
  return values.base().take({entries.data(), count});
}

size_t count_nulls(const Vector& values) {
  const uint8_t* nulls = values.base().nulls();
  size_t count = 0;
  for (size_t row = 0; nulls && row < values.size(); ++row) count += nulls[values.base_row(row)];
  return count;
}

Vector without_nulls(const Vector& values) {
  if (!values.nulls()) return values;
  std::vector<uint32_t> present(values.size());
  size_t count = 0;
  for (size_t row = 0; row < values.size(); ++row) {
    present[count] = row;
    count += !values.nulls()[row];
  }
  return values.take({present.data(), count});
}

}  // namespace

bool has_bounds(const Type& type) {
  return !type.is_nested() && type.id() != TypeId::aggregate_function && type.id() != TypeId::nothing;
}

void write_bounds(const Vector& values, size_t longest_string, std::string& out) {
  const Type type = values.type().plain();
  ByteWriter writer(out);
  for (size_t start = 0; start < values.size(); start += kGranuleRows) {
    const size_t rows = std::min(kGranuleRows, values.size() - start);
    const Vector granule = values.slice(start, rows);
    const Vector present = without_nulls(each_entry_once(granule));
    Extremes extremes = dispatch_scalar(type.physical(), [&]<typename T>() {
      if (present.size() == 0) return Extremes{type.default_value(), type.default_value()};
      return extremes_of(present.values<T>());
    });
    if (type.id() == TypeId::string) {
      extremes.least = extremes.least.string().substr(0, longest_string);
      extremes.greatest = shortened_upward(extremes.greatest.string(), longest_string);
    }
    writer.varint(count_nulls(granule));
    writer.fixed<uint8_t>(extremes.has_nan);
    write_binary(type, extremes.least, writer);
    write_binary(type, extremes.greatest, writer);
  }
}

GranuleBounds read_bounds(std::string_view bytes, const Type& type, size_t granules) {
  ByteReader in(bytes);
  VectorBuilder extremes(type.plain(), 2 * granules);
  std::vector<GranuleBounds::Gaps> gaps(granules);
  for (auto& [nulls, has_nan] : gaps) {
    nulls = in.varint();
    has_nan = in.fixed<uint8_t>() != 0;
    read_binary(in, extremes);
    read_binary(in, extremes);
  }
  return {extremes.finish(), std::move(gaps)};
}

}  // namespace varve
