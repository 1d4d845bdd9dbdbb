#include "storage/part/part.h"

#include <algorithm>

#include "storage/part/part_reader.h"

namespace varve {

bool PartFooter::has_column(uint32_t id) const { return std::ranges::count(columns, id, &PartColumn::id) > 0; }

PartPtr Part::open(FileSystem& files, std::string path, DamageHandler on_damage) {
  return std::make_shared<const Part>(
      std::make_unique<const PartReader>(files, std::move(path), std::nullopt, std::move(on_damage)));
}

PartPtr Part::stack(std::vector<PartPtr> layers) {
  return std::make_shared<const Part>(std::make_unique<const PartReader>(std::move(layers)));
}

Part::Part(std::unique_ptr<const PartReader> reader) : reader_(std::move(reader)) {}
Part::~Part() = default;

const std::string& Part::path() const { return reader_->path(); }
const PartFooter& Part::footer() const { return reader_->directory().footer; }
void Part::verify() const { reader_->verify(); }

}  // namespace varve
