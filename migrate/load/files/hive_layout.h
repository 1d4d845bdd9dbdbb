// migrate/load/files/hive_layout.h: what the names of the files and folders of a Hive or Spark table mean.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/types/type.h"

namespace varve::load {

// For these two, `path` starts below the folder that the user named.

// Such as _SUCCESS, a .crc file, or the output of a job that is still running.
bool is_hidden(std::string_view path);

// The kind of table that `path` gives away, if its files alone do not say which rows it has.
std::optional<std::string_view> transactional_kind(std::string_view path);

// "warehouse/sales/" for "warehouse/sales/year=2020/month=8/".
std::string_view table_folder(std::string_view folder);

// Int64 or Date if that loses nothing of any value, and else String. Nullable only if a value is NULL.
Type type_of_partition_values(std::span<const std::optional<std::string>> values);

}  // namespace varve::load
