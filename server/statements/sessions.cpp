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

size_t bytes_of(const SessionRequest& request) { return sizeof(Session) + request.user.size() + request.id.size(); }

size_t bytes_of(const QueryParameters::value_type& parameter) {
  constexpr size_t kNodeBytes = 128;
  return kNodeBytes + parameter.first.size() + parameter.second.size();
}

}  // namespace

Session new_session() { return {.database = std::string(kDefaultDatabase)}; }

std::shared_ptr<Session> Sessions::acquire(const SessionRequest& request) {
  check(request);
  const std::lock_guard lock(mutex_);
  const Time now = clock_.monotonic();
  forget_expired(now);

  const std::pair key(request.user, request.id);
  if (const auto old = entries_.find(key); old != entries_.end() && old->second.expiry <= now) {
    bytes_ -= old->second.bytes;
    entries_.erase(old);
  }
  if (!entries_.contains(key)) {
    if (request.must_exist) {
      throw Error(ErrorCode::SESSION_NOT_FOUND, "Session {} does not exist, or has expired", quote_string(request.id));
    }
    if (entries_.size() >= kMaxSessions) {
      throw Error(ErrorCode::LIMIT_EXCEEDED, "The server has {} sessions. Reuse them, or lower session_timeout",
                  kMaxSessions);
    }
    recount(0, bytes_of(request));
    entries_[key] = {.session = new_session(), .bytes = bytes_of(request)};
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

void Sessions::set(const SessionRequest& request, const Settings& settings, const QueryParameters& parameters) {
  size_t bytes = bytes_of(request);
  for (const auto& parameter : parameters) bytes += bytes_of(parameter);
  for (const auto& parameter : this->parameters(request))
    bytes += parameters.contains(parameter.first) ? 0 : bytes_of(parameter);
  for (const SettingDescription& setting : settings.describe()) {
    if (setting.value != setting.default_value) bytes += setting.value.size();
  }
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_.at({request.user, request.id});
  recount(entry.bytes, bytes);
  entry.bytes = bytes;
  for (const auto& [name, value] : parameters) entry.parameters[name] = value;
}

const QueryParameters& Sessions::parameters(const SessionRequest& request) {
  const std::lock_guard lock(mutex_);
  return entries_.at({request.user, request.id}).parameters;
}

void Sessions::recount(size_t old_bytes, size_t new_bytes) {
  if (bytes_ - old_bytes + new_bytes > max_bytes_) {
    throw Error(ErrorCode::MEMORY_LIMIT_EXCEEDED,
                "Sessions may take {}, an eighth of max_server_memory. Reuse them, or lower session_timeout",
                readable_size(max_bytes_));
  }
  bytes_ = bytes_ - old_bytes + new_bytes;
}

void Sessions::forget_expired(Time now) {
  if (now < next_cleaning_) return;
  next_cleaning_ = now + std::chrono::seconds(1);
  std::erase_if(entries_, [&](const auto& entry) {
    const bool has_expired = entry.second.expiry <= now;
    if (has_expired) bytes_ -= entry.second.bytes;
    return has_expired;
  });
}

}  // namespace varve
