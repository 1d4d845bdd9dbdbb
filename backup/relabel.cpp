#include "backup/relabel.h"

#include <algorithm>

#include "core/run/execution.h"
#include "storage/catalog/origin.h"
#include "storage/part/directory.h"

namespace varve::backup {
namespace {

constexpr size_t kPieceBytes = size_t{1} << 20;

void copy_with_label(const DataFile& from, const DataFile& to, TableId table, std::string origin, FileSystem& files,
                     const Execution& execution) {
  const std::unique_ptr<ReadableFile> source = files.open(from.path());
  const std::unique_ptr<WritableFile> output = files.create(to.path());
  PartDirectory directory = read_directory(*source);
  std::string piece;
  for (uint64_t offset = 0; offset < directory.body_bytes; offset += piece.size()) {
    execution.check();
    piece.resize(std::min<uint64_t>(kPieceBytes, directory.body_bytes - offset));
    source->read_at(offset, piece.data(), piece.size());
    output->write(piece);
  }
  directory.footer.table_id = table.text();
  directory.footer.origin = std::move(origin);
  output->write(seal_directory(directory));
  output->sync();
}

// Overlays are laid in the order of these names. With block 0, they come before any that the table writes later.
std::string overlay_origin(RandomId file, const std::string& partition, const std::vector<DataFilePtr>& beneath) {
  const ActivePart part{{.partition = partition, .level = static_cast<uint32_t>(beneath.size())}, beneath.front()};
  return rewrite_origin(file, {&part, 1});
}

}  // namespace

void relabel(std::vector<ActivePart>& parts, TableId table, uint64_t first_block, const Catalog& catalog,
             const Execution& execution) {
  uint64_t block = first_block;
  for (ActivePart& part : parts) {
    std::vector<DataFilePtr> copies;
    for (const DataFilePtr& layer : part.file->layers()) {
      DataFilePtr copy = catalog.new_file();
      std::string origin =
          copies.empty() ? insert_origin(copy->id(), block) : overlay_origin(copy->id(), part.name.partition, copies);
      copy_with_label(*layer, *copy, table, std::move(origin), catalog.files(), execution);
      copies.push_back(std::move(copy));
    }
    part.name.min_block = part.name.max_block = block++;
    part.file = copies.size() == 1 ? copies[0] : std::make_shared<DataFile>(std::move(copies));
  }
}

}  // namespace varve::backup
