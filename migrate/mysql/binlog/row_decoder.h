// migrate/mysql/binlog/row_decoder.h: the images of rows events, straight into column builders. Not thread-safe.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/io/bytes.h"
#include "migrate/mysql/binlog/events.h"
#include "migrate/mysql/column_builder.h"

namespace varve::mysql {

// From a table map's two lists. Columns from the first unknown type on have no metadata.
std::vector<WireColumn> parse_wire_columns(std::string_view types, std::string_view metadata);

class RowDecoder {
 public:
  explicit RowDecoder(const Table& table);

  // Adds a row of sign 1 for each insert and update, and of sign -1 for each delete and each key that an update gave
  // up. Throws METADATA_MISMATCH if the map is not this table's. After any error the decoder is unfit for use.
  void decode(const TableMap& map, const RowsEvent& event);

  size_t size() const { return signs_.size(); }
  Chunk finish();  // The table's columns, and then the signs as Int8. Leaves it empty.

 private:
  using Image = std::vector<std::string_view>;  // A NULL points nowhere.

  struct Extent {
    size_t bytes = 0;
    bool is_of_length = false;  // Those bytes are not the value, but say how many it has.
  };

  void check_map(const TableMap& map);
  void read_image(ByteReader& in, Image& image) const;
  void append(const Image& image, int8_t sign);
  void append_value(std::string_view bytes, WireColumn wire, ColumnBuilder& into);

  const Table table_;
  RowBuilder rows_;
  VectorBuilder signs_{TypeId::int8};
  std::vector<WireColumn> wire_;  // As last checked.
  std::vector<Extent> extents_;
  Image before_;
  Image after_;
  std::string text_;
};

}  // namespace varve::mysql
