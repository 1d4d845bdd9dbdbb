// config/accepted_settings.h: ClickHouse's settings that Varve accepts and has no need to act on.
#pragma once

#include <span>
#include <string_view>

namespace varve {

struct AcceptedSetting {
  constexpr AcceptedSetting(const char* setting) : name(setting) {}
  constexpr AcceptedSetting(const char* setting, const char* value) : name(setting), only_value(value) {}

  std::string_view name;
  // Null for a setting that cannot change a result. Otherwise the one value that describes what Varve does.
  const char* only_value = nullptr;
};

std::span<const AcceptedSetting> accepted_settings();

}  // namespace varve
