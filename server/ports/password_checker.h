// server/ports/password_checker.h: tells whether a password is a user's, and seldom pays for a slow hash to do so.
//
// Once a user's hash has matched, a fast digest of that password answers for all later guesses, right or wrong. Until
// then users take turns at one core, so guesses at one user hold up another by one hash at most.
//
// Thread-safe.
#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "config/users.h"

namespace varve {

class PasswordChecker {
 public:
  // Throws TOO_MANY_SIMULTANEOUS_QUERIES if too many other guesses at that user are waiting.
  bool matches(const std::string& name, const UserConfig& user, std::string_view password);

 private:
  struct Match {
    PasswordHash hash;  // A reload may give the user another.
    std::string fast_digest;
  };

  bool matches_hash(const std::string& name, const PasswordHash& hash, std::string_view password);
  const Match* known_match(const std::string& name, const PasswordHash& hash) const;  // Requires mutex_.

  std::mutex mutex_;
  std::condition_variable turn_ended_;
  std::deque<std::string> turns_;  // Each user at most once. The first one's hash is being computed.
  std::map<std::string, Match> matches_;
};

}  // namespace varve
