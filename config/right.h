// config/right.h: how much a user may do in a database.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace varve {

// Each includes those before it.
enum class Right { none, read, write, admin };

inline constexpr std::array<std::string_view, 4> kRightNames = {"none", "read", "write", "admin"};

constexpr std::string_view name_of(Right right) { return kRightNames[static_cast<size_t>(right)]; }

// In a user's rights, it stands for every database that has no entry of its own.
inline constexpr std::string_view kEveryDatabase = "*";

using DatabaseRights = std::map<std::string, Right, std::less<>>;

}  // namespace varve
