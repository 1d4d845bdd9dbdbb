// config/changed_settings.h: the settings that differ from their defaults, quickly enough to ask of every statement.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace varve {

struct Settings;

// Names and values, as system.settings spells them.
std::vector<std::pair<std::string, std::string>> changed_settings(const Settings& settings);

}  // namespace varve
