// server/statements/sessions.h: the sessions that clients name, which keep SET and USE between requests.
//
// A session belongs to one user and serves one statement at a time. They outlive their statements, so together they
// have a share of memory of their own. Thread-safe.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "query/table/context.h"
#include "sql/parser.h"

namespace varve {

class Clock;

struct SessionRequest {
  std::string user;
  std::string id;
  std::chrono::seconds timeout{60};  // How long it lasts after this statement.
  bool must_exist = false;
};

class Sessions {
 public:
  static constexpr size_t kMaxSessions = 100'000;
  static constexpr size_t kMaxIdBytes = 1024;
  static constexpr std::chrono::seconds kMaxTimeout{3600};

  Sessions(const Clock& clock, size_t server_memory) : clock_(clock), max_bytes_(server_memory / 8) {}

  // The session is in use until the pointer is let go, which must precede the end of this object.
  std::shared_ptr<Session> acquire(const SessionRequest& request);

  // These two are for an acquired session.

  // Makes room for `settings`, and adds `parameters`. Throws MEMORY_LIMIT_EXCEEDED, as does acquire() for a new one.
  void set(const SessionRequest& request, const Settings& settings, const QueryParameters& parameters);
  const QueryParameters& parameters(const SessionRequest& request);

 private:
  using Time = std::chrono::steady_clock::time_point;
  static constexpr Time kInUse = Time::max();

  struct Entry {
    Session session;
    Time expiry;
    size_t bytes = 0;
    QueryParameters parameters;
  };

  // Both require mutex_.
  void forget_expired(Time now);
  void recount(size_t old_bytes, size_t new_bytes);

  const Clock& clock_;
  const size_t max_bytes_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, Entry> entries_;  // By user and id.
  size_t bytes_ = 0;                                              // Of entries_.
  Time next_cleaning_;
};

// What a session, or a request without one, starts from.
Session new_session();

}  // namespace varve
