"""`varve client` in scripts, and at its prompt on a pseudo-terminal."""

import os
import re
import signal
import subprocess
from contextlib import closing

import pytest

from harness import VARVE, eventually, free_port
from harness.certificates import trusted_authority
from harness.terminal import Terminal

ENDLESS = "SELECT sum(cityHash64(number)) FROM numbers(100000000000) SETTINGS max_threads = 1"
FAILS_LATE = "SELECT throwIf(number = 900000, 'too far') + number FROM numbers(1000000)"
CTRL_C, CTRL_D, CTRL_R, CTRL_U, CTRL_Z, UP = "\x03", "\x04", "\x12", "\x15", "\x1a", "\x1b[A"


@pytest.fixture
def env(db, tmp_path):
    """The client's home is the test's folder, and its server and database are the test's."""
    own = {name: value for name, value in os.environ.items() if not name.startswith(("VARVE_", "LC_", "LANG"))}
    return {**own, "HOME": str(tmp_path), "VARVE_URL": f"{db.url}/?database={db.params['database']}"}


@pytest.fixture
def client(env):
    def run(*arguments, stdin="", status=0, **variables):
        done = subprocess.run(
            [VARVE, "client", *arguments],
            input=stdin if isinstance(stdin, bytes) else stdin.encode(),
            env={**env, **variables},
            capture_output=True,
            start_new_session=True,  # So it has no terminal to ask.
            timeout=120,
        )
        assert done.returncode == status, done.stderr
        done.out, done.err = (text.decode(errors="surrogateescape") for text in (done.stdout, done.stderr))
        return done

    return run


class Prompt(Terminal):
    def enter(self, keys, *expected):
        """Types on a clear screen, and waits for the next prompt."""
        self.clear()
        self.type(keys)
        return self.expect(*expected, last_line=" :)")


@pytest.fixture
def prompt(env):
    terminals = []

    def start(*arguments, first=" :)"):
        terminals.append(Prompt([str(VARVE), "client", *arguments], env))
        terminals[-1].expect(last_line=first)
        return terminals[-1]

    yield start
    for terminal in terminals:
        terminal.close()


def running(db, text):
    return db.value(f"SELECT count() FROM system.processes WHERE startsWith(query, '{text[:30]}')") != "0"


def test_statements_come_from_options_files_and_standard_input(client, tmp_path):
    script = "SELECT 'a;b', `x;` FROM (SELECT 1 AS `x;`); -- c;\n/* ; /* ; */ ; */ ;; SELECT $$;\n$$; SELECT 3 AS n\\G"
    expected = "a;b\t1\n;\\n\nRow 1:\n──────\nn: 3\n"
    (tmp_path / "script.sql").write_text(script)
    assert client("--multiquery", "--query", script).out == expected
    assert client("--queries-file", tmp_path / "script.sql").out == expected
    assert client(stdin=script + "\n-- The end").out == expected
    assert client("-q", "SELECT 1", "-q", "-- Why\nSELECT 2").out == "1\n2\n"


def test_rows_in_a_script_are_not_taken_for_sql(client):
    script = """CREATE TABLE format (s String) ENGINE = Memory;
INSERT INTO format VALUES ('a;'),

('b');
INSERT INTO format (s) FORMAT TSV
it's; -- c

INSERT INTO format FORMAT JSONEachRow {"s": "d;'"}; INSERT INTO format SELECT 'e' FORMAT TSV;
INSERT INTO format FORMAT JSONEachRow
{"s": "f"}

INSERT INTO format FORMAT CSV
g
;
SELECT * FROM format ORDER BY s FORMAT TSVRaw"""
    assert client(stdin=script).out.splitlines() == ["a;", "b", "d;'", "e", "f", "g", "it's; -- c"]


def test_a_statement_may_be_longer_than_a_read(client):
    rows = ",\n".join(f"({n}, 'x;\n')" for n in range(60000))
    script = f"CREATE TABLE t (n UInt32, s String) ENGINE = Memory; INSERT INTO t VALUES {rows}; SELECT count() FROM t"
    assert client(stdin=script).out == "60000\n"


def test_standard_input_is_the_rows_of_an_insert(client, db):
    db.query("CREATE TABLE t (n UInt64) ENGINE = MergeTree ORDER BY n")
    native = client("-q", "SELECT number AS n FROM numbers(300000)", "--format", "Native").stdout
    assert client("-q", "INSERT INTO t FORMAT Native; SELECT count() FROM t", stdin=native).out == "300000\n"
    assert "row 2" in client("-q", "INSERT INTO t FORMAT CSV", stdin="1\nx\n", status=1).err
    assert "NO_DATA_TO_INSERT" in client(stdin="INSERT INTO t FORMAT CSV;", status=1).err
    assert db.value("SELECT count() FROM t") == "300000"


def test_an_interrupted_upload_stores_nothing(db, env):
    db.query("CREATE TABLE upload (n UInt64) ENGINE = MergeTree ORDER BY n")
    sql = "INSERT INTO upload FORMAT CSV"
    with subprocess.Popen([VARVE, "client", "-q", sql], stdin=subprocess.PIPE, env=env) as process:
        process.stdin.write(b"1\n" * 500000)
        process.stdin.flush()
        eventually(lambda: running(db, sql))
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    eventually(lambda: not running(db, sql))
    assert db.value("SELECT count() FROM upload") == "0"


def test_options_give_settings_and_parameters_which_use_and_set_then_change(client, db):
    show = "SELECT currentDatabase(), getSetting('max_threads'), {x:String};"
    options = ["--readonly=2", "--max_threads", "3", "--param_x=it's; --", "--time"]
    done = client(*options, "-q", f"{show} SET max_threads = 1; USE system; {show}")
    assert done.out == f"{db.params['database']}\t3\tit\\'s; --\nsystem\t1\tit\\'s; --\n"
    assert re.fullmatch(r"(\d+\.\d{3}\n){4}", done.err)
    script = "SET param_x = 'system'; USE {x:Identifier}; SELECT {x:String}, currentDatabase()"
    assert client("--param_x=other", "-q", script).out == "system\tsystem\n"
    assert "no option '--max_thread'" in client("--max_thread=1", status=2).err
    assert client("-d", "missing", "--ignore-error", "-q", "SELECT 1; SELECT 2", status=1).out == ""


def test_an_error_ends_a_script_and_names_its_line(client):
    script = "SELECT 1;\n\n-- Next:\nSELECT missing;\nSELECT 2"
    done = client(stdin=script, status=1)
    assert done.out == "1\n"
    assert re.fullmatch(r"Code: 47\. Line 4 of standard input: .*\(UNKNOWN_IDENTIFIER\)\n", done.err)
    assert client("--ignore-error", stdin=script, status=1).out == "1\n2\n"
    assert "No answer" in client("--port", str(free_port()), "-q", "SELECT 1", status=1).err


def test_an_error_in_the_middle_of_a_result_follows_whole_rows(client):
    done = client("-q", FAILS_LATE, status=1)
    count = done.out.count("\n")
    assert count > 100000
    assert done.out == "".join(f"{n}\n" for n in range(count))
    assert re.fullmatch(r"Code: 395\. too far.*\n", done.err)


def test_a_reader_that_leaves_ends_the_client_quietly(env):
    command = f"{VARVE} client -q 'SELECT * FROM numbers(100000000000)' | head -1"
    done = subprocess.run(command, shell=True, env=env, capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("0\n", "")


def test_passwords(start_node, client, prompt):
    node = start_node(users={"ana": {"password": "s3same"}})
    address = ["--host", "127.0.0.1", "--port", str(node.port), "-u", "ana"]
    who = [*address, "-q", "SELECT currentUser()"]
    assert client(*who, "--password", "s3same").out == client(*who, VARVE_PASSWORD="s3same").out == "ana\n"
    assert "AUTHENTICATION_FAILED" in client(*who, "--password=guess", status=1).err
    assert "VARVE_PASSWORD" in client("--password", *who, status=2).err

    terminal = prompt(*address, first="Password for ana:")
    terminal.enter("s3same\r", "Connected")
    assert b"s3same" not in terminal.received


def test_tls_verifies_the_server(start_node, client, tmp_path):
    authority = trusted_authority()
    node = start_node(tls=authority.issue(tmp_path / "certificates"))
    options = ["--secure", "--port", str(node.port), "-q", "SELECT 1"]
    assert client(*options, "--ca-file", node.config["tls"]["ca"]).out == "1\n"
    assert "certificate" in client(*options, status=1).err


def test_results_are_aligned_and_cannot_steer_the_terminal(prompt):
    terminal = prompt()
    terminal.type("SELECT number AS n,\r")
    terminal.expect(last_line=":-]")
    sql = r"['Växjö', '日本', '\e[2J\x7F\xC2\x9B'][n + 1] AS s FROM numbers(3);"
    screen = terminal.enter(sql + "\r", "3 rows in set. Elapsed: ", "Processed 3 rows")
    assert screen.splitlines()[1:6] == [
        r"   ┌─n─┬─s───────────────────┐",
        r"1. │ 0 │ Växjö               │",
        r"2. │ 1 │ 日本                │",
        r"3. │ 2 │ \x1B[2J\x7F\xC2\x9B │",
        r"   └───┴─────────────────────┘",
    ]
    terminal.enter(r"SELECT '\e[2J' AS s\G" + "\r", r"s: \x1B[2J", "1 row in set")
    terminal.enter(r"SELECT '\e[2J' FORMAT Values;" + "\r", r"('\x1B[2J')" + "\n")
    terminal.enter(r"SELECT throwIf(1, '\e[2J');" + "\r", r"Code: 395. \x1B[2J")
    assert b"\x1b[2J" not in terminal.received
    terminal.type(CTRL_D)
    assert (terminal.wait(), terminal.echoes) == (0, True)


def test_ctrl_c_cancels_on_the_server_and_keeps_the_session(prompt, db):
    terminal = prompt()
    terminal.enter("CREATE TEMPORARY TABLE kept AS SELECT 'still' || ' here';\r", "Ok.")
    terminal.type(ENDLESS + ";\r")
    terminal.expect("░", "% of 100,000,000,000 rows")
    terminal.enter(CTRL_C, "Cancelled.")
    terminal.enter("SELECT * FROM kept;\r", "still here")
    assert not running(db, ENDLESS)

    terminal.type("SELECT 'never closed\r")
    terminal.expect(last_line=":-]")
    terminal.enter(CTRL_C)
    terminal.enter("SELECT 6 * 7;\r", "42")
    terminal.process.terminate()
    assert (terminal.wait(), terminal.echoes) == (130, True)


def test_editing_goes_on_after_ctrl_z_and_fg(env):
    with closing(Terminal(["bash", "--norc"], {**env, "PS1": "shell>"})) as terminal:
        for keys, last_line in [
            ("", "shell>"),
            (f"{VARVE} client\r", " :)"),
            ("SEL", " :) SEL"),
            (CTRL_Z, "shell>"),
            ("fg\r", " :) SEL"),
            ("\t", " :) SELECT"),
            (CTRL_U + CTRL_D, "shell>"),
        ]:
            terminal.type(keys)
            terminal.expect(last_line=last_line)


def test_use_and_set_outlast_a_restart_of_the_server(start_node, prompt):
    node = start_node()
    terminal = prompt("--port", str(node.port))
    terminal.enter("USE system; SET max_threads = 17;\r", "system :)")
    node.restart()
    sql = "SELECT currentDatabase() || toString(getSetting('max_threads'));\r"
    terminal.enter(sql, "temporary tables are gone", "system17")


def test_completion(prompt, db):
    terminal = prompt()
    terminal.enter("SEL\t 1;\r", "1 row")
    terminal.enter("CREATE TABLE journeys (passengers UInt8, `odd name` UInt8) ENGINE = Memory;\r", "Ok.")
    for keys, line in {
        "select passe\t fro\t": "select passengers from",
        "SELECT tostartofqua\t": "SELECT toStartOfQuarter",
        "SELECT * FROM jo\t j WHERE j.od\t": "SELECT * FROM journeys j WHERE j.`odd name`",
        "DESC sys\t.proce\t": "DESC system.processes",
        "SELECT 1 FORMAT markd\t": "SELECT 1 FORMAT Markdown",
    }.items():
        terminal.type(CTRL_U + keys)
        terminal.expect(last_line=line)
    terminal.type(CTRL_U + "SELECT journeys.\t")
    terminal.expect("`odd name`  passengers", last_line="SELECT journeys.")


def test_pasted_text_is_taken_as_it_is(prompt):
    terminal = prompt()
    terminal.type("\x1b[200~SELECT\tcount()\tFROM\tnumbers(5);\r\nSELECT 'x' || 'y';\x1b[201~")
    assert "in set" not in terminal.expect(last_line="SELECT 'x' || 'y';")
    terminal.enter("\r", " 5 │", "xy")


def test_the_history_is_private_lasts_and_holds_no_secrets(prompt, tmp_path):
    terminal = prompt()
    terminal.enter("SELECT 'first',\r 40 + 2;\r", "42")
    terminal.enter("SELECT 'second';\r", "1 row")
    terminal.enter("SELECT * FROM s3('nowhere', 'id',\r'hunter2') LIMIT x y z;\r", "SYNTAX_ERROR")
    terminal.enter("CREATE USER u IDENTIFIED BY 'hunter2';\r", "Code: ")
    terminal.type("exit\r")
    assert terminal.wait() == 0
    history = tmp_path / ".varve_history"
    assert history.stat().st_mode & 0o777 == 0o600
    assert "hunter2" not in history.read_text()

    terminal = prompt()
    terminal.enter(UP + UP + "\r", "│ first", "42")
    terminal.enter(CTRL_R + "seco\r", "│ second")
