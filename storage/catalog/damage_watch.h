// storage/catalog/damage_watch.h: connects whoever meets a bad file with those who can do something about it.
//
// A failed read only makes a file suspect. DataFile::check() decides, and both are announced here.
//
// Thread-safe. The files of a catalog share it, and may outlive that catalog.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "storage/catalog/random_id.h"

namespace varve {

struct CatalogSnapshot;

class DamageWatch {
 public:
  // `listener` is called on any thread for as long as the result is kept, and must not block.
  [[nodiscard]] std::shared_ptr<void> subscribe(std::function<void()> listener);
  void announce();

  // Which part has this file, and what its user can do about damage. Empty if no table has it.
  std::string advice(RandomId file);
  void look_up_in(std::function<std::shared_ptr<const CatalogSnapshot>()> snapshot);

 private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<std::function<void()>>> listeners_;
  std::function<std::shared_ptr<const CatalogSnapshot>()> snapshot_;
};

}  // namespace varve
