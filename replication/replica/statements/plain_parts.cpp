#include "replication/replica/statements/plain_parts.h"

#include "query/rewrite/waiting_parts.h"
#include "replication/coordinator/coordinator.h"
#include "replication/replica/replica.h"
#include "storage/catalog/catalog.h"

namespace varve {
namespace {

// The part's number follows. The value is the table's id, a space, and the partition.
std::string key_prefix(uint64_t checksum) { return fmt::format("{}{}/", kWaitingPartKeys, checksum); }

}  // namespace

bool has_plain_parts(const Catalog& catalog, TableId replicated_table, uint64_t checksum) {
  return !catalog.entries(replicated_table, key_prefix(checksum)).empty();
}

void keep_plain_parts(const Replica& replica, uint64_t checksum, const std::vector<PlainPart>& parts,
                      Transaction& record) {
  drop_plain_parts(replica, checksum, record);  // Those of an earlier try.
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto& [table, part] = parts[i];
    record.put(replica.local_id, sequence_name(key_prefix(checksum), i), table.text() + ' ' + part.partition,
               part.file);
  }
}

void show_plain_parts(const Replica& replica, uint64_t checksum, Transaction& record) {
  for (const auto& [key, entry] : replica.catalog.entries(replica.local_id, key_prefix(checksum))) {
    const size_t space = entry.value.find(' ');
    const std::optional<TableId> table = TableId::parse(entry.value.substr(0, space));
    if (table && replica.catalog.snapshot()->find_table(*table)) {
      record.append_part(*table, entry.value.substr(space + 1), entry.file);
    }
    record.erase(replica.local_id, key);
  }
}

void drop_plain_parts(const Replica& replica, uint64_t checksum, Transaction& record) {
  for (const auto& [key, entry] : replica.catalog.entries(replica.local_id, key_prefix(checksum))) {
    record.erase(replica.local_id, key);
  }
}

}  // namespace varve
