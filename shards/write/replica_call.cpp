#include "shards/write/replica_call.h"

#include <algorithm>

namespace varve::shards {

template <typename Action>
auto ReplicaCall::attempt(Action action) {
  try {
    return action();
  } catch (Error& error) {
    if (dynamic_cast<const PeerFailure*>(&error)) nodes_.note_failure(node_);
    error.add_place(fmt::format("Shard {} on {}", shard_number_, node_));
    throw;
  }
}

ReplicaCall::ReplicaCall(Nodes& nodes, const Shard& shard, std::string node, std::string_view opening,
                         const Execution& execution)
    : nodes_(nodes), shard_number_(shard.number), node_(std::move(node)) {
  call_ = attempt([&] { return nodes_.call(node_, kInsertPath, {.execution = &execution}); });
  send(opening);
}

std::string ReplicaCall::title() const { return fmt::format("shard {} on {}", shard_number_, node_); }

void ReplicaCall::await_readiness() {
  readiness_ = attempt([&] { return Readiness::decode(receive_next(*call_)); });
}

void ReplicaCall::send(std::string_view message) {
  attempt([&] { call_->send(message); });
}

void ReplicaCall::await_staged() {
  attempt([&] { receive_next(*call_); });
}

void ReplicaCall::send_commit(const std::optional<InsertIdentity>& identity) {
  attempt([&] { call_->send_last(encode_commit(identity)); });
}

CommitOutcome ReplicaCall::await_outcome() {
  CommitOutcome outcome = attempt([&] { return decode_outcome(receive_next(*call_)); });
  try {
    call_->receive();  // Reading to the end keeps the connection for the next call.
  } catch (const Error&) {
    call_.reset();
  }
  return outcome;
}

ReplicaChoice::ReplicaChoice(Nodes& nodes, const Cluster& cluster, const Shard& shard, std::string_view opening,
                             const QueryContext& context)
    : nodes_(nodes),
      cluster_(cluster),
      shard_(shard),
      opening_(opening),
      context_(context),
      candidates_(nodes.replicas_to_try(shard, context.settings)) {
  call_next();
}

void ReplicaChoice::call_next() {
  while (!called_ && tried_ < candidates_.size()) {
    try {
      called_ = std::make_unique<ReplicaCall>(nodes_, shard_, candidates_[tried_++], opening_, context_.execution);
    } catch (const Error& error) {
      note_failure(error);
    }
  }
}

std::unique_ptr<ReplicaCall> ReplicaChoice::next_ready() {
  for (call_next(); called_; call_next()) {
    std::unique_ptr<ReplicaCall> call = std::exchange(called_, nullptr);
    try {
      call->await_readiness();
      return call;
    } catch (const Error& error) {
      note_failure(error);
    }
  }
  return nullptr;
}

void ReplicaChoice::note_failure(const Error& error) {
  context_.execution.check();
  failures_.push_back(error);
}

// A read-only replica is the last resort. It may be writable by the time that it has the rows.
ReplicaCalls ReplicaChoice::finish() && {
  std::unique_ptr<ReplicaCall> best;
  while (!best || !best->readiness().is_writable) {
    std::unique_ptr<ReplicaCall> call = next_ready();
    if (!call) break;
    if (call->readiness().spread != Spread::replicated) return with_all_others(std::move(call));
    best = std::move(call);
  }
  if (!best) fail("has no replica that answers");
  ReplicaCalls calls;
  calls.push_back(std::move(best));
  return calls;
}

ReplicaCalls ReplicaChoice::with_all_others(std::unique_ptr<ReplicaCall> first) {
  ReplicaCalls calls;
  for (auto call = std::move(first); call; call = next_ready()) calls.push_back(std::move(call));
  if (!failures_.empty()) fail("does not replicate the table, so each of its nodes must take the rows");
  const auto is_separate = [](const auto& call) { return call->readiness().spread == Spread::separate; };
  if (candidates_.size() == 1 || (calls.size() == candidates_.size() && std::ranges::all_of(calls, is_separate)))
    return calls;
  throw Error(ErrorCode::NOT_IMPLEMENTED,
              "{} has several replicas, and the INSERT would fill both replicated and plain tables on them, starting "
              "with a plain one. That is not implemented. Give the table a Replicated engine on each of them.",
              cluster_.title(shard_));
}

// What a replica has answered says more than that another is down.
void ReplicaChoice::fail(std::string_view lack) const {
  std::string reasons;
  for (const Error& failure : failures_) {
    if (failure.code() != ErrorCode::NETWORK_ERROR) throw Error(failure);
    reasons += " " + failure.message();
  }
  throw Error(ErrorCode::ALL_CONNECTION_TRIES_FAILED, "{} {}. Nothing was written.{}", cluster_.title(shard_), lack,
              reasons);
}

}  // namespace varve::shards
