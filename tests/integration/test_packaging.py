"""The demo of ./run, the sample configurations, the systemd unit, the Debian package and the Docker files."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from harness import CLUSTER, ROOT, VARVE, Client, curl, eventually, free_port
from harness.certificates import trusted_authority
from harness.process import Process

SECRETS = {"VARVE_PASSWORD": "p#ss: {word}", "VARVE_CLUSTER_SECRET": "sesame"}
SHARDS = {"server1": "01", "server2": "01", "server3": "02", "server4": "02"}


@pytest.fixture
def process(tmp_path):
    """process(name) is a Process that ends with the test."""
    processes = []

    def new(name):
        processes.append(Process(tmp_path / name))
        return processes[-1]

    yield new
    for each in processes:
        each.kill()
        print(each.log[-4000:])


def serve(process, config, port, env):
    client = Client(f"http://127.0.0.1:{port}")
    command = [str(VARVE), "server", "--config", str(config)]
    process.spawn(command, lambda: client.request(method="GET").status == 200, env)
    return client


def serve_docker_file(process, name, **env):
    """On loopback and free ports, which only the environment changes."""
    port = free_port()
    native = {
        "VARVE_LISTEN": "127.0.0.1",
        "VARVE_DATA_DIR": "data",
        "VARVE_HTTP_PORT": str(port),
        "VARVE_FETCH_PORT": str(free_port()),
    }
    client = serve(process, ROOT / "docker" / name, port, {**SECRETS, **native, **env})
    assert client.request("SELECT 1").status == 401
    return client.with_params(password=SECRETS["VARVE_PASSWORD"])


def test_the_demo_replicates_stops_on_ctrl_c_and_keeps_its_data(process, tmp_path):
    ports = [free_port() for _ in range(5)]
    env = {"VARVE_DEMO_PORTS": " ".join(map(str, ports)), "VARVE_DEMO_DATA": str(tmp_path / "data")}
    for rows in (1, 2):
        demo = process(f"run{rows}")
        demo.spawn([str(ROOT / "tools/demo.sh")], lambda demo=demo: "Ctrl-C" in demo.log, env)
        assert len(re.findall(r"server1 +│ server2", demo.log)) == rows
        demo.send_signal(signal.SIGINT)
        assert demo.wait() == 0
        assert subprocess.run(["curl", "-s", f"127.0.0.1:{ports[4]}"]).returncode == 7  # Cannot connect.


@pytest.mark.long
def test_the_demo_of_shards_spreads_rows_and_stops_on_ctrl_c(process, tmp_path):
    ports = [free_port() for _ in range(17)]
    env = {"VARVE_DEMO_PORTS": " ".join(map(str, ports)), "VARVE_DEMO_DATA": str(tmp_path / "data")}
    demo = process("run")
    demo.spawn([str(ROOT / "tools/demo.sh"), "shards"], lambda: "Ctrl-C" in demo.log, env)
    assert re.findall(r"│ +(\d) │ +(\d+) │", demo.log) == [("1", "500"), ("2", "500")]
    modes = [curl(f"telnet://127.0.0.1:{port}", stdin="srvr").stdout for port in ports[8:11]]
    assert sorted(re.search(r"Mode: (\w+)", mode)[1] for mode in modes) == ["follower", "follower", "leader"]
    demo.send_signal(signal.SIGINT)
    assert demo.wait() == 0
    assert all(curl(f"127.0.0.1:{port}").returncode == 7 for port in ports)


def test_the_demo_names_a_taken_port(node, tmp_path):
    ports = f"{free_port()} {node.port} {free_port()} {free_port()} {free_port()}"
    env = {**os.environ, "VARVE_DEMO_PORTS": ports, "VARVE_DEMO_DATA": str(tmp_path)}
    run = subprocess.run([ROOT / "tools/demo.sh"], env=env, capture_output=True, text=True, timeout=60)
    assert run.returncode == 1
    assert f"Port {node.port} is already in use" in run.stderr


@pytest.mark.parametrize("name", ["varve.yaml", "replica.yaml"])
def test_the_samples_start(process, tmp_path, name):
    port = free_port()
    text = (ROOT / "config" / name).read_text()
    local = {"/var/lib/varve": "data", "0.0.0.0": "127.0.0.1", "8123": str(port), "9009": str(free_port())}
    for sample, replacement in local.items():
        text = text.replace(sample, replacement)
    (tmp_path / name).write_text(re.sub(r"zk\d:2181", f"127.0.0.1:{free_port()}", text))
    server = process("server")
    serve(server, tmp_path / name, port, SECRETS)
    assert server.stop() == 0


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", VARVE.parent, "--prefix", prefix], check=True)
    return prefix


@pytest.mark.xdist_group("installed")
def test_the_installed_program_needs_nothing_of_the_build(installed):
    libraries = re.findall(r"=> (.+)", subprocess.check_output(["ldd", installed / "bin/varve"], text=True))
    assert [path for path in libraries if not path.startswith(("/lib", "/usr/lib", str(installed)))] == []
    check = [installed / "bin/varve", "server", "--check-config", "-c", installed / "share/doc/varve/config/varve.yaml"]
    assert subprocess.run(check).returncode == 0


@pytest.mark.xdist_group("installed")
@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not on PATH")
def test_the_installed_unit_is_valid_and_hardened(installed):
    unit = installed / "lib/systemd/system/varve.service"
    assert f"ExecStart={installed}/bin/varve server" in unit.read_text()
    run = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert run.returncode == 0
    assert "varve.service" not in run.stderr
    assert subprocess.run(["systemd-analyze", "security", "--offline=true", "--threshold=20", unit]).returncode == 0


def test_the_images_configuration_serves_and_passes_its_health_check(process):
    server = process("server")
    client = serve_docker_file(server, "single.yaml")
    assert client.value("SELECT 1") == "1"
    env = {**os.environ, "VARVE_HTTP_PORT": client.url.rpartition(":")[2]}
    assert subprocess.run([ROOT / "docker/healthcheck.sh"], env=env).returncode == 0
    server.stop()
    assert subprocess.run([ROOT / "docker/healthcheck.sh"], env=env).returncode == 1


def test_the_health_check_also_speaks_tls(start_node, tmp_path):
    node = start_node(tls=trusted_authority().issue(tmp_path))
    env = {**os.environ, "VARVE_HTTP_PORT": str(node.port)}
    assert subprocess.run([ROOT / "docker/healthcheck.sh"], env=env).returncode == 0
    assert "warning" not in node.log


def test_the_compose_configuration_replicates(process, zookeeper):
    first, second = (
        serve_docker_file(process(name), "replica.yaml", VARVE_NODE=name, VARVE_ZOOKEEPER=zookeeper.address)
        for name in ("server1", "server2")
    )
    first.query(
        f"CREATE TABLE t ON CLUSTER {CLUSTER} (id UInt8) ENGINE = ReplicatedMergeTree('/t', '{{replica}}') ORDER BY id"
    )
    first.query("INSERT INTO t VALUES (7)")
    eventually(lambda: second.value("SELECT * FROM t"), "7")


def test_the_sharded_compose_configuration_spreads_rows(process, zookeeper):
    ensemble = {f"VARVE_ZOOKEEPER_{n}": zookeeper.address for n in (1, 2, 3)}
    nodes = [
        serve_docker_file(process(name), "shards.yaml", VARVE_NODE=name, VARVE_SHARD=shard, **ensemble)
        for name, shard in SHARDS.items()
    ]
    cluster = "cluster_2shards_2replicas"
    nodes[0].query(f"CREATE TABLE t ON CLUSTER {cluster} (id UInt8) ENGINE = ReplicatedMergeTree ORDER BY id")
    nodes[0].query(f"CREATE TABLE every ON CLUSTER {cluster} AS t ENGINE = Distributed({cluster}, default, t, id)")
    nodes[0].query("INSERT INTO every VALUES (6), (7)")
    assert nodes[3].value("SELECT sum(id) FROM every") == "13"
    eventually(lambda: [node.value("SELECT * FROM t") for node in nodes], ["6", "6", "7", "7"])


def compose_config(name, env):
    program = shutil.which("docker-compose")
    if not program:
        pytest.skip("docker-compose is not on PATH")
    command = [program, "-f", ROOT / "docker" / name, "config", "--format", "json"]
    return subprocess.run(command, env=env, capture_output=True, text=True)


def compose_services(name):
    return json.loads(compose_config(name, SECRETS).stdout)["services"]


@pytest.mark.parametrize(("name", "nodes"), [("compose.yaml", 2), ("compose-shards.yaml", 4)])
def test_compose_publishes_only_http_and_only_on_loopback(name, nodes):
    ports = [port for service in compose_services(name).values() for port in service.get("ports", [])]
    assert [(port["host_ip"], port["published"], port["target"]) for port in ports] == [
        ("127.0.0.1", str(8123 + n), 8123) for n in range(nodes)
    ]


def test_compose_gives_each_node_and_each_zookeeper_its_place():
    assert compose_services("compose.yaml")["server2"]["environment"] == {**SECRETS, "VARVE_NODE": "server2"}
    services = compose_services("compose-shards.yaml")
    for name, shard in SHARDS.items():
        assert services[name]["hostname"] == name
        assert services[name]["environment"] == {**SECRETS, "VARVE_NODE": name, "VARVE_SHARD": shard}
    for name in re.findall(r"(zookeeper\d):2181", (ROOT / "docker/shards.yaml").read_text()):
        member = services[name]["environment"]
        assert f"server.{member['ZOO_MY_ID']}={name}:" in member["ZOO_SERVERS"]


@pytest.mark.parametrize("name", ["compose.yaml", "compose-shards.yaml"])
@pytest.mark.parametrize("missing", SECRETS)
def test_compose_has_no_default_secret(name, missing):
    run = compose_config(name, {**SECRETS, missing: ""})
    assert run.returncode != 0
    assert missing in run.stderr
