// expr/evaluation/dictionary_cache.h: one call's results for the entries of the dictionary that it saw last.
//
// A dictionary that is small beside the rows that use it is computed whole, and the result is a dictionary too. For a
// larger one, a costly function is computed for each entry when a row first uses it, and a cheap one is not cached.
// An entry that no row uses never causes an error.
//
// Not thread-safe.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "expr/expression.h"

namespace varve {

class DictionaryCache {
 public:
  // Empty if the call is best computed row by row. Only `arguments[input]` varies, and it is a dictionary vector.
  std::optional<Vector> apply(const Expression& call, const std::vector<Vector>& arguments, size_t input);

 private:
  void start_remembering(const Type& type, size_t entries);
  std::vector<uint32_t> claim_new_entries(std::span<const uint32_t> codes);
  void remember(Rows entries, const Vector& results);

  uint64_t dictionary_id_ = 0;
  size_t rows_seen_ = 0;
  DictionaryPtr whole_;
  bool whole_failed_ = false;

  Buffer is_known_;  // For each entry, whether `known_` has its result.
  Vector known_;
  std::shared_ptr<std::vector<std::shared_ptr<const void>>> string_owners_;
};

}  // namespace varve
