#include "query/table/engine_registry.h"

#include "core/text/strings.h"

namespace varve {

void EngineRegistry::add(TableEngine engine) {
  VARVE_ASSERT(!engines_.contains(engine.name));
  TableEngine& slot = engines_[engine.name];
  slot = std::move(engine);
}

void EngineRegistry::add_database_engine(std::string name, DatabaseEngine engine) {
  database_engines_[std::move(name)] = std::move(engine);
}

const DatabaseEngine* EngineRegistry::find_database_engine(std::string_view name) const {
  const auto found = database_engines_.find(name);
  return found == database_engines_.end() ? nullptr : &found->second;
}

const TableEngine& EngineRegistry::get(std::string_view name) const {
  if (const auto found = engines_.find(name); found != engines_.end()) return found->second;
  std::vector<std::string> names;
  names.reserve(engines_.size());
  for (const auto& [known, engine] : engines_) names.push_back(known);
  throw Error(ErrorCode::UNKNOWN_STORAGE, "The table engine {} is unknown or not implemented.{}",
              backquote_if_needed(name), did_you_mean(name, names));
}

}  // namespace varve
