#include "tests/simulator/fakes/znode_tree.h"

#include "tests/simulator/fakes/scheduler.h"

namespace varve::sim {
namespace {

std::string parent_of(const std::string& path) { return path.substr(0, std::max<size_t>(path.rfind('/'), 1)); }

}  // namespace

// A multi in progress.
struct ZnodeTree::Edit {
  int64_t session;
  int64_t time_ms;
  std::map<Key, std::optional<Entry>> originals;
  std::vector<Topic> changed;
  std::vector<std::string> created;
};

ZnodeTree::ZnodeTree() { entries_[key_of("/")]; }

ZnodeTree::Key ZnodeTree::key_of(const std::string& path) {
  return path == "/" ? Key() : Key(parent_of(path), path.substr(path.rfind('/') + 1));
}

std::optional<Znode> ZnodeTree::get(const std::string& path) const {
  const auto found = entries_.find(key_of(path));
  return found == entries_.end() ? std::nullopt : std::optional<Znode>(found->second);
}

std::vector<std::string> ZnodeTree::children(const std::string& path) const {
  std::vector<std::string> names;
  for (auto entry = entries_.lower_bound({path, ""}); entry != entries_.end() && entry->first.first == path; ++entry) {
    names.push_back(entry->first.second);
  }
  return names;
}

std::vector<std::string> ZnodeTree::ephemerals_of(int64_t session) const {
  std::vector<std::string> paths;
  for (const auto& [key, entry] : entries_) {
    if (entry.stat.ephemeral_owner == session) paths.push_back((key.first == "/" ? "" : key.first) + '/' + key.second);
  }
  return paths;
}

MultiResult ZnodeTree::apply(const ZnodeOps& ops, int64_t session, std::vector<Topic>& changed) {
  ++zxid_;
  Edit edit{session, calendar_time().time_since_epoch() / 1ms};
  for (size_t i = 0; i < ops.size(); ++i) {
    edit.created.emplace_back();
    const MultiStatus status = ops[i].kind == ZnodeOp::Kind::create ? create(ops[i], edit) : change(ops[i], edit);
    if (status == MultiStatus::ok) continue;
    for (const auto& [key, original] : edit.originals) {
      entries_.erase(key);
      if (original) entries_.emplace(key, *original);
    }
    return {status, i};
  }
  changed.insert(changed.end(), edit.changed.begin(), edit.changed.end());
  return {.created = std::move(edit.created)};
}

MultiStatus ZnodeTree::create(const ZnodeOp& op, Edit& edit) {
  const auto parent = entries_.find(key_of(parent_of(op.path)));
  if (parent == entries_.end()) return MultiStatus::no_node;
  const bool is_sequential = op.mode == ZnodeMode::sequential;
  const std::string path = is_sequential ? sequence_name(op.path, parent->second.children_ever) : op.path;
  if (entries_.contains(key_of(path))) return MultiStatus::node_exists;

  Entry& entry = touch(path, edit);
  entry.data = op.data;
  entry.stat = {.created_zxid = zxid_,
                .modified_zxid = zxid_,
                .children_zxid = zxid_,
                .created_ms = edit.time_ms,
                .modified_ms = edit.time_ms,
                .ephemeral_owner = op.mode == ZnodeMode::ephemeral ? edit.session : 0,
                .data_bytes = static_cast<int32_t>(op.data.size())};
  count_child(parent_of(path), 1, edit);
  edit.changed.push_back({path});
  edit.created.back() = path;
  return MultiStatus::ok;
}

MultiStatus ZnodeTree::change(const ZnodeOp& op, Edit& edit) {
  if (!entries_.contains(key_of(op.path))) return MultiStatus::no_node;
  Entry& entry = touch(op.path, edit);
  if (op.version != ZnodeOp::kAnyVersion && op.version != entry.stat.version) return MultiStatus::bad_version;
  if (op.kind == ZnodeOp::Kind::check) return MultiStatus::ok;

  if (op.kind == ZnodeOp::Kind::set) {
    entry.data = op.data;
    entry.stat.data_bytes = static_cast<int32_t>(op.data.size());
    entry.stat.modified_zxid = zxid_;
    entry.stat.modified_ms = edit.time_ms;
    ++entry.stat.version;
  } else {
    if (entry.stat.child_count > 0) return MultiStatus::not_empty;
    entries_.erase(key_of(op.path));
    count_child(parent_of(op.path), -1, edit);
    edit.changed.push_back({op.path, true});
  }
  edit.changed.push_back({op.path});
  return MultiStatus::ok;
}

void ZnodeTree::count_child(const std::string& parent, int difference, Edit& edit) {
  Entry& entry = touch(parent, edit);
  entry.children_ever += difference > 0;
  entry.stat.child_count += difference;
  entry.stat.children_zxid = zxid_;
  ++entry.stat.children_version;
  edit.changed.push_back({parent, true});
}

// Remembers the entry, or that there was none, in case the multi fails.
ZnodeTree::Entry& ZnodeTree::touch(const std::string& path, Edit& edit) {
  const auto [entry, is_new] = entries_.try_emplace(key_of(path));
  edit.originals.try_emplace(entry->first, is_new ? std::nullopt : std::optional(entry->second));
  return entry->second;
}

}  // namespace varve::sim
