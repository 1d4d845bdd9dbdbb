"""file(): patterns, compression, inference, columns from paths, writing, and the one folder that it may touch."""

import bz2
import gzip
import lzma
import uuid

import pytest


@pytest.fixture
def files(node):
    """A new folder inside the shared node's user_files."""
    folder = node.data_dir / "user_files" / uuid.uuid4().hex
    folder.mkdir(parents=True)
    return folder


def put(folder, contents):
    for name, data in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("a01.csv", "a01.csv"),
        ("*.csv", "a01.csv a02.csv a10.csv é.csv"),
        ("?.csv", "é.csv"),
        ("a{01..09}.csv", "a01.csv a02.csv"),
        ("a{2..10}.csv", "a10.csv"),
        ("{a01,x/b}.csv", "a01.csv b.csv"),
        ("*/*.csv", "b.csv"),
        ("x/**/*.csv", "b.csv c.csv"),
        ("none*", ""),
    ],
)
def test_patterns(node, files, pattern, names):
    put(files, dict.fromkeys(["a01.csv", "a02.csv", "a10.csv", "é.csv", "x/b.csv", "x/y/c.csv", "aXcsv"], "1\n"))
    assert node.query(f"SELECT _file FROM file('{files.name}/{pattern}', CSV, 'n UInt8')").split() == names.split()


CSV = b"id,day\n1,2020-08-19\n"
SAME_TABLE = {
    "a.csv.gz": gzip.compress(CSV),
    "a.csv.bz2": bz2.compress(CSV),
    "a.CSV.xz": lzma.compress(CSV),
    "no_extension": CSV,
    "semicolons.csv": CSV.replace(b",", b";"),
    "title.csv": b"Orders\n\n" + CSV,
    "returns.csv": CSV.replace(b"\n", b"\r"),
    "excel.txt": CSV.decode().replace(",", "\t").encode("utf-16"),
    "array.json": '\ufeff[{"id": 1, "day": "2020-08-19"}]',
    "document.json": '{"data": [{"id": 1, "day": "2020-08-19"}], "rows": 1}',
    "lines": '{"id": 1, "day": "2020-08-19"}\n',
    "a.tskv": "tskv\tid=1\tday=2020-08-19\n",
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_the_format_and_the_columns_are_inferred(node, files, name):
    put(files, {name: SAME_TABLE[name]})
    source = f"file('{files.name}/{name}')"
    assert [row[:2] for row in node.rows(f"DESCRIBE {source}")] == [
        ["id", "Nullable(Int64)"],
        ["day", "Nullable(Date)"],
    ]
    assert node.value(f"SELECT * FROM {source}") == "1\t2020-08-19"


@pytest.mark.parametrize(("name", "row"), [("big.csv", '1,"{}\n."\n'), ("big.json", '{{"n": 1,\n"s": "{}"}}\n')])
def test_the_sample_for_inference_may_end_inside_a_row(node, files, name, row):
    put(files, {name: row.format("x" * 1000) * 9000})
    assert node.value(f"SELECT count() FROM file('{files.name}/{name}')") == "9000"


def test_folders_give_columns_and_spare_files(node, files):
    put(
        files,
        {
            "day=2020-08-19/city=a%2Fb/0.csv": "n\n1\n",
            "day=2020-08-19/city=__HIVE_DEFAULT_PARTITION__/0.csv": "n\n2\n",
            "day=2020-08-20/city=c/0.csv": "n\nbroken\n",
            "_SUCCESS": "",
            "._SUCCESS.crc": "crc",
        },
    )
    everything = f"'{files.name}/**'"
    rows = node.rows(f"SELECT *, toTypeName(day), _size FROM file({everything}) WHERE day < '2020-08-20' ORDER BY n")
    assert rows == [["1", "2020-08-19", "a/b", "Date", "4"], ["2", "2020-08-19", "\\N", "Date", "4"]]
    assert node.value(f"SELECT * FROM file({everything}, CSV, 'city String, n UInt8') WHERE city = 'a/b'") == "a/b\t1"
    message = node.error(f"SELECT sum(n) FROM file({everything})").text
    assert "day=2020-08-20/city=c/0.csv" in message and "row 1 (line 2), column n" in message
    assert node.error(f"SELECT day FROM file({everything})", use_hive_partitioning=0).name == "UNKNOWN_IDENTIFIER"


@pytest.mark.parametrize(
    "name", ["a.parquet", "a.orc", "a.arrow", "a.arrows", "x/a.json", "a.ndjson.zst", "a.parquet.gz"]
)
def test_what_is_written_is_read_back(node, files, name):
    rows = "SELECT number AS n, toString(n) AS s, [n] AS a FROM numbers(5000)"
    node.query(f"INSERT INTO FUNCTION file('{files.name}/{name}') {rows}")
    assert node.query(f"SELECT * FROM file('{files / name}')") == node.query(rows)


def test_a_file_is_written_whole_and_replaced_only_on_request(node, files):
    target = f"INSERT INTO FUNCTION file('{files.name}/a.csv', CSV, 'n UInt8')"
    node.query(f"{target} VALUES (1)")
    assert "engine_file_truncate_on_insert" in node.error(f"{target} VALUES (2)").text
    assert "row 257" in node.error(f"{target} SELECT * FROM numbers(999)", engine_file_truncate_on_insert=1).text
    assert [(path.name, path.read_text()) for path in files.iterdir()] == [("a.csv", "1\n")]
    node.query(f"{target} VALUES (2)", engine_file_truncate_on_insert=1)
    assert (files / "a.csv").read_text() == "2\n"


def test_no_path_leaves_the_folder(node, files, tmp_path):
    put(tmp_path, {"private.csv": "1\n"})
    put(files, {"own.csv": "2\n"})
    (files / "link.csv").symlink_to(tmp_path / "private.csv")
    (files / "out").symlink_to(tmp_path)
    (files / "circle").symlink_to(files)
    inside = files.name
    for path in (
        f"{tmp_path}/private.csv",
        "../../config.yaml",
        "../*",
        f"{inside}/link.csv",
        f"{inside}/out/private.csv",
        f"{inside}/out/*",
        f"{inside}/missing/../out/private.csv",
        f"{inside}/own.csv\\0",
        "../user_files2/a.csv",
    ):
        assert node.error(f"SELECT * FROM file('{path}', CSV)").name == "PATH_ACCESS_DENIED", path
        node.error(f"INSERT INTO FUNCTION file('{path}', CSV) SELECT 3", engine_file_truncate_on_insert=1)
    assert node.value(f"SELECT * FROM file('{inside}/**', CSV)") == "2"
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("private.csv", "1\n")]


def test_errors_name_the_remedy(node, files):
    put(files, {"cut.csv.gz": gzip.compress(CSV)[:-9], "odd": b"\0\1\2", "empty.csv": ""})
    for arguments, name in {
        "missing.csv'": "FILE_DOESNT_EXIST",
        "cut.csv.gz'": "CANNOT_DECOMPRESS",
        "odd'": "CANNOT_DETECT_FORMAT",
        "empty.csv'": "CANNOT_EXTRACT_TABLE_STRUCTURE",
        "{a'": "BAD_ARGUMENTS",
        "{0..999999999}'": "BAD_ARGUMENTS",
    }.items():
        assert node.error(f"SELECT * FROM file('{files.name}/{arguments})").name == name, arguments


def test_decimal_commas_are_not_taken_for_delimiters(node, files):
    put(files, {"a.csv": "1;1.234,5\n2;0,25\n"})
    assert node.value(f"SELECT sum(c2) FROM file('{files.name}/a.csv')", input_format_decimal_comma=1) == "1234.75"
