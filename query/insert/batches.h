// query/insert/batches.h: an INSERT takes its rows in batches, so that memory does not grow with their number.
#pragma once

#include <vector>

#include "formats/format.h"
#include "query/select.h"

namespace varve {

// Gives the rows of a SELECT as a format gives those of its data, but in the query's own types.
class SelectReader final : public FormatReader {
 public:
  // Gives the columns at `positions`, or all if that is empty.
  SelectReader(SelectResult result, std::vector<size_t> positions, const Execution& execution);

  std::optional<InputChunk> next() override;

 private:
  const SelectResult result_;
  const std::vector<size_t> positions_;
  OrderedReader reader_;
};

// Empty at the end.
std::vector<InputChunk> read_batch(FormatReader& reader, const Execution& execution);

}  // namespace varve
