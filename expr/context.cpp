#include "expr/context.h"

#include "config/quantity.h"
#include "config/settings.h"
#include "core/error.h"
#include "core/text/strings.h"

namespace varve {
namespace {

Value setting_value(const Settings& settings, std::string_view name) {
  for (const SettingDescription& setting : settings.describe()) {
    if (setting.name != name) continue;
    const std::optional<uint64_t> number = setting.type == "String" ? std::nullopt : parse_quantity(setting.value);
    return number ? Value(*number) : Value(setting.value);
  }
  throw Error(ErrorCode::UNKNOWN_SETTING, "Unknown setting {}; system.settings lists those that have a value",
              quote_string(name));
}

}  // namespace

void FunctionContext::adopt(const Settings& settings) {
  setting = [settings](std::string_view name) { return setting_value(settings, name); };
  transform_null_in = settings.transform_null_in;
  cast_keep_nullable = settings.cast_keep_nullable;
}

}  // namespace varve
