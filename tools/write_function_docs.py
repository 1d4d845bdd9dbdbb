#!/usr/bin/env python3
"""Prints docs/functions.md, from system.functions of the server at the given URL."""

import itertools
import json
import sys
import urllib.request

QUERY = """
SELECT categories AS family, name, description, examples, aliases
FROM system.functions
LEFT JOIN (
    SELECT alias_to AS name, arraySort(groupArray(f.name)) AS aliases FROM system.functions AS f GROUP BY alias_to
) USING name
WHERE alias_to = ''
ORDER BY family, lower(name), name
FORMAT JSONEachRow
"""

HEAD = """# Functions

`system.functions` has the same list. An aggregate's example runs over `numbers(5)`. Aggregates take the combinators
`If`, `Array`, `Map`, `ForEach`, `Resample`, `Distinct`, `OrNull`, `OrDefault`, `State`, `SimpleState` and `Merge`, as
in `sumIf` and `sumMap`. The functions that exist only with `OVER` are in the [SELECT reference](sql.md).

`tools/write_function_docs.py` writes this page from the summary and example beside each function's code.
"""


def code(text: str) -> str:
    fence = "`` " if "`" in text else "`"
    return fence + text.replace("\n", "\\n").replace("|", "\\|") + fence[::-1] if text else "(empty)"


def page(url: str) -> str:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, QUERY.encode()) as reply:
        functions = [json.loads(line.decode(errors="backslashreplace")) for line in reply]
    lines = [HEAD.rstrip()]
    for family, members in itertools.groupby(functions, key=lambda function: function["family"]):
        lines += ["", f"## {family}", "", "| Function | What it gives | Example | Result |", "|---|---|---|---|"]
        for function in members:
            call, _, result = function["examples"].removeprefix("SELECT ").partition(" -- ")
            names = ", ".join(map(code, [function["name"], *function["aliases"]]))
            summary = function["description"].replace("|", "\\|")
            lines.append(f"| {names} | {summary} | {code(call.removesuffix(' FROM numbers(5)'))} | {code(result)} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    sys.stdout.write(page(sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8123"))
