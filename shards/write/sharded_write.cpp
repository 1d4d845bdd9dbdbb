#include "shards/write/sharded_write.h"

#include <deque>

#include "query/insert/identity.h"

namespace varve::shards {
namespace {

constexpr size_t kMessageBytes = 256 << 10;

// Two shards may be one table, as in a cluster that lists a node twice. Neither share may pass for the other.
std::optional<InsertIdentity> identity_on(uint32_t shard_number, std::optional<InsertIdentity> identity) {
  if (!identity) return std::nullopt;
  const std::string scope = fmt::format("shard {}", shard_number);
  identity->data = identity_of_text(identity->data + scope);
  if (!identity->token.empty()) identity->token = scoped_token(identity->token, scope);
  return identity;
}

void commit_at_once(std::span<ReplicaCall* const> calls, std::span<ShareFate> fates,
                    const std::optional<InsertIdentity>& identity) {
  for (size_t i = 0; i < calls.size(); ++i) {
    try {
      calls[i]->send_commit(identity_on(calls[i]->shard_number(), identity));
    } catch (const Error& error) {
      fates[i].failure = error;
    }
  }
  for (size_t i = 0; i < calls.size(); ++i) {
    try {
      if (!fates[i].failure) fates[i].outcome = calls[i]->await_outcome();
    } catch (const Error& error) {
      fates[i].failure = error;
    }
  }
}

}  // namespace

ShardedWrite::ShardedWrite(Nodes& nodes, const Cluster& cluster, const Opening& opening, const QueryContext& context)
    : nodes_(nodes), cluster_(cluster), opening_(opening.encode()), context_(context), shares_(cluster.shards.size()) {}

void ShardedWrite::open(std::span<const size_t> shards) {
  std::vector<size_t> closed;
  std::deque<ReplicaChoice> choices;
  for (const size_t shard : shards) {
    if (!shares_[shard].calls.empty()) continue;
    closed.push_back(shard);
    choices.emplace_back(nodes_, cluster_, cluster_.shards[shard], opening_, context_);
  }
  for (size_t i = 0; i < closed.size(); ++i) shares_[closed[i]].calls = std::move(choices[i]).finish();
}

void ShardedWrite::send(size_t shard, std::string_view images) {
  Share& share = shares_[shard];
  share.unsent += images;
  if (share.unsent.size() >= kMessageBytes) flush(share);
}

void ShardedWrite::flush(Share& share) {
  if (share.unsent.size() == kStepBytes) return;
  for (const std::unique_ptr<ReplicaCall>& call : share.calls) call->send(share.unsent);
  share.unsent.resize(kStepBytes);
}

void ShardedWrite::end_batch() {
  for (Share& share : shares_) flush(share);
  for (ReplicaCall* call : all_calls()) call->send(start_message(Step::end_of_batch));
}

void ShardedWrite::prepare() {
  const std::vector<ReplicaCall*> calls = all_calls();
  for (ReplicaCall* call : calls) call->send(start_message(Step::prepare));
  for (ReplicaCall* call : calls) call->await_staged();
  context_.execution.check();
}

// A token that was used with other data shows only at the commit. So one shard goes first, and can spare the others.
CommitReport ShardedWrite::commit(const std::optional<InsertIdentity>& identity) {
  const std::vector<ReplicaCall*> calls = all_calls();
  const bool has_token = identity && !identity->token.empty();
  CommitReport report;
  for (const ReplicaCall* call : calls) {
    const bool knows_repeat = has_token || (identity && call->readiness().deduplicates);
    report.fates.push_back({call->shard_number(), call->title(), knows_repeat});
  }
  const size_t leaders = has_token && !calls.empty() ? 1 : 0;
  commit_at_once(std::span(calls).first(leaders), report.fates, identity);
  if (leaders > 0 && report.fates.front().failure) return report;
  commit_at_once(std::span(calls).subspan(leaders), std::span(report.fates).subspan(leaders), identity);
  return report;
}

std::vector<ReplicaCall*> ShardedWrite::all_calls() const {
  std::vector<ReplicaCall*> calls;
  for (const Share& share : shares_) {
    for (const std::unique_ptr<ReplicaCall>& call : share.calls) calls.push_back(call.get());
  }
  return calls;
}

}  // namespace varve::shards
