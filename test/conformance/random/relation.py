"""The parts that random streaming queries are made of: columns, relations and small expressions."""

from __future__ import annotations

from dataclasses import dataclass, field
from random import Random


@dataclass(frozen=True)
class Column:
    """`kind` is string, int, double, time, array, window or other."""

    name: str
    kind: str
    event_time: bool = False

    def named(self, name: str) -> Column:
        return Column(name, self.kind, self.event_time)


@dataclass
class Relation:
    """A SELECT, or the bare name of a source or view.

    `ordered` says that rows come in the order of the input files under any physical plan, so that
    "the first row" has a meaning.
    """

    sql: str
    columns: list[Column]
    ordered: bool = True
    ctes: list[str] = field(default_factory=list)

    def of(self, *kinds: str) -> list[Column]:
        return [c for c in self.columns if c.kind in kinds]

    def event_times(self) -> list[Column]:
        return [c for c in self.columns if c.event_time]

    def is_name(self) -> bool:
        return " " not in self.sql

    def statement(self) -> str:
        body = f"SELECT * FROM {self.sql}" if self.is_name() else self.sql
        return f"WITH {', '.join(self.ctes)} {body}" if self.ctes else body


def instant(seconds: float) -> str:
    return f"2024-01-01T00:{int(seconds // 60):02}:{seconds % 60:06.3f}Z"


def condition(rng: Random, columns: list[Column], depth: int = 1) -> str:
    """A predicate that most rows pass."""
    if depth and rng.random() < 0.3:
        left, right = (condition(rng, columns, depth - 1) for _ in range(2))
        return f"({left} {rng.choice(['AND', 'AND', 'OR'])} {right})"
    column = rng.choice(columns)
    c, n = column.name, rng.randint(0, 3)
    time = f"TIMESTAMP '{instant(rng.randint(25, 70))}'"
    forms = {
        "string": [f"{c} <> 'a'", f"{c} IN ('a', 'b')", f"{c} < 'c'", f"NOT ({c} <=> 'b')", f"nvl({c}, 'a') = 'a'"],
        "int": [f"{c} > {n}", f"{c} <> {n}", f"{c} % 3 <> 1", f"{c} BETWEEN 1 AND 6", f"coalesce({c}, 0) < 5"],
        "double": [f"{c} > {n}", f"{c} < 7.5"],
        "time": [f"{c} < {time}", f"second({c}) % 4 <> {n}"],
        "array": [f"size({c}) > 0", f"NOT array_contains({c}, {n})"],
        "window": [f"{c}.end < {time}", f"second({c}.start) <> 10"],
    }.get(column.kind, [])
    return f"{c} IS NULL" if rng.random() < 0.04 else rng.choice([*forms, f"{c} IS NOT NULL"])


def derived(rng: Random, column: Column) -> str:
    """An expression over a column, of the same kind."""
    c = column.name
    forms = {
        "string": [f"lower({c})", f"coalesce({c}, 'a')", f"nullif({c}, 'c')", f"if({c} = 'a', 'b', {c})"],
        "int": [f"{c} + 1", f"{c} % 2", f"nvl({c}, 0)", f"CASE WHEN {c} > 2 THEN 2 ELSE {c} END"],
        "double": [f"{c} * 2", f"abs({c} - 3)"],
        "time": [f"{c} + INTERVAL 3 SECONDS", f"date_trunc('second', {c})", f"CAST({c} AS TIMESTAMP)"],
    }.get(column.kind, [c])
    return rng.choice(forms)


def aggregate(rng: Random, relation: Relation) -> tuple[str, str]:
    """An aggregate call whose value does not depend on the order of rows, and its kind."""
    forms = [("count(*)", "int")] * 2
    for column in rng.sample(relation.columns, min(2, len(relation.columns))):
        c, kind = column.name, column.kind
        forms.append((f"count({c})", "int"))
        if kind in ("string", "int", "double", "time"):
            forms += [(f"{f}({c})", kind) for f in ("min", "max")]
            forms += [(f"sort_array(collect_{rng.choice(['set', 'list'])}({c}))", "other")]
            forms += [(f"approx_count_distinct({c})", "int"), (f"max_by({c}, {c})", kind)]
        if kind in ("int", "double"):
            other = [f"percentile_approx({c}, 0.5)", f"median({c})", f"round(stddev({c}), 6)", f"bool_or({c} > 3)"]
            other += [f"round(var_pop({c}), 6)", f"avg(CAST({c} AS DECIMAL(7, 2)))", f"percentile({c}, 0.25)"]
            forms += [(f"sum({c})", kind), (f"avg({c})", "other"), (f"count_if({c} > 2)", "int")]
            forms += [(rng.choice(other), "other"), (f"sum({c}) + count(*)", kind)]
            forms += [(f"sum({c}) FILTER (WHERE {condition(rng, relation.columns, 0)})", kind)]
        if kind == "int":
            forms += [(f"bit_{rng.choice(['and', 'or', 'xor'])}({c})", "int")]
    return rng.choice(forms)
