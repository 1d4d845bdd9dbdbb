#include "replication/coordinator/coordinator.h"

#include <algorithm>
#include <charconv>

#include "core/error.h"
#include "core/text/strings.h"
#include "replication/async/scope.h"

namespace varve {
namespace {

constexpr size_t kSequenceDigits = 10;
constexpr size_t kRemovalsPerMulti = 200;
constexpr size_t kMaxPathBytes = 1000;

[[noreturn]] void fail_unknown_outcome(std::string_view path) {
  throw Error(ErrorCode::KEEPER_EXCEPTION, "The connection to ZooKeeper broke while writing {}.", path);
}

bool is_plain(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || (byte >= '0' && byte <= '9') || byte == '_' ||
         byte == '-';
}

// ZooKeeper refuses control characters, and code points from U+E000 up, whose UTF-8 starts with 0xEE or more.
bool is_valid_name(std::string_view name) {
  const auto is_refused = [](unsigned char byte) { return byte < 0x20 || byte == 0x7F || byte >= 0xEE; };
  return !name.empty() && name != "." && name != ".." && std::none_of(name.begin(), name.end(), is_refused);
}

// Most children are leaves, so a batch is tried whole before each is descended into.
Task<> remove_batch(Coordinator& coordinator, ZnodeOps removals) {
  const MultiResult result = co_await coordinator.multi(removals);
  if (result.ok()) co_return;
  std::vector<Task<>> subtrees;
  for (const ZnodeOp& removal : removals) subtrees.push_back(remove_tree(coordinator, removal.path));
  co_await when_all(std::move(subtrees));
}

}  // namespace

ZnodeOp ZnodeOp::create(std::string path, std::string data, ZnodeMode mode) {
  return {.kind = Kind::create, .path = std::move(path), .data = std::move(data), .mode = mode};
}

ZnodeOp ZnodeOp::set(std::string path, std::string data, int32_t version) {
  return {.kind = Kind::set, .path = std::move(path), .data = std::move(data), .version = version};
}

ZnodeOp ZnodeOp::remove(std::string path, int32_t version) {
  return {.kind = Kind::remove, .path = std::move(path), .version = version};
}

ZnodeOp ZnodeOp::check(std::string path, int32_t version) {
  return {.kind = Kind::check, .path = std::move(path), .version = version};
}

Task<> await_session(Coordinator& coordinator, std::optional<std::chrono::milliseconds> timeout) {
  const Event changed = coordinator.session_changed();
  while (coordinator.session() == 0) {
    if (!timeout) {
      co_await changed.wait();
      continue;
    }
    const bool in_time = co_await changed.wait_for(*timeout);
    if (!in_time) {
      throw Error(ErrorCode::KEEPER_EXCEPTION,
                  "ZooKeeper did not answer within {} ms. Check that it runs, and `zookeeper.hosts` in the "
                  "configuration.",
                  timeout->count());
    }
  }
}

Task<MultiResult> apply_op(Coordinator& coordinator, ZnodeOp op) { return coordinator.multi({std::move(op)}); }

Task<> apply_or_throw(Coordinator& coordinator, ZnodeOps ops) {
  const MultiResult result = co_await coordinator.multi(ops);
  if (result.ok()) co_return;
  if (result.status == MultiStatus::unknown) fail_unknown_outcome(ops.front().path);
  throw Error(ErrorCode::KEEPER_EXCEPTION, "{} changed in ZooKeeper while it was being written.",
              ops[result.failed_op].path);
}

Task<std::vector<std::optional<Znode>>> get_all(Coordinator& coordinator, std::vector<std::string> paths) {
  std::vector<Task<std::optional<Znode>>> reads;
  reads.reserve(paths.size());
  for (std::string& path : paths) reads.push_back(coordinator.get(std::move(path)));
  return when_all(std::move(reads));
}

Task<> ensure_path(Coordinator& coordinator, std::string path) {
  while (!path.empty()) {
    const MultiResult result = co_await apply_op(coordinator, ZnodeOp::create(path));
    if (result.status == MultiStatus::unknown) fail_unknown_outcome(path);
    if (result.status != MultiStatus::no_node) co_return;
    const std::string parent = path.substr(0, path.rfind('/'));
    co_await ensure_path(coordinator, parent);
  }
}

Task<> remove_tree(Coordinator& coordinator, std::string path) {
  while (true) {
    const auto names = co_await coordinator.children(path);
    if (!names) co_return;
    ZnodeOps removals;
    for (const std::string& name : *names) {
      removals.push_back(ZnodeOp::remove(fmt::format("{}/{}", path, name)));
      if (removals.size() < kRemovalsPerMulti && &name != &names->back()) continue;
      co_await remove_batch(coordinator, std::move(removals));
      removals.clear();
    }
    const MultiResult result = co_await apply_op(coordinator, ZnodeOp::remove(path));
    if (result.status == MultiStatus::unknown) fail_unknown_outcome(path);
    if (result.status != MultiStatus::not_empty) co_return;
  }
}

Task<> claim_ephemeral(Coordinator& coordinator, std::string path, std::string data) {
  const auto holder = co_await coordinator.exists(path);
  if (holder && holder->ephemeral_owner == coordinator.session()) co_return;
  ZnodeOps ops;
  if (holder) ops.push_back(ZnodeOp::remove(path));
  ops.push_back(ZnodeOp::create(path, std::move(data), ZnodeMode::ephemeral));
  co_await apply_or_throw(coordinator, std::move(ops));
}

std::string escape_znode_name(std::string_view text) {
  std::string name;
  for (const char byte : text) {
    name += is_plain(byte) ? std::string(1, byte) : fmt::format("%{:02X}", static_cast<unsigned char>(byte));
  }
  return name;
}

std::string unescape_znode_name(std::string_view name) {
  std::string text;
  for (size_t i = 0; i < name.size(); ++i) {
    unsigned char byte = name[i];
    const char* digits = name.data() + i + 1;
    if (byte == '%' && i + 2 < name.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) i += 2;
    text += static_cast<char>(byte);
  }
  return text;
}

std::string normalize_znode_path(std::string_view path) {
  if (path.size() > kMaxPathBytes) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "A ZooKeeper path may have {} bytes, but this one has {}.", kMaxPathBytes,
                path.size());
  }
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  if (path == "/") return std::string(path);
  if (path.starts_with('/')) {
    const std::vector<std::string_view> names = split(path.substr(1), '/');
    if (std::all_of(names.begin(), names.end(), is_valid_name)) return std::string(path);
  }
  throw Error(ErrorCode::BAD_ARGUMENTS,
              "{} is not a ZooKeeper path. It must start with '/', and the names in it must not be empty, be '.' or "
              "'..', or hold control characters or emoji.",
              quote_string(path));
}

std::string sequence_name(std::string_view prefix, uint64_t number) {
  return fmt::format("{}{:0{}}", prefix, number, kSequenceDigits);
}

std::optional<uint64_t> sequence_number(std::string_view name) {
  const std::string_view digits = name.substr(name.rfind('-') + 1);
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (digits.size() < kSequenceDigits || error != std::errc() || end != digits.end()) return std::nullopt;
  return number;
}

}  // namespace varve
