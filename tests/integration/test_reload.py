"""SIGHUP, SYSTEM RELOAD CONFIG and --check-config."""

import signal
import subprocess

import pytest

from harness import CLUSTER, VARVE, Client, eventually, free_port

LAYOUT = "SELECT shard_num, shard_weight, host_name FROM system.clusters WHERE cluster = 'main'"


def main_cluster(*shards):
    return {"main": {"shards": list(shards)}}


def check_config(*arguments):
    command = [VARVE, "server", *arguments, "--check-config"]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_sighup_reloads_clusters_and_the_log_level(start_node):
    node = start_node(clusters=main_cluster({"replicas": ["a"]}))
    assert node.rows(LAYOUT) == [["1", "1", "a"]]
    node.config["clusters"] = main_cluster(
        {"replicas": ["a"], "weight": 0}, {"replicas": ["b"], "weight": 3, "internal_replication": True}
    )
    node.config["log_level"] = "debug"
    node.write_config()
    node.send_signal(signal.SIGHUP)
    eventually(lambda: "Reloaded" in node.log)

    assert node.rows(LAYOUT) == [["1", "0", "a"], ["2", "3", "b"]]
    node.query("SELECT 'logged now'")
    eventually(lambda: "logged now" in node.log)
    assert "after a restart" not in node.log

    del node.config["clusters"]
    node.reload()
    assert node.rows(LAYOUT) == []
    assert node.stop() == 0


def test_a_bad_file_changes_nothing(start_node):
    node = start_node(clusters=main_cluster({"replicas": ["a"]}))
    good = {**node.config, "clusters": main_cluster({"replicas": ["b"]})}
    mistakes = {
        "Did you mean 'log_level'": {"log_levl": "debug"},
        "'http_port' must be a whole number": {"http_port": "eighty"},
        "'weight' is above zero": {"clusters": main_cluster({"replicas": ["b"], "weight": 0})},
        "internal_replication": {"clusters": main_cluster({"replicas": ["b", "c"], "internal_replication": "maybe"})},
    }
    for message, mistake in mistakes.items():
        node.config = {**good, **mistake}
        node.write_config()
        error = node.error("SYSTEM RELOAD CONFIG")
        assert error.name == "INVALID_CONFIG_PARAMETER"
        assert "config.yaml, line" in error.text
        assert message in error.text

    node.config_path.write_text("clusters: [")
    node.send_signal(signal.SIGHUP)
    eventually(lambda: "stays as it was" in node.log and "not valid YAML" in node.log)
    assert node.rows(LAYOUT) == [["1", "1", "a"]]

    node.config = good
    node.reload()
    assert node.rows(LAYOUT) == [["1", "1", "b"]]


def test_keys_that_need_a_restart_are_named_and_wait_for_it(start_node):
    node = start_node(macros={"shard": "01", "replica": "a"}, max_connections=50)
    node.config["macros"] = {"replica": "a", "shard": "01"}
    node.reload()
    assert "after a restart" not in node.log

    del node.config["max_connections"]
    node.config.update(macros={"replica": "a", "shard": "02"}, http_port=free_port(), idle_timeout_ms=9000)
    node.config["clusters"] = main_cluster({"replicas": ["server1"]})
    node.reload()
    assert "only after a restart: http_port, idle_timeout_ms, macros, max_connections." in node.log
    assert node.value("SELECT getMacro('shard'), port FROM system.clusters") == f"01\t{node.port}"


def test_on_cluster_reloads_every_node_and_a_missing_file_does_not_block_the_queue(start_cluster):
    first, second = start_cluster()
    for node in (first, second):
        node.config["clusters"] |= main_cluster({"replicas": ["server2"]})
        node.write_config()
    assert first.error("CREATE DATABASE d ON CLUSTER main").name == "CLUSTER_DOESNT_EXIST"
    assert len(first.rows(f"SYSTEM RELOAD CONFIG ON CLUSTER {CLUSTER}")) == 2
    assert second.rows(LAYOUT) == [["1", "1", "server2"]]

    second.config_path.unlink()
    error = first.error(f"SYSTEM RELOAD CONFIG ON CLUSTER {CLUSTER}")
    assert "error on server2" in error.text
    assert "No such file" in error.text
    assert [row[0] for row in first.rows("CREATE DATABASE d ON CLUSTER main")] == ["server2"]


def test_a_reader_cannot_reload(node):
    assert Client(node.url).request(method="GET", query="SYSTEM RELOAD CONFIG").text.startswith("Code: 164")


def test_check_config_leaves_a_running_server_and_its_ports_alone(node):
    run = check_config("--config", node.config_path)
    assert (run.returncode, run.stdout) == (0, f"{node.config_path} is valid.\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [("log_level: loud", "line 1: 'log_level' must be"), ("listen: 0.0.0.0", "needs a password")],
)
def test_check_config_names_the_mistake(tmp_path, text, message):
    (tmp_path / "varve.yaml").write_text(text)
    run = check_config("--config", tmp_path / "varve.yaml")
    assert (run.returncode, run.stdout) == (1, "")
    assert message in run.stderr


def test_check_config_needs_a_file():
    assert check_config().returncode == 2
