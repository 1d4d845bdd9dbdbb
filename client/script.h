// client/script.h: runs statements that nobody types, from the command line, files or standard input.
#pragma once

#include <string>
#include <vector>

#include "client/run_statement.h"

namespace varve::client {

struct ScriptOptions {
  std::vector<std::string> queries;
  std::vector<std::string> files;  // With neither, the script is standard input.
  bool shows_time = false;
  bool ignores_errors = false;
};

// Holds one statement at a time, however long the script is. Returns the exit status.
int run_scripts(ServerSession& session, const RunOptions& run_options, const ScriptOptions& options);

}  // namespace varve::client
