#include "migrate/load/files/hive_layout.h"

#include <algorithm>

#include "core/text/strings.h"
#include "expr/cast.h"

namespace varve::load {
namespace {

bool is_partition_folder(std::string_view name) { return name.find('=') != std::string_view::npos; }

// base_0000007, delta_0000008_0000008_0000 and delete_delta_0000009_0000009_v0000012.
bool is_transaction_folder(std::string_view name) {
  constexpr size_t kIdDigits = 7;
  return std::ranges::any_of(std::array<std::string_view, 3>{"base_", "delta_", "delete_delta_"}, [&](auto prefix) {
    if (!name.starts_with(prefix)) return false;
    const std::string_view ids = name.substr(prefix.size());
    return std::min(ids.find_first_not_of("0123456789"), ids.size()) >= kIdDigits;
  });
}

bool converts_back(const std::string& text, const Type& type) {
  const Value value = cast_value(text, TypeId::string, type, CastMode::or_null);
  return !value.is_null() && cast_value(value, type, TypeId::string).string() == text;
}

}  // namespace

bool is_hidden(std::string_view path) {
  return std::ranges::any_of(split(path, '/'), [](std::string_view name) {
    return name.starts_with('.') || (name.starts_with('_') && !is_partition_folder(name));
  });
}

std::optional<std::string_view> transactional_kind(std::string_view path) {
  std::vector<std::string_view> folders = split(path, '/');
  folders.pop_back();
  for (const std::string_view folder : folders) {
    if (is_transaction_folder(folder)) return "a transactional Hive table";
    if (folder == "_delta_log") return "a Delta Lake table";
    if (folder == ".hoodie") return "a Hudi table";
    if (folder == "metadata" && path.ends_with(".metadata.json")) return "an Iceberg table";
  }
  return std::nullopt;
}

std::string_view table_folder(std::string_view folder) {
  while (folder.size() > 1) {
    const size_t name_at = folder.rfind('/', folder.size() - 2) + 1;
    if (!is_partition_folder(folder.substr(name_at))) break;
    folder = folder.substr(0, name_at);
  }
  return folder;
}

Type type_of_partition_values(std::span<const std::optional<std::string>> values) {
  const auto nulls = static_cast<size_t>(std::ranges::count(values, std::optional<std::string>()));
  for (const Type type : {TypeId::int64, TypeId::date}) {
    const auto fits = [&](const std::optional<std::string>& value) { return !value || converts_back(*value, type); };
    if (nulls < values.size() && std::ranges::all_of(values, fits)) return type.nullable(nulls > 0);
  }
  return Type(TypeId::string).nullable(nulls > 0);
}

}  // namespace varve::load
