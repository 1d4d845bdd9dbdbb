// client/shell.h: the prompt at which a person types statements.
#pragma once

#include <string>

#include "client/run_statement.h"

namespace varve::client {

// Until the user leaves. `history_path` may be empty.
void run_shell(ServerSession& session, const RunOptions& options, const std::string& history_path);

}  // namespace varve::client
