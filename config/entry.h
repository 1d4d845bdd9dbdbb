// config/entry.h: one value of a YAML file, with the key and the line that an error about it must name.
#pragma once

#include <yaml-cpp/node/node.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/error_codes.h"

namespace varve {

// Every accessor throws if the value has another shape. Errors never quote a value, which may be a secret.
class ConfigEntry {
 public:
  using Readers = std::map<std::string, std::function<void(const ConfigEntry&)>>;

  static ConfigEntry parse(const std::string& yaml, std::string_view file_name);

  const std::string& key() const { return key_; }

  // ${NAME} is replaced by that environment variable, after parsing, so its value is never read as YAML.
  // ${NAME:-default} has a value for when it is unset or empty, and $${ stands for ${.
  std::string text() const;
  uint64_t number(uint64_t minimum, uint64_t maximum) const;
  std::vector<ConfigEntry> items() const;
  std::vector<ConfigEntry> members() const;

  // Hands each member to the reader for its key. A key with no reader is an error.
  void read_members(const Readers& readers) const;

  // The keys that only one of the two has, or whose values differ. Layout, comments and the order of keys do not count.
  std::vector<std::string> keys_that_differ(const ConfigEntry& other) const;

  // Has the members of `other` whose keys are `taken`, and its own for all other keys.
  ConfigEntry with_members_of(const ConfigEntry& other, const std::function<bool(const std::string&)>& taken) const;

  [[noreturn]] void fail(std::string_view problem, ErrorCode code = ErrorCode::INVALID_CONFIG_PARAMETER) const;

 private:
  ConfigEntry(const YAML::Node& node, std::string file_name);
  ConfigEntry child(const YAML::Node& node, std::string path, int line) const;
  std::string variable(std::string_view reference) const;
  bool has_value_of(const ConfigEntry& other) const;

  YAML::Node node_;
  std::string file_name_;
  std::string path_;  // "zookeeper.hosts".
  std::string key_;
  int line_ = 1;
};

}  // namespace varve
