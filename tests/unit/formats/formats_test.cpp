#include <catch2/catch.hpp>
#include <random>

#include "config/settings.h"
#include "core/error.h"
#include "core/vector/builder.h"
#include "formats/format.h"
#include "sql/parser.h"

namespace varve {
namespace {

std::string write(std::string_view format, const Columns& columns, const std::vector<Chunk>& chunks) {
  StringOutput output;
  const Settings settings;
  const auto writer = find_format(format).make_writer({output, columns, settings});
  for (const Chunk& chunk : chunks) writer->write(chunk);
  writer->finish({});
  return output.text();
}

std::vector<InputChunk> read_chunks(std::string_view format, const Columns& columns, std::string_view text,
                                    std::vector<bool> has_default = {}) {
  static ThreadPool pool(3);
  const Execution execution(pool, 4);
  const Settings settings;
  MemoryInput input(text);
  const auto reader =
      find_input_format(format).make_reader({input, columns, std::move(has_default), settings, execution});
  std::vector<InputChunk> chunks;
  while (std::optional<InputChunk> rows = reader->next()) chunks.push_back(std::move(*rows));
  return chunks;
}

// The rows as Values, or the error.
std::string read(std::string_view format, const Columns& columns, std::string_view text) try {
  std::vector<Chunk> chunks;
  for (const InputChunk& rows : read_chunks(format, columns, text)) chunks.push_back(rows.chunk);
  return write("Values", columns, chunks);
} catch (const Error& error) {
  return error.message();
}

const std::vector<std::string> kInputFormats = {"TSV",          "TSVWithNamesAndTypes", "CSV",
                                                "CSVWithNames", "JSONEachRow",          "Values"};

Columns awkward_columns() {
  return {{"id", TypeId::uint32},
          {"a \"note\"", parse_type("Nullable(String)")},
          {"tags", parse_type("Array(String)")},
          {"pair", parse_type("Tuple(at DateTime('UTC'), m Map(String, Float64))")}};
}

// Its strings are made of everything that some format gives a meaning.
Chunk awkward_rows(size_t rows) {
  static const std::vector<std::string> kPieces = {"\t", "\n", "\r\n", "\\", "\\N", "'",  "\"", ",", ";",         " ",
                                                   "(",  ")",  "{",    "}",  "]",   "--", "/*", "é", "plain text"};
  std::mt19937 random(1);
  const auto text = [&] {
    std::string joined;
    for (size_t count = random() % 12; count > 0; --count) joined += kPieces[random() % kPieces.size()];
    return Value(joined);
  };
  std::vector<std::vector<Value>> values(4);
  for (size_t row = 0; row < rows; ++row) {
    values[0].emplace_back(row);
    values[1].push_back(row % 7 == 0 ? Value() : text());
    values[2].emplace_back(Value::List(row % 3, text()));
    values[3].emplace_back(Value::List{row * 1000, Value::List(1, Value::List{text(), static_cast<double>(row) / 8})});
  }
  Chunk chunk{.rows = rows};
  for (const Column& column : awkward_columns())
    chunk.columns.push_back(make_vector(column.type, values[chunk.columns.size()]));
  return chunk;
}

TEST_CASE("every format reads back what it wrote, in order, over many blocks") {
  const Columns columns = awkward_columns();
  const Chunk rows = awkward_rows(60'000);
  const std::string expected = write("Values", columns, {rows});
  for (const std::string& format : kInputFormats) {
    const std::string text = write(format, columns, {rows});
    const std::string found = read(format, columns, text);
    INFO(format << ": " << found.substr(0, 300));
    CHECK(text.size() > 4'000'000);
    CHECK((found == expected));
  }
}

TEST_CASE("damaged input gives rows or an error, and nothing worse") {
  const Columns columns = awkward_columns();
  std::mt19937 random(2);
  for (const std::string& format : kInputFormats) {
    const std::string clean = write(format, columns, {awkward_rows(4)});
    for (int i = 0; i < 2000; ++i) {
      std::string text = clean.substr(0, i % 2 == 0 ? clean.size() : 1 + random() % clean.size());
      for (int changes = i % 4; changes > 0; --changes) text[random() % text.size()] = clean[random() % clean.size()];
      const std::string outcome = read(format, columns, text);
      const bool is_clean = outcome.empty() || outcome.starts_with('(') || outcome.starts_with("In ");
      if (!is_clean || outcome.find("assert") != std::string::npos) FAIL(format << ": " << outcome);
    }
  }
  SUCCEED();
}

TEST_CASE("the error is that of the first bad row, counted over the whole input") {
  std::string text = "n\n";
  for (int row = 1; row <= 3'000'000; ++row) text += row == 1'234'567 || row > 2'000'000 ? "300\n" : "7\n";
  CHECK_THAT(read("TSV", {{"n", TypeId::uint8}}, text),
             Catch::StartsWith("In row 1234567 (line 1234568), column n: The value '300' does not fit UInt8"));
}

TEST_CASE("a row may be longer than a block") {
  const Columns columns = {{"n", TypeId::uint8}, {"s", TypeId::string}};
  const Chunk rows{
      {make_vector(columns[0].type, {1, 2}), make_vector(columns[1].type, {std::string(5'000'000, '\n'), "x"})}, 2};
  for (const std::string& format : kInputFormats) {
    INFO(format);
    CHECK((read(format, columns, write(format, columns, {rows})) == write("Values", columns, {rows})));
  }
}

TEST_CASE("short rows for a wide table come in chunks of bounded size") {
  Columns columns;
  for (int i = 0; i < 100; ++i) columns.push_back({fmt::format("c{}", i), TypeId::uint64});
  std::string text;
  for (int row = 0; row < 50'000; ++row) text += "{\"c0\":1}\n";
  size_t rows = 0;
  for (const InputChunk& piece : read_chunks("JSONEachRow", columns, text)) {
    CHECK(piece.chunk.byte_size() < 10'000'000);
    rows += piece.chunk.rows;
  }
  CHECK(rows == 50'000);
}

TEST_CASE("rows with no value are marked for a column that has a DEFAULT") {
  const Columns columns = {{"a", TypeId::uint8}, {"b", TypeId::uint8}};
  for (const auto& [format, text] : {std::pair{"CSV", "1,\n,2\n3,\\N"},
                                     {"Values", "(1, DEFAULT), (DEFAULT, 2), (3, NULL)"},
                                     {"JSONEachRow", R"({"a":1}{"b":2}{"a":3,"b":null})"}}) {
    const std::vector<InputChunk> chunks = read_chunks(format, columns, text, {false, true});
    REQUIRE(chunks.size() == 1);
    CHECK_FALSE(chunks[0].omitted[0]);
    CHECK(chunks[0].omitted[1].view() == std::string_view("\1\0\1", 3));
  }
}

}  // namespace
}  // namespace varve
