// Bytes that no node writes are refused, and never followed astray.
#include <catch2/catch.hpp>

#include "core/vector/builder.h"
#include "query/operators/spill/chunk_image.h"
#include "shards/read/wire/expression_codec.h"
#include "shards/read/wire/fragment_codec.h"
#include "sql/parser.h"

using namespace varve;
using namespace std::string_literals;

namespace {

template <typename Read>
bool is_refused(const Read& read) {
  try {
    read();
  } catch (const Error& error) {
    return error.code() == ErrorCode::INCORRECT_DATA;
  }
  return false;
}

std::string bytes_of_type(std::string_view name) {
  std::string bytes;
  ByteWriter out(bytes);
  shards::write_type(parse_type(name), out);
  return bytes;
}

}  // namespace

TEST_CASE("a type from another node must be one that exists") {
  const auto head = [](TypeId id) { return static_cast<char>(id) + "\0\0\0"s; };
  std::string deep;
  for (size_t level = 0; level < 1'000'000; ++level) deep += head(TypeId::array);
  const std::string cases[] = {deep, head(TypeId::map) + bytes_of_type("UInt8"), head(TypeId::interval) + "\x7f",
                               head(TypeId::tuple) + "\0\1\0"s};
  for (const std::string& bytes : cases) {
    CAPTURE(&bytes - cases);
    ByteReader in(bytes);
    CHECK(is_refused([&] { shards::read_type(in); }));
  }
}

TEST_CASE("a plan from another node must be whole") {
  const std::string cases[] = {"\1\0"s,        // A column that the scan lacks.
                               "\0\1\7"s,      // An expression that was never sent.
                               "\0\0\0\0"s,    // A filter without a condition.
                               "\0\0\4\x7f"s,  // An unknown kind of join.
                               "\0\0\1\1\2\0"s + bytes_of_type("UInt8") + "\0\0"s};  // A column without a value.
  for (const std::string& bytes : cases) {
    CAPTURE(&bytes - cases);
    plan::ColumnMaker columns(false);
    CHECK(is_refused([&] { shards::decode_fragment(bytes, plan::make_node(plan::Scan{}), {}, columns, {}); }));
  }
}

TEST_CASE("arrays from another node must lie one after another") {
  const Type type = parse_type("Array(UInt8)");
  std::string image;
  append_chunk_image({{make_vector(type, {Value::List{1U}, Value::List{2U}})}, 2}, image);
  const auto read = [&] { return ChunkImageReader(Buffer::copy_of(image)).next({&type, 1}); };
  REQUIRE(read().rows == 2);
  constexpr size_t kEndOfFirstArray = 36;
  image[kEndOfFirstArray] = 100;
  CHECK(is_refused(read));
}
