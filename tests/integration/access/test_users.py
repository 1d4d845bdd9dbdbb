"""Passwords, networks and allowed_hosts, and how they follow a reload."""

import hashlib
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import VARVE, Node, QueryError

pytestmark = pytest.mark.xdist_group("access")

FAILED = "AUTHENTICATION_FAILED"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    node = Node(tmp_path_factory.mktemp("users")).start()
    yield node
    node.kill()


def set_users(server, **users):
    server.config["users"] = {"default": {}, **users}
    server.reload()


def hash_of(password, rounds=10, salt=b"0123456789abcdef"):
    return f"pbkdf2-sha256:{rounds}:{salt.hex()}:{hashlib.pbkdf2_hmac('sha256', password.encode(), salt, rounds).hex()}"


def hash_password(typed):
    return subprocess.run([VARVE, "hash-password"], input=typed, capture_output=True, text=True)


def test_hash_password_prints_a_salted_standard_hash():
    printed = hash_password("sésame\n").stdout.strip()
    assert printed == hash_of("sésame", 600_000, bytes.fromhex(printed.split(":")[2]))
    assert hash_password("sésame\n").stdout.strip() != printed
    assert hash_password("\n").returncode == 2


def test_a_hash_admits_only_its_password_and_follows_a_reload(server):
    set_users(server, ana={"password_hash": hash_of("old")})
    for _ in ("slow", "remembered"):
        assert server.error("SELECT 1", user="ana", password="new").name == FAILED
        assert server.error("SELECT 1", user="ana", password=hash_of("old")).name == FAILED
        assert server.error("SELECT 1", user="ana").name == "REQUIRED_PASSWORD"
        assert server.value("SELECT currentUser()", user="ana", password="old") == "ana"
    set_users(server, ana={"password_hash": hash_of("new")})
    assert server.error("SELECT 1", user="ana", password="old").name == FAILED
    assert server.value("SELECT 1", user="ana", password="new") == "1"
    set_users(server)
    assert server.error("SELECT 1", user="ana", password="new").name == FAILED


def test_wrong_passwords_do_not_hold_up_another_user(server):
    set_users(server, ana={"password_hash": hash_of("a", 100_000)}, bo={"password_hash": hash_of("b")})
    with ThreadPoolExecutor(20) as pool:
        guesses = [pool.submit(server.error, "SELECT 1", user="ana", password=str(n)) for n in range(20)]
        guesses[0].result()
        assert server.value("SELECT 1", user="bo", password="b") == "1"
    assert {guess.result().name for guess in guesses} <= {FAILED, "TOO_MANY_SIMULTANEOUS_QUERIES"}


def test_a_wrong_password_costs_the_same_whoever_the_user_is(server):
    slow = {"password_hash": hash_of("a", 600_000)}
    users = {"new": slow, "seen": slow, "away": {**slow, "networks": []}, "plain": {"password": "a"}}
    set_users(server, **users, quick={"password_hash": hash_of("a")})

    def cost(name, password, status):
        before = server.cpu_seconds()
        assert server.request("SELECT 1", user=name, password=password).status == status
        return server.cpu_seconds() - before

    one_hash = cost("seen", "a", 200)
    for name in (*users, "quick", "default", "nobody"):
        assert one_hash / 3 < cost(name, "wrong", 403) < one_hash * 3, name
    assert cost("seen", "a", 200) < one_hash / 3


@pytest.mark.parametrize("name", ["ana", "nobody{}"])
def test_guesses_leave_connections_and_first_logins_to_others(start_node, name):
    node = start_node(max_connections=16, users={"default": {}, "ana": {"password_hash": hash_of("a", 600_000)}})

    def send(user, password, address):
        connection = socket.create_connection(("127.0.0.1", node.port), timeout=60, source_address=(address, 0))
        connection.sendall(f"GET /?query=SELECT+7&user={user}&password={password} HTTP/1.0\r\n\r\n".encode())
        return connection

    def answer(connection):
        with connection:
            return connection.makefile().read()

    with ThreadPoolExecutor(16) as pool:
        guesses = [pool.submit(answer, send(name.format(n), n, "127.0.0.2")) for n in range(16)]
        assert node.value("SELECT 1") == "1"
        assert answer(send("ana", "a", "127.0.0.1")).endswith("\n7\n")
    assert {QueryError(guess.result()).name for guess in guesses} == {FAILED, "TOO_MANY_SIMULTANEOUS_QUERIES"}


def test_a_user_connects_only_from_the_listed_networks(server):
    for networks in (["127.0.0.1"], ["::1", "127.0.0.0/31"], ["0.0.0.0/0"], ["::ffff:127.0.0.0/104"]):
        set_users(server, ana={"password": "a", "networks": networks})
        assert server.value("SELECT 1", user="ana", password="a") == "1"
    for networks in ([], ["127.0.0.2/31"], ["::1"]):
        set_users(server, ana={"password": "a", "networks": networks})
        assert server.error("SELECT 1", user="ana", password="a").name == FAILED


def test_rights_follow_a_reload_even_in_a_session(server):
    server.query("CREATE TABLE notes (k UInt8) ORDER BY k")
    session = server.with_params(user="ana", session_id="s")
    set_users(server, ana={"rights": {"*": "read"}})
    assert session.value("SELECT count() FROM notes") == "0"
    for rights in ({"*": "admin", "default": "none"}, None):
        set_users(server, ana={"rights": rights})
        assert session.error("SELECT count() FROM notes").name == "ACCESS_DENIED"


@pytest.mark.parametrize(
    ("user", "words"),
    [
        ({"password_hash": "hunter2"}, "hash-password"),
        ({"password_hash": hash_of("a"), "password": "hunter2"}, "not both"),
        ({"networks": ["127.0.0.0/33"]}, "users.ana.networks"),
        ({"networks": ["localhost"]}, "host's name"),
        ({"rights": {"shop": "all"}}, "users.ana.rights.shop"),
        ({"rights": {"system": "read"}}, "users.ana.rights.system"),
    ],
)
def test_a_mistake_in_a_user_is_named(server, user, words):
    server.config["users"] = {"default": {}, "ana": user}
    server.write_config()
    text = server.error("SYSTEM RELOAD CONFIG").text
    assert words in text and "hunter2" not in text


def test_sql_for_users_points_to_the_configuration(server):
    for sql in ("CREATE USER ana", "GRANT SELECT ON *.* TO ana", "SHOW GRANTS"):
        error = server.error(sql)
        assert error.name == "NOT_IMPLEMENTED" and "`users` in the configuration" in error.text


def test_allowed_hosts_narrows_where_mysql_is_called(server):
    with socket.create_server(("127.0.0.1", 0)) as source, ThreadPoolExecutor() as pool:
        port = source.getsockname()[1]
        follow = f"CREATE DATABASE copy ENGINE = MaterializedMySQL('127.0.0.1:{port}', 'shop', 'u', 'p')"
        for hosts in ([], [f"127.0.0.1:{port + 1}", "127.0.0.10"]):
            server.config["allowed_hosts"] = hosts
            set_users(server)
            assert server.error(follow).name == "UNACCEPTABLE_URL"
        source.setblocking(False)
        with pytest.raises(BlockingIOError):
            source.accept()

        source.settimeout(60)
        for hosts in ([f"127.0.0.1:{port}"], ["127.0.0.1"]):
            server.config["allowed_hosts"] = hosts
            set_users(server)
            attempt = pool.submit(server.error, follow)
            source.accept()[0].close()
            assert attempt.result().name != "UNACCEPTABLE_URL"
