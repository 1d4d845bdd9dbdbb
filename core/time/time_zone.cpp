#include "core/time/time_zone.h"

#include <cctz/time_zone.h>

#include <atomic>
#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>

#include "core/error.h"

namespace varve {
namespace {

using Instant = cctz::time_point<cctz::seconds>;

std::atomic<const TimeZone*> server_zone = nullptr;

// cctz opens a name as a path. With no dot, colon or leading slash, that path stays inside the zoneinfo folder.
bool is_plain_zone_name(std::string_view name) {
  constexpr size_t kMaxBytes = 64;
  if (name.starts_with("Fixed/UTC")) return name.size() == std::string_view("Fixed/UTC+00:00:00").size();
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) || letter == '/' || letter == '_' || letter == '-' || letter == '+';
  };
  return !name.empty() && name.size() <= kMaxBytes && std::isupper(static_cast<unsigned char>(name[0])) &&
         name.find("//") == std::string_view::npos && std::ranges::all_of(name, is_allowed);
}

// TZ, or else the file that /etc/localtime points at.
std::string host_zone_name() {
  const char* variable = std::getenv("TZ");
  std::error_code ignored;
  std::string name = variable ? variable : std::filesystem::read_symlink("/etc/localtime", ignored).string();
  if (name.starts_with(':')) name.erase(0, 1);
  constexpr std::string_view kFolder = "zoneinfo/";
  if (const size_t folder = name.rfind(kFolder); folder != std::string::npos) name.erase(0, folder + kFolder.size());
  return name.empty() || name.starts_with('/') || name == "Etc/UTC" ? "UTC" : name;
}

}  // namespace

TimeZone::TimeZone(std::string name) : name_(std::move(name)) {
  cctz::time_zone zone;
  if (name_.find('.') != std::string::npos || !is_plain_zone_name(name_) || !cctz::load_time_zone(name_, &zone)) {
    throw Error(ErrorCode::BAD_ARGUMENTS,
                "There is no time zone '{}'. Use a name from the IANA database, such as 'Europe/Oslo' or 'UTC'", name_);
  }
  Instant start{cctz::seconds(kTableStart)};
  periods_.push_back({INT64_MAX, zone.lookup(start).offset});
  for (cctz::time_zone::civil_transition change; zone.next_transition(start, &change);) {
    start = zone.lookup(change.to).trans;
    const int64_t instant = start.time_since_epoch().count();
    if (instant > kTableEnd) break;
    periods_.back().last_instant = instant - 1;
    periods_.push_back({INT64_MAX, zone.lookup(start).offset});
  }
  uint16_t period = 0;
  for (int64_t instant = kTableStart; instant <= kTableEnd; instant += int64_t{1} << kBucketBits) {
    while (instant > periods_[period].last_instant) ++period;
    first_period_of_bucket_.push_back(period);
  }
}

const TimeZone& TimeZone::get(std::string_view name) {
  static std::mutex mutex;
  // Never destroyed, because threads may still hold zones while the process exits.
  static auto& zones = *new std::map<std::string, TimeZone, std::less<>>;
  const std::lock_guard lock(mutex);
  auto found = zones.find(name);
  if (found == zones.end()) found = zones.emplace(name, TimeZone(std::string(name))).first;
  return found->second;
}

const TimeZone& TimeZone::server() {
  if (const TimeZone* zone = server_zone) return *zone;
  static const TimeZone& host = get(host_zone_name());
  return host;
}

void TimeZone::set_server(std::string_view name) { server_zone = &get(name.empty() ? host_zone_name() : name); }

bool TimeZone::days_only_advance() const {
  const auto goes_back = [this](const Period& before, const Period&) {
    return day_at(before.last_instant + 1) < day_at(before.last_instant);
  };
  return std::ranges::adjacent_find(periods_, goes_back) == periods_.end();
}

int64_t TimeZone::start_of_day(int32_t day) const {
  const int64_t midnight = day * kSecondsPerDay;
  const int64_t instant = to_instant(midnight);
  const Period* period = period_at(instant);
  return instant + period->offset < midnight ? period->last_instant + 1 : instant;
}

}  // namespace varve
