// The hold of a replicated table. It runs on the statement's thread, and hands each step to the replica.
#include <algorithm>

#include "query/rewrite/hold.h"
#include "replication/engine/replicated_table.h"
#include "replication/engine/shared_definition.h"
#include "replication/node/node.h"
#include "replication/replica/replica.h"
#include "replication/replica/statements/rewrite.h"
#include "storage/part/part.h"

namespace varve {
namespace {

constexpr size_t kLongestCommand = 2000;

std::string command_line(const std::string& command) {
  std::string line = command.substr(0, kLongestCommand);
  std::ranges::replace(line, '\n', ' ');
  return line;
}

Task<SharedSchema> logged_schema(const Replica& replica) {
  co_return SharedSchema{replica.ledger.state().schema_version, replica.ledger.state().definition};
}

Task<std::vector<PartName>> list_parts(const Replica& replica, const std::optional<std::string>& partition) {
  co_return logged_parts(replica, partition);
}

}  // namespace

class ReplicatedTable::Hold final : public TableHold {
 public:
  Hold(ReplicatedTable& table, const QueryContext& context)
      : table_(table), replica_(table.replica()), context_(context) {
    table_.run(take_hold(replica_, context_.settings.receive_timeout), context_);
  }

  // What was not committed is left to tidy.cpp.
  ~Hold() override {
    replica_.node.runtime.loop->post([replica = table_.replica_, secured = std::move(secured_)] {
      for (const uint64_t checksum : secured) replica->shelf.let_go(checksum);
      release_hold(*replica);
    });
  }

  DefinitionPtr definition() override {
    const SharedSchema logged = run(logged_schema(replica_));
    DefinitionPtr local = table_.definition_of(*table_.current_state());
    if (local->version == logged.version) return local;
    return std::make_shared<TableDefinition>(to_local_definition(logged.definition, *local));
  }

  std::vector<PartName> part_names(const std::optional<std::string>& partition) override {
    return run(list_parts(replica_, partition));
  }

  std::vector<ActivePart> parts(const std::optional<std::string>& partition) override {
    return run(await_logged_parts(replica_, partition, context_.settings.receive_timeout));
  }

  void pause_inserts() override { table_.run(pause_inserts_of_all(replica_), context_); }

  bool commit(const PartSwap& swap) override {
    return finish(run(commit_rewrite(replica_, prepare_and_secure(swap), companions(), context_.settings)), swap);
  }

  bool commit_move(PartSwap swap, TableHold& target, const std::vector<StagedPart>& added) override {
    auto& other = dynamic_cast<Hold&>(target);
    const ReplicaRewrite arrival{other.replica_, other.prepare_and_secure({.added = added})};
    if (arrival.rewrite.added.empty()) return commit(swap);
    const ReplicaRewrite departure{replica_, prepare_and_secure(swap)};
    return finish(run(commit_joint_rewrite(departure, arrival, companions(), context_.settings)), swap);
  }

 private:
  ZnodeOps companions() const {
    const auto* ops = std::any_cast<ZnodeOps>(&context_.ddl_coordination);
    return ops ? *ops : ZnodeOps();
  }

  PreparedRewrite prepare_and_secure(const PartSwap& swap) {
    std::vector<PartFile> files;
    PreparedRewrite rewrite = prepare(swap, files);
    secure(std::move(files));
    return rewrite;
  }

  bool finish(bool is_logged, const PartSwap& swap) {
    Transaction record = context_.ddl_record;
    record.add(swap.record);
    if (is_logged && !record.empty()) table_.catalog().commit(record);
    return is_logged;
  }

  template <typename T>
  T run(Task<T> task) {
    std::optional<T> result;
    table_.run(store_result(std::move(task), result), context_);
    return std::move(*result);
  }

  // The log names one new file for each part: the newest overlay, or all of the part.
  PreparedRewrite prepare(const PartSwap& swap, std::vector<PartFile>& files) {
    PreparedRewrite rewrite{.changes_layout = swap.changes_layout,
                            .forgotten = {swap.forgotten.begin(), swap.forgotten.end()},
                            .detached = swap.detached,
                            .undetached = swap.undetached};
    for (const auto& [name, file] : swap.replaced) {
      rewrite.sources.push_back(name);
      if (!file) continue;
      files.push_back(describe_file(file->layers().back()));
      rewrite.replacements.push_back({PartName::merged({&name, 1}), describe_file(file).bytes, files.back().checksum});
    }
    for (const StagedPart& part : swap.added) {
      const DataFilePtr file = as_one_file(part);
      if (!file) continue;
      files.push_back(describe_file(file));
      rewrite.added.push_back({part.partition, files.back().bytes, files.back().checksum});
    }
    if (swap.definition) rewrite.schema = {swap.definition->version, to_shared_text(*swap.definition)};
    std::ranges::transform(swap.mutations, std::back_inserter(rewrite.commands), command_line);
    return rewrite;
  }

  DataFilePtr as_one_file(const StagedPart& part) {
    if (part.file->layers().size() == 1) return part.file;
    const ActivePart input{{part.partition}, part.file};
    return table_.merge(definition(), {&input, 1}, context_.execution);
  }

  // A second try copies only what the first did not.
  void secure(std::vector<PartFile> files) {
    std::erase_if(files, [&](const PartFile& file) { return !secured_.insert(file.checksum).second; });
    if (!files.empty()) table_.run(secure_files(replica_, files), context_);
  }

  ReplicatedTable& table_;
  Replica& replica_;
  const QueryContext& context_;
  std::set<uint64_t> secured_;  // The checksums of the files that are held, here and on a peer.
};

std::unique_ptr<TableHold> ReplicatedTable::hold(const QueryContext& context) {
  return std::make_unique<Hold>(*this, context);
}

}  // namespace varve
