#include "query/table/insert_tokens.h"

#include <algorithm>

#include "core/io/bytes.h"
#include "query/table/committer.h"

namespace varve {
namespace {

constexpr std::string_view kKeyPrefix = "token/";
constexpr size_t kMaxTokens = 10'000;
constexpr std::chrono::microseconds kLifetime = std::chrono::hours(1);

// An entry's value: when the token was committed, and the hash of its data.
struct TokenValue {
  int64_t microseconds = 0;
  std::string data;

  static TokenValue parse(std::string_view bytes) {
    ByteReader in(bytes);
    const auto microseconds = in.fixed<int64_t>();
    return {microseconds, std::string(in.rest())};
  }

  std::string bytes() const {
    std::string bytes;
    ByteWriter(bytes).fixed(microseconds);
    return bytes + data;
  }
};

}  // namespace

InsertTokens::InsertTokens(Catalog& catalog, TableId table, Clock& clock)
    : catalog_(catalog), table_(table), clock_(clock) {
  for (const auto& [key, entry] : catalog_.entries(table_, kKeyPrefix)) {
    tokens_.push_back({TokenValue::parse(entry.value).microseconds, key});
  }
  std::ranges::sort(tokens_);
}

bool InsertTokens::commit_once(const InsertIdentity& identity, Transaction record) {
  const std::lock_guard lock(mutex_);
  const int64_t now = std::chrono::duration_cast<std::chrono::microseconds>(clock_.now().time_since_epoch()).count();
  const int64_t oldest_kept = now - kLifetime.count();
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
  for (const Token& token : tokens_) {
    if (token.microseconds >= oldest_kept && tokens_.size() - expired < kMaxTokens) break;
    record.erase(table_, token.key);
    ++expired;
  }
  record.put(table_, key, TokenValue{now, identity.data}.bytes());
  catalog_.commit(record);

  tokens_.erase(tokens_.begin(), tokens_.begin() + expired);
  Token added{now, key};
  tokens_.insert(std::ranges::upper_bound(tokens_, added), added);  // At the end, unless the clock went back.
  return true;
}

void InsertTokens::commit_and_forget(Transaction record) {
  const std::lock_guard lock(mutex_);
  for (const Token& token : tokens_) record.erase(table_, token.key);
  catalog_.commit(record);
  tokens_.clear();
}

}  // namespace varve
