"""Steps that each wrap a relation in one more random operator."""

from __future__ import annotations

import re
from dataclasses import replace
from random import Random

from relation import Column, Relation, aggregate, condition, derived

DELAYS = ["0 seconds", "2 seconds", "5 seconds", "5 seconds", "10 seconds"]
TABLE = [Column("tk", "string"), Column("tg", "int"), Column("tw", "int")]


class Avoided(Exception):
    """The query would meet a known fault of Spark's, or an accident of its plan that changes rows."""


def names(columns: list[Column]) -> str:
    return ", ".join(c.name for c in columns)


def qualified(alias: str, columns: list[Column]) -> list[Column]:
    return [c.named(f"{alias}.{c.name}") for c in columns]


class Stages:
    """Builds the relations of one pipeline, and collects the views that they need."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.views: list[dict[str, object]] = []
        self.count = 0
        self.sessions: list[str] = []
        self.generates = self.joins_table = self.pads = False

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def fresh(self, prefix: str) -> str:
        self.count += 1
        return f"{prefix}{self.count}"

    def some(self, columns: list[Column], least: int, most: int) -> list[Column]:
        return self.rng.sample(columns, min(len(columns), self.rng.randint(least, most)))

    def view(self, r: Relation, **keys: object) -> Relation:
        name = self.fresh("view")
        self.views.append({"name": name, "sql": r.statement(), **keys})
        return Relation(name, r.columns, r.ordered)

    def nest(self, r: Relation) -> Relation:
        """The relation as a FROM item: a view, a CTE or a subquery."""
        if r.is_name():
            return r
        if self.chance(0.25):
            return self.view(r)
        if self.chance(0.3):
            name = self.fresh("cte")
            return replace(r, sql=name, ctes=[*r.ctes, f"{name} AS ({r.sql})"])
        return replace(r, sql=f"({r.sql})")

    def watermark(self, r: Relation) -> Relation:
        if not r.of("time"):
            return r
        time, delay = r.of("time")[0], self.rng.choice(DELAYS)
        columns = [replace(c, event_time=c == time) for c in r.columns]
        if self.chance(0.25):
            r = self.nest(r)
            sql = f"SELECT * FROM {r.sql} WATERMARK {time.name} DELAY OF INTERVAL {delay}"
            return replace(r, sql=sql, columns=columns)
        return replace(self.view(r, watermark={"column": time.name, "delay": delay}), columns=columns)

    def filter(self, r: Relation) -> Relation:
        r = self.nest(r)
        return replace(r, sql=f"SELECT * FROM {r.sql} WHERE {condition(self.rng, r.columns)}")

    def project(self, r: Relation) -> Relation:
        r = self.nest(r)
        items: list[str] = []
        columns: list[Column] = []
        for c in r.columns:
            if columns and self.chance(0.05 if c.event_time else 0.15):
                continue
            changed = self.chance(0.08 if c.event_time else 0.3)
            name = self.fresh("c") if self.chance(0.3) else c.name
            text = derived(self.rng, c) if changed else c.name
            items.append(text if text == name else f"{text} AS {name}")
            columns.append(Column(name, c.kind, c.event_time and not changed))
        if r.event_times() and self.chance(0.06):
            columns.append(r.event_times()[0].named(self.fresh("c")))
            items.append(f"{r.event_times()[0].name} AS {columns[-1].name}")
        return replace(r, sql=f"SELECT {', '.join(items)} FROM {r.sql}", columns=columns)

    def narrow(self, r: Relation) -> Relation:
        r, columns = self.nest(r), self.some(r.columns, 1, 3)
        return replace(r, sql=f"SELECT {names(columns)} FROM {r.sql}", columns=columns)

    def generate(self, r: Relation) -> Relation:
        if not r.of("array"):
            return r
        r, array, item = self.nest(r), r.of("array")[0], self.fresh("e")
        kept = [c for c in r.columns if c != array]
        outer, self.generates = self.chance(0.4), True
        forms = [
            f"explode{'_outer' * outer}({array.name}) AS {item} FROM {r.sql}",
            f"{item} FROM {r.sql} LATERAL VIEW {'OUTER ' * outer}explode({array.name}) x AS {item}",
            f"{item} + p AS {item} FROM {r.sql} LATERAL VIEW posexplode({array.name}) x AS p, {item}",
        ]
        sql = "SELECT " + "".join(f"{c.name}, " for c in kept) + self.rng.choice(forms)
        return replace(r, sql=sql, columns=[*kept, Column(item, "int")])

    def subquery(self, r: Relation) -> Relation:
        if not r.of("string", "int"):
            return r
        r, key = self.nest(r), self.rng.choice(r.of("string", "int"))
        if self.joins_table:
            raise Avoided("Spark does not move a subquery below a join with the table that it reads")
        mine, theirs = f"o.{key.name}", "tk" if key.kind == "string" else "tg"
        negated, where = "NOT " * self.chance(0.3), condition(self.rng, TABLE, 0)
        scalar = f"(SELECT {self.rng.choice(['count(*)', 'max(tw)', 'sum(tw)'])} FROM dim WHERE {theirs} = {mine})"
        if self.chance(0.2):
            column = Column(self.fresh("c"), "int")
            return replace(r, sql=f"SELECT *, {scalar} {column.name} FROM {r.sql} o", columns=[*r.columns, column])
        test = self.rng.choice(
            [
                f"{mine} {negated}IN (SELECT {theirs} FROM dim WHERE {where})",
                f"{negated}EXISTS (SELECT 1 FROM dim WHERE {theirs} = {mine} AND {where})",
                f"{mine} > (SELECT min({theirs}) FROM dim)",
                f"{scalar} <> 1",
            ]
        )
        if self.chance(0.3):
            test += f" {self.rng.choice(['AND', 'OR'])} {condition(self.rng, r.columns, 0)}"
        return replace(r, sql=f"SELECT * FROM {r.sql} o WHERE {test}", ordered=False)

    def table_join(self, r: Relation) -> Relation:
        if not r.of("string", "int"):
            return r
        r, key = self.nest(r), self.rng.choice(r.of("string", "int"))
        kind = self.rng.choice(["INNER"] * 4 + ["LEFT"] * 4 + ["LEFT SEMI", "LEFT ANTI"] * 2 + ["RIGHT"])
        operator = self.rng.choice(["=", "=", "=", "=", "<=>", "<"])
        on = f"s.{key.name} {operator} {'tk' if key.kind == 'string' else 'tg'}"
        if self.chance(0.4):
            on += " AND " + condition(self.rng, TABLE + qualified("s", r.columns))
        sides = f"{r.sql} s {kind} JOIN dim"
        if kind in ("INNER", "LEFT") and self.chance(0.3):
            sides = f"dim {kind.replace('LEFT', 'RIGHT')} JOIN {r.sql} s"
        if " " in kind:
            return replace(r, sql=f"SELECT * FROM {sides} ON {on}", ordered=False)
        column, self.joins_table = Column(self.fresh("c"), "int"), True
        sql = f"SELECT s.*, tw AS {column.name} FROM {sides} ON {on}"
        return Relation(sql, [*r.columns, column], False, r.ctes)

    def stateless(self, r: Relation, most: int) -> Relation:
        steps = [self.filter] * 4 + [self.project] * 3 + [self.generate, self.subquery, self.table_join]
        for _ in range(self.rng.randint(0, most)):
            r = self.rng.choice(steps)(r)
        return r

    def combine(self, left: Relation, right: Relation, operator: str) -> Relation:
        left, right = self.nest(left), self.nest(right)
        kinds = [k for k in ("string", "int", "time") if left.of(k) and right.of(k)]
        if not kinds:
            return left
        ours, theirs = ([side.of(k)[0] for k in kinds] for side in (left, right))
        sql = f"SELECT {names(ours)} FROM {left.sql} {operator} SELECT {names(theirs)} FROM {right.sql}"
        return Relation(sql, ours, False, left.ctes + right.ctes)

    def deduplicate(self, r: Relation) -> Relation:
        if self.chance(0.2):
            r = self.nest(r)
            columns = list(dict.fromkeys(self.some(r.columns, 1, 2) + r.event_times()[: self.chance(0.7)]))
            return Relation(f"SELECT DISTINCT {names(columns)} FROM {r.sql}", columns, False, r.ctes)
        within = self.chance(0.4 if r.event_times() else 0.05)
        if within and any(c.kind == "window" for c in r.event_times()):
            raise Avoided("Spark reads a window as if it were a timestamp")
        keys = self.some(r.of("string", "int"), 1, 2) + r.event_times()[: self.chance(0.1 if within else 0.5)]
        if not r.ordered or self.chance(0.1):
            keys = []
        option = "dropDuplicatesWithinWatermark" if within else "dropDuplicates"
        return replace(self.view(r, **{option: [c.name for c in keys]}), ordered=False)

    def time_key(self, r: Relation, session: bool) -> tuple[str, Column] | None:
        times = r.event_times() or r.of("time", "window")
        if not times:
            return None
        time = self.rng.choice(times)
        column = Column(self.fresh("w"), "window", time.event_time)
        text = f"window_time({time.name})" if time.kind == "window" and self.chance(0.5) else time.name
        if session:
            self.sessions.append(column.name)
            gaps = ["'3 seconds'", "'5 seconds'", "'10 seconds'"]
            gaps += [f"CASE WHEN {condition(self.rng, r.columns, 0)} THEN '8 seconds' ELSE '2 seconds' END"]
            if "BETWEEN" in (gap := self.rng.choice(gaps)):
                raise Avoided("Spark takes two uses of a session with BETWEEN in its gap for two sessions")
            return f"session_window({text}, {gap})", column
        if self.chance(0.15):
            return time.name, time.named(column.name)
        shapes = ["'10 seconds'"] * 3 + ["'5 seconds'", "'20 seconds'", "'10 seconds', '5 seconds'"]
        shapes += ["'10 seconds', '4 seconds'", "'10 seconds', '10 seconds', '3 seconds'"]
        return f"window({text}, {self.rng.choice(shapes)})", column

    def group(self, r: Relation, timed: bool, session: bool = False) -> Relation:
        r = self.nest(r)
        plain = self.some(r.of("string", "int"), int(session), 2)
        keys = [(derived(self.rng, c) if self.chance(0.2) else c.name, c.named(self.fresh("g"))) for c in plain]
        if timed and (key := self.time_key(r, session)):
            keys.insert(self.rng.randint(0, len(keys)), key)
        calls = [aggregate(self.rng, r) for _ in range(self.rng.randint(1, 3))]
        if self.pads and not any(text.startswith(("count(", "sum(")) for text, _ in calls):
            raise Avoided("Spark drops an outer join of streams whose duplicates make no difference")
        outputs = keys + [(text, Column(self.fresh("m"), kind)) for text, kind in calls]
        sql = f"SELECT {', '.join(f'{text} AS {c.name}' for text, c in outputs)} FROM {r.sql}"
        if self.chance(0.2):
            sql += f" WHERE {condition(self.rng, r.columns)}"
        if keys:
            texts = ", ".join(text for text, _ in keys)
            forms = [texts] * 3 + [names([c for _, c in keys]), ", ".join(str(n + 1) for n in range(len(keys))), "ALL"]
            if not session and self.chance(0.1 if timed else 0.4):
                forms = [f"ROLLUP({texts})", f"CUBE({texts})", f"GROUPING SETS (({texts}), ({keys[0][0]}))"]
            sql += f" GROUP BY {self.rng.choice(forms)}"
        columns = [c for _, c in outputs]
        if self.chance(0.25):
            sql += f" HAVING {'count(*) > 1' if self.chance(0.3) else condition(self.rng, columns)}"
        return Relation(sql, columns, False, r.ctes)

    def time_bound(self, left: Column, right: Column) -> str:
        a, b = left.name, right.name
        if "window" in (left.kind, right.kind):
            return f"{a} = {b}" if left.kind == right.kind else "true"
        low, high = (f"INTERVAL {self.rng.choice([0, 2, 5, 10])} SECONDS" for _ in range(2))
        return self.rng.choice(
            [
                f"{b} BETWEEN {a} - {low} AND {a} + {high}",
                f"{a} BETWEEN {b} AND {b} + {high}",
                f"{b} > {a} - {low} AND {b} < {a} + {high}",
                f"{b} + {low} >= {a} AND {b} - {high} < {a}",
                f"{b} <= {a} + {high}",
                f"{a} = {b}",
            ]
        )

    def stream_join(self, left: Relation, right: Relation) -> Relation:
        left, right = self.nest(left), self.nest(right)
        ours, theirs = qualified("l", left.columns), qualified("r", right.columns)
        kind = self.rng.choice(["INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL", "LEFT SEMI"])
        shared = [k for k in ("string", "int") if left.of(k) and right.of(k)][self.chance(0.3) :]
        on = [f"l.{left.of(k)[0].name} = r.{right.of(k)[0].name}" for k in shared[:1]]
        times = [side.event_times() or side.of("time") for side in (left, right)]
        if all(times) and self.chance(0.92):
            on.append(self.time_bound(qualified("l", times[0])[0], qualified("r", times[1])[0]))
        if self.chance(0.25):
            on.append(condition(self.rng, ours + theirs, 0))
            if kind in ("LEFT", "RIGHT", "FULL") and re.search(r" (<|>|BETWEEN) ", on[-1]):
                raise Avoided("Spark takes a range of any column for a bound on time, and stops evicting")
        if kind == "LEFT SEMI" and (self.generates or not left.ordered):
            raise Avoided("Spark moves a semi join below other operators")
        self.pads = self.pads or kind in ("LEFT", "RIGHT")
        if kind == "FULL":  # Spark matches NULL keys in a full join of streams.
            keys = [key for test in on for key in re.findall(r"^l\.(\w+) = r\.", test)]
            known = " AND ".join(f"{key} IS NOT NULL" for key in keys) or "true"
            left = replace(left, sql=f"(SELECT * FROM {left.sql} WHERE {known})")
        if left.of("int") and right.of("int") and self.chance(0.15):
            on.append(f"l.{left.of('int')[-1].name} <= r.{right.of('int')[-1].name}")
        visible = ours if " " in kind else ours + theirs
        picked = self.some([c for c in visible if not c.event_time], 2, 4)
        picked += self.some([c for c in visible if c.event_time], 1, 1 + self.chance(0.3))
        columns = [c.named(self.fresh("j")) for c in picked]
        items = ", ".join(f"{c.name} AS {out.name}" for c, out in zip(picked, columns, strict=True))
        sql = f"SELECT {items} FROM {left.sql} l {kind} JOIN {right.sql} r ON {' AND '.join(on) or 'true'}"
        if self.chance(0.25):
            sql += f" WHERE {condition(self.rng, visible)}"
        return Relation(sql, columns, False, left.ctes + right.ctes)

    def sort(self, r: Relation) -> Relation:
        r = self.nest(r)
        directions = ["", " DESC", " NULLS LAST", " DESC NULLS FIRST"]
        order = ", ".join(c.name + self.rng.choice(directions) for c in self.rng.sample(r.columns, len(r.columns)))
        limit = f" LIMIT {self.rng.randint(1, 5)}" * self.chance(0.5)
        return replace(r, sql=f"SELECT * FROM {r.sql} ORDER BY {order}{limit}")

    def limit(self, r: Relation) -> Relation:
        r, count = self.nest(r), self.rng.randint(1, 12)
        if r.ordered:
            return replace(r, sql=f"SELECT * FROM {r.sql} LIMIT {count}")
        if self.pads:
            raise Avoided("Spark applies a LIMIT to the input of an outer join of streams too")
        if count == 1:
            raise Avoided("Spark drops a streaming aggregation whose results LIMIT 1 does not read")
        return Relation(f"SELECT 1 AS one FROM {r.sql} LIMIT {count}", [Column("one", "int")], True, r.ctes)
