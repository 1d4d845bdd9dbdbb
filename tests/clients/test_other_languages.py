"""The Node, Go and Java clients. Each has a program that copies `source` to `copy` and checks what it sees."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from every_type import COLUMNS, NAMES, assert_copied, create_tables

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
INSTALLED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "varve/clients"

# The types that Waterdrop's driver has a Java value for.
OLD_TYPES = re.compile(r"U?Int(8|16|32|64)|Float..|Decimal.*|Date|DateTime|Enum.*|UUID|String|\w+\((String|Int32)\)")
OLD_COLUMNS = [name for name, type_name, _ in COLUMNS if OLD_TYPES.fullmatch(type_name)]


def installed(name):
    if not (INSTALLED / name).exists():
        pytest.skip(f"{INSTALLED / name} is missing; ./run test --all installs it")
    return INSTALLED / name


def run(*command, **environment):
    environment = {**os.environ, "TZ": "UTC", **environment}
    finished = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True, timeout=120)
    assert finished.returncode == 0, finished.stdout + finished.stderr


def test_node(node, db):
    create_tables(db)
    run("node", HERE / "node/check.cjs", node.url, db.params["database"], NODE_PATH=installed("node/node_modules"))
    assert_copied(db, times=2)


def test_go(node, db):
    create_tables(db)
    run(installed("go-check"), f"127.0.0.1:{node.port}", db.params["database"])
    assert_copied(db, times=6)


@pytest.mark.long
@pytest.mark.parametrize(
    ("driver", "columns", "copies"),
    [("current", NAMES, 3), ("seatunnel", NAMES, 1), ("waterdrop", OLD_COLUMNS, 1)],
    ids=["current", "0.3.2", "0.1.39"],
)
def test_jdbc(node, db, driver, columns, copies):
    create_tables(db, columns)
    class_path = f"{installed('java')}/{driver}/*:{installed('java/classes')}"
    url = f"jdbc:clickhouse://127.0.0.1:{node.port}/{db.params['database']}"
    run("java", "-XX:TieredStopAtLevel=1", "-cp", class_path, "Check", driver, url)
    assert_copied(db, times=copies)
