#include "server/ports/password_checker.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <boost/scope_exit.hpp>

#include "config/config.h"
#include "core/error.h"

namespace varve {
namespace {

constexpr std::chrono::seconds kPatience{5};

std::string fast_digest(std::string_view password, std::string_view salt = "") {
  const std::string salted = std::string(salt).append(password);
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(salted.data()), salted.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

// Takes the same time however much of a guess is right.
bool is_same_digest(const std::string& left, const std::string& right) {
  return CRYPTO_memcmp(left.data(), right.data(), SHA256_DIGEST_LENGTH) == 0;
}

const PasswordHash* slowest_hash(const Config& config) {
  const PasswordHash* slowest = nullptr;
  for (const auto& [name, user] : config.users) {
    if (user.password_hash && (!slowest || user.password_hash->rounds > slowest->rounds))
      slowest = &*user.password_hash;
  }
  return slowest;
}

const PasswordHash* hash_of(const PasswordChecker::Attempt& attempt) {
  return attempt.user && attempt.user->password_hash ? &*attempt.user->password_hash : nullptr;
}

// Computes as many rounds as `slowest` has more than `tried`, which may be null.
void spend_rest(PasswordHash slowest, const PasswordHash* tried, std::string_view password) {
  slowest.rounds -= tried ? tried->rounds : 0;
  if (slowest.rounds > 0) slowest.matches(password);
}

[[noreturn]] void fail_busy(const std::string& name) {
  throw Error(ErrorCode::TOO_MANY_SIMULTANEOUS_QUERIES, "{}: Too many passwords are being tried. Try again", name);
}

}  // namespace

bool PasswordChecker::admits(const Attempt& attempt, const Config& config) {
  const UserConfig* user = attempt.user;
  if (attempt.password.empty()) return user && !user->has_password();
  const bool is_same = is_same_digest(fast_digest(attempt.password), fast_digest(user ? user->password : ""));
  if (is_same && user && !user->password_hash) return true;
  const PasswordHash* slowest = slowest_hash(config);
  return slowest && admits_in_turn(attempt, *slowest, std::max<size_t>(config.max_connections / 2, 1));
}

bool PasswordChecker::admits_in_turn(const Attempt& attempt, const PasswordHash& slowest, size_t most_waiters) {
  const PasswordHash* hash = hash_of(attempt);
  const std::string digest = fast_digest(attempt.password, hash ? hash->salt : "");
  std::unique_lock lock(mutex_);
  if (has_matched(attempt, digest)) return true;

  const auto place = join(attempt, most_waiters);
  BOOST_SCOPE_EXIT_ALL(&) {
    if (!lock.owns_lock()) lock.lock();
    waiters_.erase(place);
    if (hashing_ == &attempt) hashing_ = nullptr;
    if (!hashing_) core_freed_.notify_all();
  };
  const auto can_go_on = [&] { return has_matched(attempt, digest) || (!hashing_ && place == waiters_.begin()); };
  if (!core_freed_.wait_for(lock, kPatience, can_go_on)) fail_busy(attempt.name);
  if (has_matched(attempt, digest)) return true;

  hashing_ = &attempt;
  lock.unlock();
  if (!hash || !hash->matches(attempt.password)) {
    spend_rest(slowest, hash, attempt.password);
    return false;
  }
  lock.lock();
  matches_[attempt.name] = {*hash, digest};
  return true;
}

bool PasswordChecker::has_matched(const Attempt& attempt, const std::string& digest) const {
  const PasswordHash* hash = hash_of(attempt);
  const auto match = matches_.find(attempt.name);
  return hash && match != matches_.end() && match->second.hash == *hash &&
         is_same_digest(digest, match->second.fast_digest);
}

std::list<PasswordChecker::Waiter>::iterator PasswordChecker::join(const Attempt& attempt, size_t most_waiters) {
  size_t of_address = 0;
  size_t of_name = 0;
  for (const Waiter& other : waiters_) {
    if (other.attempt->address != attempt.address) continue;
    ++of_address;
    of_name += other.attempt->name == attempt.name;
  }
  // No client takes more places than it leaves free, so there is room for another address, and for another name.
  if (waiters_.size() + of_address + of_name >= most_waiters) fail_busy(attempt.name);
  const Waiter waiter{&attempt, {of_name, of_address}};
  return waiters_.insert(std::ranges::upper_bound(waiters_, waiter.rank, {}, &Waiter::rank), waiter);
}

}  // namespace varve
