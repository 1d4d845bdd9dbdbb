"""s3() on a local S3 server, and on a stand-in that misbehaves. Secrets stay out of everything that is kept."""

import gzip
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from harness import Node, eventually
from harness.loader import Loader
from harness.s3 import KEY_ID, SECRET, S3Server

pytestmark = pytest.mark.xdist_group("s3")

KEYS = {"access_key_id": KEY_ID, "secret_access_key": SECRET}


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    server = S3Server(tmp_path_factory.mktemp("s3"))
    server.create_bucket("lake")
    yield server
    server.kill()


@pytest.fixture(scope="module")
def server(s3, tmp_path_factory):
    endpoints = [
        {"url": f"{s3.url}/lake/in", **KEYS},
        {"url": f"{s3.url}/lake/out/", "access": "write", **KEYS},
        {"url": f"{s3.url}/lake/own/"},
    ]
    node = Node(tmp_path_factory.mktemp("node"), s3=endpoints).start()
    yield node
    node.kill()


def test_patterns_partitions_and_compression(s3, server):
    s3.put("lake/in/t/city=São Paulo+/a.csv.gz", gzip.compress(b"id,name\n1,a\n"))
    s3.put("lake/in/t/city=a%2Fb/b.csv.gz", gzip.compress(b"id,name\n2,b\n"))
    s3.put("lake/in/t/_SUCCESS", b"")
    expected = [["1", "a", "São Paulo+", "a.csv.gz"], ["2", "b", "a/b", "b.csv.gz"]]
    for address in (f"{s3.url}/lake/in/t/*/*.csv.gz", "s3://lake/in/**.gz"):
        assert server.rows(f"SELECT *, _file FROM s3('{address}') ORDER BY id") == expected
    assert server.error("SELECT * FROM s3('s3://lake/in/none.csv')").name == "FILE_DOESNT_EXIST"


@pytest.mark.parametrize(("name", "rows"), [("small.orc", 10), ("large.parquet", 2_400_000), ("large.tsv", 900_000)])
def test_what_is_written_is_read_back(server, name, rows):
    source = f"SELECT cityHash64(number) AS h FROM numbers({rows})"
    server.query(f"INSERT INTO FUNCTION s3('s3://lake/out/{name}') {source}")
    totals = "SELECT count(), groupBitXor(h) FROM"
    read = server.value(f"{totals} s3('s3://lake/out/{name}', auto, 'h UInt64')")
    assert read == server.value(f"{totals} ({source})")
    assert "s3_truncate_on_insert" in server.error(f"INSERT INTO FUNCTION s3('s3://lake/out/{name}') SELECT 1").text


def test_a_failed_insert_leaves_no_object(s3, server):
    server.error("INSERT INTO FUNCTION s3('s3://lake/out/half.csv') SELECT throwIf(number = 9e4) FROM numbers(100000)")
    assert s3.get("lake/out/half.csv") is None


@pytest.mark.parametrize(
    "path",
    ["lake/x.csv", "lake/in2/x.csv", "lake/in*", "other/in/x.csv", "lake/in/../x.csv", "lake/in/%2e%2e%2fx.csv"],
)
def test_only_listed_endpoints_are_read(s3, server, path):
    s3.put("lake/x.csv", b"1\n")
    assert server.error(f"SELECT * FROM s3('{s3.url}/{path}', CSV)").name == "UNACCEPTABLE_URL"


def test_nothing_is_allowed_by_default_and_writing_needs_its_own_word(s3, server, node):
    assert node.error(f"SELECT * FROM s3('{s3.url}/lake/in/x.csv')").name == "UNACCEPTABLE_URL"
    assert "access: write" in server.error("INSERT INTO FUNCTION s3('s3://lake/in/x.csv') SELECT 1").text


def test_keys_in_the_call(s3, server):
    s3.put("lake/own/a.csv", b"7\n")
    assert server.value(f"SELECT * FROM s3('s3://lake/own/a.csv', '{KEY_ID}', '{SECRET}', CSV)") == "7"
    assert "status 403" in server.error("SELECT * FROM s3('s3://lake/own/a.csv', NOSIGN)").text


class StandIn(BaseHTTPRequestHandler):
    """Serves one object, or else the statuses that wait in `failures`."""

    def do_HEAD(self):
        self.server.requests.append((self.command, self.path, self.headers))
        self.server.may_answer.wait(60)
        status = self.server.failures.pop() if self.server.failures else 200
        self.send_response(status)
        self.send_header("Location", f"{self.server.url}/elsewhere/a.csv")
        self.send_header("Content-Length", "2")
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"7\n")

    def log_message(self, *_):
        pass


@pytest.fixture
def stand_in():
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as http:
        http.url = f"http://127.0.0.1:{http.server_port}"
        http.requests, http.failures, http.may_answer = [], [], threading.Event()
        http.may_answer.set()
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield http
        http.may_answer.set()
        http.shutdown()


def test_passing_faults_are_retried_and_redirects_are_not_followed(stand_in, start_node):
    node = start_node(s3=[{"url": f"{stand_in.url}/lake/"}])
    query = "SELECT * FROM s3('s3://lake/a.csv', CSV, 'n UInt8')"
    stand_in.failures += [503, 500]
    assert node.value(query) == "7"
    stand_in.failures += [307]
    assert "follows no redirect" in node.error(query).text
    assert {path for _, path, _ in stand_in.requests} == {"/lake/a.csv"}


def test_requests_are_signed_as_the_aws_library_signs_them(stand_in, start_node):
    node = start_node(s3=[{"url": stand_in.url, "region": "eu-west-1", "session_token": "token", **KEYS}])
    node.query("SELECT * FROM s3('s3://lake/a b+é=1.csv', CSV, 'n UInt8')")
    node.error("SELECT * FROM s3('s3://lake/a b/*.csv')")  # The stand-in cannot list.
    assert len(stand_in.requests) == 3
    signer = S3SigV4Auth(Credentials(KEY_ID, SECRET, "token"), "s3", "eu-west-1")
    for method, path, headers in stand_in.requests:
        fields = dict(field.strip().split("=") for field in headers["Authorization"].split(" ", 1)[1].split(","))
        signed = {name: headers[name] for name in fields["SignedHeaders"].split(";")}
        request = AWSRequest(method, stand_in.url + path, signed)
        request.context["timestamp"] = headers["X-Amz-Date"]
        text = signer.string_to_sign(request, signer.canonical_request(request))
        assert fields["Signature"] == signer.signature(text, request)


def test_secrets_are_neither_shown_nor_kept(stand_in, start_node):
    node = start_node(s3=[{"url": stand_in.url}], log_level="debug")
    call = f"s3('s3://lake/a.csv', '{KEY_ID}', '{SECRET}', '{SECRET}-token', CSV, 'n UInt8')"
    stand_in.may_answer.clear()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(node.query, f"CREATE TABLE t ENGINE = Memory AS SELECT * FROM {call}")
        shown = [eventually(lambda: node.query("SELECT query FROM system.processes WHERE query LIKE 'CREATE%'"))]
        stand_in.may_answer.set()
        running.result()
    assert "[HIDDEN]" in shown[0]
    shown.append(node.query("SHOW CREATE t"))
    for kept in (
        f"CREATE VIEW v AS SELECT * FROM {call}",
        f"CREATE TABLE v AS {call}",
        f"CREATE TABLE u ON CLUSTER c ENGINE = Memory AS SELECT * FROM {call}",
        f"ALTER TABLE t DELETE WHERE n IN (SELECT n FROM {call})",
    ):
        shown.append(node.error(kept).text)
        assert "in the configuration" in shown[-1]
    for broken in (
        f"SELECT * FROM FROM FROM {call}",
        f"SELECT * FROM {call[: call.index('-token')]}",
        f"SELECT {call}",
    ):
        shown.append(node.error(broken).text)
    shown.append(node.error(f"SELECT * FROM s3('http://me:{SECRET}@127.0.0.1:{stand_in.server_port}/lake/a')").text)
    assert SECRET not in "".join(shown) + node.log


def test_varve_load_reads_a_hive_table(s3, db, tmp_path):
    for day in (7, 8):
        rows = db.request(f"SELECT number AS id FROM numbers({day}000) FORMAT Parquet").body
        s3.put(f"lake/hive/sales/day=2020-08-0{day}/part a%.parquet", rows)
    s3.put("lake/hive/sales/_SUCCESS", b"done")
    s3.put("lake/hive/sales_old/day=2020-08-09/part.csv", b"id\n1\n")
    load = Loader(db, tmp_path)
    load.env["AWS_ENDPOINT_URL"] = s3.url
    load.run("s3://lake/hive/sales", status=1)
    load.env |= {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}
    load.interrupt("s3://lake/hive/sales", "--piece-size=20k", at=3)
    assert SECRET not in load.run("s3://lake/hive/sales/")
    assert (
        db.query("SELECT day, count() FROM sales GROUP BY day ORDER BY day") == "2020-08-07\t7000\n2020-08-08\t8000\n"
    )
