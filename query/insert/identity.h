// query/insert/identity.h: the hash by which a repeated INSERT is recognized.
//
// It depends on the columns' names and types and on the values in their order, and not on how the rows were divided
// into chunks or on the form of their vectors. It is stored, so it must not change between releases.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "formats/format.h"

namespace varve {

// 32 hexadecimal digits.
std::string identity_of_text(std::string_view text);

// The hash of a token that counts only within `scope`. It is lasting if `token_hash` is.
std::string scoped_token(const std::string& token_hash, std::string_view scope);

class RowsIdentity {
 public:
  explicit RowsIdentity(const Columns& columns);
  ~RowsIdentity();

  void add(std::span<const InputChunk> chunks, const Execution& execution);
  std::string finish() const;

 private:
  class ColumnHash;
  std::vector<std::unique_ptr<ColumnHash>> columns_;
};

}  // namespace varve
