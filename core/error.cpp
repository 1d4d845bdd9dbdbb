#include "core/error.h"

#include <algorithm>
#include <new>
#include <numeric>
#include <vector>

#include "core/log.h"
#include "core/text/strings.h"

namespace varve {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : from) {
    size_t diagonal = costs[0]++;
    for (size_t i = 1; i <= to.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = costs[i];
      costs[i] = std::min({replaced, costs[i] + 1, costs[i - 1] + 1});
    }
  }
  return costs.back();
}

}  // namespace

void Error::add_place(std::string_view place) { message_ = fmt::format("{}: {}", place, message_); }

std::string_view error_code_name(ErrorCode code) {
  switch (code) {
#define VARVE_NAME_CASE(name, number) \
  case ErrorCode::name: return #name;
    VARVE_ERROR_CODES(VARVE_NAME_CASE)
#undef VARVE_NAME_CASE
  }
  return "UNKNOWN_EXCEPTION";
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorCode::MEMORY_LIMIT_EXCEEDED, "The system has no more memory to give"};
  } catch (const std::exception& error) {
    return {ErrorCode::STD_EXCEPTION, "{}", error.what()};
  } catch (...) {
    return {ErrorCode::UNKNOWN_EXCEPTION, "An exception of an unknown class was thrown"};
  }
}

std::string did_you_mean(std::string_view name, std::span<const std::string> candidates) {
  constexpr size_t kLongestName = 128;
  if (name.size() > kLongestName) return "";

  const std::string wanted = to_lower(name);
  const std::string* nearest = nullptr;
  size_t nearest_distance = (name.size() + 2) / 3 + 1;
  for (const std::string& candidate : candidates) {
    if (candidate.size() > kLongestName) continue;
    const size_t distance = edit_distance(wanted, to_lower(candidate));
    if (distance < nearest_distance && distance < name.size()) {
      nearest = &candidate;
      nearest_distance = distance;
    }
  }
  return nearest ? fmt::format(" Did you mean '{}'?", *nearest) : "";
}

void fail_assertion(const char* condition, const char* file, int line) {
  log::error("Broken invariant at {}:{}: {}", file, line, condition);
  throw Error(ErrorCode::LOGICAL_ERROR, "Broken invariant at {}:{}: {}. This is a bug in Varve; please report it", file,
              line, condition);
}

}  // namespace varve
