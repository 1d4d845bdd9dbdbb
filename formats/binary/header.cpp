#include "formats/binary/header.h"

#include "core/error.h"
#include "sql/parser.h"

namespace varve {
namespace {

constexpr size_t kMaxColumns = 100'000;
constexpr size_t kMaxNameBytes = 4 << 10;
constexpr size_t kMaxTypeBytes = 1 << 20;

size_t read_size(BufferedInput& in, size_t limit, std::string_view of_what) {
  const uint64_t size = in.varint();
  if (size <= limit) return size;
  throw Error(ErrorCode::INCORRECT_DATA,
              "Before byte {}, the data claims {} {}, and the limit is {}. Check that it is in the stated format",
              in.position(), size, of_what, limit);
}

}  // namespace

size_t read_column_count(BufferedInput& in) { return read_size(in, kMaxColumns, "columns"); }

std::string read_column_name(BufferedInput& in) {
  return std::string(in.bytes(read_size(in, kMaxNameBytes, "bytes in a column's name")));
}

Type read_column_type(BufferedInput& in) {
  return parse_type(in.bytes(read_size(in, kMaxTypeBytes, "bytes in the name of a type")));
}

}  // namespace varve
