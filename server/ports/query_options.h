// server/ports/query_options.h: what the URL, the headers and the form of a query ask for.
#pragma once

#include <optional>
#include <string>

#include "server/http/exchange.h"
#include "server/http/multipart.h"
#include "server/statements/external_table.h"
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
  std::vector<ExternalTable> external_tables;
  uint64_t client_protocol_version = 0;
  bool is_read_only = false;

  // `base` with these settings on top.
  Settings settings_over(Settings base) const;
};

// The fields of `form` count as URL parameters, and its files are external tables.
QueryOptions read_query_options(const http::Request& sent, const std::vector<http::FormPart>& form,
                                const std::string& user);

// Whether the URL has `parameter`, and not as 0 or false.
bool is_on(const http::Request& request, std::string_view parameter);

// The one that the client chose, or a new one.
std::string read_query_id(const http::Request& request);

}  // namespace varve
