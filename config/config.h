// config/config.h: a server's configuration, as docs/configuration.md describes it.
//
// A Config that parse_config() or read_config() returns is complete and safe: defaults are filled in, and nothing is
// reachable from another machine without a secret.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/s3_endpoint.h"
#include "config/users.h"
#include "core/log.h"
#include "core/log_context.h"

namespace varve {

class ConfigEntry;

struct ZooKeeperConfig {
  std::vector<std::string> hosts;  // "host:port". Never empty.
  std::chrono::milliseconds session_timeout{10'000};
  std::string root;      // The znode that all paths are under. Empty for "/".
  std::string identity;  // "user:password" for digest authentication, or empty.
};

struct ScrubConfig {
  uint64_t bytes_per_second = uint64_t{4} << 20;                    // Zero turns the scrub off.
  std::chrono::milliseconds interval = std::chrono::hours(7 * 24);  // From the end of one pass to the next.
};

// Paths of PEM files.
struct TlsConfig {
  std::string certificate;  // With any intermediate ones after it.
  std::string key;
  std::string ca;  // What other nodes' certificates are verified by. Empty for the system's authorities.
};

// In bytes.
struct LimitsConfig {
  uint64_t max_header_size = uint64_t{1} << 20;        // A request's URL and headers together.
  uint64_t max_form_size = uint64_t{1} << 30;          // A multipart body.
  uint64_t max_value_size = uint64_t{256} << 20;       // A row of a text format, or a string of a binary one.
  uint64_t max_decompressed_size = uint64_t{1} << 40;  // What one compressed body unpacks to.
};

struct QueryLogConfig {
  uint64_t max_bytes = uint64_t{32} << 20;  // On disk. Zero turns the log off.
  std::chrono::days max_age{30};
};

struct ShardConfig {
  std::vector<std::string> replicas;  // Node names. Never empty.
  uint32_t weight = 1;                // Its share of the rows that a Distributed table is given. Zero for none.
};

struct ClusterConfig {
  std::vector<ShardConfig> shards;  // At least one has a weight above zero.
};

struct Config {
  std::string node;  // This server's name in clusters and in DDL host lists.
  std::string data_dir = "varve-data";
  std::string listen = "127.0.0.1";
  std::string advertise;  // How other nodes reach this one.
  uint16_t http_port = 8123;
  uint16_t fetch_port = 9009;
  std::string cluster_secret;
  std::optional<TlsConfig> tls;  // With it, both ports speak only TLS.
  std::string timezone;          // Empty for the host's.
  std::vector<std::string> allowed_origins;
  uint64_t max_server_memory = 0;  // Bytes; zero leaves the choice to the server.
  uint64_t max_connections = 1024;
  std::chrono::milliseconds idle_timeout{30'000};
  log::Level log_level = log::Level::info;
  log::Format log_format = log::Format::text;
  QueryLogConfig query_log;
  ScrubConfig scrub;
  LimitsConfig limits;

  std::string user_files_path;  // The folder of file(). Defaults to user_files in data_dir.
  std::string backups_path;     // The folder of BACKUP and RESTORE. Defaults to backups in data_dir.
  std::vector<S3Endpoint> s3;
  std::optional<std::vector<std::string>> allowed_hosts;  // Of MySQL, as "host" or "host:port". Without it, all.
  std::chrono::milliseconds keep_dropped_tables = std::chrono::minutes(8);

  std::optional<ZooKeeperConfig> zookeeper;
  std::map<std::string, std::string> macros;
  std::map<std::string, ClusterConfig> clusters;
  std::map<std::string, UserConfig> users = {{"default", {}}};
};

// These throw Error with the file's name, the line and the remedy. Empty text gives the defaults.
Config parse_config(const std::string& yaml, std::string_view file_name);
Config read_config(const ConfigEntry& file);

// True for "localhost", 127.0.0.0/8 and ::1. Resolves no name.
bool is_loopback(std::string_view host);

// This machine's name.
std::string host_name();

}  // namespace varve
