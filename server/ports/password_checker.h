// server/ports/password_checker.h: tells whether a password is a user's, and by its time tells nothing else.
//
// Once a user's hash has matched, a fast digest admits that password. Every refusal costs as much as the slowest hash
// of the configuration, whether or not the user exists. The slow work takes turns at one core, and those who wait for
// it hold half of the connections at most. Whoever has the fewest attempts waiting goes first.
//
// Thread-safe.
#pragma once

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "config/users.h"

namespace varve {

struct Config;

class PasswordChecker {
 public:
  struct Attempt {
    std::string name;
    const UserConfig* user = nullptr;  // Null if there is none whom this client may be.
    std::string_view password;
    std::string_view address;
  };

  // Throws TOO_MANY_SIMULTANEOUS_QUERIES if too many other attempts are waiting.
  bool admits(const Attempt& attempt, const Config& config);

 private:
  struct Match {
    PasswordHash hash;  // A reload may give the user another.
    std::string fast_digest;
  };

  struct Waiter {
    const Attempt* attempt;
    std::pair<size_t, size_t> rank;  // How many it found here with its name and address, and with its address.
  };

  bool admits_in_turn(const Attempt& attempt, const PasswordHash& slowest, size_t most_waiters);

  // Both require mutex_.
  bool has_matched(const Attempt& attempt, const std::string& digest) const;
  std::list<Waiter>::iterator join(const Attempt& attempt, size_t most_waiters);

  std::mutex mutex_;
  std::condition_variable core_freed_;
  std::list<Waiter> waiters_;  // By rank and then by age, with the one that is being hashed.
  const Attempt* hashing_ = nullptr;
  std::map<std::string, Match> matches_;
};

}  // namespace varve
