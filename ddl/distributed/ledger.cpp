#include "ddl/distributed/ledger.h"

#include <algorithm>

namespace varve {
namespace {

// The key ends in the entry's id. The value is a serial number on a line of its own, and then the outcome.
constexpr std::string_view kKeyPrefix = "ddl/v1/executed/";

std::string key_of(const std::string& entry_id) { return std::string(kKeyPrefix) + entry_id; }

uint64_t serial_of(const CatalogEntry& record) { return std::stoull(record.value); }

}  // namespace

std::optional<DdlOutcome> recorded_outcome(const Catalog& catalog, const std::string& entry_id) {
  const auto record = catalog.entry(kServerScope, key_of(entry_id));
  if (!record) return std::nullopt;
  return DdlOutcome::parse(std::string_view(record->value).substr(record->value.find('\n') + 1));
}

Transaction outcome_record(const Catalog& catalog, const std::string& entry_id, const DdlOutcome& outcome) {
  const auto records = catalog.entries(kServerScope, kKeyPrefix);
  uint64_t serial = 0;
  for (const auto& [key, record] : records) serial = std::max(serial, serial_of(record) + 1);

  Transaction changes;
  for (const auto& [key, record] : records) {
    if (serial_of(record) + kKeptDdlEntries <= serial) changes.erase(kServerScope, key);
  }
  changes.put(kServerScope, key_of(entry_id), fmt::format("{}\n{}", serial, outcome.text()));
  return changes;
}

}  // namespace varve
