// Every input format, compressed streams, and the names of files.
#include "config/settings.h"
#include "expr/functions/hashes/algorithms.h"
#include "formats/arrow/orc_footer.h"
#include "formats/compression/frames.h"
#include "formats/files/file_store.h"
#include "formats/files/partition_folders.h"
#include "formats/files/s3_address.h"
#include "formats/inline_data.h"
#include "formats/input/adapted_input.h"
#include "tests/fuzz/target.h"
#include "tests/unit/support/memory_file_system.h"

namespace varve::fuzz {
namespace {

constexpr size_t kMostUnpackedBytes = size_t{4} << 20;

// An input's first byte holds these bits, and the data follows.
enum Option : uint8_t { infers = 1, rejects = 2, skips_columns = 4, is_lenient = 8 };

Settings settings_for(uint8_t options) {
  Settings settings;
  settings.input_format_csv_allow_invalid_utf8 = true;
  if ((options & is_lenient) == 0) return settings;
  settings.input_format_decimal_comma = true;
  settings.input_format_date_order = "dmy";
  settings.input_format_csv_allow_variable_number_of_columns = true;
  settings.input_format_tsv_allow_variable_number_of_columns = true;
  settings.input_format_hive_text_escaped = true;
  return settings;
}

std::string write(const Format& format, const Columns& columns, const std::vector<Chunk>& chunks) {
  StringOutput output;
  const Settings settings;
  const auto writer = format.make_writer({output, columns, settings});
  for (const Chunk& chunk : chunks) writer->write(chunk);
  writer->finish({});
  return output.text();
}

// Writing the rows reads every byte that they refer to.
void parse_format(const Format& format, std::string_view bytes) {
  if (bytes.empty()) return;
  const auto options = static_cast<uint8_t>(bytes[0]);
  const Settings settings = settings_for(options);
  MemoryInput input(bytes.substr(1));
  const Columns columns = (options & infers) != 0 ? infer_columns(format, bytes.substr(1), settings) : sample_columns();
  ReadRequest request{.input = input, .columns = columns, .settings = settings, .execution = execution()};
  if ((options & rejects) != 0) request.reject = [](const RejectedRow&) {};
  if ((options & skips_columns) != 0) request.is_unused.assign(columns.size(), true);
  const std::vector<Chunk> chunks = read_all(format, request);
  if (request.is_unused.empty()) write(find_format("TSV"), columns, chunks);
}

std::vector<std::string> seeds_of(const Format& format) {
  if (format.name == "HiveText")
    return {
        "\x02"
        "1\x01text\x01k\x01"
        "1.5\x01\\N\x01"
        "2020-08-19\x01\x01"
        "1\x02\\N\x01\x02k\x04::1\n"};
  if (format.name.ends_with("AsString")) return {"\x01{\"a\": \"}\"}\n"};
  std::vector<std::string> seeds;
  if (!format.make_writer) return seeds;
  for (const size_t rows : {1, 2, 5})
    seeds.push_back(char{rejects} + write(format, sample_columns(), {sample_rows(rows)}));
  const Columns simple = {sample_columns()[0]};
  if (format.infer_columns) seeds.push_back(char{infers} + write(format, simple, {{{sample_rows(3).columns[0]}, 3}}));
  return seeds;
}

std::string sample_text() { return write(find_format("TSV"), sample_columns(), {sample_rows(5)}); }

std::string packed(const std::function<std::unique_ptr<CompressedOutput>(OutputStream&)>& open) {
  StringOutput bytes;
  const std::unique_ptr<CompressedOutput> output = open(bytes);
  output->write(sample_text());
  output->finish();
  return bytes.text();
}

// The input is a frame without its checksum.
void parse_frame(std::string_view frame) {
  const Buffer padded = Buffer::copy_of(frame);
  const UInt128 checksum = hashes::city128(padded.view());
  MemoryInput rest(frame);
  MemoryInput input({reinterpret_cast<const char*>(&checksum), sizeof(checksum)}, &rest);
  read_up_to(*read_frames(input), kMostUnpackedBytes);
}

Target compression_target(Compression method) {
  const auto parse = [=](std::string_view bytes) {
    MemoryInput input(bytes);
    read_up_to(*decompress(method, input), kMostUnpackedBytes);
  };
  const auto make_seeds = [=] {
    return std::vector{packed([=](OutputStream& output) { return compress(method, output); })};
  };
  return {std::string(compression_name(method)), parse, make_seeds};
}

void parse_orc_footer(std::string_view bytes) {
  test::MemoryFileSystem files;
  files.create("file")->write(bytes);
  require_shallow_orc_types(*files.open("file"));
}

// A struct of one integer, without compression and in a block that is marked as stored.
Seeds orc_footer_seeds() {
  using namespace std::string_literals;
  const std::string types = "\x22\5\x08\x0c\x12\1\1\x22\2\x08\3";
  return {types + "\x08\x0b\x10\0\4"s, "\x17\0\0"s + types + "\x08\x0e\x10\1\4"};
}

// The folder is missing, so the pattern is compiled and nothing is listed.
void parse_path(std::string_view path) {
  static const std::shared_ptr<FileStore> store = make_confined_store("build/fuzzer/no-files");
  partition_folders(path);
  if (S3Address::is_address(path)) {
    S3Address::parse(path).region_of_host();
  } else {
    match_files(*store, std::string(path));
  }
}

Seeds path_seeds() {
  return {"day=a%2Fb/**/{01..12}-{a,b}?.*", "https://b.s3.eu-west-1.amazonaws.com:1/k", "s3://b/k"};
}

}  // namespace

void add_format_targets(Targets& targets) {
  for (const Format& format : all_formats()) {
    // A header of names alone adds no code to one with types too.
    if (!format.make_reader || format.name.ends_with("WithNames")) continue;
    targets.push_back(
        {format.name, [&](std::string_view bytes) { parse_format(format, bytes); }, [&] { return seeds_of(format); }});
  }
  targets.push_back({"frames", parse_frame, [] { return std::vector{packed(write_frames).substr(sizeof(UInt128))}; }});
  targets.push_back({"orc-footer", parse_orc_footer, orc_footer_seeds});
  targets.push_back({"path", parse_path, path_seeds});
  for (const Compression method : {Compression::gzip, Compression::zstd, Compression::lz4, Compression::snappy}) {
    targets.push_back(compression_target(method));
  }
}

}  // namespace varve::fuzz
