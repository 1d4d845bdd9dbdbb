"""The demo of ./run, the sample configurations, the systemd unit and the Docker files."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from harness import CLUSTER, ROOT, VARVE, Client, eventually, free_port
from harness.process import Process

SECRETS = {"VARVE_PASSWORD": "p#ss: {word}", "VARVE_CLUSTER_SECRET": "sesame"}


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


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not on PATH")
def test_the_systemd_unit_is_valid(tmp_path):
    unit = tmp_path / "varve.service"
    unit.write_text((ROOT / "config/varve.service").read_text().replace("/usr/local/bin/varve", str(VARVE)))
    run = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert run.returncode == 0
    assert "varve.service" not in run.stderr


def test_the_images_configuration_serves(process):
    assert serve_docker_file(process("server"), "single.yaml").value("SELECT 1") == "1"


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


def compose_config(env):
    program = shutil.which("docker-compose")
    if not program:
        pytest.skip("docker-compose is not on PATH")
    command = [program, "-f", ROOT / "docker/compose.yaml", "config", "--format", "json"]
    return subprocess.run(command, env=env, capture_output=True, text=True)


def test_compose_publishes_only_http_and_only_on_loopback():
    services = json.loads(compose_config(SECRETS).stdout)["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert [(port["host_ip"], port["published"], port["target"]) for port in ports] == [
        ("127.0.0.1", "8123", 8123),
        ("127.0.0.1", "8124", 8123),
    ]
    assert services["server2"]["environment"] == {**SECRETS, "VARVE_NODE": "server2"}


@pytest.mark.parametrize("missing", SECRETS)
def test_compose_has_no_default_secret(missing):
    run = compose_config({**SECRETS, missing: ""})
    assert run.returncode != 0
    assert missing in run.stderr


def test_the_image_installs_every_library_that_the_program_needs(tmp_path):
    """Each is installed with the program, is named in the Dockerfile, or is in every Debian image."""
    subprocess.run(["cmake", "--install", VARVE.parent, "--prefix", tmp_path], check=True)
    found = subprocess.check_output(["ldd", tmp_path / "bin/varve"], text=True)
    beside = re.findall(rf"(\S+) => {re.escape(str(tmp_path))}", found)
    headers = subprocess.check_output(["readelf", "--dynamic", VARVE], text=True)
    needed = re.findall(r"Shared library: \[(.+)]", headers)
    libraries = [f"*-linux-gnu/{name}" for name in needed if name not in beside]
    owners = subprocess.check_output(["dpkg-query", "--search", *libraries], text=True)
    packages = {line.partition(":")[0] for line in owners.splitlines()}
    assert packages - {"libc6", "libgcc-s1", "libstdc++6"} <= set((ROOT / "docker/Dockerfile").read_text().split())
