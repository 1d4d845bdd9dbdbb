#include "ddl/views/pending_view.h"

#include "core/io/bytes.h"
#include "core/log.h"
#include "ddl/create_table.h"
#include "query/table/reserved_names.h"
#include "replication/async/scope.h"

namespace varve {
namespace {

using Mode = ast::CreateTable::Mode;

// The id follows. An abandoned entry with no value is settled, but for the removal of its marker.
constexpr std::string_view kRunningKeys = "populate/v1/running/";
constexpr std::string_view kAbandonedKeys = "populate/v1/abandoned/";

constexpr const char* kCommitted = "committed";

std::string key_of(std::string_view prefix, const std::string& id) { return std::string(prefix) + id; }
std::string marker_of(const std::string& id) { return "/varve/populate-" + id; }

void abandon(const std::string& id, std::string value, Transaction& record) {
  record.erase(kServerScope, key_of(kRunningKeys, id));
  record.put(kServerScope, key_of(kAbandonedKeys, id), std::move(value));
}

// Blocks.
void settle(const std::string& id, const std::string& noted, bool has_rows, const QueryContext& context) {
  ByteReader in(noted);
  const QualifiedName name{std::string(in.string()), std::string(in.string())};
  const QualifiedName inner{name.database, inner_table_name(name.table)};
  const auto mode = in.fixed<Mode>();
  const TableDefinition definition = definition_from_text(in.string());
  QueryContext committing = side_context(context);
  committing.ddl_record = Transaction::read(in, [](RandomId /*id*/) { return nullptr; });
  abandon(id, "", committing.ddl_record);

  const TablesSnapshot& now = *committing.snapshot;
  const bool is_taken = now.find(name) != nullptr;
  const bool has_target = definition.target ? now.has_database(name.database) : now.find(inner) != nullptr;
  if (has_rows && has_target && (!is_taken || mode != Mode::create)) {
    context.tables.create_table(name, definition, is_taken ? mode : Mode::create, committing);
    return log::warning("The rows of the view {} were committed before it was cut off, so it is created.", name.text());
  }
  if (!definition.target && !is_taken) discard_table(inner, context);
  Transaction record;
  abandon(id, "", record);
  context.tables.catalog().commit(record);
}

}  // namespace

PendingView::PendingView(QualifiedName name, const TableDefinition& definition, Mode mode, const QueryContext& context)
    : name_(std::move(name)),
      definition_(definition),
      mode_(mode == Mode::if_not_exists ? Mode::create : mode),
      context_(context) {}

PendingView::~PendingView() {
  if (!is_noted_) return;
  try {
    Catalog& catalog = context_.tables.catalog();
    Transaction record;
    abandon(id_, catalog.entry(kServerScope, key_of(kRunningKeys, id_)).value_or(CatalogEntry()).value, record);
    catalog.commit(record, Durability::deferred);
  } catch (...) {
    log::warning("The next start decides on the view {}: {}", name_.text(), current_error().message());
  }
}

ZnodeOps PendingView::companions() const { return {ZnodeOp::create(marker_of(id_), kCommitted)}; }

void PendingView::note() {
  std::string value;
  ByteWriter out(value);
  out.string(name_.database);
  out.string(name_.table);
  out.fixed(mode_);
  out.string(definition_to_text(definition_));
  context_.ddl_record.write(out);
  Transaction record;
  record.put(kServerScope, key_of(kRunningKeys, id_), std::move(value));
  context_.tables.catalog().commit(record);
  is_noted_ = true;
}

void PendingView::create(const Transaction& rows) {
  QueryContext committing = context_;
  committing.ddl_record.add(rows);
  if (is_noted_) abandon(id_, "", committing.ddl_record);
  context_.tables.create_table(name_, definition_, mode_, committing);
  is_noted_ = false;
}

void abandon_pending_views(Catalog& catalog) {
  Transaction record;
  for (const auto& [key, entry] : catalog.entries(kServerScope, kRunningKeys)) {
    abandon(key.substr(kRunningKeys.size()), entry.value, record);
  }
  if (!record.empty() && catalog.damage().empty()) catalog.commit(record, Durability::deferred);
}

bool has_unsettled_views(const Catalog& catalog) { return !catalog.entries(kServerScope, kAbandonedKeys).empty(); }

Task<> settle_pending_views(Coordinator& coordinator, const QueryContext& context) {
  Catalog& catalog = context.tables.catalog();
  const std::map<std::string, CatalogEntry> abandoned = catalog.entries(kServerScope, kAbandonedKeys);
  for (const auto& item : abandoned) {
    const std::string id = item.first.substr(kAbandonedKeys.size());
    if (item.second.value.empty()) {
      co_await remove_tree(coordinator, marker_of(id));
      Transaction record;
      record.erase(kServerScope, item.first);
      co_await on_worker([&] { catalog.commit(record); });
      continue;
    }
    // An empty marker fails a transaction that is still on its way. It stays until the next call.
    co_await ensure_path(coordinator, marker_of(id));
    const std::optional<Znode> marker = co_await coordinator.get(marker_of(id));
    co_await on_worker([&] { settle(id, item.second.value, marker && marker->data == kCommitted, context); });
  }
}

}  // namespace varve
