"""The command line, starting, and stopping."""

import json
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from harness import CLUSTER, VARVE, eventually, free_port


def varve(*arguments, cwd=None):
    return subprocess.run([VARVE, *arguments], cwd=cwd, capture_output=True, text=True, timeout=60)


def refusal(folder, config):
    """What a server that must not start says."""
    (folder / "varve.yaml").write_text(config if isinstance(config, str) else json.dumps(config))
    run = varve("server", "--config", "varve.yaml", cwd=folder)
    assert run.returncode == 1
    return run.stderr


def running(node):
    return node.value("SELECT count() FROM system.processes WHERE query_id = 'awaited'") == "1"


def test_help_and_version():
    assert varve("--help").stdout.startswith("Usage: varve server")
    assert varve("server", "--help").stdout.startswith("Usage: varve server")
    assert varve("--version").stdout.startswith("varve 0.")


@pytest.mark.parametrize("arguments", [[], ["serve"], ["server", "--port", "1"], ["server", "--config"]])
def test_a_mistaken_command_shows_the_usage(arguments):
    run = varve(*arguments)
    assert (run.returncode, run.stdout) == (2, "")
    assert "Usage:" in run.stderr


def test_a_missing_configuration_file(tmp_path):
    run = varve("server", "--config", "absent.yaml", cwd=tmp_path)
    assert (run.returncode, "absent.yaml: No such file" in run.stderr) == (1, True)


def test_a_misspelt_key(tmp_path):
    assert "varve.yaml, line 2: 'htp_port' is not a known key. Did you mean 'http_port'?" in refusal(
        tmp_path, "node: a\nhtp_port: 1\n"
    )


def test_a_taken_port_is_reported_before_anything_is_written(tmp_path, node):
    message = refusal(tmp_path, {"http_port": node.port})
    assert f"127.0.0.1:{node.port}: Address already in use" in message
    assert "http_port" in message
    assert not (tmp_path / "varve-data").exists()


def test_a_second_server_on_one_folder_is_refused(tmp_path, node):
    assert str(node.data_dir) in refusal(tmp_path, {"http_port": free_port(), "data_dir": str(node.data_dir)})


def test_systemd_is_told(start_node, tmp_path):
    node = start_node()
    node.kill()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.settimeout(30)
        manager.bind(str(tmp_path / "notify"))
        node.env["NOTIFY_SOCKET"] = manager.getsockname()
        node.start()
        assert manager.recv(100) == b"READY=1"
        assert node.stop() == 0
        assert manager.recv(100) == b"STOPPING=1"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_cancels_reads_and_closes_idle_connections(start_node, number):
    node = start_node()
    with ThreadPoolExecutor() as pool, node.one_connection() as idle:
        idle.query("SELECT 1")
        endless = pool.submit(node.error, "SELECT count() FROM system.numbers WHERE number % 7 = 9", query_id="awaited")
        eventually(lambda: running(node))
        node.send_signal(number)
        assert node.wait(timeout=10) == 0
        assert endless.result().name == "QUERY_WAS_CANCELLED"


def test_a_client_that_does_not_read_cannot_delay_the_stop(start_node):
    node = start_node()
    with socket.create_connection(("127.0.0.1", node.port)) as connection:
        connection.sendall(b"GET /?query_id=awaited&query=SELECT+*+FROM+system.numbers HTTP/1.1\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 200"
        node.send_signal(signal.SIGTERM)
        assert node.wait(timeout=10) == 0


def test_sigterm_finishes_a_running_insert(start_node):
    node = start_node()
    node.query("CREATE TABLE t (id UInt32) ENGINE = MergeTree ORDER BY id")
    stopping = Event()

    def rows():
        yield b"1\n" * 500000
        stopping.wait(30)
        yield b"2\n" * 500000

    with ThreadPoolExecutor() as pool:
        insert = pool.submit(node.query, "INSERT INTO t FORMAT TSV", rows(), query_id="awaited")
        eventually(lambda: running(node))
        node.send_signal(signal.SIGTERM)
        eventually(lambda: "Stopping" in node.log)
        stopping.set()
        assert insert.result() == ""
    assert node.wait() == 0
    assert node.start().value("SELECT count(), sum(id) FROM t") == "1000000\t1500000"


def test_sigterm_does_not_wait_for_a_dead_host_and_the_ddl_goes_on(start_cluster):
    first, second = start_cluster()
    second.kill()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(first.error, f"CREATE DATABASE later ON CLUSTER {CLUSTER}")
        eventually(lambda: first.value("EXISTS DATABASE later"), "1")
        first.send_signal(signal.SIGTERM)
        assert first.wait(timeout=10) == 0
        assert waiting.result().name == "ABORTED"
    second.start()
    eventually(lambda: second.value("EXISTS DATABASE later"), "1")


def test_system_tables_show_the_configured_clusters_and_macros(start_node):
    clusters = {"main": {"shards": [{"replicas": ["other", "server1"]}, {"replicas": ["third"]}]}}
    node = start_node(clusters=clusters, macros={"shard": "01"})
    assert node.query("SELECT cluster, shard_num, replica_num, host_name, is_local FROM system.clusters") == (
        "main\t1\t1\tother\t0\nmain\t1\t2\tserver1\t1\nmain\t2\t1\tthird\t0\n"
    )
    assert node.value("SHOW CLUSTERS") == "main"
    assert node.value("SELECT * FROM system.macros") == "shard\t01"


def test_a_node_starts_serves_and_stops_while_zookeeper_is_down(start_node):
    node = start_node(zookeeper={"hosts": [f"127.0.0.1:{free_port()}"]})
    assert node.value("SELECT 1") == "1"
    assert node.stop() == 0


def test_the_configured_time_zone_and_memory_limit_hold(start_node):
    node = start_node(timezone="Asia/Tokyo", max_server_memory="64MiB")
    assert node.value("SELECT timezone(), toDateTime(0)") == "Asia/Tokyo\t1970-01-01 09:00:00"
    assert "max_server_memory" in node.error("SELECT length(groupArray(number)) FROM numbers(100000000)").text
    assert node.value("SELECT 1") == "1"
