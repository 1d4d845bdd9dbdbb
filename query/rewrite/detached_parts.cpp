#include "query/rewrite/detached_parts.h"

#include <algorithm>

#include "core/error.h"
#include "core/io/bytes.h"

namespace varve {
namespace {

constexpr std::string_view kKeyPrefix = "detached/";
constexpr uint64_t kFormatVersion = 1;

std::string key_of(const PartName& name) { return std::string(kKeyPrefix) + name.text(); }

}  // namespace

std::vector<DetachedPart> list_detached_parts(const Catalog& catalog, TableId table) {
  std::vector<DetachedPart> parts;
  for (const auto& [key, entry] : catalog.entries(table, kKeyPrefix)) {
    ByteReader in(entry.value);
    const std::optional<PartName> name = PartName::parse(key.substr(kKeyPrefix.size()));
    if (!name || in.varint() != kFormatVersion) {
      throw Error(ErrorCode::NOT_IMPLEMENTED, "A newer release of Varve wrote the entry {}. Run that release.", key);
    }
    parts.push_back({{*name, entry.file}, in.fixed<int64_t>(), std::string(in.rest())});
  }
  std::ranges::sort(parts, {}, &DetachedPart::name);
  return parts;
}

void put_detached_part(Transaction& record, TableId table, const DetachedPart& part) {
  std::string value;
  ByteWriter out(value);
  out.varint(kFormatVersion);
  out.fixed(part.time);
  record.put(table, key_of(part.name), value + part.definition, part.file);
}

void erase_detached_part(Transaction& record, TableId table, const PartName& name) {
  record.erase(table, key_of(name));
}

}  // namespace varve
