#include "config/config.h"

#include <arpa/inet.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <set>

#include "config/entry.h"
#include "config/quantity.h"
#include "core/error.h"
#include "core/text/strings.h"
#include "core/time/time_zone.h"

namespace varve {
namespace {

using Entry = const ConfigEntry&;

constexpr uint64_t kLongestTimeoutMs = 24 * 3600 * 1000;
constexpr uint64_t kYearMs = uint64_t{365} * 24 * 3600 * 1000;

bool is_wildcard(std::string_view address) { return address == "0.0.0.0" || address == "::"; }

std::string read_nonempty(Entry entry) {
  std::string text = entry.text();
  if (text.empty()) entry.fail("must not be empty.");
  return text;
}

bool read_boolean(Entry entry) {
  const std::string text = entry.text();
  if (text != "true" && text != "false") entry.fail("must be true or false.");
  return text == "true";
}

std::string read_node_name(Entry entry) {
  std::string name = read_nonempty(entry);
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) || c == '_' || c == '-' || c == '.'; };
  if (name[0] == '.' || !std::all_of(name.begin(), name.end(), is_plain)) {
    entry.fail("must be a node's name: letters, digits, '_', '-' and '.', with no port.");
  }
  return name;
}

// A stray space or line end would make two nodes' secrets differ unseen.
std::string read_secret(Entry entry) {
  std::string secret = entry.text();
  if (!std::all_of(secret.begin(), secret.end(), [](unsigned char c) { return std::isgraph(c); })) {
    entry.fail("must be printable ASCII with no spaces. `openssl rand -hex 32` makes a good one.");
  }
  return secret;
}

std::string read_time_zone(Entry entry) {
  std::string name = entry.text();
  try {
    if (!name.empty()) TimeZone::get(name);
  } catch (const Error&) {
    entry.fail("must be the name of a time zone, such as UTC or Europe/Paris.");
  }
  return name;
}

log::Level read_log_level(Entry entry) {
  const std::string name = entry.text();
  if (name == "debug") return log::Level::debug;
  if (name == "info") return log::Level::info;
  if (name == "warning") return log::Level::warning;
  if (name == "error") return log::Level::error;
  entry.fail("must be debug, info, warning or error.");
}

log::Format read_log_format(Entry entry) {
  const std::string name = entry.text();
  if (name != "text" && name != "json") entry.fail("must be text or json.");
  return name == "json" ? log::Format::json : log::Format::text;
}

QueryLogConfig read_query_log(Entry entry) {
  constexpr uint64_t kTenYearsInDays = 3650;
  QueryLogConfig limits;
  entry.read_members({
      {"max_bytes", [&](Entry value) { limits.max_bytes = value.number(0, INT64_MAX); }},
      {"max_days", [&](Entry value) { limits.max_age = std::chrono::days(value.number(1, kTenYearsInDays)); }},
  });
  return limits;
}

std::chrono::milliseconds read_timeout(Entry entry) {
  return std::chrono::milliseconds(entry.number(100, kLongestTimeoutMs));
}

std::string read_host_and_port(Entry entry) {
  std::string address = entry.text();
  const size_t colon = address.rfind(':');
  const uint64_t port = colon == std::string::npos ? 0 : parse_quantity(address.substr(colon + 1)).value_or(0);
  if (colon == 0 || port == 0 || port > UINT16_MAX) entry.fail("must be a host and a port, such as \"zk1:2181\".");
  return address;
}

template <typename Reader>
auto read_list(Entry entry, const Reader& read) {
  std::vector<decltype(read(entry))> list;
  for (Entry item : entry.items()) list.push_back(read(item));
  return list;
}

template <typename Reader>
auto read_map(Entry entry, const Reader& read) {
  std::map<std::string, decltype(read(entry))> map;
  for (Entry member : entry.members()) map.emplace(member.key(), read(member));
  return map;
}

std::string read_znode_root(Entry entry) {
  std::string root = entry.text();
  while (root.ends_with('/')) root.pop_back();
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) || c == '/' || c == '_' || c == '-' || c == '.'; };
  const bool has_odd_name = root.find("//") != std::string::npos || root.find("/.") != std::string::npos;
  if (!root.empty() && (root[0] != '/' || has_odd_name || !std::all_of(root.begin(), root.end(), is_plain))) {
    entry.fail("must be a path such as /analytics, whose names have only letters, digits, '_', '-' and '.'.");
  }
  return root;
}

std::string read_identity(Entry entry) {
  std::string identity = entry.text();
  const size_t colon = identity.find(':');
  if (colon == 0 || colon == std::string::npos || colon + 1 == identity.size()) entry.fail("must be user:password.");
  return identity;
}

ZooKeeperConfig read_zookeeper(Entry entry) {
  ZooKeeperConfig zookeeper;
  entry.read_members({
      {"hosts", [&](Entry value) { zookeeper.hosts = read_list(value, read_host_and_port); }},
      {"session_timeout_ms", [&](Entry value) { zookeeper.session_timeout = read_timeout(value); }},
      {"root", [&](Entry value) { zookeeper.root = read_znode_root(value); }},
      {"identity", [&](Entry value) { zookeeper.identity = read_identity(value); }},
  });
  if (zookeeper.hosts.empty()) entry.fail("needs at least one address under 'hosts'.");
  return zookeeper;
}

ScrubConfig read_scrub(Entry entry) {
  ScrubConfig scrub;
  entry.read_members({
      {"bytes_per_second", [&](Entry value) { scrub.bytes_per_second = value.number(0, INT64_MAX); }},
      {"interval_ms", [&](Entry value) { scrub.interval = std::chrono::milliseconds(value.number(100, kYearMs)); }},
  });
  return scrub;
}

TlsConfig read_tls(Entry entry) {
  TlsConfig tls;
  entry.read_members({
      {"certificate", [&](Entry value) { tls.certificate = read_nonempty(value); }},
      {"key", [&](Entry value) { tls.key = read_nonempty(value); }},
      {"ca", [&](Entry value) { tls.ca = read_nonempty(value); }},
  });
  if (tls.certificate.empty() || tls.key.empty()) entry.fail("needs the paths of a 'certificate' and its 'key'.");
  return tls;
}

LimitsConfig read_limits(Entry entry) {
  constexpr uint64_t kKiB = 1 << 10;
  constexpr uint64_t kMiB = 1 << 20;
  constexpr uint64_t kGiB = 1 << 30;
  LimitsConfig limits;
  entry.read_members({
      {"max_header_size", [&](Entry value) { limits.max_header_size = value.number(4 * kKiB, 16 * kMiB); }},
      {"max_form_size", [&](Entry value) { limits.max_form_size = value.number(kKiB, 4 * kGiB); }},
      {"max_value_size", [&](Entry value) { limits.max_value_size = value.number(kMiB, kGiB); }},
      {"max_decompressed_size", [&](Entry value) { limits.max_decompressed_size = value.number(kKiB, INT64_MAX); }},
  });
  return limits;
}

ShardConfig read_shard(Entry entry) {
  ShardConfig shard;
  entry.read_members({
      {"replicas", [&](Entry value) { shard.replicas = read_list(value, read_node_name); }},
      {"weight", [&](Entry value) { shard.weight = value.number(0, UINT32_MAX); }},
      {"internal_replication", [](Entry value) { read_boolean(value); }},  // Each table's engine decides that.
  });
  if (shard.replicas.empty()) entry.fail("needs at least one node under 'replicas'.");
  if (std::set(shard.replicas.begin(), shard.replicas.end()).size() < shard.replicas.size()) {
    entry.fail("lists a node twice.");
  }
  return shard;
}

ClusterConfig read_cluster(Entry entry) {
  ClusterConfig cluster;
  entry.read_members({{"shards", [&](Entry value) { cluster.shards = read_list(value, read_shard); }}});
  if (cluster.shards.empty()) entry.fail("needs at least one shard under 'shards'.");
  const auto takes_rows = [](const ShardConfig& shard) { return shard.weight > 0; };
  if (std::ranges::none_of(cluster.shards, takes_rows)) entry.fail("needs a shard whose 'weight' is above zero.");
  return cluster;
}

std::string read_endpoint_url(Entry entry) {
  std::string url = entry.text();
  const bool is_http = url.starts_with("http://") || url.starts_with("https://");
  if (!is_http || url.find_first_of("@?#") != std::string::npos) {
    entry.fail("must be an address such as https://s3.eu-west-1.amazonaws.com/bucket/, with no user and no query.");
  }
  return url.ends_with('/') ? url : url + '/';
}

bool read_is_writable(Entry entry) {
  const std::string access = entry.text();
  if (access != "read" && access != "write") entry.fail("must be read or write.");
  return access == "write";
}

S3Endpoint read_s3_endpoint(Entry entry) {
  S3Endpoint endpoint;
  S3Credentials& credentials = endpoint.credentials;
  entry.read_members({
      {"url", [&](Entry value) { endpoint.url = read_endpoint_url(value); }},
      {"access_key_id", [&](Entry value) { credentials.access_key_id = value.text(); }},
      {"secret_access_key", [&](Entry value) { credentials.secret_access_key = value.text(); }},
      {"session_token", [&](Entry value) { credentials.session_token = value.text(); }},
      {"region", [&](Entry value) { credentials.region = value.text(); }},
      {"access", [&](Entry value) { endpoint.writable = read_is_writable(value); }},
  });
  if (endpoint.url.empty()) entry.fail("needs a 'url'.");
  return endpoint;
}

void require_secrets(const Config& config, Entry listen) {
  for (const auto& [name, user] : config.users) {
    if (user.has_password()) continue;
    listen.fail(fmt::format("is not a loopback address, so the user {} needs a password. Set 'users.{}.password'.",
                            quote_string(name), name));
  }
  if (config.cluster_secret.empty()) {
    listen.fail("is not a loopback address, so the fetch port needs a secret. Set 'cluster_secret'.");
  }
}

}  // namespace

Config read_config(const ConfigEntry& file) {
  Config config;
  file.read_members({
      {"node", [&](Entry value) { config.node = read_node_name(value); }},
      {"data_dir", [&](Entry value) { config.data_dir = read_nonempty(value); }},
      {"listen", [&](Entry value) { config.listen = read_nonempty(value); }},
      {"advertise", [&](Entry value) { config.advertise = read_nonempty(value); }},
      {"http_port", [&](Entry value) { config.http_port = value.number(1, UINT16_MAX); }},
      {"fetch_port", [&](Entry value) { config.fetch_port = value.number(1, UINT16_MAX); }},
      {"cluster_secret", [&](Entry value) { config.cluster_secret = read_secret(value); }},
      {"tls", [&](Entry value) { config.tls = read_tls(value); }},
      {"limits", [&](Entry value) { config.limits = read_limits(value); }},
      {"timezone", [&](Entry value) { config.timezone = read_time_zone(value); }},
      {"allowed_origins", [&](Entry value) { config.allowed_origins = read_list(value, read_nonempty); }},
      {"max_server_memory", [&](Entry value) { config.max_server_memory = value.number(0, INT64_MAX); }},
      {"max_connections", [&](Entry value) { config.max_connections = value.number(1, UINT16_MAX); }},
      {"idle_timeout_ms", [&](Entry value) { config.idle_timeout = read_timeout(value); }},
      {"log_level", [&](Entry value) { config.log_level = read_log_level(value); }},
      {"log_format", [&](Entry value) { config.log_format = read_log_format(value); }},
      {"query_log", [&](Entry value) { config.query_log = read_query_log(value); }},
      {"user_files_path", [&](Entry value) { config.user_files_path = read_nonempty(value); }},
      {"backups_path", [&](Entry value) { config.backups_path = read_nonempty(value); }},
      {"keep_dropped_tables_ms",
       [&](Entry value) { config.keep_dropped_tables = std::chrono::milliseconds(value.number(0, kYearMs)); }},
      {"s3", [&](Entry value) { config.s3 = read_list(value, read_s3_endpoint); }},
      {"allowed_hosts", [&](Entry value) { config.allowed_hosts = read_list(value, read_nonempty); }},
      {"scrub", [&](Entry value) { config.scrub = read_scrub(value); }},
      {"zookeeper", [&](Entry value) { config.zookeeper = read_zookeeper(value); }},
      {"macros", [&](Entry value) { config.macros = read_map(value, read_nonempty); }},
      {"clusters", [&](Entry value) { config.clusters = read_map(value, read_cluster); }},
      {"users", [&](Entry value) { config.users = read_users(value); }},
  });
  for (Entry member : file.members()) {
    if (member.key() == "listen" && !is_loopback(config.listen)) require_secrets(config, member);
  }
  if (config.user_files_path.empty()) config.user_files_path = config.data_dir + "/user_files";
  if (config.backups_path.empty()) config.backups_path = config.data_dir + "/backups";
  if (config.node.empty()) config.node = host_name();
  if (config.advertise.empty()) config.advertise = is_wildcard(config.listen) ? host_name() : config.listen;
  return config;
}

Config parse_config(const std::string& yaml, std::string_view file_name) {
  return read_config(ConfigEntry::parse(yaml, file_name));
}

bool is_loopback(std::string_view host) {
  const std::string text(host);
  if (in_addr address{}; inet_pton(AF_INET, text.c_str(), &address) == 1) {
    return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  if (in6_addr address{}; inet_pton(AF_INET6, text.c_str(), &address) == 1) return IN6_IS_ADDR_LOOPBACK(&address);
  return equals_ignoring_case(host, "localhost");
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

}  // namespace varve
