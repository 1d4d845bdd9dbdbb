"""Seeded tables and queries, each with exactly one right answer.

Floats are multiples of a quarter, so that no sum depends on its order, and every ORDER BY is total.
"""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass

Scope = dict[str, list[str]]  # The names in reach, by kind.

# A column's name, its kind, the types that it may have, and its value for a random number r.
COLUMNS = [
    ("tiny", "int", ["Int8", "Nullable(Int8)"], "r % 7 - 3"),
    ("small", "int", ["UInt8", "UInt16"], "intDiv(number, 1500) + r % 3"),
    ("wide", "int", ["Int32", "Int64", "Nullable(Int64)"], "r % 5000 - 1000"),
    ("real", "float", ["Float64", "Float32", "Nullable(Float64)"], "(r % 400 - 100) / 4"),
    ("cost", "decimal", ["Decimal(9, 2)", "Nullable(Decimal(18, 2))"], "(r % 4000 - 400) / 4"),
    ("tag", "text", ["String", "LowCardinality(String)", "Nullable(String)"], "['', 'a', 'ab', 'B', 'b c'][r % 5 + 1]"),
    ("note", "text", ["String", "Nullable(String)"], "concat('a long note on ', toString(r % 900))"),
    ("day", "date", ["Date", "Nullable(Date)"], "toDate('2024-01-20') + intDiv(number, 400) + r % 4"),
    ("list", "array", ["Array(Int32)"], "arrayMap(x -> (x + r) % 6, range(r % 4))"),
]

CONSTANTS = {
    "int": ["0", "1", "2", "-1", "3", "100", "-700", "2500"],
    "float": ["0.5", "-2.25", "30.75"],
    "decimal": ["toDecimal32('12.5', 2)", "toDecimal32('-3', 2)"],
    "text": ["''", "'a'", "'ab'", "'a long note on 5'"],
    "date": ["toDate('2024-01-25')", "toDate('2024-02-01')"],
    "array": ["[toInt32(1), 2]"],
    "bool": ["1"],
}

# <kind> stands for an expression of that kind, and <kind!> for a constant.
FORMS = {
    "int": [
        "(<int> + <int>)", "(<int> - <int!>)", "(<int> * <int!>)", "(<int> % 5)", "intDiv(<int>, 3)", "(- <int>)",
        "toInt64(length(<text>))", "toInt64(length(<array>))", "toDayOfMonth(<date>)", "toYYYYMM(<date>)",
        "if(<bool>, toInt64(<int>), toInt64(<int>))", "coalesce(toInt64(<int>), 7)", "nullIf(<int>, <int!>)",
        "arraySum(<array>)", "<array>[2]", "toInt64(floor(<float>))", "toInt8(<int>)",
    ],
    "float": ["(<float> + <int>)", "(<float> * 2)", "(<int> / 4)", "abs(<float>)", "ifNull(<float>, 0.5)"],
    "decimal": ["(<decimal> + <decimal>)", "(<decimal> * 2)", "round(<decimal>, 1)"],
    "text": [
        "upper(<text>)", "concat(<text>, <text!>)", "substring(<text>, 2, 14)", "toString(<int>)",
        "if(<bool>, <text>, <text>)", "replaceAll(<text>, 'a', 'xy')", "toString(<date>)", "ifNull(<text>, '?')",
    ],
    "date": ["toStartOfMonth(<date>)", "toMonday(<date>)", "(<date> + INTERVAL 9 DAY)"],
    "array": ["arraySort(<array>)", "arrayFilter(x -> x > 1, <array>)", "arrayConcat(<array>, <array>)"],
    "bool": [
        "(<int> <comparison> <int!>)", "(<int> <comparison> <int>)", "(<float> <comparison> <int!>)",
        "(<text> <comparison> <text!>)", "(<date> <comparison> <date!>)", "(<decimal> <comparison> <decimal!>)",
        "(<bool> AND <bool>)", "(<bool> OR <bool>)", "(NOT <bool>)", "(<int> IN (<int!>, <int!>))",
        "(<text> NOT IN (<text!>, 'B'))", "(<int> IS NULL)", "(<text> IS NOT NULL)", "(<text> LIKE '%b%')",
        "(<text> LIKE 'a long note on 1%')", "(<int> BETWEEN 0 AND 100)", "has(<array>, 2)", "notEmpty(<text>)",
    ],
}  # fmt: skip

AGGREGATES = {
    "int": [
        "count()", "count(<text>)", "sum(<int>)", "sum(<int> + 3)", "min(<int>)", "max(<int>)", "uniqExact(<text>)",
        "uniqExact(<int>)", "countIf(<bool>)", "sumIf(<int>, <bool>)", "quantileExact(<int>)",
    ],
    "float": ["sum(<float>)", "max(<float>)"],
    "decimal": ["sum(<decimal>)"],
    "text": ["min(<text>)", "max(<text>)"],
    "date": ["min(<date>)", "max(<date>)"],
}  # fmt: skip

WINDOWS = ["rank()", "dense_rank()", "count()", "sum(<int>)", "max(<int>)"]
JOINS = ["INNER", "LEFT", "RIGHT", "FULL"]
KEYS = ["tuple()", "id", "(small, id)", "(small % 2, -id)"]
VALUE_KINDS = ["int", "int", "int", "text", "text", "float", "decimal", "date", "array"]


@dataclass
class Relation:
    sql: str  # A SELECT whose columns are c0, c1, ...
    kinds: list[str]


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.seed = seed
        self.types = {name: self.random.choice(types) for name, _, types, _ in COLUMNS}

    def tables(self, engine: str | None = None) -> Iterator[str]:
        """The statements that make and fill `big` and `few`: as MergeTree tables, unless an engine is given."""
        layout = random.Random(self.seed)
        columns = ", ".join(f"{name} {type_name}" for name, type_name in self.types.items())
        for table, parts in (("big", [9000, 300, 1]), ("few", [25, 15])):
            partition = layout.choice(["tuple()", "id % 2", "intDiv(id, 5000)"])
            stored = f"MergeTree PARTITION BY {partition} ORDER BY {layout.choice(KEYS)}"
            yield f"CREATE TABLE {table} (id UInt32, {columns}) ENGINE = {engine or stored}"
            for number, rows in enumerate(parts):
                yield f"INSERT INTO {table} SELECT number, {self._values()} FROM numbers({sum(parts[:number])}, {rows})"

    def _values(self) -> str:
        values = []
        for salt, (name, _, _, formula) in enumerate(COLUMNS):
            value = re.sub(r"\br\b", f"toInt64(intHash32(number * 16 + {self.seed * 1_000_000 + salt}))", formula)
            nullable = "Nullable" in self.types[name]
            values.append(f"if(number % {7 + salt} = 2, NULL, {value})" if nullable else value)
        return ", ".join(values)

    def query(self) -> str:
        relation = self._relation(depth=2)
        positions = self.random.sample(range(len(relation.kinds)), len(relation.kinds))
        order = ", ".join(f"c{i}{self.random.choice(['', '', ' DESC', ' NULLS FIRST'])}" for i in positions)
        limit = self.random.choice(["LIMIT 5", "LIMIT 30 OFFSET 3", "LIMIT 400", "LIMIT 2 BY c0 LIMIT 50"])
        is_compound = " UNION " in relation.sql or self.random.random() < 0.3
        sql = f"SELECT * FROM ({relation.sql})" if is_compound else relation.sql
        return f"{sql} ORDER BY {order} {limit}" + self.random.choice(["", "", " SETTINGS join_use_nulls = 1"])

    def _fill(self, form: str, scope: Scope, depth: int) -> str:
        def replace(slot: re.Match[str]) -> str:
            if slot[1] == "comparison":
                return self.random.choice(["=", "!=", "<", "<=", ">", ">="])
            return self.random.choice(CONSTANTS[slot[1]]) if slot[2] else self._expression(slot[1], scope, depth)

        return re.sub(r"<([a-z]+)(!?)>", replace, form)

    def _expression(self, kind: str, scope: Scope, depth: int = 2) -> str:
        if (depth > 0 and self.random.random() < 0.45) or (kind == "bool" and depth >= 0):
            return self._fill(self.random.choice(FORMS[kind]), scope, depth - 1)
        return self.random.choice(scope.get(kind) or [f"materialize({CONSTANTS[kind][-1]})"])

    def _source(self, depth: int, table: str) -> tuple[str, Scope]:
        alias = f"t{self.random.randrange(1_000_000)}"
        columns = [("id", "int"), *((name, kind) for name, kind, _, _ in COLUMNS)]
        if depth > 0 and table == "big" and self.random.random() < 0.4:
            inner = self._relation(depth - 1)
            renamed = ", ".join(f"c{i} AS {alias}_{i}" for i in range(len(inner.kinds)))
            table = f"(SELECT {renamed} FROM ({inner.sql}))"
            columns = [(f"{alias}_{i}", kind) for i, kind in enumerate(inner.kinds)]
        scope: Scope = {}
        for name, kind in columns:
            scope.setdefault(kind, []).append(f"{alias}.{name}")
        return f"{table} AS {alias}", scope

    def _from_where(self, depth: int) -> tuple[str, Scope]:
        sql, scope = self._source(depth, "big")
        if "int" in scope and self.random.random() < 0.3:
            other, right = self._source(0, "few")
            on = f"toInt64({self.random.choice(scope['int'])}) = toInt64({self.random.choice(right['int'])})"
            scope = {kind: scope.get(kind, []) + names for kind, names in right.items()}
            on += self.random.choice(["", "", f" AND {self._expression('bool', scope, 0)}"])
            sql += f" {self.random.choice(JOINS)} JOIN {other} ON {on}"
        conditions = [self._expression("bool", scope) for _ in range(self.random.randrange(3))]
        if self.random.random() < 0.1:
            conditions.append(f"toInt64({self._expression('int', scope)}) IN (SELECT toInt64(tiny) FROM few)")
        return sql + (f" WHERE {' AND '.join(conditions)}" if conditions else ""), scope

    def _relation(self, depth: int) -> Relation:
        source, scope = self._from_where(depth)
        shape = self.random.choice(["plain", "plain", "distinct", "group", "group", "group", "window", "union"])
        available = [kind for kind in VALUE_KINDS if kind in scope]
        kinds = self.random.choices(available, k=self.random.randint(0 if shape == "group" else 1, 3))
        # Adding zero makes -0 and 0, which sort as equals, print alike.
        values = [self._expression(kind, scope) + (" + 0" if kind == "float" else "") for kind in kinds]

        tail = ""
        if shape == "group":
            tail = f" GROUP BY {', '.join(f'c{i}' for i in range(len(kinds)))}" if kinds else ""
            tail += self.random.choice(["", "", " HAVING count() > 2"])
            for kind in self.random.choices(["int", "int", *AGGREGATES], k=self.random.randint(1, 3)):
                kinds.append(kind)
                values.append(self._fill(self.random.choice(AGGREGATES[kind]), scope, 1))
        elif shape == "window":
            kinds.append("int")
            over = self._fill("PARTITION BY <text> ORDER BY <int>", scope, 0)
            values.append(f"{self._fill(self.random.choice(WINDOWS), scope, 1)} OVER ({over})")

        # Counts are unsigned, and would wrap or lack a common type in the query above.
        typed = [
            f"toInt64({value})" if kind == "int" and depth < 2 else value
            for kind, value in zip(kinds, values, strict=True)
        ]
        columns = ", ".join(f"{value} AS c{i}" for i, value in enumerate(typed))
        sql = f"SELECT {'DISTINCT ' if shape == 'distinct' else ''}{columns} FROM {source}{tail}"
        if shape == "union":
            sql = f"{sql} UNION {self.random.choice(['ALL', 'DISTINCT'])} {sql}"
        return Relation(sql, kinds)
