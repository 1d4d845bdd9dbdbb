#include <catch2/catch.hpp>

#include "core/memory/budget.h"
#include "storage/encoding/segment.h"
#include "tests/unit/storage/random_columns.h"

namespace varve::testing {
namespace {

// The blocks of a segment, already opened, so that a test can change them behind their checksums.
class MemoryBlocks final : public BlockSource {
 public:
  explicit MemoryBlocks(const BlockRun& run) {
    for (const BlockRef& block : run.blocks) {
      contents.push_back(open_block(Buffer::copy_of(run.bytes.substr(block.offset, block.size)), block));
    }
  }

  size_t count() const override { return contents.size(); }
  Buffer read(size_t block) override {
    ++reads;
    return contents.at(block);
  }

  std::vector<Buffer> contents;
  size_t reads = 0;
};

std::vector<Type> every_layout() {
  const Type text = TypeId::string;
  const Type number = TypeId::int32;
  return {TypeId::uint8,
          TypeId::int16,
          TypeId::uint32,
          TypeId::int64,
          TypeId::int128,
          TypeId::float32,
          TypeId::float64,
          text,
          text.nullable().low_cardinality(),
          number.nullable(),
          Type::fixed_string(14).nullable(),
          Type::array(Type::array(number.nullable())),
          Type::map(text, Type::tuple({TypeId::float64, text.nullable()}))};
}

Vector decode_all(const Type& type, size_t rows, BlockSource& blocks) {
  SegmentDecoder decoder(type, rows, blocks);
  std::vector<Vector> granules(granules_for(rows));
  for (size_t i = 0; i < granules.size(); ++i) granules[i] = decoder.values(i, {});
  return concatenate(type, granules);
}

double bits_per_row(const Vector& values) {
  return 8.0 * encode_segment(values, {Codec::Method::none}).bytes.size() / values.size();
}

}  // namespace

TEST_CASE("every layout and shape comes back bit for bit") {
  RandomColumns random(1);
  for (const Type& type : every_layout()) {
    for (const Shape shape : kShapes) {
      for (const size_t rows : {size_t{1}, 2 + random.below(100), 1025 + random.below(kGranuleRows * 3 / 2)}) {
        CAPTURE(type.name(), shape, rows);
        const Vector values = random.column(type, shape, rows);
        MemoryBlocks blocks(encode_segment(values, {static_cast<Codec::Method>(random.below(3))}));
        REQUIRE(same_values(decode_all(type, rows, blocks), values));
      }
    }
  }
}

TEST_CASE("chosen rows and lengths agree with the whole column, however few are asked for") {
  RandomColumns random(2);
  const Type type = Type(TypeId::string).nullable(GENERATE(false, true));
  const Shape shape = GENERATE(Shape::random, Shape::runs, Shape::few);
  const Vector values = random.column(type, shape, 3 * kGranuleRows);
  MemoryBlocks blocks(encode_segment(values, {}));
  for (const size_t one_in : {1000, 20, 2}) {
    SegmentDecoder decoder(type, values.size(), blocks);
    for (const size_t granule : {2, 0, 1}) {
      std::vector<uint32_t> rows;
      for (uint32_t row = random.below(one_in); row < kGranuleRows; row += 1 + random.below(one_in))
        rows.push_back(row);
      const Vector expected = values.slice(granule * kGranuleRows, kGranuleRows).take(rows);
      VectorBuilder lengths(Type(TypeId::uint64).nullable(type.is_nullable()));
      for (size_t i = 0; i < rows.size(); ++i) {
        lengths.append_value(expected.is_null(i) ? Value() : expected.value(i).string().size());
      }
      REQUIRE(same_values(decoder.lengths(granule, {rows}), lengths.finish()));
      REQUIRE(same_values(decoder.values(granule, {rows}), expected));
    }
  }
}

TEST_CASE("lengths read no text, and one string reads one page") {
  const Vector values = RandomColumns(3).column(TypeId::string, Shape::random, kGranuleRows);
  MemoryBlocks blocks(encode_segment(values, {}));
  SegmentDecoder decoder(TypeId::string, values.size(), blocks);
  decoder.lengths(0, {});
  CHECK(blocks.reads == 2);
  const uint32_t row[] = {5000};
  decoder.values(0, {row});
  CHECK(blocks.reads == 3);
}

TEST_CASE("granules share their segment's dictionary") {
  const Vector values = RandomColumns(4).column(TypeId::string, Shape::few, 2 * kGranuleRows);
  MemoryBlocks blocks(encode_segment(values, {}));
  SegmentDecoder decoder(TypeId::string, values.size(), blocks);
  const Vector first = decoder.values(0, {});
  REQUIRE(first.is_dictionary());
  CHECK(first.base().size() == 9);
  CHECK(decoder.values(1, {}).dictionary() == first.dictionary());
}

TEST_CASE("strings too long for symbols and columns of only NULLs come back") {
  const std::string longest(SymbolEncoder::kLongestString, 'x');
  const Vector values = GENERATE_REF(make_vector(TypeId::string, {longest, "", "a", longest + "y"}),
                                     make_vector(TypeId::string, {longest, "", "a", longest.substr(1)}),
                                     make_vector(Type(TypeId::float64).nullable(), {Value(), Value()}),
                                     make_vector(Type::null(), {Value()}),
                                     make_vector(Type::array(TypeId::string), {Value::List(), Value::List()}));
  MemoryBlocks blocks(encode_segment(values, {}));
  CHECK(same_values(decode_all(values.type(), values.size(), blocks), values));
}

TEST_CASE("each shape takes about the bits that it needs, without a codec") {
  RandomColumns random(5);
  const auto bits = [&](TypeId type, Shape shape) { return bits_per_row(random.column(type, shape, kGranuleRows)); };
  CHECK(bits(TypeId::int64, Shape::constant) < 0.02);
  CHECK(bits(TypeId::int64, Shape::random) < 64.01);
  CHECK(bits(TypeId::int64, Shape::narrow) < 6.2);
  CHECK(bits(TypeId::int64, Shape::around_zero) < 8.2);
  CHECK(bits(TypeId::int64, Shape::ascending) < 3.2);
  CHECK(bits(TypeId::int64, Shape::runs) < 4);
  CHECK(bits(TypeId::int64, Shape::sparse) < 3);
  CHECK(bits(TypeId::int64, Shape::few) < 4.2);
  CHECK(bits(TypeId::int64, Shape::stepped) < 9.2);
  CHECK(bits(TypeId::int64, Shape::first_seen) < 5.5);
  CHECK(bits(TypeId::float64, Shape::narrow) < 6.2);
}

TEST_CASE("damage that gets past the checksums is an error or other values, never a crash") {
  RandomColumns random(6);
  size_t refused = 0;
  for (const Type& type : every_layout()) {
    for (const Shape shape : kShapes) {
      const size_t rows = 700;
      const BlockRun run = encode_segment(random.column(type, shape, rows), {});
      for (size_t attempt = 0; attempt < 20; ++attempt) {
        MemoryBlocks blocks(run);
        const Buffer& victim = blocks.contents[random.below(blocks.count())];
        if (victim.size() == 0) continue;
        victim.data()[random.below(attempt % 2 ? victim.size() : std::min<size_t>(victim.size(), 24))] ^=
            1 << random.below(8);
        const BudgetScope scope(std::make_shared<MemoryBudget>("the test's limit", 16 << 20));
        try {
          bytes_of(decode_all(type, rows, blocks));
        } catch (const Error& error) {
          REQUIRE(error.code() != ErrorCode::LOGICAL_ERROR);
          ++refused;
        }
      }
    }
  }
  CHECK(refused > 200);
}

}  // namespace varve::testing
