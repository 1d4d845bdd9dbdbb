"""TLS on both ports: clients, the tools and other nodes, and what happens when a certificate is wrong."""

import re
import signal
import socket
import ssl
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import CLUSTER, VARVE, Client, Node, curl, eventually
from harness.certificates import Authority, trusted_authority
from harness.loader import Loader

pytestmark = pytest.mark.xdist_group("tls")

TABLE = "(n UInt64) ENGINE = ReplicatedMergeTree('/tables/t', '{replica}') ORDER BY n"


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secure")
    node = Node(folder, tls=trusted_authority().issue(folder)).start()
    yield node
    node.kill()


def connect(port):
    return socket.create_connection(("127.0.0.1", port), timeout=30)


def handshake(port, version=None):
    context = trusted_authority().client_context()
    if version:
        context.set_ciphers("ALL:@SECLEVEL=0")
        context.minimum_version = context.maximum_version = version
    return context.wrap_socket(connect(port), server_hostname="127.0.0.1")


def subject_served(node):
    with handshake(node.port) as connection:
        return connection.getpeercert()["subject"][0][0][1]


def test_large_bodies_cross_both_ways_on_a_kept_connection(secure):
    rows = "".join(f"{n}\n" for n in range(500_000))
    with secure.one_connection() as client:
        client.query("CREATE TABLE numbers (n UInt32) ENGINE = MergeTree ORDER BY n")
        client.query("INSERT INTO numbers FORMAT TSV", iter([rows[:1000].encode(), rows[1000:].encode()]))
        assert client.query("SELECT * FROM numbers ORDER BY n") == rows


def test_curl_gets_progress_and_a_result_that_ends_with_its_connection(secure):
    trusting = ["--cacert", secure.config["tls"]["ca"]]
    url = f"{secure.url}/?send_progress_in_http_headers=1&http_headers_progress_interval_ms=50"
    reply = curl(
        *trusting, "--http1.0", "--include", url, "-d", "SELECT number FROM numbers(300000) WHERE NOT sleep(0)"
    )
    assert (reply.returncode, reply.stdout.split()[-1]) == (0, "299999")
    assert "X-ClickHouse-Progress" in curl(*trusting, "--include", url, "-d", "SELECT sleep(0.5)").stdout


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_versions_before_1_2_are_refused(secure):
    for version in (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3):
        handshake(secure.port, version).close()
    with pytest.raises(ssl.SSLError, match="PROTOCOL_VERSION"):
        handshake(secure.port, ssl.TLSVersion.TLSv1_1)
    eventually(lambda: "The TLS handshake with 127.0.0.1 failed" in secure.log)


def test_plain_http_is_told_to_use_https(secure):
    reply = Client(f"http://127.0.0.1:{secure.port}").request("SELECT 1")
    assert (reply.status, "https://" in reply.text) == (400, True)


def test_a_stalled_handshake_holds_up_nobody_and_is_dropped(start_node, tmp_path):
    node = start_node(tls=trusted_authority().issue(tmp_path), idle_timeout_ms=1000)
    with connect(node.port) as stalled:
        stalled.sendall(b"\x16\x03\x01\x02\x00")
        assert node.value("SELECT 1") == "1"
        assert stalled.recv(100) == b""
    assert "idle_timeout_ms" in node.log


def test_a_full_server_says_so_under_tls(start_node, tmp_path):
    node = start_node(tls=trusted_authority().issue(tmp_path), max_connections=1)
    with ExitStack() as stack:

        def occupy():
            busy = stack.enter_context(handshake(node.port))
            busy.sendall(b"GET /?send_progress_in_http_headers=1&query=SELECT+sleep(3) HTTP/1.1\r\n\r\n")
            return busy.recv(12) == b"HTTP/1.1 200"

        eventually(occupy)
        assert "max_connections" in node.error("SELECT 1").text


@pytest.mark.parametrize(("role", "taken_from"), [("certificate", "missing"), ("key", "key"), ("ca", "key")])
def test_a_bad_file_stops_the_start_by_name(tmp_path, role, taken_from):
    tls = trusted_authority().issue(tmp_path / "own")
    tls[role] = trusted_authority().issue(tmp_path / "other").get(taken_from, str(tmp_path / "missing"))
    with pytest.raises(AssertionError, match=re.escape(f"Cannot use {tls[role]} as 'tls.{role}'")):
        Node(tmp_path / "node", tls=tls).start()


def test_a_reload_takes_a_new_certificate_and_keeps_the_old_if_it_is_bad(start_node, tmp_path):
    node = start_node(tls=trusted_authority().issue(tmp_path, "first"))
    with node.one_connection() as earlier:
        earlier.query("SELECT 1")
        tls = trusted_authority().issue(tmp_path, "second")
        node.send_signal(signal.SIGHUP)
        eventually(lambda: subject_served(node), "second")
        assert earlier.value("SELECT 1") == "1"

    Path(tls["key"]).write_text("not a key")
    assert "tls.key" in node.error("SYSTEM RELOAD CONFIG").text
    assert subject_served(node) == "second"


def test_the_tools_trust_a_private_authority_only_when_told(secure, tmp_path):
    ca = secure.config["tls"]["ca"]
    secure.query("CREATE DATABASE tools")
    load = Loader(secure.with_params(database="tools"), tmp_path)
    (tmp_path / "orders.csv").write_text("id\n1\n2\n")
    assert "--ca-file" in load.run("orders.csv", status=1)
    assert "Loaded 2 rows" in load.run("orders.csv", "--ca-file", ca)

    diff = [VARVE, "diff", secure.url, "--url", secure.url, "--database", "tools"]
    run = subprocess.run(diff, cwd=tmp_path, env=load.env | {"VARVE_CA_FILE": ca}, capture_output=True, timeout=120)
    assert run.returncode == 0, run.stderr


def test_replicas_copy_parts_only_from_a_node_that_their_authority_vouches_for(start_cluster, tmp_path):
    tls = trusted_authority().issue(tmp_path / "shared")
    cluster = start_cluster(2, running=False, tls=tls)
    writer, reader = cluster
    writer.config["tls"] = trusted_authority().issue(tmp_path / "writer")
    writer.start()
    reader.start()
    writer.query(f"CREATE TABLE t ON CLUSTER {CLUSTER} {TABLE}")
    writer.query("INSERT INTO t SELECT cityHash64(number) FROM numbers(700000)", insert_quorum=2)
    eventually(lambda: reader.value("SELECT count() FROM t"), "700000")
    assert Client(f"https://127.0.0.1:{reader.config['fetch_port']}").request(method="GET").status == 401

    def failures():
        return reader.query("SELECT last_exception FROM system.replication_queue")

    # The writer now trusts only a stranger, so it can push nothing, and the reader has to fetch.
    trusted_authority().issue(tmp_path / "writer", host="elsewhere.invalid")
    (tmp_path / "writer/ca.pem").write_text(Authority("Stranger").pem)
    with writer.one_connection() as kept:
        kept.query("SYSTEM RELOAD CONFIG")
        reader.query("SYSTEM RELOAD CONFIG")
        assert kept.request("INSERT INTO t VALUES (1)").headers["X-Varve-Copies"] == "1"
        eventually(lambda: "IP address mismatch" in failures())

        trusted_authority().issue(tmp_path / "writer")
        kept.query("SYSTEM RELOAD CONFIG")
    eventually(lambda: reader.value("SELECT count() FROM t"), "700001")
