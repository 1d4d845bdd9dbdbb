// server/ports/query_options.h: what the URL and the headers of a query ask for.
#pragma once

#include <optional>
#include <string>

#include "server/http/exchange.h"
#include "server/statements/sessions.h"
#include "sql/parser.h"

namespace varve {

struct QueryOptions {
  std::string sql;  // The body continues it.
  std::optional<std::string> database;
  std::string default_format;
  std::optional<SessionRequest> session;
  QueryParameters parameters;
  http::Fields settings;
  bool is_read_only = false;

  // `base` with these settings on top.
  Settings settings_over(Settings base) const;
};

// Refuses by name a way of sending that is not implemented.
QueryOptions read_query_options(const http::Request& request, const std::string& user);

// The one that the client chose, or a new one.
std::string read_query_id(const http::Request& request);

}  // namespace varve
