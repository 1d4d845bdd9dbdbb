// server/statements/sessions.h: the sessions that clients name, which keep SET and USE between requests.
//
// A session belongs to one user and serves one statement at a time. Thread-safe.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "query/table/context.h"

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

  explicit Sessions(const Clock& clock) : clock_(clock) {}

  // The session is in use until the pointer is let go, which must precede the end of this object.
  std::shared_ptr<Session> acquire(const SessionRequest& request);

 private:
  using Time = std::chrono::steady_clock::time_point;
  static constexpr Time kInUse = Time::max();

  struct Entry {
    Session session;
    Time expiry;
  };

  void forget_expired(Time now);

  const Clock& clock_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, Entry> entries_;  // By user and id.
  Time next_cleaning_;
};

// What a session, or a request without one, starts from.
Session new_session();

}  // namespace varve
