#include "config/config_file.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <sstream>

#include "config/entry.h"
#include "core/error.h"

namespace varve {
namespace {

constexpr auto kReloadableKeys =
    std::to_array<std::string_view>({"allowed_hosts", "clusters", "log_level", "tls", "users"});

bool is_reloadable(const std::string& key) { return std::ranges::count(kReloadableKeys, key) > 0; }

std::string read_text(const std::string& path) {
  std::ifstream file(path);
  std::ostringstream text;
  if (file.peek() != EOF) text << file.rdbuf();
  if (!file.is_open() || file.bad()) {
    throw Error(ErrorCode::CANNOT_OPEN_FILE, "Cannot read the configuration file {}: {}.", path, std::strerror(errno));
  }
  return text.str();
}

}  // namespace

ConfigFile::ConfigFile(std::string path) : path_(std::move(path)), text_at_start_(read_text(path_)) {}

Config ConfigFile::at_start() const { return parse_config(text_at_start_, path_); }

ConfigFile::Reread ConfigFile::reread() const {
  const ConfigEntry now = ConfigEntry::parse(read_text(path_), path_);
  read_config(now);  // A mistake in any key would stop the next start.

  const ConfigEntry start = ConfigEntry::parse(text_at_start_, path_);
  std::vector<std::string> changed = start.keys_that_differ(now);
  std::erase_if(changed, is_reloadable);
  try {
    return {read_config(start.with_members_of(now, is_reloadable)), std::move(changed)};
  } catch (Error& error) {
    error.add_place("With the keys that stay as they are until a restart");
    throw;
  }
}

}  // namespace varve
