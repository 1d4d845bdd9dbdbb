#include "ddl/views/listing.h"

#include <algorithm>

#include "query/engines/merge_tree_base.h"
#include "query/rewrite/hold.h"

namespace varve {
namespace {

bool answers_to(const ListedView& view, const std::string& key) { return view.listing == key || view.name == key; }

// `change` returns whether it has changed anything.
void change_list(TableHold& hold, const std::function<bool(TableDefinition&)>& change) {
  while (true) {
    auto definition = std::make_shared<TableDefinition>(*hold.definition());
    if (!change(*definition)) return;
    ++definition->version;
    if (hold.commit({.definition = std::move(definition)})) return;
  }
}

}  // namespace

bool has_namesake(const TableDefinition& source, const ListedView& view) {
  return lists_view(source, view.name) && !lists_view(source, view.listing);
}

bool lists_view(const TableDefinition& source, const std::string& key) {
  return std::ranges::any_of(source.listed_views, [&](const ListedView& view) { return answers_to(view, key); });
}

void list_view(TableHold& source, const ListedView& view) {
  change_list(source, [&](TableDefinition& definition) {
    if (lists_view(definition, view.listing)) return false;
    definition.listed_views.push_back(view);
    return true;
  });
}

void unlist_view(Table& source, const std::string& key, const QueryContext& context) {
  const auto hold = dynamic_cast<MergeTreeBase&>(source).hold(context);
  change_list(*hold, [&](TableDefinition& definition) {
    return std::erase_if(definition.listed_views, [&](const ListedView& view) { return answers_to(view, key); }) > 0;
  });
}

}  // namespace varve
