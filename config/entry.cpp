#include "config/entry.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "config/quantity.h"
#include "core/error.h"
#include "core/text/strings.h"

namespace varve {

ConfigEntry::ConfigEntry(const YAML::Node& node, std::string file_name)
    : node_(node), file_name_(std::move(file_name)) {}

ConfigEntry ConfigEntry::parse(const std::string& yaml, std::string_view file_name) {
  try {
    return {YAML::Load(yaml), std::string(file_name)};
  } catch (const YAML::Exception& failure) {
    throw Error(ErrorCode::INVALID_CONFIG_PARAMETER, "{}, line {}: This is not valid YAML: {}.", file_name,
                failure.mark.line + 1, failure.msg);
  }
}

ConfigEntry ConfigEntry::child(const YAML::Node& node, std::string path, int line) const {
  ConfigEntry entry(node, file_name_);
  entry.path_ = std::move(path);
  entry.line_ = line;
  return entry;
}

std::string ConfigEntry::text() const {
  if (node_.IsNull()) return "";
  if (!node_.IsScalar()) fail("must be a single value.");
  std::string expanded;
  std::string_view rest = node_.Scalar();
  while (!rest.empty()) {
    if (rest.starts_with("$${")) {
      expanded += "${";
      rest.remove_prefix(3);
    } else if (rest.starts_with("${")) {
      const size_t end = rest.find('}');
      if (end == std::string_view::npos) fail("has a ${ with no } after it. Write $${ for these two characters.");
      expanded += variable(rest.substr(2, end - 2));
      rest.remove_prefix(end + 1);
    } else {
      expanded += rest.front();
      rest.remove_prefix(1);
    }
  }
  return expanded;
}

// `reference` is NAME, or NAME:-default.
std::string ConfigEntry::variable(std::string_view reference) const {
  const size_t divider = reference.find(":-");
  const std::string name(reference.substr(0, divider));
  const char* value = std::getenv(name.c_str());
  const bool has_default = divider != std::string_view::npos;
  if (has_default && (value == nullptr || *value == '\0')) return std::string(reference.substr(divider + 2));
  if (value == nullptr) fail(fmt::format("needs the environment variable {}, which is not set.", name));
  return value;
}

uint64_t ConfigEntry::number(uint64_t minimum, uint64_t maximum) const {
  const std::optional<uint64_t> number = parse_quantity(text());
  if (!number || *number < minimum || *number > maximum) {
    fail(fmt::format("must be a whole number from {} to {}.", minimum, maximum));
  }
  return *number;
}

std::vector<ConfigEntry> ConfigEntry::items() const {
  if (!node_.IsNull() && !node_.IsSequence()) fail("must be a list, such as [a, b].");
  std::vector<ConfigEntry> items;
  for (const YAML::Node& item : node_) {
    items.push_back(child(item, fmt::format("{}[{}]", path_, items.size()), item.Mark().line + 1));
  }
  return items;
}

std::vector<ConfigEntry> ConfigEntry::members() const {
  if (!node_.IsNull() && !node_.IsMap()) fail("must hold 'key: value' pairs.");
  std::vector<ConfigEntry> members;
  std::set<std::string> seen;
  for (const auto& pair : node_) {
    const std::string& key = pair.first.Scalar();
    const std::string path = path_.empty() ? key : fmt::format("{}.{}", path_, key);
    ConfigEntry& member = members.emplace_back(child(pair.second, path, pair.first.Mark().line + 1));
    member.key_ = key;
    if (!seen.insert(key).second) member.fail("is given twice.");
  }
  return members;
}

void ConfigEntry::read_members(const Readers& readers) const {
  for (const ConfigEntry& member : members()) {
    if (const auto reader = readers.find(member.key()); reader != readers.end()) {
      reader->second(member);
      continue;
    }
    std::vector<std::string> known;
    for (const auto& [key, reader] : readers) known.push_back(key);
    std::string hint = did_you_mean(member.key(), known);
    if (hint.empty()) hint = fmt::format(" The keys here are {}.", join(known, ", "));
    member.fail("is not a known key." + hint, ErrorCode::UNKNOWN_ELEMENT_IN_CONFIG);
  }
}

bool ConfigEntry::has_value_of(const ConfigEntry& other) const {
  if (node_.Type() != other.node_.Type()) return false;
  if (node_.IsMap()) return keys_that_differ(other).empty();
  if (node_.IsSequence()) return std::ranges::equal(items(), other.items(), &ConfigEntry::has_value_of);
  return text() == other.text();
}

std::vector<std::string> ConfigEntry::keys_that_differ(const ConfigEntry& other) const {
  std::set<std::string> keys;
  const std::vector<ConfigEntry> theirs = other.members();
  for (const ConfigEntry& member : theirs) keys.insert(member.key_);
  for (const ConfigEntry& own : members()) {
    const auto namesake = std::ranges::find(theirs, own.key_, &ConfigEntry::key_);
    if (namesake != theirs.end() && own.has_value_of(*namesake)) {
      keys.erase(own.key_);
    } else {
      keys.insert(own.key_);
    }
  }
  return {keys.begin(), keys.end()};
}

ConfigEntry ConfigEntry::with_members_of(const ConfigEntry& other,
                                         const std::function<bool(const std::string&)>& taken) const {
  YAML::Node mixed(YAML::NodeType::Map);
  for (const auto& pair : node_) {
    if (!taken(pair.first.Scalar())) mixed.force_insert(pair.first, pair.second);
  }
  for (const auto& pair : other.node_) {
    if (taken(pair.first.Scalar())) mixed.force_insert(pair.first, pair.second);
  }
  return child(mixed, path_, line_);
}

void ConfigEntry::fail(std::string_view problem, ErrorCode code) const {
  throw Error(code, "{}, line {}: {} {}", file_name_, line_, path_.empty() ? "The file" : quote_string(path_), problem);
}

}  // namespace varve
