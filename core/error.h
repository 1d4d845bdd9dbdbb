// core/error.h: how a statement fails.
//
// What a user or the environment can cause throws Error. What only a bug can cause fails VARVE_ASSERT.
#pragma once

#include <fmt/core.h>

#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "core/error_codes.h"

namespace varve {

// The message names the place and the cause, and then the remedy, in full sentences.
class Error : public std::exception {
 public:
  template <typename... Args>
  Error(ErrorCode code, fmt::format_string<Args...> format, Args&&... args)
      : code_(code), message_(fmt::vformat(format, fmt::make_format_args(args...))) {}

  ErrorCode code() const { return code_; }
  const std::string& message() const { return message_; }
  const char* what() const noexcept override { return message_.c_str(); }

  // Puts "`place`: " before the message, for callers that know where the failure happened.
  void add_place(std::string_view place);

 private:
  ErrorCode code_;
  std::string message_;
};

// "UNKNOWN_TABLE" for ErrorCode::UNKNOWN_TABLE.
std::string_view error_code_name(ErrorCode code);

// The exception being handled, whatever its class. Call only inside a catch block.
Error current_error();

// " Did you mean 'x'?" for the candidate nearest to a misspelt `name`, or "" if none is near.
std::string did_you_mean(std::string_view name, std::span<const std::string> candidates);

// Logs the broken invariant and throws LOGICAL_ERROR, so that one statement's bug does not end the server.
[[noreturn]] void fail_assertion(const char* condition, const char* file, int line);

}  // namespace varve

#define VARVE_ASSERT(condition) ((condition) ? void(0) : ::varve::fail_assertion(#condition, __FILE__, __LINE__))
#define VARVE_UNREACHABLE() ::varve::fail_assertion("unreachable", __FILE__, __LINE__)
