"""Nothing is reachable from another machine, or from a web page, without a secret."""

import base64
import hmac
import os
import socket

import pytest

from harness import Client, Node, curl, eventually

PASSWORD = "correct: h0rse"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    users = {"ana": {"password": PASSWORD}, "ben": {"password": "other"}}
    node = Node(tmp_path_factory.mktemp("guarded"), users=users, log_level="debug").start()
    yield node
    node.kill()


def basic(user, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


def status(node, headers):
    return node.request("SELECT 1", headers=headers).status


def test_each_way_of_giving_a_password(guarded):
    sql = "SELECT currentUser()"
    assert curl("-u", f"ana:{PASSWORD}", guarded.url, "-d", sql).stdout == "ana\n"
    assert guarded.request(sql, headers={"X-ClickHouse-User": "ana", "X-ClickHouse-Key": PASSWORD}).text == "ana\n"
    assert guarded.value(sql, user="ben", password="other") == "ben"


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({}, 401),
        (basic("ana", ""), 401),
        (basic("default", ""), 401),
        (basic("ana", "other"), 403),
        (basic("ana", PASSWORD[:-1]), 403),
        (basic("nobody", PASSWORD), 403),
        ({"Authorization": "Basic ???"}, 403),
        ({"Authorization": "Bearer x"}, 403),
        ({**basic("ana", PASSWORD), "X-ClickHouse-User": "ben"}, 403),
    ],
)
def test_wrong_credentials(guarded, headers, expected):
    assert status(guarded, headers) == expected


def test_a_password_for_a_user_that_has_none_is_wrong(node):
    assert status(node, basic("default", "")) == 200
    assert status(node, basic("default", "guess")) == 403


def test_ping_needs_no_password(guarded):
    assert guarded.answers_ping()


def test_a_refused_upload_is_never_asked_for(guarded):
    refusal = curl("--verbose", "-H", "Expect: 100-continue", guarded.url, "-d", "SELECT 1")
    assert "< HTTP/1.1 401" in refusal.stderr
    assert "100 Continue" not in refusal.stderr


def test_passwords_stay_out_of_the_log_and_the_errors(guarded):
    errors = [guarded.error("SELECT x", user="ana", password=PASSWORD + suffix).text for suffix in ("", "x")]
    assert "h0rse" not in "".join(errors) + guarded.log


def test_users_do_not_share_sessions(guarded):
    guarded.query("USE system", user="ana", password=PASSWORD, session_id="s")
    assert guarded.value("SELECT currentDatabase()", user="ben", password="other", session_id="s") == "default"


@pytest.mark.parametrize("method", ["GET", "HEAD"])
@pytest.mark.parametrize(
    "sql",
    [
        "INSERT INTO t VALUES (2)",
        "INSERT INTO t SELECT 2 SETTINGS readonly = 0",
        "INSERT INTO t SETTINGS readonly = DEFAULT VALUES (2)",
        "CREATE TABLE u (id UInt8) ENGINE = Memory",
        "ALTER TABLE t ADD COLUMN more UInt8",
        "RENAME TABLE t TO u",
        "TRUNCATE TABLE t",
        "OPTIMIZE TABLE t",
        "SYSTEM STOP MERGES t",
        "DROP TABLE t",
        "DROP TABLE t ON CLUSTER any",
    ],
)
def test_get_never_writes(db, method, sql):
    db.query("CREATE TABLE t (id UInt8) ENGINE = MergeTree ORDER BY id AS SELECT 1")
    reply = db.request(method=method, query=sql, readonly=0)
    assert reply.headers["X-ClickHouse-Exception-Code"] == "164"
    assert (db.value("SHOW TABLES"), db.value("SELECT * FROM t")) == ("t", "1")


def test_readonly_cannot_be_lifted(db):
    session = db.with_params(session_id=db.params["database"])
    session.query("SET readonly = 1")
    assert session.error("SET readonly = 0").name == "READONLY"
    assert session.error("SELECT 1", readonly=0).name == "READONLY"
    assert session.error("SELECT 1 SETTINGS max_threads = 1").name == "READONLY"
    assert db.value("SELECT 1", readonly=1, max_threads=1) == "1"


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://evil.example"},
        {"Origin": "null"},
        {"Origin": "http://localhost.evil.example"},
        {"Origin": "http://127.0.0.1.evil.example:8123"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "evil.example"},
        {"Host": "localhost.evil.example:8123"},
    ],
    ids=str,
)
def test_foreign_pages_and_hosts_are_refused(db, headers):
    reply = db.request("CREATE TABLE t (id UInt8) ENGINE = Memory", headers=headers)
    assert reply.status == 403
    assert "allowed_origins" in reply.text
    assert "Access-Control-Allow-Origin" not in reply.headers
    assert db.query("SHOW TABLES") == ""


@pytest.mark.parametrize("host", ["localhost:3000", "127.0.0.2", "[::1]:8123", "SERVER1"])
def test_loopback_and_the_servers_own_name_are_not_foreign(node, host):
    assert status(node, {"Host": host, "Origin": f"http://{host}"}) == 200


def test_allowed_origins(start_node):
    node = start_node(allowed_origins=["https://charts.example", "proxy.example"])
    preflight = node.request(method="OPTIONS", headers={"Origin": "https://charts.example"})
    assert (preflight.status, preflight.headers["Access-Control-Allow-Origin"]) == (204, "https://charts.example")
    assert status(node, {"Origin": "https://charts.example"}) == 200
    assert status(node, {"Origin": "http://charts.example"}) == 403
    assert status(node, {"Origin": "https://charts.example:8443"}) == 403
    assert status(node, {"Origin": "http://proxy.example:81", "Host": "proxy.example:81"}) == 200


def test_with_passwords_any_host_will_do_but_no_foreign_origin(guarded):
    assert status(guarded, {**basic("ana", PASSWORD), "Host": "db.example"}) == 200
    assert status(guarded, {**basic("ana", PASSWORD), "Origin": "https://evil.example"}) == 403


def test_a_query_id_cannot_add_a_header(node):
    reply = node.request("SELECT 1", query_id="x\r\nSet-Cookie: a=b")
    assert reply.status == 400
    assert "Set-Cookie" not in reply.headers


def prove(port, secret, replayed=None):
    """The caller's side of the proof. Returns what it sent, and whether the node answered with its own."""
    with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: varve-peer/1\r\n\r\n")
        replies = connection.makefile("rb")
        while replies.readline().strip():
            pass
        challenge, own = replies.read(32), replayed[:32] if replayed else os.urandom(32)

        def proof(side):
            return hmac.digest(secret, b"varve-peer/1 " + side + b" proof" + challenge + own, "sha256")

        response = replayed or own + proof(b"caller")
        connection.sendall(response)
        verdict = replies.read(32)
        assert verdict in (bytes(32), proof(b"listener"))
        return response, verdict != bytes(32)


def test_the_fetch_port_needs_a_fresh_proof_of_the_cluster_secret(start_cluster):
    (node,) = start_cluster(1, cluster_secret="sesame")
    port = node.config["fetch_port"]
    for headers in ({}, {"Authorization": "Bearer sesame"}, basic("default", "sesame"), {"Upgrade": "websocket"}):
        refusal = Client(f"http://127.0.0.1:{port}").request(b"", path="/replication", headers=headers)
        assert (refusal.status, "upgrade that node" in refusal.text) == (401, True)

    response, is_admitted = prove(port, b"sesame")
    assert is_admitted
    assert not prove(port, b"sesame", replayed=response)[1]
    assert not prove(port, b"sesam")[1]
    eventually(lambda: "another cluster_secret" in node.log)
    assert "sesame" not in node.log
