#include "core/counters.h"

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <span>

#include "core/log_context.h"

namespace varve::counters {
namespace {

constexpr size_t kKeptMessageBytes = 1000;

#define VARVE_COUNTER_READING(id, name, description) Reading{#id, name, description},
constexpr std::array kEvents{VARVE_EVENTS(VARVE_COUNTER_READING)};
constexpr std::array kGauges{VARVE_GAUGES(VARVE_COUNTER_READING)};
#undef VARVE_COUNTER_READING

std::array<std::atomic<uint64_t>, kEvents.size()> events;
std::array<std::atomic<uint64_t>, kGauges.size()> gauges;

std::atomic<uint64_t>& value_of(Gauge gauge) { return gauges[static_cast<size_t>(gauge)]; }

std::vector<Reading> read(std::span<const Reading> listed, std::span<const std::atomic<uint64_t>> values) {
  std::vector<Reading> readings(listed.begin(), listed.end());
  for (size_t i = 0; i < readings.size(); ++i) readings[i].value = values[i];
  return readings;
}

struct Errors {
  std::mutex mutex;
  std::map<ErrorCode, ErrorTally> by_code;
};

Errors& errors() {
  static auto* const instance =
      new Errors;  // Never destroyed, because other threads may count while the process exits.
  return *instance;
}

}  // namespace

void add(Event event, uint64_t amount) {
  events[static_cast<size_t>(event)].fetch_add(amount, std::memory_order_relaxed);
}

void set(Gauge gauge, uint64_t value) { value_of(gauge) = value; }

InProgress::InProgress(Gauge gauge) : gauge_(gauge) { ++value_of(gauge_); }
InProgress::~InProgress() { --value_of(gauge_); }

std::vector<Reading> read_events() { return read(kEvents, events); }
std::vector<Reading> read_gauges() { return read(kGauges, gauges); }

void add(const Error& error) {
  const std::lock_guard lock(errors().mutex);
  ErrorTally& tally = errors().by_code[error.code()];
  tally = {.code = error.code(),
           .count = tally.count + 1,
           .time = std::time(nullptr),
           .message = error.message().substr(0, kKeptMessageBytes),
           .query_id = std::string(log::QueryScope::current_id())};
}

std::vector<ErrorTally> read_errors() {
  const std::lock_guard lock(errors().mutex);
  std::vector<ErrorTally> tallies;
  tallies.reserve(errors().by_code.size());
  for (const auto& [code, tally] : errors().by_code) tallies.push_back(tally);
  return tallies;
}

}  // namespace varve::counters
