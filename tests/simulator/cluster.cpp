#include "tests/simulator/cluster.h"

#include <utility>

#include "config/config.h"
#include "config/live_config.h"
#include "ddl/distributed/service.h"
#include "ddl/execute.h"
#include "query/analyzer/from/table_functions.h"
#include "query/table/tables.h"
#include "replication/peers/peers.h"
#include "replication/service.h"
#include "server/memory.h"
#include "server/scrubber.h"
#include "server/statements/statement_run.h"
#include "server/system/system_tables.h"
#include "tests/simulator/fakes/fake_host.h"
#include "tests/simulator/trace.h"

namespace varve::sim {
namespace {

// Small, so that a short run folds the journal many times.
constexpr JournalOptions kJournalOptions{.min_fold_bytes = 16 << 10, .reserve_bytes = 4 << 10};

Reply reply_of(const std::function<Reply()>& work) {
  try {
    return work();
  } catch (...) {
    const Error error = current_error();
    return {error.code(), error.message()};
  }
}

// A machine's address is its name.
class FakePeers final : public Peers {
 public:
  FakePeers(Cluster& cluster, std::string host, Executor& loop)
      : cluster_(cluster), host_(std::move(host)), loop_(loop) {}

  Task<std::string> call(std::string address, std::string request, std::chrono::milliseconds patience) override {
    const auto exchange = std::make_shared<Exchange>();
    Machine& peer = *std::ranges::find(cluster_.machines, address, &Machine::name);
    send(peer, request, exchange);
    if (cluster_.network.loses_message()) send(peer, request, exchange);  // As when a kept connection had closed.
    co_await exchange->answered.wait_for(patience);
    if (!exchange->reply.error) co_return exchange->reply.text;
    throw Error(ErrorCode::NETWORK_ERROR, "The request to {} failed: {}", address, exchange->reply.text);
  }

 private:
  struct Exchange {
    Reply reply{ErrorCode::NETWORK_ERROR, "It was silent."};
    Event answered;
  };

  void send(Machine& peer, const std::string& request, const std::shared_ptr<Exchange>& exchange) {
    const auto answer = [this, &peer, exchange](Reply reply) {
      if (cluster_.network.loses_message()) reply = {ErrorCode::NETWORK_ERROR, "The connection broke."};
      transmit({peer.name, host_}, [this, exchange, reply] {
        loop_.post([exchange, reply] {
          exchange->reply = reply;
          exchange->answered.set();
        });
      });
    };
    transmit({host_, peer.name}, [&peer, request, answer] { peer.serve_peer(request, answer); });
  }

  void transmit(const Network::Link& link, std::function<void()> arrival) const {
    std::make_shared<Pipe>(cluster_.network, link)->send(std::move(arrival));
  }

  Cluster& cluster_;
  const std::string host_;
  Executor& loop_;
};

Config make_config(const Cluster& cluster, const std::string& name, const std::string& data_dir) {
  Config config{.node = name, .data_dir = data_dir, .zookeeper = ZooKeeperConfig{{kCoordinatorHost}, kSessionTimeout}};
  config.max_server_memory = uint64_t{16} << 30;  // So that no seed depends on the real machine.
  config.macros = {{"shard", "1"}, {"replica", name}};
  ShardConfig& shard = config.clusters["main"].shards.emplace_back();
  for (const Machine* member : cluster.members) shard.replicas.push_back(member->name);
  return config;
}

}  // namespace

// The fakes of one process. Never destroyed, because messages to it may still be on their way.
struct Machine::Host {
  Machine& machine;
  std::unique_ptr<FileSystem> disk = make_slow_disk(machine.disk);
  Runtime runtime = make_runtime(machine.process());
  Coordinator& coordinator = machine.cluster_.zookeeper.connect(machine.name, runtime);
  FakePeers peers{machine.cluster_, machine.name, *runtime.loop};
};

// The counterpart of Server::Parts in server/server.cpp.
struct Machine::Server {
  Server(Config config, Host& host) : config(std::move(config)), host(host) {
    attach_generated_tables(tables);
    attach_schema_tables(tables);
    attach_parts_table(tables);
    replication.attach_system_tables(tables);
    distributed_ddl.attach_system_tables(tables);

    Execution execution(pool, 1);
    QueryContext context(tables, execution, {}, {});
    tidy_tables_at_start(context);
    replication.start();
    distributed_ddl.start();
  }

  NodeOptions node_options() const {
    return {.name = config.node,
            .address = config.node,
            .macros = config.macros,
            .kept_log_entries = host.machine.cluster_.plan.kept_log_entries};
  }

  // A plain table merges in the background on real threads, so here only OPTIMIZE merges it.
  EngineRegistry all_engines() {
    EngineRegistry registry;
    register_local_engines(registry, {.pool = pool, .clock = host.runtime.clock, .merge_threads = 0});
    replication.register_engines(registry);
    return registry;
  }

  Reply run(const std::string& sql) {
    Session session;
    session.settings.distributed_ddl_task_timeout = 20s;
    session.settings.receive_timeout = 20s;
    session.settings.insert_quorum_timeout = 10s;
    MemoryInput input(sql);
    StringOutput output;
    StatementRun statement(services, {.query_id = RandomId::generate().text(),
                                      .user = "default",
                                      .database = "default",
                                      .settings = session.settings,
                                      .default_format = "TabSeparated",
                                      .session = session,
                                      .input = input});
    statement.run(output);
    return {.text = output.text(), .copies = statement.inserted().value_or(InsertResult()).copies};
  }

  // Runs `work` on a new thread of `process`, as a port does.
  void serve(Process& process, std::function<Reply()> work, std::function<void(Reply)> answer) {
    ++requests;
    spawn(process, [this, &process, work = std::move(work), answer = std::move(answer)] {
      answer(reply_of(work));
      --requests;
      wake(&process);
    });
  }

  const Config config;
  LiveConfig live_config{config};
  Host& host;
  size_t requests = 0;
  ServerMemory memory{config};
  ThreadPool pool{0};
  EngineResources resources{.pool = pool, .clock = host.runtime.clock};
  Catalog catalog{*host.disk, config.data_dir, kJournalOptions};
  Replication replication{node_options(), host.runtime, &host.coordinator, host.peers, resources};
  EngineRegistry engines = all_engines();
  ProcessList processes;
  Tables tables{catalog, engines};
  Scrubber scrubber{catalog, host.runtime, config.scrub};
  DistributedDdl distributed_ddl{live_config, replication.node(), tables};
  StatementServices services{config, pool, memory, tables, distributed_ddl, processes};
};

void Machine::start() {
  spawn(processes_.emplace_back(Process{name}), [this] {
    cluster_.has_started_on_faulty_disk |= disk_faults > 0;
    server_ = new Server(make_config(cluster_, name, data_dir_), *new Host{*this});
    trace("Started.");
  });
}

void Machine::stop() {
  trace("{} is told to stop.", name);
  Process& stopping = process();
  spawn(stopping, [this, &stopping, server = std::exchange(server_, nullptr)] {
    while (server->requests > 0) wait(&stopping);
    delete server;
    cluster_.zookeeper.expire_sessions_of(name);
    kill();
  });
  while (stopping.is_alive) wait(&stopping);
}

void Machine::erase_disk() {
  trace("The data folder of {} is erased.", name);
  data_dir_ += "+";
}

void Machine::kill() {
  trace("{} is down.", name);
  server_ = nullptr;
  process().is_alive = false;
  wake(&process());
}

void Machine::cut_power() {
  kill();
  trace("{} loses power.", name);
  std::mt19937_64 random(random_bits());
  disk.cut_power(random);
}

Reply Machine::execute(const std::string& sql) {
  if (!is_up()) return {ErrorCode::ALL_CONNECTION_TRIES_FAILED, "The server is down."};
  Process& serving = process();
  std::optional<Reply> reply;
  server_->serve(
      serving, [&, server = server_] { return server->run(sql); }, [&](Reply given) { reply = std::move(given); });
  while (!reply && serving.is_alive) wait(&serving);
  return reply.value_or(Reply{ErrorCode::NETWORK_ERROR, "The server died."});
}

void Machine::serve_peer(std::string request, std::function<void(Reply)> answer) {
  if (!is_up()) return answer({ErrorCode::NETWORK_ERROR, "The server is down."});
  const auto work = [server = server_, request = std::move(request)] {
    return Reply{.text = server->replication.answer_peer(request)};
  };
  server_->serve(process(), work, std::move(answer));
}

Cluster::Cluster(const Plan& plan) : plan(plan) {
  for (size_t i = 1; i <= plan.members; ++i) members.push_back(&machines.emplace_back(*this, fmt::format("node{}", i)));
  machines.emplace_back(*this, "guest");
  for (Machine& machine : machines) machine.start();
}

}  // namespace varve::sim
