#include "server/statements/sessions.h"

#include "core/error.h"
#include "core/run/clock.h"
#include "core/text/strings.h"
#include "query/table/tables.h"

namespace varve {
namespace {

void check(const SessionRequest& request) {
  if (request.id.empty()) throw Error(ErrorCode::SESSION_ID_EMPTY, "session_id is empty");
  if (request.id.size() > Sessions::kMaxIdBytes) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "session_id may have at most {} bytes", Sessions::kMaxIdBytes);
  }
}

}  // namespace

Session new_session() { return {.database = std::string(kDefaultDatabase)}; }

std::shared_ptr<Session> Sessions::acquire(const SessionRequest& request) {
  check(request);
  const std::lock_guard lock(mutex_);
  const Time now = clock_.monotonic();
  forget_expired(now);

  const std::pair key(request.user, request.id);
  const auto found = entries_.find(key);
  if (found == entries_.end() || found->second.expiry <= now) {
    if (request.must_exist) {
      throw Error(ErrorCode::SESSION_NOT_FOUND, "Session {} does not exist, or has expired", quote_string(request.id));
    }
    if (entries_.size() >= kMaxSessions) {
      throw Error(ErrorCode::LIMIT_EXCEEDED, "The server has {} sessions. Reuse them, or lower session_timeout",
                  kMaxSessions);
    }
    entries_[key] = {.session = new_session()};
  }
  Entry& entry = entries_[key];
  if (std::exchange(entry.expiry, kInUse) == kInUse) {
    throw Error(ErrorCode::SESSION_IS_LOCKED, "Session {} is running another statement. Give each thread its own",
                quote_string(request.id));
  }
  return {&entry.session, [this, &entry, timeout = request.timeout](Session*) {
            const std::lock_guard release_lock(mutex_);
            entry.expiry = clock_.monotonic() + timeout;
          }};
}

void Sessions::forget_expired(Time now) {
  if (now < next_cleaning_) return;
  next_cleaning_ = now + std::chrono::seconds(1);
  std::erase_if(entries_, [&](const auto& entry) { return entry.second.expiry <= now; });
}

}  // namespace varve
