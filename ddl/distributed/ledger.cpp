#include "ddl/distributed/ledger.h"

#include <algorithm>

#include "core/text/strings.h"
#include "replication/coordinator/coordinator.h"

namespace varve {
namespace {

// The key ends in the entry's id. The value is a line and then the outcome. The line has a serial number, and may go
// on with the time and the escaped path.
constexpr std::string_view kKeyPrefix = "ddl/v1/executed/";

std::string key_of(const std::string& entry_id) { return std::string(kKeyPrefix) + entry_id; }

uint64_t serial_of(const CatalogEntry& record) { return std::stoull(record.value); }

DdlRecord parse_record(std::string_view value) {
  const size_t line_end = value.find('\n');
  DdlRecord run{DdlOutcome::parse(value.substr(line_end + 1))};
  const std::vector<std::string_view> fields = split(value.substr(0, line_end), ' ');
  if (fields.size() > 1) run.queued_ms = std::stoll(std::string(fields[1]));
  if (fields.size() > 2) run.replicated_path = unescape_znode_name(fields[2]);
  return run;
}

}  // namespace

std::optional<DdlRecord> recorded_run(const Catalog& catalog, const std::string& entry_id) {
  const auto record = catalog.entry(kServerScope, key_of(entry_id));
  return record ? std::optional(parse_record(record->value)) : std::nullopt;
}

Transaction record_run(const Catalog& catalog, const std::string& entry_id, const DdlRecord& run) {
  const auto records = catalog.entries(kServerScope, kKeyPrefix);
  uint64_t serial = 0;
  for (const auto& [key, record] : records) serial = std::max(serial, serial_of(record) + 1);

  Transaction changes;
  for (const auto& [key, record] : records) {
    if (serial_of(record) + kKeptDdlEntries <= serial) changes.erase(kServerScope, key);
  }
  changes.put(
      kServerScope, key_of(entry_id),
      fmt::format("{} {} {}\n{}", serial, run.queued_ms, escape_znode_name(run.replicated_path), run.outcome.text()));
  return changes;
}

bool is_beyond_memory(const Catalog& catalog, int64_t queued_ms) {
  const auto records = catalog.entries(kServerScope, kKeyPrefix);
  const auto is_later = [&](const auto& record) { return parse_record(record.second.value).queued_ms > queued_ms; };
  return records.size() >= kKeptDdlEntries && std::all_of(records.begin(), records.end(), is_later);
}

std::map<std::string, std::string> outcome_entries(const Catalog& catalog) {
  std::map<std::string, std::string> values;
  for (auto& [key, record] : catalog.entries(kServerScope, kKeyPrefix)) {
    values.emplace_hint(values.end(), key, std::move(record.value));
  }
  return values;
}

}  // namespace varve
