#include "query/table/tables_used.h"

namespace varve {
namespace {

thread_local TablesUsed::Names* thread_names = nullptr;

}  // namespace

TablesUsed::TablesUsed(Names& names) : outer_(std::exchange(thread_names, &names)) {}
TablesUsed::~TablesUsed() { thread_names = outer_; }

void TablesUsed::note(const std::string& database, const std::string& table) {
  if (thread_names != nullptr) thread_names->emplace(database, table);
}

}  // namespace varve
