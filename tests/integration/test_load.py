"""`varve load` reads files, folders and pipes, creates tables, and accounts for bad rows."""

import bz2
import gzip
import re
import subprocess
import zipfile
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import orc, parquet

from harness import CLUSTER, ROOT, VARVE, free_port
from harness.loader import Loader

ORDERS = "id,placed,price\n1,2020-08-07 14:33:28,3.5\n2,2020-08-09 10:00:00,\n"


@pytest.fixture
def load(db, tmp_path):
    return Loader(db, tmp_path)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def structure(db, table):
    return ", ".join(f"{name} {type_}" for name, type_, *_ in db.rows(f"DESCRIBE {table}"))


def keys(db, table):
    where = f"database = currentDatabase() AND name = '{table}'"
    return db.rows(f"SELECT partition_key, sorting_key FROM system.tables WHERE {where}")[0]


def test_a_file_alone_makes_its_table(db, load, tmp_path):
    assert "Loaded 2 rows from 1 file" in load.run(write(tmp_path / "web-orders.csv", ORDERS))
    assert structure(db, "web_orders") == "id Nullable(Int64), placed Nullable(DateTime), price Nullable(Float64)"
    assert keys(db, "web_orders") == ["", "placed"]
    assert db.query("SELECT id, price FROM web_orders ORDER BY id") == "1\t3.5\n2\t\\N\n"


def test_options_shape_a_new_table(db, load, tmp_path):
    write(tmp_path / "orders.csv", ORDERS)
    schema = "id UInt32, placed DateTime, price Decimal(9, 2) DEFAULT id * 10"
    load.run("orders.csv", "-t", "t", "--schema", schema, "--order-by=id, placed", "--partition-by=toYYYYMM(placed)")
    assert keys(db, "t") == ["toYYYYMM(placed)", "id, placed"]
    assert db.query("SELECT price FROM t ORDER BY id") == "3.5\n20\n"


def test_patterns_formats_and_compression_mix(db, load, tmp_path):
    write(tmp_path / "in/a.csv.gz", gzip.compress(b"id,name\n1,a\n"))
    write(tmp_path / "in/b.tsv.bz2", bz2.compress(b"name\tid\nb\t2\n"))
    write(tmp_path / "in/c [1].ndjson", '{"id": 3.5, "note": "c"}\n')
    write(tmp_path / "in/d.csv", "")
    assert "3 files" in load.run("in/{a,b,d}*", "in/c [1].ndjson", "./in/../in/a.csv.gz", "-t", "t")
    assert db.query("SELECT * FROM t ORDER BY id") == "1\ta\t\\N\n2\tb\t\\N\n3.5\t\\N\tc\n"


def test_standard_input(db, load):
    rows = "".join(f"{n},{'x' * 400}\n" for n in range(90_000))  # More than is kept for inferring.
    load.run("-", "-t", "t", stdin=rows)
    assert "Loaded 1 row from" in load.run("-", "-t", "t", stdin=rows + "90000,y\n")
    assert db.value("SELECT count(), sum(c1) FROM t") == f"90001\t{sum(range(90_001))}"


def test_omitted_values_take_their_defaults(db, load, tmp_path):
    db.query(
        "CREATE TABLE t (id UInt8 DEFAULT 9, n Nullable(Int8) DEFAULT 7, twice UInt16 MATERIALIZED id * 2) ORDER BY id"
    )
    db.query("CREATE TABLE lists (a Array(UInt8) DEFAULT [1]) ORDER BY tuple()")
    load.run(write(tmp_path / "t.ndjson", '{"id": 1}\n{"id": 2, "n": null}\n{"n": 3}\n'))
    load.run(write(tmp_path / "lists.ndjson", '{"a": []}\n{}\n{"a": [2]}\n'))
    assert db.query("SELECT id, n, twice FROM t ORDER BY id") == "1\t7\t2\n2\t\\N\t4\n9\t3\t18\n"
    assert db.query("SELECT a FROM lists ORDER BY a") == "[]\n[1]\n[2]\n"


def test_times_are_read_in_the_servers_zone(start_node, tmp_path):
    node = start_node(timezone="Asia/Tokyo", users={"ann": {"password": "p@ss"}})
    load = Loader(node, tmp_path)
    load.env |= {"TZ": "America/Lima", "VARVE_USER": "ann", "http_proxy": f"http://127.0.0.1:{free_port()}"}
    assert "hunter2" not in load.run(write(tmp_path / "t.csv", ORDERS), "--password", "hunter2", status=1)
    load.env["VARVE_PASSWORD"] = "p@ss"
    load.run("t.csv")
    assert node.value("SELECT min(placed) FROM t", user="ann", password="p@ss") == "2020-08-07 14:33:28"


def test_a_key_that_the_sample_lacked_is_not_dropped(load, tmp_path):
    path = write(tmp_path / "t.ndjson", '{"id": 1}\n' * 30_000 + '{"id": 2, "late": 1}\n')
    assert "late" in load.run(path, status=1)


def test_the_last_row_of_a_key_wins(db, load, tmp_path):
    db.query("CREATE TABLE t (id UInt8, n UInt32) ENGINE = ReplacingMergeTree ORDER BY id")
    load.run(write(tmp_path / "t.csv", "".join(f"1,{n}\n" for n in range(2000))), "--piece-size=500")
    assert db.value("SELECT n FROM t FINAL") == "1999"


def write_hive_file(path, kind, ids):
    path.parent.mkdir(parents=True)
    prices = [Decimal(n) / 4 for n in ids]
    if kind == "text":
        path.write_text(
            "".join(f"{n}\x01{price}\x01a\x02b\x01k\x03{n}\n" for n, price in zip(ids, prices, strict=True))
        )
        return
    maps = pa.array([[("k", n)] for n in ids], pa.map_(pa.string(), pa.int32()))
    columns = [pa.array(ids), pa.array(prices, pa.decimal128(9, 2)), pa.array([["a", "b"]] * len(ids)), maps]
    names = [f"_col{n}" for n in range(4)] if kind == "old orc" else ["id", "price", "tags", "counts"]
    (parquet if kind == "parquet" else orc).write_table(pa.table(columns, names), path)


@pytest.mark.parametrize("kind", ["text", "parquet", "orc", "old orc"])
def test_a_hive_table_survives_three_kills(db, load, tmp_path, kind):
    cities = {"a%2Fb+c": "a/b+c", "50%": "50%", "__HIVE_DEFAULT_PARTITION__": "\\N"}
    for n, city in enumerate(cities):
        ids = range(n * 500, n * 500 + 500)
        write_hive_file(tmp_path / f"sales/day={date(2020, 8, n + 1)}/city={city}/000000_0", kind, ids)
    for litter in ["_SUCCESS", "day=2020-08-01/city=a%2Fb+c/.000000_0.crc", "_temporary/0/000000_0"]:
        write(tmp_path / "sales" / litter, "litter")

    command = ["sales", "--piece-size=10k"]
    if kind in ("text", "old orc"):
        command += ["--schema", "id Int64, price Decimal(9, 2), tags Array(String), counts Map(String, Int32)"]
    for _ in range(3):
        load.interrupt(*command, at=2)
    load.run(*command)

    assert structure(db, "sales").endswith("day Date, city Nullable(String)")
    assert keys(db, "sales") == ["(day, city)", "id"]
    assert db.rows("SELECT city, count() FROM sales GROUP BY day, city ORDER BY day") == [
        [city, "500"] for city in cities.values()
    ]
    sums = "SELECT sum(id), sum(price) * 4, sum(counts['k']), countIf(tags[2] = 'b') FROM sales"
    assert db.rows(sums) == [[str(sum(range(1500)))] * 3 + ["1500"]]


def test_columns_that_came_later_are_kept(db, load, tmp_path):
    (tmp_path / "t/p=01").mkdir(parents=True)
    parquet.write_table(pa.table({"id": pa.array([1], pa.int32())}), tmp_path / "t/p=01/a.parquet")
    parquet.write_table(pa.table({"id": [2**40], "note": ["new"]}), tmp_path / "t/p=01/b.parquet")
    load.run("t")
    assert db.query("SELECT * FROM t ORDER BY id") == f"1\t\\N\t01\n{2**40}\tnew\t01\n"


def test_the_fields_of_structs_may_differ_between_files(db, load, tmp_path):
    (tmp_path / "t").mkdir()
    structs = [{"a": 1, "b": 2}, {"b": 3, "a": 4}, {"A": 5, "c": "new"}]
    for number, struct in enumerate(structs):
        by_key = pa.array([[("k", struct)]], pa.map_(pa.string(), pa.array([struct]).type))
        table = pa.table({"id": [number], "one": [struct], "list": [[struct]], "map": by_key})
        parquet.write_table(table, tmp_path / f"t/{number}.parquet")
    load.run("t")
    assert db.rows("SELECT one.a, one, list, map FROM t ORDER BY id") == [
        [row[1], row, f"[{row}]", f"{{'k':{row}}}"] for row in ("(1,2,NULL)", "(4,3,NULL)", "(5,NULL,'new')")
    ]


def test_a_column_of_only_nulls_becomes_a_string(db, load, tmp_path):
    parquet.write_table(pa.table({"a": [None], "b": [[]], "c": [{"x": None}]}), tmp_path / "t.parquet")
    load.run("t.parquet")
    types = db.rows("SELECT toTypeName(a), toTypeName(b), toTypeName(c.x) FROM t")
    assert types == [["Nullable(String)", "Array(Nullable(String))", "Nullable(String)"]]
    assert db.value("SELECT * FROM t") == "\\N\t[]\t(NULL)"


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (",id,name\n0,7,Bo\n", "c1\tid\tname\n0\t7\tBo\n"),
        (",id\n2020-08-19,7\n", "c1\tid\n2020-08-19\t7\n"),
        ('"","id"\n"x",7\n', "c1\tid\nx\t7\n"),
        ("id;;name;\n7;x;Bo;\n", "id\tc2\tname\tc4\n7\tx\tBo\t\\N\n"),
        ("id,phone,change\n7,+46701234567,+5\n", "id\tphone\tchange\n7\t+46701234567\t5\n"),
    ],
    ids=["pandas", "one column of pandas", "R", "Excel", "telephone"],
)
def test_a_saved_table_keeps_its_header_and_values(db, load, tmp_path, text, rows):
    write(tmp_path / "t.csv", text)
    assert "taken for data" not in load.run("t.csv")
    assert db.query("SELECT * FROM t FORMAT TSVWithNames") == rows


@pytest.mark.parametrize("text", ["name,city\nBo,Lund\n", "country,2020\nSE,1\n", "Bo,,Lund\nLi,7,Oslo\n"])
def test_a_first_row_that_is_taken_for_data_is_pointed_out(db, load, tmp_path, text):
    write(tmp_path / "t.csv", text)
    assert "--format CSVWithNames" in load.run("t.csv")
    assert db.value("SELECT count() FROM t") == "2"


def test_a_workbook_is_refused_by_name(load, tmp_path):
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as workbook:
        workbook.writestr("sheet1.xml", "<a/>")
    assert "export it as CSV" in load.run("t.xlsx", status=1)


def test_a_file_with_only_a_header_adds_no_columns(db, load, tmp_path):
    write(tmp_path / "t/part-0.csv", "id,n\n")
    write(tmp_path / "t/part-1.csv", "id,n\n1,2\n")
    load.run("t")
    assert db.query("SELECT * FROM t FORMAT TSVWithNames") == "id\tn\n1\t2\n"


def test_long_integers_keep_their_digits(db, load, tmp_path):
    write(tmp_path / "t.csv", "id,card\n1,7\n2,89014103211118510721\n")
    load.run("t.csv")
    assert db.query("SELECT card FROM t ORDER BY id") == "7\n89014103211118510721\n"


def test_a_key_may_also_be_in_the_files(db, load, tmp_path):
    write(tmp_path / "t/year=2020/a.csv", "id,year\n1,2020\n")
    load.run("t")
    assert (db.query("SELECT * FROM t"), keys(db, "t")) == ("1\t2020\n", ["year", "id"])


def test_a_folder_key_needs_its_column(db, load, tmp_path):
    db.query("CREATE TABLE t (id UInt8, day Date) ORDER BY id")
    write(tmp_path / "t/dt=2020-08-07/a.ndjson", '{"id": 1}')
    assert "no column dt" in load.run("t", status=1)
    assert "Loaded 1 row" in load.run("t", "--ignore-folders")


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("p=1/delta_0000001_0000001_0000/bucket_00000", "a transactional Hive table"),
        ("base_0000005/bucket_00000", "a transactional Hive table"),
        ("_delta_log/00000000000000000000.json", "a Delta Lake table"),
        ("metadata/v1.metadata.json", "an Iceberg table"),
    ],
)
def test_transactional_tables_are_refused(db, load, tmp_path, path, kind):
    write(tmp_path / "t" / path, "1,2\n")
    assert kind in load.run("t", status=1)
    assert db.query("SHOW TABLES") == ""


def test_a_dry_run_checks_every_row_and_changes_nothing(db, load, tmp_path):
    path = write(tmp_path / "t.csv", ORDERS)
    said = load.run(path, "--dry-run")
    assert "CREATE TABLE" in said and "Would load 2 rows" in said
    assert "row 3" in load.run(write(path, ORDERS + "300,,\n"), "-n", "--schema=id UInt8, placed DateTime", status=1)
    assert (db.query("SHOW TABLES"), (tmp_path / ".local").exists()) == ("", False)


def test_each_rejected_row_is_listed_once(db, load, tmp_path):
    db.query("CREATE TABLE t (id UInt16, name String) ORDER BY id")
    for name in "ab":
        write(tmp_path / f"t/{name}.csv", "".join(f"{-n if n % 400 == 7 else n},{name}\n" for n in range(1000)))
    assert "column id" in load.run("t", status=1)

    command = ["t", "--rejects=bad.tsv", "--piece-size=4k", "--threads=1"]
    load.interrupt(*command, at=7)
    for _ in range(2):
        assert "Rejected 6 rows" in load.run(*command, status=3)
    header, *lines = (line.split("\t") for line in (tmp_path / "bad.tsv").read_text().splitlines())
    assert header == ["file", "line", "error", "text"]
    assert [(file, line, text) for file, line, _, text in lines] == [
        (str(tmp_path / f"t/{name}.csv"), str(n + 1), f"-{n},{name}\\n") for name in "ab" for n in (7, 407, 807)
    ]
    assert all("does not fit UInt16" in error for _, _, error, _ in lines)
    assert db.value("SELECT count(), uniqExact(id, name) FROM t") == "1994\t1994"


def test_rejects_never_overwrite_another_file(load, tmp_path):
    path = write(tmp_path / "t.csv", ORDERS)
    assert "not a file of rejected rows" in load.run(path, "--rejects", path, status=1)
    assert path.read_text() == ORDERS


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "name the files"),
        (["t.csv", "t.csv"], 2, "--table"),
        (["t.csv", "--tabel", "x"], 2, "Did you mean '--table'?"),
        (["t.csv", "--threads", "0"], 2, "at least 1"),
        (["t.csv", "--replace", "--again"], 2, "exclude each other"),
        (["t.csv", "--engine", "ReplacingMergeTree"], 2, "give --order-by"),
        (["t.csv", "--schema", "id UInt8,, b"], 2, "--schema"),
        (["t.csv", "-s", "input_format_allow_errors_num=5"], 2, "--rejects"),
        (["t.csv", "-s", "no_such=1"], 1, "no_such"),
        (["t.csv", "-f", "CVS"], 1, "CVS"),
        (["absent.csv"], 1, "There is no file at"),
        (["*.tsv", "-t", "t"], 1, "There is no file at"),
    ],
)
def test_mistakes(db, load, tmp_path, arguments, status, message):
    write(tmp_path / "t.csv", ORDERS)
    assert message in load.run(*arguments, status=status)
    assert db.query("SHOW TABLES") == ""


def test_a_server_that_is_not_there(load, tmp_path):
    url = f"http://ann:hunter2@127.0.0.1:{free_port()}"
    said = load.run(write(tmp_path / "t.csv", ORDERS), "--url", url, status=1)
    assert "No answer from http://127.0.0.1" in said and "hunter2" not in said


def test_the_examples_of_the_manual(start_cluster, tmp_path):
    """In a ```console block, a line after `$ ` is a command, and the lines below it are among what it prints."""
    cluster = start_cluster()
    env = Loader(cluster[0], tmp_path).env | {"no_proxy": "*"}
    env["PATH"] = f"{VARVE.parent}:{env['PATH']}"
    page = (ROOT / "docs/loading.md").read_text().replace("127.0.0.1:8123", f"127.0.0.1:{cluster[0].port}")
    examples = "".join(re.findall(r"^```console\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    for example in re.split(r"^\$ ", examples.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, *expected = example.splitlines()
        run = subprocess.run(["bash", "-c", command], cwd=tmp_path, env=env, capture_output=True, text=True)
        printed = re.sub(r" in [\d.]+ s\.", " in 0.1 s.", run.stderr + run.stdout)
        assert run.returncode in (0, 3) and all(line in printed for line in expected), f"{command}\n{printed}"
    assert CLUSTER in page
    assert cluster[1].value("SELECT count() FROM sales", select_sequential_consistency=1) == "2"


def test_rows_of_parquet_are_rejected_too(db, load, tmp_path):
    db.query("CREATE TABLE t (id UInt16, small UInt8) ORDER BY id")
    small = [300 if n in (0, 5, 6, 9999) else 1 for n in range(10_000)]
    parquet.write_table(pa.table({"id": range(10_000), "small": small}), tmp_path / "t.parquet", row_group_size=3000)
    assert "Rejected 4 rows" in load.run("t.parquet", "--rejects=bad.tsv", status=3)
    lines = [line.split("\t") for line in (tmp_path / "bad.tsv").read_text().splitlines()[1:]]
    assert [(line, text) for _, line, _, text in lines] == [(str(n + 1), f"{n}, 300") for n in (0, 5, 6, 9999)]
    assert db.value("SELECT count(), sum(small) FROM t") == "9996\t9996"
