// replication/coordinator/coordinator.h: the tree of small values that all nodes share. ZooKeeper implements it.
//
// What the tree's content can cause is a value. Without a connection a call throws KEEPER_EXCEPTION and has had no
// effect; the exception is a multi that was already sent, whose status is then `unknown`.
//
// Use on the loop only. A node's requests are applied in the order that they were started.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "replication/async/event.h"

namespace varve {

struct ZnodeStat {
  int64_t created_zxid = 0;
  int64_t modified_zxid = 0;
  int64_t children_zxid = 0;
  int64_t created_ms = 0;
  int64_t modified_ms = 0;
  int32_t version = 0;
  int32_t children_version = 0;
  int32_t acl_version = 0;
  int64_t ephemeral_owner = 0;  // A session, or zero for a persistent znode.
  int32_t data_bytes = 0;
  int32_t child_count = 0;
};

struct Znode {
  std::string data;
  ZnodeStat stat;
};

enum class ZnodeMode { persistent, ephemeral, sequential };

struct ZnodeOp {
  enum class Kind { create, set, remove, check };
  static constexpr int32_t kAnyVersion = -1;

  static ZnodeOp create(std::string path, std::string data = {}, ZnodeMode mode = ZnodeMode::persistent);
  static ZnodeOp set(std::string path, std::string data, int32_t version = kAnyVersion);
  static ZnodeOp remove(std::string path, int32_t version = kAnyVersion);
  static ZnodeOp check(std::string path, int32_t version = kAnyVersion);

  Kind kind = Kind::check;
  std::string path;
  std::string data;
  int32_t version = kAnyVersion;
  ZnodeMode mode = ZnodeMode::persistent;
};
using ZnodeOps = std::vector<ZnodeOp>;

// After `unknown` the operations may have been applied, and may still be applied later.
enum class MultiStatus { ok, no_node, node_exists, bad_version, not_empty, unknown };

struct MultiResult {
  MultiStatus status = MultiStatus::ok;
  size_t failed_op = 0;              // When the status is neither ok nor unknown.
  std::vector<std::string> created;  // When ok: for each operation the path that it created, or "".

  bool ok() const { return status == MultiStatus::ok; }
};

// A watch is set once: at the next change of what was read, or when the connection breaks. Reset it, then read again.
using Watch = std::optional<Event>;

class Coordinator {
 public:
  // A multi with more bytes than this throws LIMIT_EXCEEDED.
  static constexpr size_t kMaxMultiBytes = 1'000'000;

  virtual ~Coordinator() = default;

  // Each gives nothing for a missing znode, which only exists() can watch. Children are sorted.
  virtual Task<std::optional<Znode>> get(std::string path, Watch watch = {}) = 0;
  virtual Task<std::optional<std::vector<std::string>>> children(std::string path, Watch watch = {}) = 0;
  virtual Task<std::optional<ZnodeStat>> exists(std::string path, Watch watch = {}) = 0;

  // Applies all the operations in order, or none.
  virtual Task<MultiResult> multi(ZnodeOps ops) = 0;

  // Later reads see every write that any node had completed before this call.
  virtual Task<> sync() = 0;

  // Zero while there is no connection. An expired session is replaced by itself, and its ephemeral znodes are gone.
  virtual int64_t session() const = 0;

  // Pulsed whenever session() changes.
  virtual Event session_changed() const = 0;
};

// ---- Operations made of the ones above.

// Waits for a connection: for ever, or until the timeout, at which it throws KEEPER_EXCEPTION.
Task<> await_session(Coordinator& coordinator, std::optional<std::chrono::milliseconds> timeout = {});

Task<MultiResult> apply_op(Coordinator& coordinator, ZnodeOp op);

// For operations that are safe to repeat: throws KEEPER_EXCEPTION unless they were applied.
Task<> apply_or_throw(Coordinator& coordinator, ZnodeOps ops);

// Reads all the paths in one round trip.
Task<std::vector<std::optional<Znode>>> get_all(Coordinator& coordinator, std::vector<std::string> paths);

// Creates `path` and its ancestors, empty, where they are missing.
Task<> ensure_path(Coordinator& coordinator, std::string path);

// Removes `path` and all below it, in many steps. A missing znode is no error.
Task<> remove_tree(Coordinator& coordinator, std::string path);

// Makes the ephemeral `path` this session's, even if a session that has not expired yet holds it.
Task<> claim_ephemeral(Coordinator& coordinator, std::string path, std::string data = {});

// Any text as one znode name, and back: bytes other than ASCII letters, digits, '_' and '-' become %XX.
std::string escape_znode_name(std::string_view text);
std::string unescape_znode_name(std::string_view name);

// `path` without trailing slashes. Throws BAD_ARGUMENTS if it is not an absolute path that ZooKeeper accepts.
std::string normalize_znode_path(std::string_view path);

// "log-0000000007" for ("log-", 7), and the number in such a name.
std::string sequence_name(std::string_view prefix, uint64_t number);
std::optional<uint64_t> sequence_number(std::string_view name);

}  // namespace varve
