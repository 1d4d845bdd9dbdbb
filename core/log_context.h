// core/log_context.h: what surrounds each message of the log: the form of its line, and the statement that it is about.
#pragma once

#include <string_view>

namespace varve::log {

enum class Format {
  text,  // 2026-03-01 12:00:00.000 info {QUERY_ID} Message.
  json,  // An object with time, level, query_id and message.
};

void set_format(Format format);  // Before a second thread logs.

// Until it ends, the lines of this thread carry `query_id`, which must outlive it.
class QueryScope {
 public:
  explicit QueryScope(std::string_view query_id);
  QueryScope(const QueryScope&) = delete;
  QueryScope& operator=(const QueryScope&) = delete;
  ~QueryScope();

  // The calling thread's, or nothing. ThreadPool hands it on to the threads that help.
  static std::string_view current_id();

 private:
  const std::string_view outer_;
};

}  // namespace varve::log
