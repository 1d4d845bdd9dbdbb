#include "query/files/file_table.h"

#include <algorithm>
#include <numeric>

#include "core/text/strings.h"
#include "expr/evaluator.h"
#include "formats/files/input_file.h"
#include "query/files/path_columns.h"
#include "query/table/chunk_table.h"

namespace varve {
namespace {

// Never changes.
struct FileSet {
  std::shared_ptr<FileStore> store;
  std::vector<InputFile> files;
  const Format* format = nullptr;
  Columns stored;  // In the files.
  PathColumns from_path;
};
using FileSetPtr = std::shared_ptr<const FileSet>;

// Gives every stored column, of which it reads only the wanted ones, and then those from the path.
class FileSource final : public Source {
 public:
  FileSource(FileSetPtr set, std::vector<uint32_t> chosen, const TableScan& request, const QueryContext& context)
      : set_(std::move(set)), chosen_(std::move(chosen)), context_(context) {
    for (const Column& column : set_->stored) {
      is_unused_.push_back(std::ranges::count(request.columns, column.name, &WantedColumn::name) == 0);
    }
  }

  size_t start() override {
    constexpr size_t kLeastShareBytes = size_t{1} << 20;
    const size_t workers = context_.execution.workers();
    for (const uint32_t file : chosen_) {
      const InputFile& input = set_->files[file];
      const bool divides = set_->format->open_file && !input.is_compressed();
      const size_t most = std::max<size_t>(4 * workers / chosen_.size(), 1);
      const size_t count = divides ? std::clamp<size_t>(input.file().size / kLeastShareBytes, 1, most) : 1;
      for (size_t index = 0; index < count; ++index) morsels_.push_back({file, {index, count}});
    }
    // Readers hold memory for each of their workers, so they get only the cores that the morsels leave idle.
    readers_.emplace(context_.execution.pool(), std::max<size_t>(workers / std::max<size_t>(morsels_.size(), 1), 1));
    return morsels_.size();
  }

  std::unique_ptr<Cursor> open() override { return std::make_unique<Reader>(*this); }

 private:
  struct Morsel {
    uint32_t file;
    FileShare share;
  };

  class Reader final : public Cursor {
   public:
    explicit Reader(const FileSource& source) : source_(source) {}

    void seek(size_t morsel) override {
      file_ = source_.morsels_[morsel].file;
      rows_ = source_.read(source_.morsels_[morsel]);
      unread_ = {};
    }

    std::optional<Chunk> next() override {
      if (unread_.rows == 0 && !read_more()) return std::nullopt;
      const size_t rows = std::min(unread_.rows, kVectorRows);
      Chunk chunk = unread_.slice(0, rows);
      unread_ = unread_.slice(rows, unread_.rows - rows);
      for (const Vector& values : source_.set_->from_path.values) {
        chunk.columns.push_back(Vector::constant(values, file_, rows));
      }
      return chunk;
    }

   private:
    bool read_more() {
      Execution& execution = source_.context_.execution;
      execution.check();
      std::optional<InputChunk> input = rows_ ? rows_->next() : std::nullopt;
      if (!input) {
        rows_.reset();
        return false;
      }
      unread_ = std::move(input->chunk);
      execution.progress().read_rows += unread_.rows;
      execution.progress().read_bytes += unread_.byte_size();
      return true;
    }

    const FileSource& source_;
    uint32_t file_ = 0;
    std::unique_ptr<FormatReader> rows_;
    Chunk unread_;
  };

  std::unique_ptr<FormatReader> read(const Morsel& morsel) const {
    MemoryInput none("");
    const ReadRequest request{.input = none,
                              .columns = set_->stored,
                              .settings = context_.settings,
                              .execution = *readers_,
                              .functions = context_.functions,
                              .temporary_folder = temporary_folder(context_),
                              .is_unused = is_unused_};
    return set_->files[morsel.file].read(*set_->format, request, morsel.share);
  }

  const FileSetPtr set_;
  const std::vector<uint32_t> chosen_;
  const QueryContext context_;
  std::vector<bool> is_unused_;
  std::vector<Morsel> morsels_;
  std::optional<Execution> readers_;
};

class FileTable final : public Table {
 public:
  FileTable(std::string engine, FileSetPtr set, const Columns& listed)
      : set_(std::move(set)), definition_(define_fixed_table(std::move(engine), listed)) {}

  DefinitionPtr definition(const QueryContext&) const override { return definition_; }
  Columns virtual_columns() const override { return set_->from_path.columns; }

  SourcePtr scan(const TableScan& request, const QueryContext& context) const override {
    Columns given = set_->stored;
    given.insert(given.end(), set_->from_path.columns.begin(), set_->from_path.columns.end());
    return apply_scan(std::make_unique<FileSource>(set_, choose_files(request), request, context), given, request);
  }

 private:
  // Those whose paths can meet the filter.
  std::vector<uint32_t> choose_files(const TableScan& request) const {
    Chunk paths{.rows = set_->files.size()};
    std::vector<ColumnId> layout;
    for (const WantedColumn& wanted : request.columns) {
      if (const std::optional<size_t> position = set_->from_path.find(wanted.name)) {
        paths.columns.push_back(set_->from_path.values[*position]);
        layout.push_back(wanted.id);
      }
    }
    Expressions conditions = request.filter && paths.rows > 0 ? split_conjuncts(request.filter) : Expressions();
    std::erase_if(conditions, [&](const ExpressionPtr& condition) {
      const auto is_from_path = [&](ColumnId id) { return std::ranges::count(layout, id) > 0; };
      return !condition->is_deterministic() || condition->can_throw() ||
             !std::ranges::all_of(columns_used(condition), is_from_path);
    });
    std::vector<uint32_t> all(paths.rows);
    std::iota(all.begin(), all.end(), 0);
    if (conditions.empty()) return all;
    RowFilter filter(make_conjunction(conditions), layout);
    const Rows selected = filter.select(paths);
    return {selected.begin(), selected.end()};
  }

  const FileSetPtr set_;
  const DefinitionPtr definition_;
};

std::vector<StoredFile> list_files(const FileCall& call) {
  const auto& [store, path] = call.location;
  std::vector<StoredFile> files = match_files(*store, path);
  if (files.empty() && (!is_pattern(path) || !call.structure)) {
    throw Error(ErrorCode::FILE_DOESNT_EXIST,
                "No file is at {}. Check the path; for all files of a folder, end it with /*",
                quote_string(store->address(path)));
  }
  // Hadoop's programs leave an empty _SUCCESS and checksums beside the data.
  std::erase_if(files, [&](const StoredFile& file) {
    const bool is_checksum = file.path.ends_with(".crc") && file.path[file.path.rfind('/') + 1] == '.';
    return file.size == 0 || (is_checksum && is_pattern(path));
  });
  return files;
}

const Format& choose_format(const FileCall& call, const std::vector<InputFile>& files, const Settings& settings) {
  if (call.format != nullptr) return *call.format;
  if (const Format* named = format_of_name(call.location.path)) return *named;
  if (!files.empty()) return files[0].detect_format(settings);
  throw Error(ErrorCode::CANNOT_DETECT_FORMAT, "No file has any data to tell the format by. Name the format");
}

Columns infer_stored(const FileSet& set, const QueryContext& context) {
  for (const InputFile& input : set.files) {
    if (auto columns = input.columns(*set.format, context.settings, temporary_folder(context))) return *columns;
  }
  throw Error(ErrorCode::CANNOT_EXTRACT_TABLE_STRUCTURE,
              "No file has any data to tell the columns by. Give a structure, such as 'id UInt32, name String'");
}

bool has_column(const Columns& columns, const std::string& name) {
  return std::ranges::count(columns, name, &Column::name) > 0;
}

}  // namespace

TablePtr open_file_table(const FileCall& call, const QueryContext& context) {
  const std::vector<StoredFile> files = list_files(call);
  const auto set = std::make_shared<FileSet>(FileSet{.store = call.location.store});
  for (const StoredFile& file : files) set->files.emplace_back(*set->store, file, call.compression);
  set->format = &choose_format(call, set->files, context.settings);
  Columns listed = call.structure ? *call.structure : infer_stored(*set, context);
  set->stored = listed;

  // A key in a given structure comes from the path. One among inferred columns is in the files, and comes from there.
  const PathColumns keys = context.settings.use_hive_partitioning
                               ? PathColumns::of_folders(files, call.structure.value_or(Columns()))
                               : PathColumns();
  if (call.structure) std::erase_if(set->stored, [&](const Column& column) { return keys.find(column.name); });
  if (set->stored.empty()) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "The structure has no column that is in the files. List those too");
  }
  for (const PathColumns& group : {keys, PathColumns::of_names(*set->store, files)}) {
    for (size_t i = 0; i < group.columns.size(); ++i) {
      const Column& column = group.columns[i];
      if (has_column(set->stored, column.name) || set->from_path.find(column.name)) continue;
      set->from_path.add(column, group.values[i]);
      if (!call.structure && keys.find(column.name)) listed.push_back(column);
    }
  }
  return std::make_shared<FileTable>(call.is_s3 ? "S3" : "File", set, listed);
}

}  // namespace varve
