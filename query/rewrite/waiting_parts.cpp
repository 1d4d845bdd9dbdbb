#include "query/rewrite/waiting_parts.h"

#include <algorithm>
#include <thread>

#include "query/table/tables.h"

namespace varve {
namespace {

constexpr std::chrono::milliseconds kPause{20};

bool has_waiting_parts(const Catalog& catalog, TableId table) {
  const std::string id = table.text();
  const auto is_for_it = [&](const auto& item) { return item.second.value.starts_with(id); };
  return std::ranges::any_of(catalog.snapshot()->tables, [&](const TableStatePtr& owner) {
    return std::ranges::any_of(catalog.entries(owner->id, kWaitingPartKeys), is_for_it);
  });
}

}  // namespace

void await_waiting_parts(TableId table, const QueryContext& context) {
  for (std::chrono::milliseconds waited{0}; has_waiting_parts(context.tables.catalog(), table); waited += kPause) {
    context.execution.check();
    if (waited >= context.settings.receive_timeout) {
      throw Error(ErrorCode::TIMEOUT_EXCEEDED,
                  "A view has rows for this table from an INSERT whose outcome is not yet known, so nothing was "
                  "changed. Try again when system.replicas shows that its replicated table has caught up.");
    }
    std::this_thread::sleep_for(kPause);
  }
}

}  // namespace varve
