import pytest

from harness import Node
from harness.users import USERS


@pytest.fixture(scope="session")
def guarded_node(tmp_path_factory):
    node = Node(tmp_path_factory.mktemp("guarded"), users=USERS).start()
    yield node
    node.kill()


@pytest.fixture
def shop(guarded_node):
    """The server admin's client, in the database `shop`. It and `news` and `vault` each have a new table `t`."""
    databases = ("shop", "news", "vault")
    for database in databases:
        guarded_node.query(f"DROP DATABASE IF EXISTS {database} SYNC")
    for database in databases:
        guarded_node.query(f"CREATE DATABASE {database}")
        guarded_node.query(
            f"""CREATE TABLE {database}.t
            (k UInt32, s String DEFAULT '', INDEX i s TYPE minmax, CONSTRAINT c CHECK k < 99)
            ENGINE = MergeTree PARTITION BY k ORDER BY k"""
        )
        guarded_node.query(f"INSERT INTO {database}.t VALUES (1, '{database}')")
    return guarded_node.with_params(database="shop")
