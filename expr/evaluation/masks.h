// expr/evaluation/masks.h: one byte for each row, 0 or 1, as NULLs and conditions are kept.
//
// Where a mask is optional, an empty Buffer stands for all zeros.
#pragma once

#include <vector>

#include "core/vector/vector.h"

namespace varve {

// A new mask of the rows where `condition`, a number of any form, is not zero. NULL counts as `null_is_true`.
Buffer truth_mask(const Vector& condition, bool null_is_true = false);

// The NULLs of a vector of any form. Optional, and may be shared with the vector.
Buffer null_mask(const Vector& values);

// The union of two optional masks, which may be one of them.
Buffer either_mask(const Buffer& left, const Buffer& right, size_t rows);

// These change `target`, which is not shared.
void mask_and(const Buffer& target, const Buffer& other, size_t rows);
void mask_and_not(const Buffer& target, const Buffer& other, size_t rows);
void mask_or(const Buffer& target, const Buffer& other, size_t rows);
void mask_not(const Buffer& target, size_t rows);

Buffer filled_mask(bool value, size_t rows);

// The first row that is set in an optional mask, or `rows` if there is none.
size_t first_set(const Buffer& mask, size_t rows);

std::vector<uint32_t> rows_where(const Buffer& mask, bool value, size_t rows);

// A vector of `size` rows that has the values of `dense` at `rows`, and the type's default elsewhere.
Vector spread(const Vector& dense, Rows rows, size_t size);

// `size` rows of the type's default, flat.
Vector default_vector(const Type& type, size_t size);

}  // namespace varve
