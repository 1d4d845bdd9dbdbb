// migrate/load/source.h: where the rows of one table come from.
//
// A source only lists its inputs and reads them. Cutting them into pieces, sending those and remembering how far
// that got is the same for every kind of source.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "formats/format.h"

namespace varve::load {

// A file, or whatever else gives the same rows in the same order each time that it is read.
struct Input {
  std::string address;  // The same in every run.
  std::string version;  // Differs if the rows may.
  uint64_t bytes = 0;   // Zero if unknown.

  // Ignores the request's `input`. The reader adds to `bytes_read` as it goes.
  std::function<std::unique_ptr<FormatReader>(const ReadRequest& request, std::atomic<uint64_t>& bytes_read)> open;
};

class Source {
 public:
  virtual ~Source() = default;

  virtual const std::vector<Input>& inputs() const = 0;

  // For a table that does not exist yet.
  virtual Columns stored_columns() const = 0;     // Those in the inputs. It may read many of them.
  virtual Columns partition_columns() const = 0;  // Those by which the source is divided.
};

}  // namespace varve::load
