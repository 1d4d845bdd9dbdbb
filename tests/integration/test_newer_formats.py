"""A server meets what a later release has stored. It says so, changes nothing, and works again once that is undone.

test_healing_zookeeper.py has the same for a table's log, and test_distributed_ddl.py for the DDL queue.
"""

import ctypes
import struct

import pytest

XXH3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
XXH3.argtypes, XXH3.restype = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64], ctypes.c_uint64


def checksum(data, seed=0):
    return struct.pack("<Q", XXH3(data, len(data), seed))


def replace_in_journal(node, old, new):
    """With texts of one length, and with the checksums that the later release would have written."""
    for path in [*node.data_dir.glob("journal/*.first"), *node.data_dir.glob("journal/*.second")]:
        rest, frames = path.read_bytes().replace(old, new), b""
        assert new in rest and len(old) == len(new)
        while rest:
            end = 16 + struct.unpack_from("<Q", rest, 8)[0]
            frames += checksum(rest[8:end], (int(path.stem) << 40) ^ len(frames)) + rest[8:end]
            rest = rest[end:]
        path.write_bytes(frames)


def set_part_version(path, version):
    data = path.read_bytes()
    start = len(data) - 24 - struct.unpack("<Q", data[-16:-8])[0]
    footer = bytes([version]) + data[start + 1 : -24]
    path.write_bytes(data[:start] + footer + checksum(footer) + data[-16:])


def stored(node):
    return {path: path.read_bytes() for path in node.data_dir.rglob("*") if path.is_file()}


@pytest.fixture
def stopped(start_node):
    """A node whose table t has one part."""
    node = start_node()
    node.query("CREATE TABLE t ENGINE = MergeTree ORDER BY id AS SELECT cityHash64(number) AS id FROM numbers(5000)")
    assert node.stop() == 0
    return node


def assert_whole(node, rows=5000):
    assert node.start().value("SELECT uniqExact(id) FROM t") == str(rows)


def test_a_newer_journal_stops_the_start(stopped):
    replace_in_journal(stopped, b"Varve journal, format 2", b"Varve journal, format 9")
    before = stored(stopped)
    with pytest.raises(AssertionError, match="did not start"):
        stopped.start()
    assert stopped.wait() == 1
    assert f"A newer release of Varve wrote the journal in {stopped.data_dir}/journal" in stopped.log
    assert stored(stopped) == before

    replace_in_journal(stopped, b"Varve journal, format 9", b"Varve journal, format 2")
    assert_whole(stopped)


def test_a_newer_definition_fails_only_its_table(stopped):
    replace_in_journal(stopped, b"format version: 1\nschema", b"format version: 9\nschema")
    stopped.start()
    for sql in ("SELECT * FROM t", "INSERT INTO t VALUES (1)", "TRUNCATE TABLE t"):
        assert "Table default.t failed to load: A newer release of Varve wrote" in stopped.error(sql).text
    assert stopped.metrics()["varve_broken_tables"] == 1
    stopped.query("CREATE TABLE other ENGINE = Log AS SELECT 1 AS id")
    stopped.query("DROP TABLE other")

    assert stopped.stop() == 0
    replace_in_journal(stopped, b"format version: 9\nschema", b"format version: 1\nschema")
    assert_whole(stopped)


def test_a_newer_part_is_not_taken_for_a_damaged_one(stopped):
    (part,) = stopped.data_dir.glob("parts/*")
    set_part_version(part, 9)
    stopped.start()
    error = stopped.error("SELECT max(id) FROM t")
    assert error.name == "NOT_IMPLEMENTED"
    assert "has format version 9, and this server reads version 1" in error.text and part.name in error.text
    stopped.query("INSERT INTO t VALUES (0)")
    assert "format version 9" in stopped.error("OPTIMIZE TABLE t FINAL").text
    assert stopped.metrics()["varve_damaged_parts"] == 0

    assert stopped.stop() == 0
    set_part_version(part, 1)
    assert_whole(stopped, rows=5001)


def test_a_newer_query_log_can_be_emptied(stopped):
    (path,) = stopped.data_dir.glob("query_log/*")
    newer = path.rename(path.with_suffix(".v9"))
    assert_whole(stopped)
    assert f"A newer release of Varve wrote {newer}" in stopped.error("SELECT count() FROM system.query_log").text
    stopped.query("TRUNCATE TABLE system.query_log")
    assert stopped.query("SELECT DISTINCT query_kind FROM system.query_log") == "Drop\n"
