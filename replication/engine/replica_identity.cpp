#include "replication/engine/replica_identity.h"

#include "core/error.h"
#include "replication/engine/shared_definition.h"
#include "replication/log/line_reader.h"
#include "replication/replica/ledger.h"
#include "storage/catalog/catalog.h"

namespace varve {
namespace {

constexpr const char* kIdentityKey = "replica";
constexpr int kIdentityFormatVersion = 1;

}  // namespace

ReplicaIdentity ReplicaIdentity::parse(std::string_view text) {
  LineReader in(text, "The replica's identity");
  in.require_version("format version", kIdentityFormatVersion);
  return {{std::string(in.field("path")), std::string(in.field("table id"))}, std::string(in.field("name"))};
}

std::string ReplicaIdentity::text() const {
  return fmt::format("format version: {}\npath: {}\ntable id: {}\nname: {}\n", kIdentityFormatVersion, paths.root,
                     paths.id, name);
}

std::string stored_identity(const Catalog& catalog, TableId table) {
  return catalog.entry(table, kIdentityKey).value_or(CatalogEntry()).value;
}

void store_identity(TableId table, const ReplicaIdentity& identity, Transaction& record) {
  record.put(table, kIdentityKey, identity.text());
}

std::vector<ReplicaIdentity> identities_in(const Transaction& record) {
  std::vector<ReplicaIdentity> identities;
  for (const Transaction::Change& change : record.changes()) {
    const bool is_identity = change.kind == Transaction::Change::Kind::put && change.name == kIdentityKey;
    if (is_identity) identities.push_back(ReplicaIdentity::parse(change.text));
  }
  return identities;
}

void store_empty_replica(TableId table, const ReplicaIdentity& identity, std::string_view definition,
                         Transaction& record) {
  const TableDefinition local = definition_from_text(definition);
  store_identity(table, identity, record);
  LogState state{.schema_version = local.version, .definition = to_shared_text(local)};
  const Ledger ledger(table, std::move(state), Ledger::kUnknownEnd, record);
}

}  // namespace varve
