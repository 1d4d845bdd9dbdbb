// replication/replica/healing/healing.h: what a replica does about parts that are damaged here, or gone everywhere.
//
// A damaged part stays in the table until a peer's copy takes its place, so no query answers without its rows. A part
// is lost only after every registered replica has twice denied having it, or anything that it can be made from.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "replication/async/task.h"
#include "replication/log/queue.h"

namespace varve {

struct Replica;
class Transaction;

// These run for as long as the replica does.
Task<> keep_repairing(Replica& replica);
Task<> keep_judging_losses(Replica& replica);

// Lets a query wait a moment for a damaged part that is on its way.
Task<> await_repair(const Replica& replica);

// For a damaged part that a logged merge or rewrite has replaced, and cannot finish without. Logs its loss and returns
// true; false if `name` is no such part.
Task<bool> give_up_damaged_part(Replica& replica, PartName name, std::chrono::milliseconds timeout);

// Adds what the entries that `record` journals or finishes set aside, and the losses that they report.
void write_set_aside(const Replica& replica, const QueueStep& step, Transaction& record);

// The parts whose loss this replica has read in the log.
std::vector<std::string> lost_part_names(const Replica& replica);

// These give the cause and the cure in full sentences, or nothing if there is none.
std::string describe_damage(const Replica& replica);
std::string describe_losses(const Replica& replica);

}  // namespace varve
