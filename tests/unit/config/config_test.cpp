#include "config/config.h"

#include <algorithm>
#include <catch2/catch.hpp>
#include <cstdlib>

#include "config/accepted_settings.h"
#include "config/quantity.h"
#include "config/settings.h"

namespace varve {
namespace {

using Catch::Contains;
using namespace std::chrono_literals;

Config parse(const std::string& yaml) { return parse_config(yaml, "test.yaml"); }

TEST_CASE("an empty configuration is one node on loopback") {
  const Config config = parse("# nothing\n");
  CHECK(config.listen == "127.0.0.1");
  CHECK(config.advertise == "127.0.0.1");
  CHECK(config.node == host_name());
  CHECK(config.users.at("default").password.empty());
  CHECK_FALSE(config.zookeeper);
}

TEST_CASE("nested keys are read") {
  const Config config = parse(R"(
max_server_memory: 2GiB
zookeeper: {hosts: ["a:1", "b:2"], session_timeout_ms: 4000}
macros: {shard: 01}
clusters: {main: {shards: [{replicas: [x, y]}, {replicas: [z]}]}}
users: {ana: {password: secret}})");
  CHECK(config.max_server_memory == uint64_t{2} << 30);
  CHECK(config.zookeeper->hosts == std::vector<std::string>{"a:1", "b:2"});
  CHECK(config.zookeeper->session_timeout == 4s);
  CHECK(config.macros.at("shard") == "01");
  CHECK(config.clusters.at("main").shards[1].replicas == std::vector<std::string>{"z"});
  CHECK_FALSE(config.users.contains("default"));
}

TEST_CASE("a mistake in the configuration names its line and key") {
  CHECK_THROWS_WITH(parse("zookeeper:\n  host: [a]"),
                    "test.yaml, line 2: 'zookeeper.host' is not a known key. Did you mean 'hosts'?");
  CHECK_THROWS_WITH(parse("node: a\nnode: b"), Contains("line 2: 'node' is given twice"));
  CHECK_THROWS_WITH(parse("http_port: 65536"), Contains("'http_port' must be a whole number from 1 to 65535"));
  CHECK_THROWS_WITH(parse("zookeeper: {hosts: a:1}"), Contains("'zookeeper.hosts' must be a list"));
  CHECK_THROWS_WITH(parse("zookeeper: {hosts: [a]}"), Contains("'zookeeper.hosts[0]' must be a host and a port"));
  CHECK_THROWS_WITH(parse("zookeeper:"), Contains("needs at least one address"));
  CHECK_THROWS_WITH(parse("node: a/b"), Contains("must be a node's name"));
  CHECK_THROWS_WITH(parse("timezone: Mars/Olympus"), Contains("'timezone' must be the name of a time zone"));
  CHECK_THROWS_WITH(parse("clusters: {c: {shards: [{replicas: [a, a]}]}}"), Contains("lists a node twice"));
  CHECK_THROWS_WITH(parse("node: [a"), Contains("not valid YAML"));
  CHECK_THROWS_WITH(parse("just words"), Contains("must hold 'key: value' pairs"));
}

TEST_CASE("a variable's value is text and never YAML") {
  setenv("VARVE_TEST_VALUE", "a: [b # ${c}", 1);
  CHECK(parse("data_dir: /${VARVE_TEST_VALUE}/$${x}$").data_dir == "/a: [b # ${c}/${x}$");
  CHECK(parse("data_dir: ${VARVE_TEST_UNSET:-a:1}").data_dir == "a:1");
  CHECK_THROWS_WITH(parse("data_dir: ${VARVE_TEST_UNSET}"), Contains("VARVE_TEST_UNSET, which is not set"));
}

TEST_CASE("listening beyond loopback needs every password and the cluster secret") {
  const std::string open = "listen: 0.0.0.0\n";
  CHECK_THROWS_WITH(parse(open + "cluster_secret: s"), Contains("'users.default.password'"));
  CHECK_THROWS_WITH(parse(open + "cluster_secret: s\nusers: {a: {password: p}, b: }"), Contains("'users.b.password'"));
  CHECK_THROWS_WITH(parse(open + "users: {a: {password: p}}"), Contains("'cluster_secret'"));
  CHECK(parse(open + "cluster_secret: s\nusers: {a: {password: p}}").advertise == host_name());
}

TEST_CASE("only true loopback addresses count as loopback") {
  for (const char* host : {"localhost", "127.0.0.1", "127.9.9.9", "::1"}) CHECK(is_loopback(host));
  for (const char* host : {"", "0.0.0.0", "::", "128.0.0.1", "127.0.0.1.example"}) CHECK_FALSE(is_loopback(host));
}

TEST_CASE("quantities take units and refuse overflow") {
  CHECK(parse_quantity("12") == 12U);
  CHECK(parse_quantity("3k") == 3000U);
  CHECK(parse_quantity("2 MiB") == 2U << 20);
  for (const char* text : {"", "-1", "1.5", "1X", "1Kii", "18446744073709551616", "18446744073709552K"}) {
    CHECK_FALSE(parse_quantity(text));
  }
}

TEST_CASE("settings are set from text or numbers") {
  Settings settings;
  settings.set("max_execution_time", 1.5);
  settings.set("insert_quorum", "auto");
  settings.set("distributed_ddl_task_timeout", -1);
  settings.set("wait_end_of_query", "true");
  CHECK(settings.max_execution_time == 1500ms);
  CHECK(settings.insert_quorum == Settings::kMajority);
  CHECK(settings.distributed_ddl_task_timeout < 0ms);
  CHECK(settings.http_wait_end_of_query);

  CHECK_THROWS_WITH(settings.set("max_treads", 1), Contains("Did you mean 'max_threads'?"));
  CHECK_THROWS_WITH(settings.set("max_threads", -1), Contains("a whole number"));
  CHECK_THROWS_WITH(settings.set("max_execution_time", "nan"), Contains("seconds"));
  CHECK_THROWS_WITH(settings.set("format_csv_delimiter", ";;"), Contains("one character"));
}

TEST_CASE("every setting is listed in order, reads back its own default, and is not also a mere hint") {
  Settings settings;
  const std::vector<SettingDescription> listed = settings.describe();
  CHECK(std::is_sorted(listed.begin(), listed.end(), [](const auto& a, const auto& b) { return a.name < b.name; }));
  settings.readonly = 1;  // So a value that came back different would be refused.
  for (const SettingDescription& setting : settings.describe()) {
    CHECK_NOTHROW(settings.set(setting.name, setting.value));
    const auto is_same = [&](const AcceptedSetting& accepted) { return accepted.name == setting.name; };
    CHECK(std::none_of(accepted_settings().begin(), accepted_settings().end(), is_same));
  }
}

}  // namespace
}  // namespace varve
