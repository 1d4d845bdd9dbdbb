#include "migrate/load/options.h"

#include <fmt/core.h>

#include "config/settings.h"

namespace varve::load {

Settings to_settings(const Options& options) {
  Settings settings;
  for (const auto& [name, value] : options.settings) settings.set(name, value);
  return settings;
}

std::string settings_text(const Options& options) {
  std::string text;
  for (const auto& [name, value] : options.settings) text += fmt::format("{}={}\n", name, value);
  return text;
}

}  // namespace varve::load
