// Every name and label is the server's own, so none needs escapes.
#include "server/watch/prometheus.h"

#include "server/watch/durations.h"
#include "server/watch/metrics.h"

namespace varve {
namespace {

constexpr std::string_view kMicroseconds = "_microseconds";

double to_seconds(uint64_t microseconds) { return static_cast<double>(microseconds) / 1e6; }

std::string heading(std::string_view name, std::string_view type, std::string_view description) {
  return fmt::format("# HELP varve_{0} {2}\n# TYPE varve_{0} {1}\n", name, type, description);
}

template <typename Number>
std::string single(std::string_view name, std::string_view type, std::string_view description, Number value) {
  return heading(name, type, description) + fmt::format("varve_{} {}\n", name, value);
}

std::string gauge(const counters::Reading& level) { return single(level.id, "gauge", level.description, level.value); }

std::string counter(const counters::Reading& event) {
  if (!event.id.ends_with(kMicroseconds)) {
    return single(fmt::format("{}_total", event.id), "counter", event.description, event.value);
  }
  const std::string_view stem = event.id.substr(0, event.id.size() - kMicroseconds.size());
  return single(fmt::format("{}_seconds_total", stem), "counter", event.description, to_seconds(event.value));
}

std::string histogram(std::string_view kind, const Durations& durations) {
  std::string text;
  uint64_t count = 0;
  for (size_t i = 0; i < durations.buckets.size(); ++i) {
    count += durations.buckets[i];
    const bool is_last = i == Durations::kBounds.size();
    const std::string bound = is_last ? "+Inf" : fmt::format("{}", to_seconds(Durations::kBounds[i]));
    text += fmt::format("varve_query_duration_seconds_bucket{{kind=\"{}\",le=\"{}\"}} {}\n", kind, bound, count);
  }
  text += fmt::format("varve_query_duration_seconds_sum{{kind=\"{}\"}} {}\n", kind,
                      to_seconds(durations.total_microseconds));
  return text + fmt::format("varve_query_duration_seconds_count{{kind=\"{}\"}} {}\n", kind, count);
}

}  // namespace

std::string prometheus_page(const Metrics& metrics) {
  std::string page;
  for (const counters::Reading& event : metrics.events()) page += counter(event);
  for (const counters::Reading& level : metrics.metrics()) page += gauge(level);
  for (const counters::Reading& level : metrics.asynchronous_metrics()) page += gauge(level);

  const StatementDurations& durations = statement_durations();
  page += heading("query_duration_seconds", "histogram", "How long statements have taken.");
  page += histogram("select", durations.selects);
  page += histogram("insert", durations.inserts);
  page += histogram("other", durations.others);

  page += heading("errors_total", "counter", "Errors of statements and of background work.");
  for (const counters::ErrorTally& tally : counters::read_errors()) {
    page += fmt::format("varve_errors_total{{name=\"{}\"}} {}\n", error_code_name(tally.code), tally.count);
  }
  return page;
}

}  // namespace varve
