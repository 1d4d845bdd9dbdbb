// config/users.h: the `users` of the configuration. docs/security.md is their manual.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/network.h"
#include "config/password_hash.h"

namespace varve {

class ConfigEntry;
enum class Right;

struct UserConfig {
  std::string password;  // Empty if there is a hash.
  std::optional<PasswordHash> password_hash;
  std::optional<std::vector<Network>> networks;                     // Without it, every address.
  std::optional<std::map<std::string, Right, std::less<>>> rights;  // Without it, the user is a server admin.

  bool has_password() const { return !password.empty() || password_hash; }
};

std::map<std::string, UserConfig> read_users(const ConfigEntry& entry);

}  // namespace varve
