// config/password_hash.h: a salted hash of a password, as pbkdf2-sha256:ROUNDS:SALT:DIGEST with the last two in hex.
//
// of() and matches() are slow on purpose: they take some tenths of a second.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace varve {

struct PasswordHash {
  static PasswordHash of(std::string_view password);  // With a new salt.
  static std::optional<PasswordHash> parse(std::string_view text);

  std::string text() const;
  bool matches(std::string_view password) const;
  bool operator==(const PasswordHash&) const = default;

  int rounds = 0;
  std::string salt;
  std::string digest;
};

}  // namespace varve
