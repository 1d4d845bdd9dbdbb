// formats/arrow/import_scalars.h: Arrow's arrays of values that are not nested, as vectors.
//
// An array has passed Arrow's Validate(), which checks the sizes of its buffers. What lies in them is checked here.
#pragma once

#include <arrow/array/data.h>

#include <cstring>
#include <map>

#include "core/vector/vector.h"

namespace varve {

// Some rows of an array.
struct ArrowRows {
  const arrow::ArrayData& data;
  int64_t first = 0;
  size_t count = 0;

  int64_t position(size_t row) const { return data.offset + first + static_cast<int64_t>(row); }  // In its buffers.
  const char* bytes(size_t buffer) const { return data.GetValues<char>(static_cast<int>(buffer), 0); }

  // From the first buffer of values, which need not be aligned.
  template <typename T>
  T at(size_t row) const {
    T value;
    std::memcpy(&value, bytes(1) + position(row) * sizeof(T), sizeof(T));
    return value;
  }

  Buffer nulls() const;  // An optional mask.
};

[[noreturn]] void refuse_damaged_array();

// For one thread. It remembers dictionaries, which many batches share.
class ScalarImporter {
 public:
  // The rows in `nulls` become NULL, or else the target's default. Throws CastError for a value that does not fit.
  Vector import(const ArrowRows& rows, const Type& target, const Buffer& nulls);

 private:
  struct KnownDictionary {
    std::shared_ptr<arrow::ArrayData> source;
    Vector entries;
  };

  Vector look_up(const ArrowRows& codes, const Type& target, const Buffer& nulls);

  std::map<const arrow::DataType*, KnownDictionary> dictionaries_;
};

}  // namespace varve
