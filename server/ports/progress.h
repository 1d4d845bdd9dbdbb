// server/ports/progress.h: how a client hears that its statement is still running, and how far it has come.
#pragma once

#include <optional>
#include <string>

#include "server/http/exchange.h"
#include "server/statements/process_list.h"

namespace varve {

class StatementRun;

// The JSON of X-ClickHouse-Summary and X-ClickHouse-Progress.
std::string progress_json(const Process& process, uint64_t result_rows, uint64_t result_bytes);

// Nothing for a client that neither asks for one nor is known to allow one.
std::optional<http::Heartbeat> choose_heartbeat(const http::Request& request, const StatementRun& statement);

}  // namespace varve
