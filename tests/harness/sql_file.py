"""Reads, runs and fills in files of SQL with expected answers.

A file is records between blank lines; lines that start with # before a record are comments.

    statement ok            The SQL on the next lines succeeds.
    statement error NAME    It fails with that code. Text after a line of ---- must be in the message.
    query                   Its answer is exactly the lines after ----, in which (empty) is an empty line.
    query rowsort           The same, with the lines of both sorted first.
"""

import difflib
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.client import Client, QueryError

HEADER = re.compile(r"statement ok|statement error [A-Z0-9_]+|query|query rowsort")
DIVIDER = "----"
EMPTY_LINE = "(empty)"


@dataclass
class Record:
    line: int  # Of the header, from 1.
    length: int  # In lines, from the header on.
    header: str
    sql: str
    expected: list[str]


def read_lines(path: Path) -> list[str]:
    return path.read_bytes().decode(errors="surrogateescape").split("\n")


def parse(path: Path) -> list[Record]:
    lines = [*read_lines(path), ""]
    records = []
    start = 0
    while start < len(lines):
        if not lines[start] or lines[start].startswith("#"):
            start += 1
            continue
        end = lines.index("", start)
        header, *body = lines[start:end]
        if not HEADER.fullmatch(header):
            raise ValueError(f"{path}:{start + 1}: expected one of {HEADER.pattern}, found {header!r}")
        divider = body.index(DIVIDER) if DIVIDER in body else len(body)
        records.append(Record(start + 1, end - start, header, "\n".join(body[:divider]), body[divider + 1 :]))
        start = end
    return records


@contextmanager
def scratch_session(server: Client) -> Iterator[Client]:
    """A session in a database of its own."""
    name = f"test_{uuid.uuid4().hex}"
    server.query(f"CREATE DATABASE {name}")
    try:
        yield server.with_params(database=name, session_id=name)
    finally:
        server.query(f"DROP DATABASE IF EXISTS {name} SYNC")


def answer_lines(record: Record, session: Client) -> list[str]:
    answer = session.query(record.sql)
    lines = [line or EMPTY_LINE for line in answer.removesuffix("\n").split("\n")] if answer else []
    return sorted(lines) if record.header == "query rowsort" else lines


def check(record: Record, session: Client) -> str | None:
    """What went wrong, if anything."""
    wanted_error = record.header.partition("statement error ")[2]
    try:
        lines = answer_lines(record, session)
    except QueryError as error:
        if error.name == wanted_error and all(text in error.text for text in record.expected):
            return None
        return f"wanted {' '.join([wanted_error, *record.expected]) if wanted_error else 'success'}, got {error.text}"
    if wanted_error:
        return f"wanted {wanted_error}, but it succeeded"
    expected = sorted(record.expected) if record.header == "query rowsort" else record.expected
    if record.header == "statement ok" or lines == expected:
        return None
    return "\n".join(list(difflib.unified_diff(expected, lines, "wanted", "got", lineterm=""))[:40])


def report(path: Path, record: Record, problem: str) -> str:
    return f"{path}:{record.line}: {record.sql[:600]}\n{problem.rstrip()}"


def run(path: Path, server: Client) -> list[str]:
    """A description of each record that failed. A failed `statement ok` ends the file, as the rest builds on it."""
    failures = []
    with scratch_session(server) as scratch, scratch.one_connection() as session:
        for record in parse(path):
            if problem := check(record, session):
                failures.append(report(path, record, problem))
                if record.header == "statement ok":
                    break
    return failures


def fill(path: Path, server: Client) -> list[str]:
    """Writes the server's answer under each query. Returns the other failures, as run() does."""
    lines = read_lines(path)
    failures = []
    answers = []
    with scratch_session(server) as scratch, scratch.one_connection() as session:
        for record in parse(path):
            problem: str | None = None
            if record.header.startswith("query"):
                try:
                    answers.append((record, answer_lines(record, session)))
                except QueryError as error:
                    problem = error.text
            else:
                problem = check(record, session)
            if problem:
                failures.append(report(path, record, problem))
    for record, answer in reversed(answers):
        lines[record.line : record.line + record.length - 1] = [record.sql, DIVIDER, *answer]
    path.write_bytes("\n".join(lines).encode(errors="surrogateescape"))
    return failures
