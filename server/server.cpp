#include "server/server.h"

#include "backup/remote_job.h"
#include "config/config.h"
#include "config/live_config.h"
#include "core/io/file_system.h"
#include "ddl/distributed/service.h"
#include "ddl/execute.h"
#include "formats/files/file_access.h"
#include "migrate/follow/database.h"
#include "query/analyzer/from/table_functions.h"
#include "query/insert/insert_turn.h"
#include "query/table/tables.h"
#include "replication/coordinator/zookeeper.h"
#include "replication/peers/network/http_peer_network.h"
#include "replication/peers/network_peers.h"
#include "replication/service.h"
#include "server/certificates.h"
#include "server/disk_watch.h"
#include "server/drop_sweeper.h"
#include "server/http/listener.h"
#include "server/memory.h"
#include "server/ports/fetch_port.h"
#include "server/ports/query_port.h"
#include "server/scrubber.h"
#include "server/statements/backups.h"
#include "server/statements/shard_host.h"
#include "server/system/system_tables.h"
#include "server/watch/metrics.h"
#include "server/watch/query_log.h"
#include "server/watch/watch_tables.h"
#include "shards/service.h"
#include "storage/catalog/lost_journal.h"

namespace varve {
namespace {

std::string address_of(const std::string& host, uint16_t port) {
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return is_ipv6 ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

std::unique_ptr<http::Listener> listen_on(const Config& config, const Certificates& certificates, uint16_t port,
                                          std::string port_key) {
  return std::make_unique<http::Listener>(http::ListenOptions{.address = config.listen,
                                                              .port = port,
                                                              .port_key = std::move(port_key),
                                                              .max_connections = config.max_connections,
                                                              .idle_timeout = config.idle_timeout,
                                                              .max_header_size = config.limits.max_header_size,
                                                              .tls = certificates.source(),
                                                              .is_memory_awaited = InsertTurn::is_awaited});
}

std::unique_ptr<Coordinator> connect_coordinator(const Config& config, Runtime& runtime) {
  if (!config.zookeeper) return nullptr;
  return connect_to_zookeeper(runtime, *config.zookeeper);
}

// After a lost journal. ZooKeeper's copy of the definitions is newer, so a node that has one uses that.
Catalog& with_definitions(Catalog& catalog, const Config& config) {
  if (!config.zookeeper) restore_definitions(catalog);
  return catalog;
}

EngineRegistry all_engines(const LiveConfig& config, const EngineResources& resources, Replication& replication,
                           shards::Service& shards) {
  EngineRegistry engines;
  register_local_engines(engines, resources);
  replication.register_engines(engines);
  shards.register_engines(engines);
  follow::register_engine(engines, resources, config);
  return engines;
}

}  // namespace

// Each member may use those above it.
struct Server::Parts {
  LiveConfig& live_config;
  const Config config = *live_config.current();  // As at the start. The keys that reload are read from live_config.
  Certificates certificates{live_config};

  // The ports come first, so that a taken one is reported before anything is written.
  std::unique_ptr<http::Listener> http_listener = listen_on(config, certificates, config.http_port, "http_port");
  std::unique_ptr<http::Listener> fetch_listener =
      config.zookeeper ? listen_on(config, certificates, config.fetch_port, "fetch_port") : nullptr;

  ServerMemory memory{config};
  ThreadPool pool{available_cores()};
  EngineResources resources{.pool = pool, .clock = system_clock(), .memory = memory.whole()};
  DiskWatch disk{local_file_system(), config.data_dir};
  Catalog catalog{disk, config.data_dir};
  QueryLog query_log{config};

  Runtime runtime = make_system_runtime();
  HttpPeerNetwork peer_network{config.cluster_secret, certificates.source()};
  std::unique_ptr<Coordinator> coordinator = connect_coordinator(config, runtime);
  std::unique_ptr<Peers> peers = make_network_peers(runtime, peer_network);
  Replication replication{
      {config.node, address_of(config.advertise, config.fetch_port), config.macros, config.http_port},
      runtime,
      coordinator.get(),
      *peers,
      resources};
  shards::Service shards{live_config, replication.node(), peer_network, catalog};

  EngineRegistry engines = all_engines(live_config, resources, replication, shards);
  ProcessList processes;
  Tables tables{with_definitions(catalog, config), engines};
  ShardHost shard_host{live_config, pool, memory, tables, processes, query_log};
  Scrubber scrubber{catalog, runtime, config.scrub};
  DistributedDdl distributed_ddl{live_config, replication.node(), tables};
  Backups backups{tables, processes, distributed_ddl, shards};
  DropSweeper drop_sweeper{tables, disk, config.keep_dropped_tables};
  Metrics metrics{config.data_dir, tables, processes, memory};
  QueryPort query_port{{config, pool, memory, tables, distributed_ddl, processes, &backups, &drop_sweeper},
                       live_config,
                       system_clock(),
                       query_log,
                       metrics};

  explicit Parts(LiveConfig& given) : live_config(given) { memory.start_watching(); }

  // Peers are served to the last, because a running INSERT waits for one of them to copy its parts.
  ~Parts() {
    live_config.stop_reloading();
    http_listener.reset();
    fetch_listener.reset();
  }

  void attach_system_tables() {
    attach_generated_tables(tables);
    attach_schema_tables(tables);
    attach_information_schema(tables);
    attach_parts_table(tables);
    attach_mutations_table(tables);
    attach_followed_tables(tables);
    attach_merge_tree_tables(tables);
    attach_feature_tables(tables);
    attach_node_tables(tables, live_config, processes, replication);
    attach_metric_tables(tables, metrics);
    attach_query_log_table(tables, query_log);
    replication.attach_system_tables(tables);
    distributed_ddl.attach_system_tables(tables);
  }

  void clean_up_after_crash() {
    Execution execution(pool, 1);
    QueryContext context(tables, execution, {}, {});
    tidy_tables_at_start(context);
  }

  void start() {
    if (fetch_listener) {
      route_replication(peer_network, replication);
      shards.serve(shard_host);
      backup::serve_remote_jobs(peer_network, shard_host);
      fetch_listener->start(
          [this](http::Exchange& exchange) { serve_peer(exchange, config.cluster_secret, peer_network); });
    }
    replication.start();
    shards.start();
    distributed_ddl.start();
    http_listener->start([this](http::Exchange& exchange) { query_port.serve(exchange); });
    log::info("Node {} serves {}://{} from {}", config.node, config.tls ? "https" : "http",
              address_of(config.listen, config.http_port), config.data_dir);
  }
};

Server::Server(LiveConfig& config) : parts_(std::make_unique<Parts>(config)) {
  parts_->tables.set_file_access(std::make_shared<FileAccess>(parts_->config));
  parts_->attach_system_tables();
  parts_->clean_up_after_crash();
  parts_->start();
}

Server::~Server() = default;

}  // namespace varve
