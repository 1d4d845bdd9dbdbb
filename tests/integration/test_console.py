"""The web console at /play, in Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness import CLUSTER, eventually

pytestmark = pytest.mark.xdist_group("console")

MARKUP = "<img src=x onerror=alert(1)>"
ENDLESS = "SELECT sum(cityHash64(number)) FROM numbers(100000000000) SETTINGS max_threads = 1"
ONLY_LOOPBACK = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP db.example 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    if not program:
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=ONLY_LOOPBACK)


@pytest.fixture
def page(browser):
    """Fails its test if a script throws, a dialog opens or the security policy refuses something."""
    page = browser.new_page(viewport={"width": 1100, "height": 700})
    faults = []
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
    page.on("console", lambda message: re.search("Security Policy|Trusted", message.text) and faults.append(message))
    yield page
    page.close()
    assert faults == []


def run(page, sql, status=None, keys="Control+Enter"):
    page.fill("#sql", sql)
    page.press("#sql", keys)
    if status:
        expect(page.locator("#status")).to_contain_text(status)
        expect(page.locator("#run")).to_be_visible()


def cells(page):
    return page.locator(".rows [role=gridcell]")


def test_its_files_are_public_and_confined(start_node):
    node = start_node(users={"ana": {"password": "x"}})

    def get(path, **headers):
        return node.request(method="GET", path=path, headers={k.replace("_", "-"): v for k, v in headers.items()})

    policy = get("/play").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert [get(path).status for path in ("/play/main.js", "/play/", "/play/../ping")] == [200, 302, 404]

    link = {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "document"}
    assert (get("/play", **link).status, get("/", **link).status) == (200, 403)
    own = {"Host": "db.example", "Origin": "http://db.example"}
    assert (get("/ping", **own).status, get("/ping", **own, Sec_Fetch_Site="cross-site").status) == (200, 403)


def test_a_name_that_points_here_is_no_way_past_a_missing_password(node):
    assert node.request("SELECT 1", headers={"Host": "db.example", "Origin": "http://db.example"}).status == 403


def test_values_are_exact_and_stay_text(page, db):
    database = db.params["database"]
    db.query(f"CREATE TABLE `{MARKUP}` (`{MARKUP}'` String) ENGINE = Memory AS SELECT '{MARKUP}'")
    page.goto(f"{db.url}/play")
    page.fill("#filter", database)
    page.get_by_title(MARKUP, exact=True).click()
    page.get_by_role("button", name="Preview").click()
    expect(cells(page)).to_have_text([MARKUP])
    expect(page.get_by_role("columnheader")).to_contain_text(MARKUP + "'")

    run(page, "SELECT 18446744073709551615, NULL, 'NULL', 'ᴺᵁᴸᴸ', nan, [(9007199254740993, 'a, \"/')], map(1, 2)")
    nested = '[[9007199254740993,"a, \\"/"]]'
    expect(cells(page)).to_have_text(["18446744073709551615", "", "NULL", "ᴺᵁᴸᴸ", "nan", nested, '{"1":2}'])
    expect(page.locator(".is-null")).to_have_count(1)

    run(page, f"SELECT throwIf(1, '{MARKUP}')", "Failed")
    expect(page.locator("#failure")).to_contain_text(MARKUP)
    run(page, f"SELECT concat('{MARKUP}', toString(number)) AS s, number + 1 AS n FROM numbers(3)", "3 rows")
    page.get_by_role("button", name="Chart").click()
    expect(page.locator(".plot rect")).to_have_count(3)
    page.press(".plot", "ArrowRight")
    expect(page.locator(".tip")).to_have_text(f"{MARKUP}1n2")
    expect(page.locator("main img")).to_have_count(0)


@pytest.mark.slow
def test_the_editor_runs_cancels_suggests_and_remembers(page, db):
    database = db.params["database"]
    page.goto(f"{db.url}/play")
    script = f"""USE {database}; SET max_threads = 17; CREATE TABLE journeys (stop String) ENGINE = Memory;
        /* /* */ ; DROP TABLE journeys; */ INSERT INTO journeys FORMAT TSV\nit's;\n
        SELECT stop, getSetting('max_threads') FROM journeys"""
    run(page, script, "statement 5 of 5", "Control+Shift+Enter")
    expect(cells(page)).to_have_text(["it's;", "17"])
    expect(page.get_by_label("Database")).to_have_value(database)
    expect(page.locator("#schema")).to_contain_text("journeys")

    run(page, ENDLESS)
    expect(page.locator("#status")).to_contain_text(re.compile("Running.*read"))
    page.keyboard.press("Escape")
    expect(page.locator("#status")).to_have_text("Cancelled")
    eventually(lambda: db.value(f"SELECT count() FROM system.processes WHERE query = '{ENDLESS}'"), "0")

    page.fill("#sql", "SELECT 'not this one'; SELECT count() FROM ")
    page.keyboard.type("jou")
    page.keyboard.press("Tab")
    page.keyboard.press("Control+Enter")
    expect(cells(page)).to_have_text(["1"])
    expect(page.locator(".token-keyword")).to_have_text(["SELECT", "SELECT", "FROM"])

    run(page, "SELECT * FROM s3('nowhere', 'id', 'hunter2') LIMIT x y z", "Failed")
    page.reload()
    page.get_by_role("button", name="History", exact=True).click()
    expect(page.locator("#history code").first).to_have_text("SELECT count() FROM journeys")
    assert "hunter2" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")


@pytest.mark.slow
def test_a_large_result_is_cut_and_only_what_is_in_view_is_drawn(page, node):
    page.goto(f"{node.url}/play")
    run(page, "SELECT number FROM numbers(100000000000)", "First 100,000 rows")
    page.press(".grid", "End")
    expect(cells(page).last).to_have_text("99999")
    assert cells(page).count() < 100
    page.get_by_role("columnheader").dblclick()
    expect(cells(page).last).to_have_text("0")

    run(page, "SELECT throwIf(number = 90000, 'too far'), repeat('x', 50) FROM numbers(95000)", "Failed")
    expect(page.locator("#failure")).to_contain_text(re.compile("too far|broke off"))


def test_sign_in_under_any_name_of_the_server(page, start_node):
    users = {"ana": {"password": "sésame", "rights": {"default": "read"}}}
    page.goto(f"http://db.example:{start_node(users=users).port}/play#cluster")
    page.get_by_label("User").fill("ana")
    for password, outcome in (("guess", "The user or the password is wrong."), ("sésame", "ana on server1")):
        page.get_by_label("Password").fill(password)
        page.keyboard.press("Enter")
        expect(page.get_by_text(outcome)).to_be_visible()
    expect(page.locator("#cluster-page")).to_contain_text("No cluster is configured.")
    expect(page.locator("#cluster-page")).to_contain_text("Your user may not see the queue.")
    page.get_by_role("link", name="Query").click()
    run(page, "SELECT currentUser()", "1 row")
    expect(page.locator(".token-keyword")).to_have_text("SELECT")
    expect(page.get_by_label("Database")).to_have_value("default")
    assert "sésame" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Password")).to_have_value("")


@pytest.mark.slow
def test_the_cluster_page_follows_lag_and_ddl(page, start_cluster):
    first, second = start_cluster()
    first.query(
        f"CREATE TABLE t ON CLUSTER {CLUSTER} (n UInt8) ENGINE = ReplicatedMergeTree('/t', '{{replica}}') ORDER BY n"
    )
    second.stop()
    first.query("INSERT INTO t VALUES (1)")
    first.stop()
    second.start()
    eventually(lambda: second.value("SELECT is_readonly FROM system.replicas"), "0")
    second.query(f"CREATE DATABASE later ON CLUSTER {CLUSTER}", distributed_ddl_task_timeout=0)

    page.goto(f"{second.url}/play#cluster")
    nodes = page.locator(".replica .pill")
    replicas = page.locator("table").first.locator(".pill")
    task = page.locator("tr", has_text="DATABASE later").locator(".pill")
    expect(nodes).to_have_text(["no answer", re.compile("behind by 1 commit")])
    expect(replicas).to_have_text(["server1 inactive", re.compile("server2 behind")])
    expect(task).to_have_text(["server1 waiting", "server2 done"])

    first.start()
    expect(nodes).to_have_text(["in sync", "in sync"])
    expect(task).to_have_text(["server1 done", "server2 done"])
