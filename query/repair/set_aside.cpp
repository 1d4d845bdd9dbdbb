#include "query/repair/set_aside.h"

#include <algorithm>

#include "core/error.h"
#include "core/io/bytes.h"
#include "core/log.h"

namespace varve {
namespace {

constexpr std::string_view kKeyPrefix = "set-aside/";
constexpr uint64_t kFormatVersion = 1;

std::string key_of(std::string_view label) { return std::string(kKeyPrefix).append(label); }

// For a file that has been put back from a backup.
void forget_damage(const Catalog& catalog, TableId table, const ActivePart& part, Transaction& record) {
  for (const SetAsidePart& listed : list_set_aside(catalog, table)) {
    if (listed.reason == kBrokenReason && listed.file->id() == part.file->id()) erase_set_aside(table, listed, record);
  }
}

}  // namespace

std::vector<SetAsidePart> list_set_aside(const Catalog& catalog, TableId table) {
  std::vector<SetAsidePart> parts;
  for (const auto& [key, entry] : catalog.entries(table, kKeyPrefix)) {
    ByteReader in(entry.value);
    if (in.varint() != kFormatVersion) {
      throw Error(ErrorCode::NOT_IMPLEMENTED, "A newer release of Varve wrote the entry {}. Run that release.", key);
    }
    SetAsidePart& part = parts.emplace_back();
    part.name = PartName::parse(in.string()).value();
    part.time = in.fixed<int64_t>();
    for (std::string* text : {&part.definition, &part.reason, &part.detail}) *text = in.string();
    part.file = entry.file;
    part.label = key.substr(kKeyPrefix.size());
  }
  return parts;
}

bool set_aside(const Catalog& catalog, TableId table, const SetAsidePart& part, Transaction& record) {
  const std::string plain_key = key_of(part.reason + '_' + part.name.text());
  const std::map<std::string, CatalogEntry> namesakes = catalog.entries(table, plain_key);
  const auto has_the_file = [&](const auto& item) { return item.second.file->id() == part.file->id(); };
  if (std::ranges::any_of(namesakes, has_the_file)) return false;
  std::string key = plain_key;
  for (int tries = 1; namesakes.contains(key); ++tries) key = fmt::format("{}_try{}", plain_key, tries);

  std::string value;
  ByteWriter out(value);
  out.varint(kFormatVersion);
  out.string(part.name.text());
  out.fixed(part.time);
  for (const std::string* text : {&part.definition, &part.reason, &part.detail}) out.string(*text);
  record.put(table, std::move(key), std::move(value), part.file);
  return true;
}

void copy_set_aside(const Catalog& catalog, TableId from, TableId to, Transaction& record) {
  for (const auto& [key, entry] : catalog.entries(from, kKeyPrefix)) record.put(to, key, entry.value, entry.file);
}

void erase_set_aside(TableId table, const SetAsidePart& part, Transaction& record) {
  record.erase(table, key_of(part.label));
}

std::string check_part(Catalog& catalog, const TableState& table, const ActivePart& part, int64_t now,
                       const std::function<void()>& between_pieces) {
  const bool was_sound = part.file->health() == DataFile::Health::sound;
  const std::string damage = part.file->check(between_pieces);
  Transaction record;
  if (damage.empty() && !was_sound) forget_damage(catalog, table.id, part, record);
  if (!damage.empty()) {
    log::error("Part {} of table {}.{}: {}", part.name.text(), table.database, table.name, damage);
    set_aside(catalog, table.id, {{part, now, *table.definition}, std::string(kBrokenReason), damage}, record);
  }
  try {
    if (!record.empty()) catalog.commit(record);
  } catch (const Error& error) {
    log::warning("What the check of part {} found was not recorded. {}", part.name.text(), error.message());
  }
  return damage;
}

}  // namespace varve
