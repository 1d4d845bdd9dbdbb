"""Fixtures. When a test fails, its report ends with the logs of the nodes that it started."""

import shutil

import pytest

from harness import Cluster, Node, ZooKeeper, sql_file
from harness.mysql import MYSQL_HOME, MariaDb, MySql84
from harness.sanitizer import SANITIZER, Reports

# Modules in which clients, replicas or background work run at the same time.
CONCURRENT = (
    "test_atomic_insert",
    "test_chaos",
    "test_copy_schema",
    "test_distributed_ddl",
    "test_follow_faults",
    "test_healing_",
    "test_http",
    "test_lifecycle",
    "test_reload",
    "test_replication",
    "test_rewrites",
    "test_rolling_restart",
    "test_shard",
    "test_spilling",
    "test_ttl",
    "test_views",
    "test_write_load",
)


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests marked slow")


def pytest_ignore_collect(collection_path):
    """ThreadSanitizer runs only the concurrent tests."""
    is_left_out = collection_path.match("test_*.py") and not collection_path.name.startswith(CONCURRENT)
    return True if SANITIZER == "thread" and is_left_out else None


def pytest_collection_modifyitems(items):
    """Long tests start first, so that no worker is left with one at the end."""
    items.sort(key=lambda item: (not item.get_closest_marker("long"), not item.get_closest_marker("slow")))


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--all"):
        pytest.skip("slow; ./run test --all runs it")


def pytest_unconfigure(config):
    """Ends the output with the count."""
    if reporter := config.pluginmanager.get_plugin("terminalreporter"):
        passed, failed, errors = (len(reporter.stats.get(outcome, [])) for outcome in ("passed", "failed", "error"))
        reporter.write_line(f"{passed} passed, {failed + errors} failed")


@pytest.fixture(scope="session", autouse=bool(SANITIZER))
def sanitizer_reports(tmp_path_factory):
    return Reports(tmp_path_factory.mktemp("reports"))


@pytest.fixture(autouse=bool(SANITIZER))
def no_sanitizer_report(sanitizer_reports):
    yield
    if reports := sanitizer_reports.take_new():
        pytest.fail(reports[:20000], pytrace=False)


def finish(nodes):
    for node in nodes:
        node.kill()
        print(f"--- log of {node.name}\n{node.log[-6000:]}")
        shutil.rmtree(node.data_dir, ignore_errors=True)


@pytest.fixture(scope="session")
def shared_node(tmp_path_factory):
    node = Node(tmp_path_factory.mktemp("shared")).start()
    yield node
    finish([node])


@pytest.fixture
def node(shared_node):
    """A node with no ZooKeeper that many tests share."""
    yield shared_node
    if not shared_node.is_running:
        log = shared_node.log[-6000:]
        shared_node.start()
        pytest.fail(f"The server died:\n{log}")


@pytest.fixture
def db(node):
    """A client of the shared node whose current database is new and empty."""
    with sql_file.scratch_session(node) as session:
        del session.params["session_id"]
        yield session


@pytest.fixture
def start_node(tmp_path):
    """start_node(**config) starts a node for this test alone."""
    nodes = []

    def start(**config):
        nodes.append(Node(tmp_path / f"node{len(nodes) + 1}", **config))
        return nodes[-1].start()

    yield start
    finish(nodes)


@pytest.fixture(scope="session")
def shared_zookeeper(tmp_path_factory):
    zookeeper = ZooKeeper(tmp_path_factory.mktemp("zookeeper"))
    yield zookeeper
    zookeeper.kill()


@pytest.fixture
def zookeeper(shared_zookeeper):
    """A running, empty ZooKeeper. A test may kill it."""
    if not shared_zookeeper.is_running:
        shared_zookeeper.start()
    shared_zookeeper.erase()
    return shared_zookeeper


@pytest.fixture
def start_cluster(tmp_path, zookeeper):
    """start_cluster(size=2, running=True, **config) makes a cluster for this test alone."""
    clusters = []

    def start(size=2, running=True, **config):
        clusters.append(Cluster(tmp_path / f"cluster{len(clusters) + 1}", zookeeper, size, **config))
        return clusters[-1].start() if running else clusters[-1].define()

    yield start
    for cluster in clusters:
        finish(cluster)


@pytest.fixture(scope="session", params=[MariaDb, pytest.param(MySql84, marks=pytest.mark.slow)])
def shared_mysql(request, tmp_path_factory):
    if request.param is MySql84 and not MYSQL_HOME.exists():
        pytest.skip("MySQL 8.4 is not installed; ./run test --all installs it with micromamba")
    server = request.param(tmp_path_factory.mktemp("mysql"))
    yield server
    server.kill()
    shutil.rmtree(server.data_dir, ignore_errors=True)


@pytest.fixture
def mysql(shared_mysql):
    """A running MariaDB, and with --all also a MySQL 8.4, that many tests share. A test may kill it."""
    return shared_mysql if shared_mysql.is_running else shared_mysql.start()
