"""The server's log, as text and as JSON."""

import json
from datetime import UTC, datetime, timedelta

import pytest

HOSTILE = 'a"}\n{"level":"error"\\ \x00\x1b[2J \u2028 \udcff'


def test_text_lines_carry_the_query_id(node, db):
    db.query("CREATE TABLE t (id UInt8) ENGINE = MergeTree ORDER BY id")
    for query_id in ("first-try", "second-try"):
        db.query("INSERT INTO t VALUES (1)", insert_deduplication_token="once", query_id=query_id)
    db.error(f"SELECT * FROM `{HOSTILE}`".replace("\\", ""), query_id="mistaken")
    assert " info {second-try} An INSERT of 1 rows" in node.log
    assert " info {mistaken} Failed with UNKNOWN_TABLE: " in node.log
    assert '\n{"level"' not in node.log


def test_every_json_line_is_one_object(start_node):
    node = start_node(log_format="json", log_level="debug")
    node.query(f"SELECT 1 /* {HOSTILE} */", query_id='id"\\')
    node.error(f"SELECT throwIf(1, '{'é' * 600}')")  # The log cuts one of these two inside a letter.
    node.error(f"SELECT throwIf(1, 'x{'é' * 600}')")
    assert node.stop() == 0

    lines = [json.loads(line) for line in (node.folder / "log").read_bytes().decode().splitlines()]
    assert {line["level"] for line in lines} == {"debug", "info"}
    assert list(lines[0]) == ["time", "level", "message"]
    assert abs(datetime.fromisoformat(lines[0]["time"]) - datetime.now(UTC)) < timedelta(minutes=10)
    (statement,) = (line for line in lines if line.get("query_id") == 'id"\\')
    assert statement["message"].endswith(f"SELECT 1 /* {HOSTILE[:-1]}\ufffd */")


def test_a_failed_start_is_json_too(start_node, node, tmp_path):
    with pytest.raises(AssertionError, match="did not start"):
        start_node(log_format="json", data_dir=str(node.data_dir))
    line = json.loads((tmp_path / "node1/log").read_text())
    assert (line["level"], "Another server is using" in line["message"]) == ("error", True)
