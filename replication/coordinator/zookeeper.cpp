#include "replication/coordinator/zookeeper.h"

#include <algorithm>
#include <map>

#include "core/counters.h"
#include "core/error.h"
#include "core/log.h"
#include "core/text/strings.h"
#include "replication/async/scope.h"
#include "replication/coordinator/zookeeper_calls.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

constexpr size_t kOpOverheadBytes = 64;
constexpr int kNameResolutionIntervalMs = 60'000;

constexpr size_t kFewWatches = 16;

using WatchTable = std::map<std::string, std::vector<WeakEvent>>;

// What one handle's watcher has reported. Only the loop changes it.
struct Session : std::enable_shared_from_this<Session> {
  explicit Session(Executor& executor) : loop(executor) {}

  static void fire(WatchTable& table, const std::string& path) {
    const auto fired = table.extract(path);
    if (fired.empty()) return;
    for (const WeakEvent& event : fired.mapped()) event.set();
  }

  // A znode that comes and goes while the connection is down fires no watch, so every watcher must read again.
  void fire_all() {
    for (WatchTable* table : {&znode_watches, &child_watches}) {
      while (!table->empty()) fire(*table, table->begin()->first);
    }
  }

  void hear(int type, int new_state, const std::string& path) {
    if (type == ZOO_SESSION_EVENT) {
      if (std::exchange(state, new_state) == new_state) return;
      if (state != ZOO_CONNECTED_STATE) fire_all();
      state_changed.pulse();
      return;
    }
    if (type != ZOO_CHILD_EVENT) fire(znode_watches, path);
    if (type == ZOO_CHILD_EVENT || type == ZOO_DELETED_EVENT) fire(child_watches, path);
  }

  size_t watched_paths() const { return znode_watches.size() + child_watches.size(); }

  Executor& loop;
  int state = 0;
  Event state_changed;
  WatchTable znode_watches;
  WatchTable child_watches;
  size_t paths_after_sweep = 0;
};

// The one watcher of a handle. Its context lives until the handle is closed.
void on_watch(zhandle_t* /*handle*/, int type, int state, const char* path, void* context) {
  const std::shared_ptr<Session> session = static_cast<Session*>(context)->shared_from_this();
  session->loop.post([=, path = std::string(path != nullptr ? path : "")] { session->hear(type, state, path); });
}

void on_log_line(const char* line) { log::debug("ZooKeeper client: {}", line); }

bool is_connection_trouble(int code) {
  return code == ZCONNECTIONLOSS || code == ZOPERATIONTIMEOUT || code == ZSESSIONEXPIRED || code == ZINVALIDSTATE ||
         code == ZCLOSING || code == ZSESSIONMOVED;
}

[[noreturn]] void fail_request(int code, std::string_view path) {
  if (code == ZNOAUTH) {
    throw Error(ErrorCode::KEEPER_EXCEPTION,
                "ZooKeeper denies this server access to {}. Give every server the same `zookeeper.identity`.", path);
  }
  throw Error(ErrorCode::KEEPER_EXCEPTION, "ZooKeeper failed a request for {}: {}.", path, zerror(code));
}

class ZooKeeper final : public Coordinator {
 public:
  ZooKeeper(Runtime& runtime, ZooKeeperConfig config)
      : hosts_(join(config.hosts, ",")),
        session_timeout_(config.session_timeout),
        root_(std::move(config.root)),
        identity_(std::move(config.identity)),
        scope_(runtime) {
    zoo_set_debug_level(ZOO_LOG_LEVEL_ERROR);
    runtime.loop->post([this] { scope_.spawn(keep_connected()); });
  }

  ~ZooKeeper() override {
    scope_.stop();
    if (handle_ != nullptr) zoo_close(handle_);
  }

  Task<std::optional<Znode>> get(std::string path, Watch watch) override {
    auto reply = co_await read(ZooRead::data, std::move(path), std::move(watch));
    if (!reply) co_return std::nullopt;
    co_return std::move(reply->znode);
  }

  Task<std::optional<std::vector<std::string>>> children(std::string path, Watch watch) override {
    auto reply = co_await read(ZooRead::children, std::move(path), std::move(watch));
    if (!reply) co_return std::nullopt;
    co_return std::move(reply->names);
  }

  Task<std::optional<ZnodeStat>> exists(std::string path, Watch watch) override {
    const auto reply = co_await read(ZooRead::stat, std::move(path), std::move(watch));
    if (!reply) co_return std::nullopt;
    co_return reply->znode.stat;
  }

  Task<MultiResult> multi(ZnodeOps ops) override {
    if (ops.empty()) co_return MultiResult();
    require_connection();
    for (ZnodeOp& op : ops) op.path = under_root(op.path);
    require_size_within_limit(ops);
    ZooReply reply = co_await zoo_write(handle_, ops, access());
    // Whoever creates a path tries again when its parent is missing.
    if (reply.code == ZNONODE && is_created_in_root(ops[reply.failed_op])) co_await create_root();
    for (std::string& created : reply.names) created.erase(0, root_.size());
    co_return interpret(std::move(reply), ops);
  }

  Task<> sync() override { co_await read(ZooRead::sync, "/", std::nullopt); }

  int64_t session() const override { return session_id_; }
  Event session_changed() const override { return session_changed_; }

 private:
  // The client's own chroot is not used, since no handle that has one can create it.
  std::string under_root(const std::string& path) const { return path == "/" && !root_.empty() ? root_ : root_ + path; }

  bool is_created_in_root(const ZnodeOp& op) const {
    return op.kind == ZnodeOp::Kind::create && op.path.rfind('/') == root_.size();
  }

  // The ancestors stay open, because other clusters with other identities may have their roots there.
  Task<> create_root() {
    for (size_t end = 0; end != std::string::npos;) {
      end = root_.find('/', end + 1);
      ZnodeOps ops;
      ops.push_back(ZnodeOp::create(root_.substr(0, end)));
      require_connection();
      const ZooReply reply = co_await zoo_write(handle_, ops, end == std::string::npos ? access() : ZooAccess::anyone);
      if (reply.code != ZOK && reply.code != ZNODEEXISTS && end == std::string::npos) fail_request(reply.code, root_);
    }
  }

  ZooAccess access() const { return identity_.empty() ? ZooAccess::anyone : ZooAccess::creator; }

  // ZooKeeper answers an oversized request by dropping the connection, which would look like an outage.
  static void require_size_within_limit(const ZnodeOps& ops) {
    size_t bytes = 0;
    for (const ZnodeOp& op : ops) bytes += op.path.size() + op.data.size() + kOpOverheadBytes;
    if (bytes <= kMaxMultiBytes) return;
    throw Error(ErrorCode::LIMIT_EXCEEDED, "The write to {} has {} bytes, but ZooKeeper takes at most {} at once.",
                ops.front().path, bytes, kMaxMultiBytes);
  }

  static MultiResult interpret(ZooReply reply, const ZnodeOps& ops) {
    switch (reply.code) {
      case ZOK: return {.created = std::move(reply.names)};
      case ZNONODE: return {MultiStatus::no_node, reply.failed_op};
      case ZNODEEXISTS: return {MultiStatus::node_exists, reply.failed_op};
      case ZBADVERSION: return {MultiStatus::bad_version, reply.failed_op};
      case ZNOTEMPTY: return {MultiStatus::not_empty, reply.failed_op};
      default: break;
    }
    if (is_connection_trouble(reply.code)) return {MultiStatus::unknown};
    fail_request(reply.code, ops[reply.failed_op].path);
  }

  void require_connection() const {
    if (session_id_ != 0) return;
    throw Error(ErrorCode::KEEPER_EXCEPTION, "There is no connection to ZooKeeper at {}.", hosts_);
  }

  Task<std::optional<ZooReply>> read(ZooRead what, std::string path, Watch watch) {
    require_connection();
    path = under_root(path);
    // Listed before the request leaves: an early firing costs a second read, but a late listing loses a change.
    if (watch) list_watch(watches_of(what), path, *watch);

    ZooReply reply = co_await zoo_read(handle_, what, path, watch.has_value());
    // An early firing has unlisted the path, but the request has set a new watch, which a sweep must find.
    if (watch) watches_of(what).try_emplace(path);
    if (reply.code == ZOK) co_return std::move(reply);
    if (reply.code == ZNONODE) co_return std::nullopt;
    fail_request(reply.code, path);
  }

  WatchTable& watches_of(ZooRead what) {
    return what == ZooRead::children ? session_->child_watches : session_->znode_watches;
  }

  void list_watch(WatchTable& table, const std::string& path, const Event& event) {
    if (session_->watched_paths() > session_->paths_after_sweep * 5 / 4 + kFewWatches) {
      remove_abandoned(session_->znode_watches, ZWATCHTYPE_DATA);
      remove_abandoned(session_->child_watches, ZWATCHTYPE_CHILD);
      session_->paths_after_sweep = session_->watched_paths();
    }
    std::vector<WeakEvent>& events = table[path];
    std::erase_if(events, [&](const WeakEvent& listed) { return listed.is_abandoned() || listed.is(event); });
    events.emplace_back(event);
  }

  // A watch on a znode that never changes again, such as one of a dropped table, would stay for the whole session:
  // here, in the client and in ZooKeeper.
  void remove_abandoned(WatchTable& table, ZooWatcherType type) {
    std::erase_if(table, [&](const auto& watched) {
      const bool is_abandoned = std::ranges::all_of(watched.second, &WeakEvent::is_abandoned);
      if (is_abandoned) zoo_remove_watch(handle_, type, watched.first);
      return is_abandoned;
    });
  }

  void set_session_id(int64_t id) {
    if (std::exchange(session_id_, id) == id) return;
    counters::set(counters::Gauge::zookeeper_connected, id != 0);
    if (id != 0) counters::add(counters::Event::zookeeper_connections);
    if (id == 0) log::warning("Lost the connection to ZooKeeper at {}. Reads go on; replicated writes wait.", hosts_);
    if (id != 0) log::info("Connected to ZooKeeper at {} with session {:#x}.", hosts_, static_cast<uint64_t>(id));
    session_changed_.pulse();
  }

  // Blocks while it resolves names, and gives null if that fails.
  zhandle_t* open_handle(Session& session) const {
    const int timeout = static_cast<int>(session_timeout_.count());
    zhandle_t* handle = zookeeper_init2(hosts_.c_str(), on_watch, timeout, nullptr, &session, 0, on_log_line);
    if (handle == nullptr) return nullptr;
    zoo_set_servers_resolution_delay(handle, kNameResolutionIntervalMs);
    // The client sends it before any request, on every connection.
    if (!identity_.empty())
      zoo_add_auth(handle, "digest", identity_.data(), static_cast<int>(identity_.size()), nullptr, nullptr);
    return handle;
  }

  // Returns when only a new handle can help. The client never gives a session up by itself, and after ZooKeeper has
  // lost its data it is never told to, so a whole timeout without a connection counts as expiry.
  Task<> follow_session() {
    const Session& session = *session_;
    Clock& clock = scope_.runtime().clock;
    auto deadline = clock.monotonic() + session_timeout_;
    while (session.state != ZOO_EXPIRED_SESSION_STATE && session.state != ZOO_AUTH_FAILED_STATE) {
      if (session.state == ZOO_CONNECTED_STATE) {
        set_session_id(zoo_client_id(handle_)->client_id);
        co_await session.state_changed.wait();
        set_session_id(0);
        deadline = clock.monotonic() + session_timeout_;
        continue;
      }
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - clock.monotonic());
      if (left <= 0ms) break;
      co_await session.state_changed.wait_for(left);
    }
  }

  Task<> keep_connected() {
    while (true) {
      session_ = std::make_shared<Session>(*scope_.runtime().loop);
      handle_ = co_await on_worker([&] { return open_handle(*session_); });
      if (handle_ == nullptr) {
        log::warning("Cannot resolve the ZooKeeper hosts {}. Check `zookeeper.hosts` in the configuration.", hosts_);
        co_await sleep_for(5s);
        continue;
      }
      co_await follow_session();
      session_->fire_all();
      log::warning("There is no session with ZooKeeper at {}. Asking for a new one.", hosts_);
      co_await on_worker([&] { zoo_close(std::exchange(handle_, nullptr)); });
    }
  }

  const std::string hosts_;
  const std::chrono::milliseconds session_timeout_;
  const std::string root_;
  const std::string identity_;
  Scope scope_;
  std::shared_ptr<Session> session_;
  zhandle_t* handle_ = nullptr;  // Requests use it only while session_id_ is not zero.
  int64_t session_id_ = 0;
  Event session_changed_;
};

}  // namespace

std::unique_ptr<Coordinator> connect_to_zookeeper(Runtime& runtime, ZooKeeperConfig config) {
  return std::make_unique<ZooKeeper>(runtime, std::move(config));
}

}  // namespace varve
