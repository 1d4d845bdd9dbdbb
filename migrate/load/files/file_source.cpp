#include "migrate/load/files/file_source.h"

#include <algorithm>
#include <set>

#include "core/text/strings.h"
#include "expr/cast.h"
#include "formats/files/input_file.h"
#include "formats/input/column_names.h"
#include "migrate/load/files/hive_layout.h"
#include "migrate/load/files/stores.h"
#include "migrate/load/new_table.h"
#include "migrate/tool/stop.h"

namespace varve::load {
namespace {

// Inferring parses megabytes of a text file, where a columnar one has a footer to look at.
constexpr size_t kMaxSampledTextFiles = 16;

std::vector<std::string> keys_of(const FoundFile& found) {
  std::vector<std::string> keys;
  keys.reserve(found.folders.size());
  for (const PartitionFolder& folder : found.folders) keys.push_back(folder.key);
  return keys;
}

// A column that has one value for all the rows of a file.
struct FolderValue {
  Type type;
  Value value;
  bool is_omitted = false;
};
using FolderValues = std::map<size_t, FolderValue>;  // By position in the request.

FolderValues bind_folders(const FoundFile& found, const ReadRequest& request) try {
  FolderValues values;
  for (const auto& [key, text] : found.folders) {
    const std::optional<size_t> position = find_column(request.columns, key);
    if (!position) {
      throw Error(ErrorCode::NO_SUCH_COLUMN_IN_TABLE,
                  "The table has no column {} for the value in the folder's name. Add it, or give --ignore-folders.",
                  backquote_if_needed(key));
    }
    const Type& type = request.columns[*position].type;
    values[*position] = {type, text ? cast_value(*text, TypeId::string, type, CastMode::checked) : type.default_value(),
                         !text && !type.is_nullable() && request.has_default[*position]};
  }
  return values;
} catch (Error& error) {
  error.add_place(found.address);
  throw;
}

// The file's own columns, with those of its folders between them.
class FileReader final : public FormatReader {
 public:
  FileReader(std::unique_ptr<FileStore> store, const FoundFile& found, const std::string& compression,
             const Format& format, const ReadRequest& request)
      : store_(std::move(store)), file_(*store_, found.file, compression), folders_(bind_folders(found, request)) {
    ReadRequest stored = request;
    for (auto folder = folders_.rbegin(); folder != folders_.rend(); ++folder) {
      stored.columns.erase(stored.columns.begin() + folder->first);
      stored.has_default.erase(stored.has_default.begin() + folder->first);
    }
    reader_ = file_.read(format, stored);
  }

  std::optional<InputChunk> next() override {
    std::optional<InputChunk> input = reader_->next();
    if (!input) return input;
    Chunk& chunk = input->chunk;
    input->omitted.resize(chunk.columns.size());
    for (const auto& [position, folder] : folders_) {
      chunk.columns.insert(chunk.columns.begin() + position, Vector::constant(folder.type, folder.value, chunk.rows));
      const Buffer omitted = folder.is_omitted ? Buffer::copy_of(std::string(chunk.rows, 1)) : Buffer();
      input->omitted.insert(input->omitted.begin() + position, omitted);
    }
    return input;
  }

 private:
  const std::unique_ptr<FileStore> store_;
  const InputFile file_;
  const FolderValues folders_;
  std::unique_ptr<FormatReader> reader_;
};

class FileSource final : public Source {
 public:
  FileSource(std::vector<FoundFile> files, FileOptions options, const Settings& settings)
      : files_(std::move(files)), options_(std::move(options)), settings_(settings) {
    std::set<std::string> seen;
    std::erase_if(files_, [&](const FoundFile& found) { return !seen.insert(found.address).second; });
    if (options_.ignores_folders) {
      for (FoundFile& found : files_) found.folders.clear();
    }
    require_same_keys();
    partition_columns_ = infer_partition_columns();
    leave_stored_keys_to_files();
    for (const FoundFile& found : files_) inputs_.push_back(to_input(found));
  }

  const std::vector<Input>& inputs() const override { return inputs_; }
  Columns partition_columns() const override { return partition_columns_; }

  Columns stored_columns() const override {
    const size_t text_stride = (files_.size() + kMaxSampledTextFiles - 1) / kMaxSampledTextFiles;
    Columns named;
    Columns numbered;  // Such as those of a header with no rows below it, which looks like a row.
    for (size_t i = 0; i < files_.size();) {
      check_stop();
      const Format& format = format_of(files_[i]);
      if (const std::optional<Columns> columns = input_file(files_[i]).columns(format, settings_)) {
        Columns& all = !format.open_file && are_numbered(*columns) ? numbered : named;
        all = all.empty() ? *columns : merge_columns(all, *columns);
      }
      i += format.open_file ? 1 : text_stride;
    }
    if (named.empty() && !numbered.empty()) warn_of_header(format_of(files_[0]));
    return named.empty() ? numbered : named;
  }

 private:
  static bool are_numbered(const Columns& columns) {
    size_t number = 0;
    return std::ranges::all_of(columns, [&](const Column& one) { return one.name == numbered_column_name(number++); });
  }

  // Names above text, or years above numbers, look like any other row.
  static void warn_of_header(const Format& format) {
    if (format.name != "CSV" && format.name != "TabSeparated") return;
    fmt::print(stderr,
               "The first row is taken for data. If it is a header, drop the table and give --format {}WithNames.\n",
               format.name);
  }

  InputFile input_file(const FoundFile& found) const { return {*found.store, found.file, options_.compression}; }

  const Format& format_of(const FoundFile& found) const {
    return options_.format.empty() ? input_file(found).detect_format(settings_) : find_input_format(options_.format);
  }

  void require_same_keys() const {
    for (const FoundFile& found : files_) {
      if (keys_of(found) == keys_of(files_[0])) continue;
      throw Error(ErrorCode::INCORRECT_FILE_NAME,
                  "The folders of {} have the keys ({}), but those of {} have ({}). Load the two kinds apart.",
                  files_[0].address, join(keys_of(files_[0]), ", "), found.address, join(keys_of(found), ", "));
    }
  }

  Columns infer_partition_columns() const {
    Columns columns;
    for (size_t level = 0; !files_.empty() && level < files_[0].folders.size(); ++level) {
      std::set<std::optional<std::string>> values;
      for (const FoundFile& found : files_) values.insert(found.folders[level].value);
      columns.push_back(
          {files_[0].folders[level].key, type_of_partition_values(std::vector(values.begin(), values.end()))});
    }
    return columns;
  }

  // Hive and Spark leave the keys out of the files, but other writers repeat them there.
  void leave_stored_keys_to_files() {
    if (partition_columns_.empty()) return;
    const Format& format = format_of(files_[0]);
    if (format.name == "HiveText" || (!format.infer_columns && !format.open_file)) return;
    const Columns stored = input_file(files_[0]).columns(format, settings_).value_or(Columns());
    for (FoundFile& found : files_) {
      std::erase_if(found.folders, [&](const PartitionFolder& folder) { return find_column(stored, folder.key); });
    }
  }

  Input to_input(const FoundFile& found) const {
    return {.address = found.address,
            .version = fmt::format("{} {} {}", found.file.size, found.file.version, options_.format),
            .bytes = found.is_size_known ? found.file.size : 0,
            .open = [this, &found](const ReadRequest& request, std::atomic<uint64_t>& bytes_read) {
              return std::make_unique<FileReader>(make_metered_store(*found.store, bytes_read), found,
                                                  options_.compression, format_of(found), request);
            }};
  }

  std::vector<FoundFile> files_;
  const FileOptions options_;
  const Settings& settings_;
  Columns partition_columns_;
  std::vector<Input> inputs_;
};

}  // namespace

std::unique_ptr<Source> make_file_source(std::vector<FoundFile> files, FileOptions options, const Settings& settings) {
  return std::make_unique<FileSource>(std::move(files), std::move(options), settings);
}

}  // namespace varve::load
