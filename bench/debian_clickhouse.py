"""Debian's ClickHouse 18.16 as a child process on loopback, with a configuration of its own.

Its libraries come from the package clickhouse-common. The package clickhouse-server is only unpacked, into the cache
folder, since installing it would start a service.
"""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from harness import CLUSTER, Client, ZooKeeper, free_port
from harness.process import Process

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "varve/clickhouse-server"

CONFIG = """\
<yandex>
  <logger><level>warning</level><console>1</console></logger>
  <listen_host>127.0.0.1</listen_host>
  <http_port>{http_port}</http_port>
  <tcp_port>{tcp_port}</tcp_port>
  <interserver_http_host>127.0.0.1</interserver_http_host>
  <interserver_http_port>{fetch_port}</interserver_http_port>
  <path>{folder}/data/</path>
  <tmp_path>{folder}/tmp/</tmp_path>
  <timezone>UTC</timezone>
  <mark_cache_size>5368709120</mark_cache_size>
  <keep_alive_timeout>60</keep_alive_timeout>
  <users_config>config.xml</users_config>
  <profiles><default/></profiles>
  <quotas><default/></quotas>
  <users><default>
    <password/><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota>
  </default></users>
  <zookeeper><node><host>127.0.0.1</host><port>{zookeeper_port}</port></node><root>{root}</root></zookeeper>
  <distributed_ddl><path>/clickhouse/task_queue/ddl</path></distributed_ddl>
  <macros><shard>01</shard><replica>{name}</replica></macros>
  <remote_servers><{cluster}><shard>{replicas}</shard></{cluster}></remote_servers>
  <merge_tree>
    <parts_to_delay_insert>100000</parts_to_delay_insert>
    <parts_to_throw_insert>100000</parts_to_throw_insert>
  </merge_tree>
</yandex>
"""

# Keeps its znodes apart from Varve's, which have the same names.
ZOOKEEPER_ROOT = "/debian"


def server_binary() -> Path:
    status = subprocess.run(["dpkg-query", "-Wf", "${db:Status-Status}", "clickhouse-common"], capture_output=True)
    if status.stdout != b"installed":
        raise SystemExit("This benchmark needs ClickHouse's libraries: sudo apt-get install clickhouse-common")
    binary = CACHE / "usr/sbin/clickhouse-server"
    if not binary.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(["apt-get", "-qq", "download", "clickhouse-server"], cwd=folder, check=True)
            subprocess.run(["dpkg", "-x", *Path(folder).glob("*.deb"), CACHE], check=True)
    return binary


class ClickHouse(Process, Client):
    def __init__(self, folder: Path) -> None:
        self.http_port = free_port()
        self.tcp_port = free_port()
        Process.__init__(self, folder)
        Client.__init__(self, f"http://127.0.0.1:{self.http_port}")

    def start(self, zookeeper: ZooKeeper, replicas: Sequence["ClickHouse"]) -> None:
        """As one of the `replicas` of CLUSTER's one shard."""
        with zookeeper.client() as client:
            client.ensure_path(ZOOKEEPER_ROOT)
        config = self.folder / "config.xml"
        config.write_text(
            CONFIG.format(
                name=self.folder.name,
                folder=self.folder,
                http_port=self.http_port,
                tcp_port=self.tcp_port,
                fetch_port=free_port(),
                zookeeper_port=zookeeper.port,
                root=ZOOKEEPER_ROOT,
                cluster=CLUSTER,
                replicas="".join(
                    f"<replica><host>127.0.0.1</host><port>{replica.tcp_port}</port></replica>" for replica in replicas
                ),
            )
        )
        self.spawn([str(server_binary()), f"--config-file={config}"], lambda: self.value("SELECT 1") == "1")
