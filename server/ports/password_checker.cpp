#include "server/ports/password_checker.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <boost/scope_exit.hpp>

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

}  // namespace

bool PasswordChecker::matches(const std::string& name, const UserConfig& user, std::string_view password) {
  if (password.empty()) return !user.has_password();
  if (user.password_hash) return matches_hash(name, *user.password_hash, password);
  return is_same_digest(fast_digest(password), fast_digest(user.password));
}

const PasswordChecker::Match* PasswordChecker::known_match(const std::string& name, const PasswordHash& hash) const {
  const auto match = matches_.find(name);
  return match != matches_.end() && match->second.hash == hash ? &match->second : nullptr;
}

bool PasswordChecker::matches_hash(const std::string& name, const PasswordHash& hash, std::string_view password) {
  const std::string digest = fast_digest(password, hash.salt);
  std::unique_lock lock(mutex_);
  const auto can_go_on = [&] { return known_match(name, hash) || std::ranges::count(turns_, name) == 0; };
  if (!turn_ended_.wait_for(lock, kPatience, can_go_on)) {
    throw Error(ErrorCode::TOO_MANY_SIMULTANEOUS_QUERIES, "{}: Too many passwords are being tried. Try again", name);
  }
  if (const Match* match = known_match(name, hash)) return is_same_digest(digest, match->fast_digest);

  turns_.push_back(name);
  turn_ended_.wait(lock, [&] { return turns_.front() == name; });
  BOOST_SCOPE_EXIT_ALL(&) {
    if (!lock.owns_lock()) lock.lock();
    turns_.pop_front();
    turn_ended_.notify_all();
  };
  lock.unlock();
  if (!hash.matches(password)) return false;
  lock.lock();
  matches_[name] = {hash, digest};
  return true;
}

}  // namespace varve
