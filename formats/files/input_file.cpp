#include "formats/files/input_file.h"

#include <algorithm>
#include <utility>

#include "core/text/strings.h"
#include "formats/columnar/columnar_file.h"
#include "formats/compression/compression.h"
#include "formats/files/temporary_copy.h"
#include "formats/inline_data.h"
#include "formats/input/adapted_input.h"
#include "formats/input/encoding.h"

namespace varve {
namespace {

struct Sign {
  std::string_view text;
  std::string_view format;
};

constexpr Sign kExtensions[] = {
    {".arrow", "Arrow"}, {".arrows", "ArrowStream"}, {".csv", "CSV"},       {".feather", "Arrow"},
    {".json", "JSON"},   {".jsonl", "JSONEachRow"},  {".native", "Native"}, {".ndjson", "JSONEachRow"},
    {".orc", "ORC"},     {".parquet", "Parquet"},    {".tsv", "TSV"},       {".tskv", "TSKV"},
};
constexpr Sign kFirstBytes[] = {
    {"PAR1", "Parquet"},
    {"ORC", "ORC"},
    {"ARROW1", "Arrow"},
    {"\xFF\xFF\xFF\xFF", "ArrowStream"},
};

// Empty if nothing in `text` tells.
std::string_view guess_text_format(std::string_view text) {
  const std::string_view start = trim(text);
  if (start.starts_with('{')) return "JSON";
  if (start.starts_with('[')) return trim(start.substr(1)).starts_with('{') ? "JSON" : "JSONCompactEachRow";
  const std::string_view line = start.substr(0, start.find('\n'));
  if (line.find('\0') != std::string_view::npos) return {};
  if (line.find('\x01') != std::string_view::npos) return "HiveText";
  if (line.find('\t') != std::string_view::npos) return "TSV";
  return line.find_first_of(",;|") != std::string_view::npos ? "CSV" : "";
}

Compression method_of(const std::string& compression, const StoredFile& file) {
  return compression == "auto" ? compression_of_path(file.path) : find_compression(compression);
}

class UnpackedInput final : public InputStream {
 public:
  UnpackedInput(std::unique_ptr<InputStream> packed, Compression method)
      : packed_(std::move(packed)), unpacked_(decompress(method, *packed_)) {}

  size_t read(char* into, size_t capacity) override { return unpacked_->read(into, capacity); }

 private:
  const std::unique_ptr<InputStream> packed_;
  const std::unique_ptr<InputStream> unpacked_;
};

// Keeps what the reader refers to, and names the file in its errors.
struct FileReader final : FormatReader {
  std::string place;
  std::unique_ptr<InputStream> input;
  std::unique_ptr<ReadableFile> file;
  std::unique_ptr<FormatReader> rows;

  std::optional<InputChunk> next() override try { return rows->next(); } catch (Error& error) {
    error.add_place(place);
    throw;
  }
};

}  // namespace

InputFile::InputFile(FileStore& store, StoredFile file, std::string compression)
    : store_(store), file_(std::move(file)), compression_(std::move(compression)) {}

bool InputFile::is_compressed() const { return method_of(compression_, file_) != Compression::none; }

std::string InputFile::place() const { return "In " + store_.address(file_.path); }

std::unique_ptr<InputStream> InputFile::unpacked_bytes() const {
  if (!is_compressed()) return store_.read(file_);
  return std::make_unique<UnpackedInput>(store_.read(file_), method_of(compression_, file_));
}

const Format& InputFile::detect_format(const Settings& settings) const try {
  constexpr size_t kSampleBytes = size_t{64} << 10;
  if (const Format* named = format_of_name(file_.path)) return *named;
  const Buffer bytes = read_up_to(*unpacked_bytes(), kSampleBytes);
  const bool is_binary = bytes.view().find('\0') != std::string_view::npos;  // So ORCID,name is no ORC file.
  for (const auto& [start, format] : kFirstBytes) {
    if (is_binary && bytes.view().starts_with(start)) return find_format(format);
  }
  if (bytes.view().starts_with("PK\3\4")) {
    throw Error(ErrorCode::CANNOT_DETECT_FORMAT, "It is a zip archive or a workbook. Unpack it, or export it as CSV");
  }
  const Buffer text = read_up_to(*as_utf8(*unpacked_bytes(), settings), kSampleBytes);
  if (const std::string_view format = guess_text_format(text.view()); !format.empty()) return find_format(format);
  throw Error(ErrorCode::CANNOT_DETECT_FORMAT, "Neither its name nor its first bytes tell its format. Name the format");
} catch (Error& error) {
  error.add_place(place());
  throw;
}

std::optional<Columns> InputFile::columns(const Format& format, const Settings& settings,
                                          const std::string& temporary_folder) const try {
  if (file_.size == 0) return std::nullopt;
  if (format.open_file && !is_compressed()) return format.open_file(*store_.open(file_))->columns();
  const std::unique_ptr<InputStream> bytes = unpacked_bytes();
  if (format.open_file) return format.open_file(*make_temporary_copy(*bytes, temporary_folder))->columns();
  const Buffer first = read_up_to(*bytes, 1);
  if (first.size() == 0) return std::nullopt;
  MemoryInput input(first.view(), bytes.get());
  return infer_columns(format, input, settings);
} catch (Error& error) {
  error.add_place(place());
  throw;
}

std::unique_ptr<FormatReader> InputFile::read(const Format& format, const ReadRequest& request, FileShare share) const
    try {
  VARVE_ASSERT(format.open_file || share.count == 1);
  auto reader = std::make_unique<FileReader>();
  reader->place = place();
  reader->input = unpacked_bytes();
  if (format.open_file && !is_compressed()) reader->file = store_.open(file_);
  ReadRequest from_file = with_input(request, *reader->input);
  from_file.file = reader->file.get();
  reader->rows = format.open_file ? read_columnar(format.open_file, from_file, share) : format.make_reader(from_file);
  return reader;
} catch (Error& error) {
  error.add_place(place());
  throw;
}

const Format* format_of_name(std::string_view path) {
  const std::string name = to_lower(without_compression_extension(path));
  const auto* found = std::ranges::find_if(kExtensions, [&](const Sign& sign) { return name.ends_with(sign.text); });
  return found == std::end(kExtensions) ? nullptr : &find_format(found->format);
}

}  // namespace varve
