// expr/context.h: what a function may know about the statement that calls it.
//
// It is read while a call is bound, so an expression does not refer to it afterwards.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "core/types/value.h"

namespace varve {

struct Settings;

struct FunctionContext {
  std::string database;
  std::string user;
  std::string host_name;
  std::string query_id;
  std::chrono::system_clock::time_point statement_time = std::chrono::system_clock::now();
  std::map<std::string, std::string> macros;

  // A setting's value, for getSetting(). Throws UNKNOWN_SETTING. Empty outside a user's statement.
  std::function<Value(std::string_view name)> setting;

  // The settings that change what a function does.
  void adopt(const Settings& settings);
  bool transform_null_in = false;
  bool cast_keep_nullable = false;
};

}  // namespace varve
