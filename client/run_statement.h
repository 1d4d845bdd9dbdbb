// client/run_statement.h: sends one statement, and shows its progress and then its result.
#pragma once

#include <string>

#include "client/server_session.h"
#include "client/statement_splitter.h"

namespace varve::client {

struct RunOptions {
  std::string format;    // Unless the statement names one.
  std::string query_id;  // Empty for a new one each time.
  bool shows_progress = false;
};

struct Outcome {
  Reply reply;  // Without the result, which went to standard output.
  double seconds = 0;
};

// `data` has the rows of an INSERT that lacks them, and may be null. Ctrl-C closes the connection, at which the server
// cancels the statement.
Outcome run_statement(ServerSession& session, const Statement& statement, const RunOptions& options, InputStream* data);

// "3 rows in set. Elapsed: 0.002 sec. Processed 1,000 rows, 7.81 KiB."
std::string describe(const Outcome& outcome);

}  // namespace varve::client
