#include "config/users.h"

#include <algorithm>

#include "config/entry.h"
#include "config/right.h"

namespace varve {
namespace {

using Entry = const ConfigEntry&;

PasswordHash read_password_hash(Entry entry) {
  std::optional<PasswordHash> hash = PasswordHash::parse(entry.text());
  if (!hash) entry.fail("must be the line that `varve hash-password` prints.");
  return *std::move(hash);
}

std::vector<Network> read_networks(Entry entry) {
  std::vector<Network> networks;
  for (Entry item : entry.items()) {
    const std::optional<Network> network = Network::parse(item.text());
    if (!network) item.fail("must be an IP address or a network, such as 10.0.0.0/8. It cannot be a host's name.");
    networks.push_back(*network);
  }
  return networks;
}

DatabaseRights read_rights(Entry entry) {
  DatabaseRights rights;
  for (Entry member : entry.members()) {
    if (member.key() == "system") member.fail("cannot be given: what a user sees there follows from the other rights.");
    const auto* name = std::ranges::find(kRightNames, member.text());
    if (name == kRightNames.end()) member.fail("must be none, read, write or admin.");
    rights[member.key()] = static_cast<Right>(name - kRightNames.begin());
  }
  return rights;
}

UserConfig read_user(Entry entry) {
  UserConfig user;
  entry.read_members({
      {"password", [&](Entry value) { user.password = value.text(); }},
      {"password_hash", [&](Entry value) { user.password_hash = read_password_hash(value); }},
      {"networks", [&](Entry value) { user.networks = read_networks(value); }},
      {"rights", [&](Entry value) { user.rights = read_rights(value); }},
  });
  if (user.password_hash && !user.password.empty()) entry.fail("takes a 'password' or a 'password_hash', not both.");
  return user;
}

}  // namespace

std::map<std::string, UserConfig> read_users(const ConfigEntry& entry) {
  std::map<std::string, UserConfig> users;
  for (Entry member : entry.members()) users.emplace(member.key(), read_user(member));
  if (users.empty()) entry.fail("needs at least one user.");
  return users;
}

}  // namespace varve
