// migrate/diff/side.h: one of the two servers that are compared, and one table on it.
//
// Both sides give values in Varve's types, so that equal rows have equal hashes. A row belongs to a chunk by the hash
// of its key, and never by a range, which would mean other rows under another collation.
//
// For one thread. A side may use more inside, but calls a visitor from one at a time.
#pragma once

#include <functional>
#include <memory>
#include <set>

#include "migrate/tool/progress_line.h"
#include "migrate/tool/row_hash.h"
#include "migrate/tool/table_choice.h"

namespace varve {
struct ServerAddress;
}
namespace varve::mysql {
struct Login;
}

namespace varve::diff {

struct Structure {
  Columns columns;
  std::set<std::string> generated;  // The other side may lack these.
  uint64_t estimated_rows = 0;
  bool is_followed = false;
};

// What is read from both sides.
struct Shape {
  Columns columns;
  std::vector<size_t> compared;
  std::vector<size_t> key;  // If there is none, a row's key is its hash. Keys may repeat.
  std::string where;
  size_t chunks = 1;

  Columns key_columns() const;
};

// A digest of some rows is a chunk with the columns of their keys, and then their hashes. For one thread.
class Digester {
 public:
  explicit Digester(const Shape& shape);

  Chunk digest(const Chunk& rows);
  std::vector<uint32_t> chunks_of(const Chunk& digest);

 private:
  const Shape& shape_;
  RowHasher rows_;
  RowHasher keys_;
};

// The values of the first `columns` of a row, as a key for a map.
std::string key_bytes(const Chunk& chunk, size_t columns, size_t row);

using Visitor = std::function<void(const Chunk&)>;

class TableSide {
 public:
  virtual ~TableSide() = default;

  virtual const Structure& structure() const = 0;
  virtual std::vector<std::string> key() = 0;  // Columns that tell all rows apart, or nearly all. May be empty.

  virtual std::vector<Checksum> chunk_checksums(const Shape& shape, ProgressLine& progress) = 0;
  virtual void visit_digests(const Shape& shape, const std::vector<bool>& is_chunk_wanted, const Visitor& visit) = 0;
  virtual void visit_rows(const Shape& shape, const Chunk& keys, const Visitor& visit) = 0;

  // A followed table waits until it has what its source has now. Then catch_up_again() waits once more, and gives the
  // keys that the follower has written in between.
  virtual void catch_up() {}
  virtual void catch_up_again(const Shape& /*shape*/, const Visitor& /*visit*/) {}
};

class Side {
 public:
  virtual ~Side() = default;

  virtual std::string address() const = 0;
  virtual std::set<SourceTable> tables(const TableChoice& choice) = 0;

  // Null if there is no such table. It must not outlive the side, or the next call.
  virtual std::unique_ptr<TableSide> open(const SourceTable& table) = 0;
};

std::unique_ptr<Side> make_mysql_side(const mysql::Login& login, size_t threads);
std::unique_ptr<Side> make_varve_side(const ServerAddress& address);

}  // namespace varve::diff
