// Apart from log.cpp, which the simulator replaces.
#include "core/log_context.h"

#include <utility>

namespace varve::log {
namespace {

thread_local std::string_view thread_query_id;

}  // namespace

QueryScope::QueryScope(std::string_view query_id) : outer_(std::exchange(thread_query_id, query_id)) {}
QueryScope::~QueryScope() { thread_query_id = outer_; }
std::string_view QueryScope::current_id() { return thread_query_id; }

}  // namespace varve::log
