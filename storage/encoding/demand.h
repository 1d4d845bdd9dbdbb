// storage/encoding/demand.h: what a reader wants of a granule.
#pragma once

#include <optional>

#include "core/vector/vector.h"

namespace varve {

struct Demand {
  std::optional<Rows> rows;  // Ascending. Nothing means all.

  // How many granules of the same segment, this one included, are likely to be read in the same way.
  size_t granules = 1;

  size_t count(size_t all_rows) const { return rows ? rows->size() : all_rows; }
  Vector select(const Vector& all) const { return count(all.size()) == all.size() ? all : all.take(*rows); }
};

}  // namespace varve
