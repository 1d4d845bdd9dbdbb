#include "storage/catalog/damage_watch.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text/strings.h"
#include "storage/catalog/snapshot.h"

namespace varve {

std::shared_ptr<void> DamageWatch::subscribe(std::function<void()> listener) {
  auto kept = std::make_shared<std::function<void()>>(std::move(listener));
  const std::lock_guard lock(mutex_);
  std::erase_if(listeners_, [](const auto& other) { return other.expired(); });
  listeners_.push_back(kept);
  return kept;
}

void DamageWatch::announce() {
  const std::lock_guard lock(mutex_);
  for (const auto& listener : listeners_) {
    if (const auto alive = listener.lock()) (*alive)();
  }
}

std::string DamageWatch::advice(RandomId file) {
  const std::lock_guard lock(mutex_);
  if (!snapshot_) return "";
  const CatalogSnapshotPtr snapshot = snapshot_();
  for (const TableStatePtr& table : snapshot->tables) {
    for (const ActivePart& part : table->parts) {
      if (std::ranges::count(part.file->layers(), file, &DataFile::id) == 0) continue;
      return fmt::format(
          "It is part {0} of table {1}.{2}. A replica fetches it again by itself if another has it, so try again. "
          "Otherwise restore the file from a backup, or give up its rows with ALTER TABLE {1}.{2} DETACH PART '{0}'.",
          part.name.text(), backquote_if_needed(table->database), backquote_if_needed(table->name));
    }
  }
  return "";
}

void DamageWatch::look_up_in(std::function<CatalogSnapshotPtr()> snapshot) {
  const std::lock_guard lock(mutex_);
  snapshot_ = std::move(snapshot);
}

}  // namespace varve
