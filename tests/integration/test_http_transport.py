"""Compression, forms, progress and KILL QUERY over HTTP."""

import bz2
import gzip
import json
import lzma
import socket
import zlib
from concurrent.futures import ThreadPoolExecutor

import lz4.frame
import pytest
from backports import zstd

from harness import curl, eventually

CODECS = {"gzip": gzip, "deflate": zlib, "zstd": zstd, "lz4": lz4.frame, "xz": lzma, "bz2": bz2}
ENDLESS = "SELECT count() FROM system.numbers WHERE number % 7 = 9"
FRAME_OF_ONE = bytes.fromhex("de79cf087fb635049db816df195b016b 82 0c000000 02000000 20310a")


@pytest.mark.parametrize("name", CODECS)
def test_an_encoding_both_ways(db, name):
    codec = CODECS[name]
    db.query("CREATE TABLE t (n UInt32) ENGINE = MergeTree ORDER BY n")
    rows = "".join(f"{n}\n" for n in range(20_000)).encode()
    body = codec.compress(b"INSERT INTO t FORMAT TSV\n") + codec.compress(rows)
    assert "CANNOT_DECOMPRESS" in db.request(body[:-1], headers={"Content-Encoding": name}).text
    assert db.request(body, headers={"Content-Encoding": name}).status == 200
    reply = db.request("SELECT * FROM t ORDER BY n", headers={"Accept-Encoding": name})
    assert reply.headers["Content-Encoding"] == name
    assert codec.decompress(reply.body) == rows


@pytest.mark.parametrize(
    ("offers", "params", "chosen"),
    [
        ("deflate, gzip, br, zstd", {}, "zstd"),
        ("zstd;q=0, GZIP;q=0.5", {}, "gzip"),
        ("identity", {}, None),
        ("gzip", {"enable_http_compression": 0}, None),
        ("lz4", {"compress": 1}, None),
        ("lz4", {"compress": 1, "enable_http_compression": 1}, "lz4"),
    ],
)
def test_the_choice_of_encoding(node, offers, params, chosen):
    assert node.request("SELECT 1", headers={"Accept-Encoding": offers}, **params).headers["Content-Encoding"] == chosen


def test_a_late_error_lies_inside_the_encoding(node):
    fails_late = "SELECT number, throwIf(number = 900000) FROM numbers(1000000)"
    reply = node.request(fails_late, headers={"Accept-Encoding": "gzip"})
    assert (reply.status, reply.complete) == (200, False)
    assert gzip.decompress(reply.body).endswith(
        f"{reply.headers['X-ClickHouse-Exception-Tag']}\r\n__exception__\r\n".encode()
    )


def test_frames_both_ways(node):
    assert node.request("SELECT 1", compress=1).body == FRAME_OF_ONE
    assert node.request(FRAME_OF_ONE, query="SELECT 2 +", decompress=1).text == "3\n"
    assert "CHECKSUM_DOESNT_MATCH" in node.request(FRAME_OF_ONE[:-1] + b"2", query="SELECT", decompress=1).text
    assert "decompress=1" in node.request("SELECT 'this is not compressed at all'", decompress=1).text


def test_a_form_holds_sql_parameters_and_tables(node, tmp_path):
    (tmp_path / "ids").write_text("1\n3\n")
    (tmp_path / "names").write_text("3,three\n2,two\n")
    fields = [
        "query=SELECT concat(name, {end:String}) FROM names WHERE id IN ids",
        "param_end=!",
        "ids_types=UInt8",
        f"ids=@{tmp_path}/ids",
        f"names=@{tmp_path}/names",
    ]
    url = f"{node.url}/?names_structure=id+UInt8,name+String&names_format=CSV"
    assert curl(url, *(part for field in fields for part in ("-F", field))).stdout == "three!\n"
    assert node.error("SELECT * FROM names").name == "UNKNOWN_TABLE"


def test_a_form_is_not_taken_for_the_rows_of_an_insert(db, tmp_path):
    db.query("CREATE TABLE t (n UInt8) ENGINE = Memory")
    (tmp_path / "rows").write_text("1\n")
    url = f"{db.url}/?query=INSERT+INTO+{db.params['database']}.t+FORMAT+CSV"
    assert "--data-binary" in curl(url, "-F", f"rows=@{tmp_path}/rows").stdout
    assert "--data-binary" in curl(url, "-F", "rows_types=UInt8", "-F", f"rows=@{tmp_path}/rows").stdout


PART = '--b\r\nContent-Disposition: form-data; name="param_x"\r\n\r\n1\r\n'


@pytest.mark.parametrize(
    ("body", "cause"),
    [(PART, "cut off"), ("x", "boundary"), ("--b\r\n\r\n1\r\n--b--", "no name"), (PART * 1001 + "--b--", "1000 parts")],
    ids=["cut", "boundary", "name", "many"],
)
def test_a_bad_form_is_refused(node, body, cause):
    reply = node.request(body, query="SELECT 1", headers={"Content-Type": "multipart/form-data; boundary=b"})
    assert reply.status == 400
    assert cause in reply.text


def test_progress_comes_while_the_statement_runs_and_then_its_error(node):
    target = "/?send_progress_in_http_headers=1&query_id=watched"
    with socket.create_connection(("127.0.0.1", node.port), timeout=60) as connection:
        connection.sendall(f"POST {target} HTTP/1.0\r\nContent-Length: {len(ENDLESS)}\r\n\r\n{ENDLESS}".encode())
        reply = connection.makefile()
        assert reply.readline() == "HTTP/1.1 200 OK\n"
        while json.loads(reply.readline().removeprefix("X-ClickHouse-Progress: "))["read_rows"] == "0":
            pass
        node.query("KILL QUERY WHERE query_id = 'watched'")
        head, body = reply.read().split("\n\n")
    assert "X-ClickHouse-Exception-Code: 394" in head
    assert "HTTP/1.1" not in head
    assert body.startswith("Code: 394.")


def test_kill_query_stops_only_what_it_names(start_node):
    node = start_node()
    with ThreadPoolExecutor() as pool:
        first, second = (pool.submit(node.error, ENDLESS, query_id=name, max_threads=1) for name in "ab")
        eventually(lambda: node.value("SELECT count() FROM system.processes WHERE query_id IN ('a', 'b')") == "2")
        assert node.request(method="GET", query="KILL QUERY WHERE 1").headers["X-ClickHouse-Exception-Code"] == "164"
        assert node.rows("KILL QUERY WHERE query_id = 'a' SYNC") == [["finished", "a", "default", ENDLESS]]
        assert node.rows("KILL QUERY WHERE user = 'default'") == [["waiting", "b", "default", ENDLESS]]
        assert first.result().name == second.result().name == "QUERY_WAS_CANCELLED"
