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
  std::vector<std::string> partitions;

  static TokenValue parse(std::string_view bytes) {
    ByteReader in(bytes);
    TokenValue value{in.fixed<int64_t>(), std::string(in.string())};
    while (!in.at_end()) value.partitions.emplace_back(in.string());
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

std::vector<std::string> partitions_written(const Transaction& record, TableId table) {
  std::set<std::string> partitions;
  for (const Transaction::Change& change : record.changes()) {
    if (change.kind == Transaction::Change::Kind::append_part && change.table == table) {
      partitions.insert(change.part.partition);
    }
  }
  return {partitions.begin(), partitions.end()};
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

int64_t InsertTokens::now() const {
  return std::chrono::duration_cast<std::chrono::microseconds>(clock_.now().time_since_epoch()).count();
}

std::optional<std::string> InsertTokens::find_data(const std::string& token) const {
  const std::optional<CatalogEntry> entry = catalog_.entry(table_, std::string(kKeyPrefix) + token);
  if (!entry) return std::nullopt;
  TokenValue known = TokenValue::parse(entry->value);
  if (!has_lasting_mark(token) && known.microseconds < now() - kLifetime.count()) return std::nullopt;
  return std::move(known.data);
}

bool InsertTokens::commit_once(const InsertIdentity& identity, Transaction record) {
  const std::lock_guard lock(mutex_);
  if (const std::optional<std::string> data = find_data(identity.token)) {
    if (*data == identity.data) return false;
    throw Error(ErrorCode::BAD_ARGUMENTS,
                "This insert_deduplication_token was already used with other data. Nothing was written. Give each "
                "INSERT a token of its own.");
  }
  const Sharer only{identity, partitions_written(record, table_)};
  commit_new({&only, 1}, std::move(record));
  return true;
}

std::vector<size_t> InsertTokens::commit_shared(std::span<const Sharer> sharers, Transaction record) {
  const std::lock_guard lock(mutex_);
  std::vector<size_t> known;
  for (size_t i = 0; i < sharers.size(); ++i) {
    if (sharers[i].identity && find_data(sharers[i].identity->token)) known.push_back(i);
  }
  if (known.empty()) commit_new(sharers, std::move(record));
  return known;
}

void InsertTokens::commit_new(std::span<const Sharer> sharers, Transaction record) {
  const int64_t time = now();
  const auto erase_oldest = [&](const std::deque<Token>& tokens, int64_t oldest_kept, size_t arriving) {
    size_t erased = 0;
    for (const Token& token : tokens) {
      if (token.microseconds >= oldest_kept && tokens.size() - erased + arriving <= kMaxTokens) break;
      record.erase(table_, token.key);
      ++erased;
    }
    return erased;
  };
  const size_t arriving = std::ranges::count_if(sharers, [](const Sharer& one) { return one.identity.has_value(); });
  const size_t lasting = std::ranges::count_if(
      sharers, [](const Sharer& one) { return one.identity && has_lasting_mark(one.identity->token); });
  const size_t erased_passing = erase_oldest(passing_, time - kLifetime.count(), arriving - lasting);
  const size_t erased_lasting = erase_oldest(lasting_, INT64_MIN, lasting);
  for (const auto& [identity, partitions] : sharers) {
    if (!identity) continue;
    record.put(table_, std::string(kKeyPrefix) + identity->token, TokenValue{time, identity->data, partitions}.bytes());
  }
  catalog_.commit(record);

  passing_.erase(passing_.begin(), passing_.begin() + erased_passing);
  lasting_.erase(lasting_.begin(), lasting_.begin() + erased_lasting);
  for (const auto& [identity, partitions] : sharers) {
    if (!identity) continue;
    std::deque<Token>& tokens = has_lasting_mark(identity->token) ? lasting_ : passing_;
    const Token added{time, std::string(kKeyPrefix) + identity->token};
    tokens.insert(std::ranges::upper_bound(tokens, added), added);  // Near the end, unless the clock went back.
  }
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
