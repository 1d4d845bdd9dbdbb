// replication/replica/statements/statements.h: what a replica does for the statements other than INSERT.
#pragma once

#include <chrono>

#include "replication/node/appender.h"

namespace varve {

struct Settings;

// For a replica that lacks something: the cause and the cure, in full sentences.
std::string why_behind(const Replica& replica);

// How many entries the log has, with all that any replica has committed by now.
Task<uint64_t> read_log_end(const Replica& replica);

// Throws TIMEOUT_EXCEEDED, with the reason why the replica is behind. `timeout` is receive_timeout.
Task<> await_condition(const Replica& replica, std::function<bool()> condition, std::chrono::milliseconds timeout);

// Waits until the entries from `first` to before `end` are done here, and with alter_sync = 2 on every replica.
Task<> await_entries(Replica& replica, uint64_t first, uint64_t end, const Settings& settings);

// Appends an ALTER, a TRUNCATE or an OPTIMIZE, and waits for the replicas that alter_sync names.
Task<> commit_change(Replica& replica, Proposal proposal, const Settings& settings);

// SYSTEM SYNC REPLICA: waits until all that is now in the log is done here, but for merges that are stopped.
Task<> sync_with_log(Replica& replica, std::chrono::milliseconds timeout);

// Waits briefly for a replica that is being built, and then refuses the read. With select_sequential_consistency it
// also waits for the rows of all that is now in the log.
Task<> await_readable(Replica& replica, const Settings& settings);

// Removes the replica from the coordinator, before the table is dropped here.
Task<> leave_table(Replica& replica);

// Makes it register again, after a DROP that failed.
Task<> stay_in_table(Replica& replica);

}  // namespace varve
