// server/watch/prometheus.h: the page at /metrics, in Prometheus's text format and with its conventions for names.
#pragma once

#include <string>

namespace varve {

class Metrics;

inline constexpr const char* kPrometheusContentType = "text/plain; version=0.0.4; charset=utf-8";

std::string prometheus_page(const Metrics& metrics);

}  // namespace varve
