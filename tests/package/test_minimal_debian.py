"""The Debian package, in a minimal Debian 12 that has no compiler and no checkout."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, VARVE, Client, eventually, free_port
from harness.process import Process
from harness.sanitizer import SANITIZER
from harness.zookeeper import CONFIG, JAVA

MINIMAL_DEBIAN = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "varve/debian-12"
SECRETS = {"VARVE_PASSWORD": "secret", "VARVE_CLUSTER_SECRET": "sesame"}
AS_VARVE = ["setpriv", "--reuid=varve", "--regid=varve", "--clear-groups", "--pdeathsig=KILL"]

pytestmark = [
    pytest.mark.slow,
    pytest.mark.long,
    pytest.mark.skipif(bool(SANITIZER), reason="a sanitized build is not packaged"),
    pytest.mark.skipif(os.geteuid() != 0 or not MINIMAL_DEBIAN.exists(), reason="needs ./run test --all, as root"),
]


class Debian:
    """A copy of the minimal root, whose commands see none of this machine's files or variables."""

    def __init__(self, folder):
        self.folder = folder
        self.root = folder / "root"
        self.servers = []
        subprocess.run(["cp", "--archive", MINIMAL_DEBIAN, self.root], check=True)

    def inside(self, *command):
        variables = {"PATH": "/usr/sbin:/usr/bin", "DEBIAN_FRONTEND": "noninteractive", **SECRETS}
        environment = ["/usr/bin/env", "-i", *(f"{name}={value}" for name, value in variables.items())]
        return ["unshare", "--mount-proc", f"--root={self.root}", *environment, *command]

    def run(self, *command):
        """With no network, so apt can use only what install.sh has downloaded."""
        run = subprocess.run(["unshare", "--net", *self.inside(*command)], capture_output=True, text=True, timeout=600)
        assert run.returncode == 0, run.stdout + run.stderr
        return run.stdout

    def install(self, package):
        self.run("apt-get", "install", "--yes", "--no-install-recommends", package)

    def serve(self, name, command, is_ready):
        self.servers.append(Process(self.folder / name))
        self.servers[-1].spawn(self.inside(*AS_VARVE, *command), is_ready)
        return self.servers[-1]

    def start_zookeeper(self):
        port = free_port()
        (self.root / "etc/zoo.cfg").write_text(CONFIG.format(folder="/tmp/zookeeper", port=port, force_sync="no"))
        self.serve("zookeeper", [*JAVA, "/etc/zoo.cfg"], (self.root / "tmp/zookeeper/data").exists)
        return f"127.0.0.1:{port}"

    def start_replica(self, name, zookeeper):
        """From the package's own example, changed only so that two can share a machine."""
        port = free_port()
        text = (self.root / "usr/share/doc/varve/config/replica.yaml").read_text()
        for sample, replacement in {
            ": server1": f": {name}",
            "/var/lib/varve": f"/var/lib/varve/{name}",
            "0.0.0.0": "127.0.0.1",
            "http_port: 8123": f"http_port: {port}",
            "fetch_port: 9009": f"fetch_port: {free_port()}",
            '"zk1:2181", "zk2:2181", "zk3:2181"': f'"{zookeeper}"',
        }.items():
            text = text.replace(sample, replacement)
        (self.root / f"etc/varve/{name}.yaml").write_text(text)
        client = Client(f"http://127.0.0.1:{port}", password=SECRETS["VARVE_PASSWORD"])
        server = self.serve(
            name, ["varve", "server", "-c", f"/etc/varve/{name}.yaml"], lambda: client.value("SELECT 1")
        )
        return server, client


@pytest.fixture
def debian(tmp_path):
    debian = Debian(tmp_path)
    yield debian
    for server in debian.servers:
        server.kill()
        print(server.log[-4000:])
    shutil.rmtree(debian.root)


def test_the_package_replicates_and_its_removal_keeps_the_data(debian):
    built = subprocess.check_output([ROOT / "packaging/build_deb.sh", VARVE.parent, debian.root / "tmp"], text=True)
    package = f"/tmp/{Path(built.strip()).name}"
    debian.install(package)
    # Before Java brings libraries of its own.
    assert "is valid" in debian.run(*AS_VARVE, "varve", "server", "-c", "/etc/varve/varve.yaml", "--check-config")
    modes = debian.run("stat", "--format=%U:%G %a", "/etc/varve", "/var/lib/varve")
    assert modes == "root:varve 750\nvarve:varve 700\n"

    debian.install("zookeeper")
    zookeeper = debian.start_zookeeper()
    (first_server, first), (second_server, second) = (debian.start_replica(f"server{n}", zookeeper) for n in (1, 2))
    eventually(lambda: first.query("SELECT name FROM system.zookeeper WHERE path = '/'"))
    first.query(
        "CREATE TABLE trips ON CLUSTER main (started DateTime('Europe/Stockholm'), km Float64)"
        " ENGINE = ReplicatedMergeTree('/clickhouse/tables/{shard}/trips', '{replica}') ORDER BY started"
    )
    first.query("INSERT INTO trips VALUES ('2026-05-01 08:00:00', 3.5), ('2026-05-01 09:30:00', 1.25)")
    eventually(lambda: second.value("SELECT min(started), sum(km) FROM trips"), "2026-05-01 08:00:00\t4.75")
    assert second.request("SELECT * FROM trips FORMAT Parquet").body.startswith(b"PAR1")
    second_server.send_signal(signal.SIGHUP)
    eventually(lambda: "Reloaded" in second_server.log)
    assert (first_server.stop(), second_server.stop()) == (0, 0)

    debian.run("apt-get", "purge", "--yes", "varve")
    assert not (debian.root / "usr/bin/varve").exists()
    debian.install(package)
    _, alone = debian.start_replica("server2", zookeeper)
    eventually(lambda: alone.value("SELECT sum(km) FROM trips"), "4.75")
