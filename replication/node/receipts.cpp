#include "replication/node/receipts.h"

#include <fmt/core.h>

#include <charconv>

#include "core/text/strings.h"
#include "replication/log/draft.h"
#include "replication/replica/statements/plain_parts.h"

namespace varve {
namespace {

constexpr std::string_view kLabel = "committed:";

}  // namespace

Receipts Receipts::parse(std::string_view commit_znode) {
  Receipts receipts;
  for (const std::string_view line : split(commit_znode, '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() != 3 || words[0] != kLabel) continue;
    uint64_t checksum = 0;
    std::from_chars(words[2].begin(), words[2].end(), checksum, 16);
    if (const std::optional<TableId> table = TableId::parse(words[1])) receipts.inserts_.emplace(*table, checksum);
  }
  return receipts;
}

std::string Receipts::text() const {
  std::string text;
  for (const auto& [table, checksum] : inserts_) text += fmt::format("{} {} {:016x}\n", kLabel, table.text(), checksum);
  return text;
}

void Receipts::add_inserts(TableId table, const LogDraft& draft) {
  for (const LogEntry& entry : draft.entries()) {
    if (entry.kind == EntryKind::insert) inserts_.emplace(table, entry.parts.front().checksum);
  }
}

void Receipts::drop_settled(const Catalog& catalog) {
  std::erase_if(inserts_, [&](const auto& insert) { return !has_plain_parts(catalog, insert.first, insert.second); });
}

}  // namespace varve
