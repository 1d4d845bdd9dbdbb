#include "query/table/insert_tokens.h"

#include <algorithm>

#include "core/io/bytes.h"
#include "query/table/committer.h"
#include "query/table/lasting_token.h"

namespace varve {
namespace {

constexpr std::string_view kKeyPrefix = "token/";
constexpr size_t kMaxTokens = 10'000;
constexpr std::chrono::microseconds kLifetime = std::chrono::hours(1);

// An entry's value: when the token was committed, the hash of its data, and where its rows went.
struct TokenValue {
  int64_t microseconds = 0;
  std::string data;
  std::set<std::string> partitions;

  static TokenValue parse(std::string_view bytes) {
    ByteReader in(bytes);
    TokenValue value{in.fixed<int64_t>(), std::string(in.string())};
    while (!in.at_end()) value.partitions.emplace(in.string());
    return value;
  }

  std::string bytes() const {
    std::string bytes;
    ByteWriter out(bytes);
    out.fixed(microseconds);
    out.string(data);
    for (const std::string& partition : partitions) out.string(partition);
    return bytes;
  }
};

std::set<std::string> partitions_written(const Transaction& record, TableId table) {
  std::set<std::string> partitions;
  for (const Transaction::Change& change : record.changes()) {
    if (change.kind == Transaction::Change::Kind::append_part && change.table == table) {
      partitions.insert(change.part.partition);
    }
  }
  return partitions;
}

}  // namespace

InsertTokens::InsertTokens(Catalog& catalog, TableId table, Clock& clock)
    : catalog_(catalog), table_(table), clock_(clock) {
  for (const auto& [key, entry] : catalog_.entries(table_, kKeyPrefix)) {
    std::deque<Token>& tokens = has_lasting_mark(key.substr(kKeyPrefix.size())) ? lasting_ : passing_;
    tokens.push_back({TokenValue::parse(entry.value).microseconds, key});
  }
  std::ranges::sort(passing_);
  std::ranges::sort(lasting_);
}

bool InsertTokens::commit_once(const InsertIdentity& identity, Transaction record) {
  const std::lock_guard lock(mutex_);
  const int64_t now = std::chrono::duration_cast<std::chrono::microseconds>(clock_.now().time_since_epoch()).count();
  const bool is_lasting = has_lasting_mark(identity.token);
  std::deque<Token>& tokens = is_lasting ? lasting_ : passing_;
  const int64_t oldest_kept = is_lasting ? INT64_MIN : now - kLifetime.count();
  const std::string key = std::string(kKeyPrefix) + identity.token;
  if (const std::optional<CatalogEntry> entry = catalog_.entry(table_, key)) {
    const TokenValue known = TokenValue::parse(entry->value);
    if (known.microseconds >= oldest_kept) {
      if (known.data == identity.data) return false;
      throw Error(ErrorCode::BAD_ARGUMENTS,
                  "This insert_deduplication_token was already used with other data. Nothing was written. Give each "
                  "INSERT a token of its own.");
    }
  }

  size_t expired = 0;
  for (const Token& token : tokens) {
    if (token.microseconds >= oldest_kept && tokens.size() - expired < kMaxTokens) break;
    record.erase(table_, token.key);
    ++expired;
  }
  record.put(table_, key, TokenValue{now, identity.data, partitions_written(record, table_)}.bytes());
  catalog_.commit(record);

  tokens.erase(tokens.begin(), tokens.begin() + expired);
  Token added{now, key};
  tokens.insert(std::ranges::upper_bound(tokens, added), added);  // At the end, unless the clock went back.
  return true;
}

void InsertTokens::commit_and_forget(Transaction record, const std::optional<std::set<std::string>>& partitions) {
  const std::lock_guard lock(mutex_);
  const auto is_forgotten = [&](const Token& token) {
    if (!partitions) return true;
    const std::optional<CatalogEntry> entry = catalog_.entry(table_, token.key);
    return entry && std::ranges::any_of(TokenValue::parse(entry->value).partitions,
                                        [&](const std::string& written) { return partitions->contains(written); });
  };
  std::deque<Token> kept;
  for (const Token& token : passing_) is_forgotten(token) ? record.erase(table_, token.key) : kept.push_back(token);
  if (!partitions) {
    for (const Token& token : lasting_) record.erase(table_, token.key);
  }
  if (!record.empty()) catalog_.commit(record);
  passing_ = std::move(kept);
  if (!partitions) lasting_.clear();
}

}  // namespace varve
