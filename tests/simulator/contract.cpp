#include "tests/simulator/contract.h"

#include <source_location>

#include "replication/async/scope.h"
#include "replication/coordinator/zookeeper.h"
#include "tests/simulator/fakes/fake_coordinator.h"
#include "tests/simulator/fakes/fake_host.h"
#include "tests/simulator/trace.h"

namespace varve::sim {
namespace {

using Names = std::vector<std::string>;

void expect(bool condition, std::source_location place = std::source_location::current()) {
  if (!condition) fail("The contract is broken at {}:{}.", place.file_name(), place.line());
}

// Blocking calls on one session.
struct Client {
  MultiResult multi(ZnodeOps ops) { return scope.block_on(coordinator.multi(std::move(ops))); }
  MultiStatus apply(const ZnodeOp& op) { return multi({op}).status; }
  auto get(std::string path, Watch watch = {}) {
    return scope.block_on(coordinator.get(std::move(path), std::move(watch)));
  }
  auto exists(std::string path, Watch watch = {}) {
    return scope.block_on(coordinator.exists(std::move(path), std::move(watch)));
  }
  auto children(std::string path, Watch watch = {}) {
    return scope.block_on(coordinator.children(std::move(path), std::move(watch)));
  }

  // A watch fires before the reply to any later request. Resets it.
  bool has_fired(const Event& watch) { return scope.block_on(take(watch)); }
  Task<bool> take(Event watch) {
    co_await coordinator.sync();
    const bool is_set = watch.is_set();
    watch.reset();
    co_return is_set;
  }

  Scope& scope;
  Coordinator& coordinator;
};

void check_versions(Client& client) {
  expect(!client.get("/contract") && !client.exists("/contract") && !client.children("/contract"));
  expect(client.apply(ZnodeOp::create("/contract/a")) == MultiStatus::no_node);
  expect(client.apply(ZnodeOp::create("/contract", "one")) == MultiStatus::ok);
  expect(client.apply(ZnodeOp::create("/contract")) == MultiStatus::node_exists);
  expect(client.apply(ZnodeOp::set("/contract", "three", 0)) == MultiStatus::ok);
  expect(client.apply(ZnodeOp::set("/contract", "two", 0)) == MultiStatus::bad_version);
  expect(client.multi({ZnodeOp::create("/contract/b"), ZnodeOp::create("/contract/a")}).ok());
  expect(client.children("/contract") == Names{"a", "b"});
  expect(client.apply(ZnodeOp::remove("/contract")) == MultiStatus::not_empty);
  expect(client.apply(ZnodeOp::remove("/contract/a", 1)) == MultiStatus::bad_version);
  expect(client.apply(ZnodeOp::remove("/contract/a", 0)) == MultiStatus::ok);
  expect(client.apply(ZnodeOp::check("/contract/a")) == MultiStatus::no_node);

  const auto [data, stat] = client.get("/contract").value();
  expect(data == "three" && stat.data_bytes == 5 && stat.version == 1);
  expect(stat.child_count == 1 && stat.children_version == 3 && stat.ephemeral_owner == 0);
  expect(stat.created_zxid < stat.modified_zxid && stat.modified_zxid < stat.children_zxid);
}

void check_multi(Client& client) {
  const ZnodeOp next = ZnodeOp::create("/contract/n-", "", ZnodeMode::sequential);
  const MultiResult failed = client.multi({next, ZnodeOp::set("/contract", ""), ZnodeOp::check("/contract", 1), next});
  expect(failed.status == MultiStatus::bad_version && failed.failed_op == 2);
  expect(client.get("/contract")->data == "three" && client.children("/contract") == Names{"b"});

  // The number counts the children that were ever created.
  const MultiResult done = client.multi({next, ZnodeOp::check("/contract", 1), next});
  expect(done.created == Names{"/contract/n-0000000002", "", "/contract/n-0000000003"});

  std::vector<Task<MultiResult>> in_order;
  in_order.push_back(apply_op(client.coordinator, ZnodeOp::create("/contract/c")));
  in_order.push_back(apply_op(client.coordinator, ZnodeOp::remove("/contract/c")));
  expect(client.scope.block_on(when_all(std::move(in_order))).back().ok());
}

void check_watches(Client& watcher, Client& writer) {
  const Event of_data;
  const Event of_children;
  watcher.exists("/contract/w", of_data);
  writer.apply(ZnodeOp::create("/contract/w"));
  expect(watcher.has_fired(of_data));
  writer.apply(ZnodeOp::set("/contract/w", "unwatched"));
  expect(!watcher.has_fired(of_data));

  watcher.get("/contract/w", of_data);
  watcher.children("/contract/w", of_children);
  writer.multi({ZnodeOp::remove("/contract/w"), ZnodeOp::check("/contract/missing")});
  expect(!watcher.has_fired(of_data) && !watcher.has_fired(of_children));
  writer.apply(ZnodeOp::create("/contract/w/child"));
  expect(!watcher.has_fired(of_data) && watcher.has_fired(of_children));
  writer.apply(ZnodeOp::remove("/contract/w/child"));

  watcher.children("/contract/w", of_children);
  writer.apply(ZnodeOp::set("/contract/w", "watched"));
  expect(watcher.has_fired(of_data) && !watcher.has_fired(of_children));
  writer.apply(ZnodeOp::remove("/contract/w"));
  expect(watcher.has_fired(of_children));

  watcher.get("/contract/w", of_data);
  writer.apply(ZnodeOp::create("/contract/w"));
  expect(!watcher.has_fired(of_data));
}

void check_contract(Runtime& runtime, Coordinator& first, Coordinator& second,
                    const std::function<void()>& end_second) {
  Scope scope(runtime);
  scope.block_on(await_session(first, 30s));
  scope.block_on(await_session(second, 30s));
  Client client{scope, first};
  Client other{scope, second};
  check_versions(client);
  check_multi(client);
  check_watches(client, other);

  const Event gone;
  other.apply(ZnodeOp::create("/contract/e", "", ZnodeMode::ephemeral));
  expect(client.exists("/contract/e", gone).value().ephemeral_owner == second.session());
  end_second();
  expect(scope.block_on(gone.wait_for(30s)) && !client.exists("/contract/e"));
  scope.stop();
}

}  // namespace

void check_contract_of_fake() {
  simulate(0, [] {
    const Network network;
    FakeZooKeeper server(network);
    Runtime runtime = make_runtime(current_process());
    check_contract(runtime, server.connect("first", runtime), server.connect("second", runtime),
                   [&] { server.expire_sessions_of("second"); });
  });
}

void check_contract_of_zookeeper(const std::string& address) {
  Runtime runtime = make_system_runtime();
  const std::unique_ptr<Coordinator> first = connect_to_zookeeper(runtime, {{address}});
  std::unique_ptr<Coordinator> second = connect_to_zookeeper(runtime, {{address}});
  check_contract(runtime, *first, *second, [&] { second.reset(); });
}

}  // namespace varve::sim
