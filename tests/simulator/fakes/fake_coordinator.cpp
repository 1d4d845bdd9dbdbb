#include "tests/simulator/fakes/fake_coordinator.h"

#include <algorithm>

#include "core/error.h"
#include "replication/async/scope.h"
#include "tests/simulator/trace.h"

namespace varve::sim {
namespace {

constexpr auto kHeartbeat = 500ms;
constexpr auto kLongestSilence = kSessionTimeout * 2 / 3;

}  // namespace

struct FakeZooKeeper::Connection : std::enable_shared_from_this<Connection> {
  // Runs `action` on the client's loop, after all that was sent to it before.
  void tell(std::function<void()> action) {
    replies->send([self = shared_from_this(), action = std::move(action)] { self->loop->post(action); });
  }

  void close() {
    tell([event = broken] { event.set(); });
  }

  void fire(const Topic& topic) {
    const auto fired = watches.extract(topic);
    if (fired.empty()) return;
    for (const Event& event : fired.mapped()) event.set();
  }

  std::string host;
  int64_t session = 0;
  std::shared_ptr<Executor> loop;
  std::shared_ptr<Pipe> requests;
  std::shared_ptr<Pipe> replies;
  Time last_heard = now();

  // The server's side.
  std::set<Topic> watched;

  // The client's side.
  Event broken;
  std::map<Topic, std::vector<Event>> watches;
  std::deque<Future<bool>> unanswered;
};

class FakeZooKeeper::Client final : public Coordinator {
 public:
  Client(FakeZooKeeper& server, std::string host, Runtime& runtime)
      : server_(server), host_(std::move(host)), scope_(runtime) {
    runtime.loop->post([this] { scope_.spawn(keep_connected()); });
  }

  Task<std::optional<Znode>> get(std::string path, Watch watch) override {
    const Topic topic{std::move(path)};
    Reading reading = co_await read(topic, watch, false);
    co_return std::move(reading.znode);
  }

  Task<std::optional<std::vector<std::string>>> children(std::string path, Watch watch) override {
    const Topic topic{std::move(path), true};
    Reading reading = co_await read(topic, watch, false);
    if (!reading.znode) co_return std::nullopt;
    co_return std::move(reading.names);
  }

  Task<std::optional<ZnodeStat>> exists(std::string path, Watch watch) override {
    const Topic topic{std::move(path)};
    const Reading reading = co_await read(topic, watch, true);
    if (!reading.znode) co_return std::nullopt;
    co_return reading.znode->stat;
  }

  Task<MultiResult> multi(ZnodeOps ops) override {
    if (ops.empty()) co_return MultiResult();
    require_connection();
    const auto result = std::make_shared<MultiResult>();
    const Future<bool> reply =
        send([this, result, ops = std::move(ops)](Connection& from) { *result = server_.apply(ops, from.session); });
    const bool is_answered = co_await reply.get();
    co_return is_answered ? *result : MultiResult{MultiStatus::unknown};
  }

  Task<> sync() override { co_await exists("/", std::nullopt); }

  int64_t session() const override { return connection_ ? connection_->session : 0; }
  Event session_changed() const override { return session_changed_; }

 private:
  struct Reading {
    std::optional<Znode> znode;
    std::vector<std::string> names;
  };

  void require_connection() const {
    if (!connection_) throw Error(ErrorCode::KEEPER_EXCEPTION, "There is no connection to ZooKeeper.");
  }

  Task<Reading> read(const Topic& topic, const Watch& watch, bool can_watch_missing) {
    require_connection();
    if (watch && std::ranges::count(connection_->watches[topic], *watch) == 0) {
      connection_->watches[topic].push_back(*watch);
    }
    const auto reading = std::make_shared<Reading>();
    const Future<bool> reply = send([=, this, is_watched = watch.has_value()](Connection& from) {
      reading->znode = server_.tree_.get(topic.path);
      if (topic.is_children) reading->names = server_.tree_.children(topic.path);
      if (is_watched && (reading->znode || can_watch_missing)) from.watched.insert(topic);
    });
    const bool is_answered = co_await reply.get();
    if (!is_answered) throw Error(ErrorCode::KEEPER_EXCEPTION, "The connection broke while reading {}.", topic.path);
    co_return std::move(*reading);
  }

  // Runs `request` at the server. The future is false if the connection breaks before the reply is back.
  Future<bool> send(std::function<void(Connection&)> request) {
    connection_->requests->send([this, connection = connection_, request = std::move(request)] {
      if (!server_.serves(*connection)) return;
      request(*connection);
      connection->tell([connection] {
        if (connection->broken.is_set()) return;
        connection->unanswered.front().set_value(true);
        connection->unanswered.pop_front();
      });
    });
    if (server_.network_.loses_message()) connection_->broken.set();
    return connection_->unanswered.emplace_back();
  }

  bool can_reach_server() const {
    return server_.network_.is_open({host_, kCoordinatorHost}) && server_.network_.is_open({kCoordinatorHost, host_});
  }

  void connect(int64_t session) {
    connection_ = std::make_shared<Connection>();
    connection_->host = host_;
    connection_->session = session;
    connection_->loop = scope_.runtime().loop;
    connection_->requests = std::make_shared<Pipe>(server_.network_, Network::Link(host_, kCoordinatorHost));
    connection_->replies = std::make_shared<Pipe>(server_.network_, Network::Link(kCoordinatorHost, host_));
    server_.accept(connection_);
    trace("Connected to ZooKeeper with session {}.", connection_->session);
    session_changed_.pulse();
  }

  void disconnect() {
    trace("Lost the connection to ZooKeeper.");
    const std::shared_ptr<Connection> lost = std::move(connection_);
    lost->broken.set();
    for (const Future<bool>& reply : lost->unanswered) reply.set_value(false);
    while (!lost->watches.empty()) lost->fire(Topic(lost->watches.begin()->first));
    session_changed_.pulse();
  }

  Task<> keep_connected() {
    for (int64_t last_session = 0;;) {
      const Time lost_at = now();
      do {
        co_await sleep_for(std::chrono::milliseconds(1 + random_below(100)));
      } while (!can_reach_server());
      connect(now() - lost_at < kSessionTimeout ? last_session : 0);
      last_session = session();
      while (!connection_->broken.is_set() && now() - connection_->last_heard < kLongestSilence) {
        if (can_reach_server()) connection_->last_heard = now();
        co_await connection_->broken.wait_for(kHeartbeat);
      }
      disconnect();
    }
  }

  FakeZooKeeper& server_;
  const std::string host_;
  Scope scope_;
  std::shared_ptr<Connection> connection_;
  Event session_changed_;
};

FakeZooKeeper::FakeZooKeeper(const Network& network) : network_(network) { expire_silent_sessions(); }

Coordinator& FakeZooKeeper::connect(const std::string& host, Runtime& runtime) {
  return *clients_.emplace_back(std::make_unique<Client>(*this, host, runtime));
}

void FakeZooKeeper::accept(const std::shared_ptr<Connection>& connection) {
  if (!sessions_.contains(connection->session)) connection->session = ++last_session_;
  sessions_[connection->session] = connection;
}

bool FakeZooKeeper::serves(const Connection& connection) const {
  const auto found = sessions_.find(connection.session);
  return found != sessions_.end() && found->second.get() == &connection;
}

MultiResult FakeZooKeeper::apply(const ZnodeOps& ops, int64_t session) {
  std::vector<Topic> changed;
  MultiResult result = tree_.apply(ops, session, changed);
  if (result.ok() && ops.front().path.ends_with("/commit")) wake(&++commits_[sessions_.at(session)->host]);
  for (const Topic& topic : changed) {
    for (const auto& [id, connection] : sessions_) {
      if (connection->watched.erase(topic) > 0) connection->tell([to = connection, topic] { to->fire(topic); });
    }
  }
  return result;
}

void FakeZooKeeper::expire_if(const std::function<bool(const Connection&)>& condition) {
  for (const auto& [session, connection] : std::map(sessions_)) {
    if (!condition(*connection)) continue;
    trace("Session {} of {} expires.", session, connection->host);
    sessions_.erase(session);
    connection->close();
    for (const std::string& path : tree_.ephemerals_of(session)) apply({ZnodeOp::remove(path)}, session);
  }
}

void FakeZooKeeper::expire_sessions_of(const std::string& host) {
  expire_if([&](const Connection& connection) { return connection.host == host; });
}

void FakeZooKeeper::erase(const std::string& path) {
  trace("{} is erased from ZooKeeper.", path);
  std::vector<std::string> paths{path};
  for (size_t i = 0; i < paths.size(); ++i) {
    for (const std::string& name : tree_.children(paths[i])) paths.push_back(paths[i] + '/' + name);
  }
  ZnodeOps ops;
  for (auto each = paths.rbegin(); each != paths.rend(); ++each) ops.push_back(ZnodeOp::remove(*each));
  apply(ops, 0);
}

void FakeZooKeeper::lose_all_data() {
  trace("ZooKeeper loses all its data.");
  expire_if([](const Connection& /*connection*/) { return true; });
  tree_ = {};
}

void FakeZooKeeper::expire_silent_sessions() {
  expire_if([](const Connection& connection) { return now() - connection.last_heard > kSessionTimeout; });
  after(kHeartbeat, [this] { expire_silent_sessions(); });
}

}  // namespace varve::sim
