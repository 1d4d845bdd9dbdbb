#include "replication/replica/statements/rewrite.h"

#include <algorithm>

#include "config/settings.h"
#include "core/error.h"
#include "replication/node/node.h"
#include "replication/replica/statements/copy.h"
#include "replication/replica/statements/statements.h"

namespace varve {
namespace {

// A merge that left no row has no file to convert, and a new layout must still name it.
void remove_empty_parts(const Replica& replica, PreparedRewrite& rewrite) {
  const std::set<PartName> named(rewrite.sources.begin(), rewrite.sources.end());
  for (const auto& [name, part] : replica.ledger.state().parts) {
    const std::optional<DataFilePtr> file = replica.shelf.find_visible(name);
    if (file && !*file && !named.contains(name)) rewrite.sources.push_back(name);
  }
}

// A draft throws this to keep its companions out of the transaction.
[[noreturn]] void fail_overtaken() { throw Error(ErrorCode::CANNOT_ASSIGN_ALTER, "The table has changed."); }

}  // namespace

std::vector<PartName> logged_parts(const Replica& replica, const std::optional<std::string>& partition) {
  std::vector<PartName> names;
  for (const auto& [name, part] : replica.ledger.state().parts) {
    if (!partition || name.partition == *partition) names.push_back(name);
  }
  return names;
}

// Parts that are logged meanwhile are not waited for, or steady INSERTs could keep it waiting for ever.
Task<std::vector<ActivePart>> await_logged_parts(Replica& replica, const std::optional<std::string>& partition,
                                                 std::chrono::milliseconds timeout) {
  replica.hold.needs_parts = true;
  replica.announce();
  std::vector<PartName> names = logged_parts(replica, partition);
  const auto are_all_here = [&] {
    const auto is_logged = [&](const PartName& name) { return replica.ledger.state().parts.contains(name); };
    if (!std::ranges::all_of(names, is_logged)) names = logged_parts(replica, partition);
    return std::ranges::all_of(names,
                               [&](const PartName& name) { return replica.shelf.find_visible(name).has_value(); });
  };
  co_await await_condition(replica, are_all_here, timeout);

  std::vector<ActivePart> parts;
  for (const PartName& name : names) {
    if (DataFilePtr file = replica.shelf.find_visible(name).value()) parts.push_back({name, std::move(file)});
  }
  co_return parts;
}

Task<> secure_files(Replica& replica, const std::vector<PartFile>& files) {
  co_await replica.require_writable();
  std::vector<Peer> holders;
  std::vector<Task<>> preparations;
  preparations.push_back(make_copies(replica, files, {}, holders));
  preparations.push_back(replica.shelf.hold(files, Shelf::Writer::this_server));
  co_await when_all(std::move(preparations));
}

Task<bool> commit_rewrite(Replica& replica, PreparedRewrite rewrite, ZnodeOps companions, const Settings& settings) {
  if (rewrite.changes_layout) remove_empty_parts(replica, rewrite);
  bool fits = true;
  Proposal proposal{.companions = std::move(companions)};
  proposal.draft = [&](LogDraft& draft) {
    fits = draft.add_rewrite(rewrite);
    if (!fits) fail_overtaken();
  };
  try {
    co_await commit_change(replica, std::move(proposal), settings);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::CANNOT_ASSIGN_ALTER) throw;
  }
  co_return fits;
}

Task<bool> commit_joint_rewrite(ReplicaRewrite first, ReplicaRewrite second, ZnodeOps companions,
                                const Settings& settings) {
  co_await first.replica.require_writable();
  co_await second.replica.require_writable();
  Sibling first_entry{first.replica.paths.root, first.replica.paths.id};
  Sibling second_entry{second.replica.paths.root, second.replica.paths.id};
  JointProposal proposal{.companions = std::move(companions)};
  proposal.replicas = {first.replica.shared_from_this(), second.replica.shared_from_this()};
  proposal.draft = [&](const std::vector<LogDraft*>& drafts) {
    if (!drafts[0]->fits(first.rewrite) || !drafts[1]->fits(second.rewrite)) fail_overtaken();
    first_entry.index = drafts[0]->first_index();
    second_entry.index = drafts[1]->first_index();
    drafts[0]->add_rewrite(first.rewrite, {second_entry});
    drafts[1]->add_rewrite(second.rewrite, {first_entry});
  };
  try {
    co_await first.replica.node.appender.append(std::move(proposal));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::CANNOT_ASSIGN_ALTER) throw;
    co_return false;
  }
  co_await await_entries(first.replica, first_entry.index, first_entry.index + 1, settings);
  co_await await_entries(second.replica, second_entry.index, second_entry.index + 1, settings);
  co_return true;
}

}  // namespace varve
