#include "query/rewrite/mutation_list.h"

#include "core/error.h"
#include "core/io/bytes.h"

namespace varve {
namespace {

constexpr std::string_view kKeyPrefix = "mutation/";
constexpr size_t kMostListed = 100;

}  // namespace

std::vector<Mutation> list_mutations(const Catalog& catalog, TableId table) {
  std::vector<Mutation> mutations;
  for (const auto& [key, entry] : catalog.entries(table, kKeyPrefix)) {
    ByteReader in(entry.value);
    Mutation& mutation = mutations.emplace_back(Mutation{in.varint(), in.fixed<int64_t>()});
    while (!in.at_end()) mutation.commands.emplace_back(in.string());
  }
  return mutations;
}

void note_mutation(const Catalog& catalog, TableId table, const Mutation& mutation, Transaction& record) {
  if (mutation.commands.empty()) return;
  const std::map<std::string, CatalogEntry> listed = catalog.entries(table, kKeyPrefix);
  auto oldest = listed.begin();
  for (size_t count = listed.size(); count >= kMostListed; --count) record.erase(table, oldest++->first);

  std::string bytes;
  ByteWriter out(bytes);
  out.varint(mutation.number);
  out.fixed(mutation.create_time);
  for (const std::string& command : mutation.commands) out.string(command);
  record.put(table, fmt::format("{}{:020}", kKeyPrefix, mutation.number), std::move(bytes));
}

}  // namespace varve
