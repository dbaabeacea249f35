"""Makes a random streaming case, in the format of check_streaming.py, from a seed."""

from __future__ import annotations

import re
from random import Random

from relation import Column, Relation, instant
from stages import DELAYS, Avoided, Stages

Object = dict[str, object]

SCHEMA = "k STRING, g INT, v INT, d DOUBLE, ts TIMESTAMP, xs ARRAY<INT>"
KINDS = {"k": "string", "g": "int", "v": "int", "d": "double", "ts": "time", "xs": "array"}
SHAPES = {"stateless": 2, "group": 5, "session": 2, "dedup": 3, "join": 5, "chain": 5, "set": 1}


def input_rows(rng: Random, batch: int) -> list[Object]:
    """One file: time moves on by 15 seconds a batch, and some rows are late, repeated or hold NULL."""
    rows: list[Object] = []
    for _ in range(rng.choice([0, 4, 5, 6, 7, 8, 8, 9, 9, 10])):
        seconds = max(0, 15 * batch + rng.randint(*((-35, 0) if rng.random() < 0.3 else (0, 18))))
        row: Object = {
            "k": rng.choice("aabbc"),
            "g": rng.randint(0, 3),
            "v": rng.randint(0, 9),
            "d": rng.randint(0, 40) / 4,
            "ts": instant(seconds - seconds % 5 if rng.random() < 0.4 else seconds + rng.choice([0, 0, 0, 0.001])),
            "xs": [rng.randint(0, 3) for _ in range(rng.randint(0, 2))],
        }
        row = {key: value for key, value in row.items() if rng.random() > (0.04 if key == "ts" else 0.12)}
        rows.append(rng.choice(rows) if rows and rng.random() < 0.12 else row)
    return rows


class Pipeline(Stages):
    """One random query, with its sources."""

    def __init__(self, rng: Random, one_source: bool) -> None:
        super().__init__(rng)
        self.one_source = one_source
        self.sources: dict[str, Object] = {}
        self.sorted = False

    def stream(self) -> Relation:
        """A source, most often with a watermark, and stateless steps on either side of it."""
        if self.one_source and self.sources:
            marked = "watermark" in self.sources["a"]
            return self.stateless(Relation("a", [Column(c, k, marked and c == "ts") for c, k in KINDS.items()]), 2)
        name, place = "abc"[len(self.sources)], self.rng.random()
        source: Object = {"format": "json", "schema": SCHEMA, "options": {"path": f"in/{name}", "maxFilesPerTrigger": 1}}
        self.sources[name] = source
        r = Relation(name, [Column(c, kind, c == "ts" and place < 0.6) for c, kind in KINDS.items()])
        if place < 0.6:
            source["watermark"] = {"column": "ts", "delay": self.rng.choice(DELAYS)}
        elif place < 0.93:
            r = self.watermark(self.stateless(r, 1))
        r = self.stateless(r, 1 + self.chance(0.4))
        return self.watermark(r) if self.chance(0.02) else r

    def input(self) -> Relation:
        if self.chance(0.15):
            return self.stateless(self.combine(self.stream(), self.stream(), "UNION ALL"), 1)
        return self.stream()

    def stateful(self, r: Relation, shape: str, mode: str) -> Relation:
        if shape == "dedup":
            return self.deduplicate(r)
        if shape == "join":
            return self.stream_join(r, self.stream())
        return self.group(r, shape == "session" or self.chance(0.95 if mode == "append" else 0.5), shape == "session")

    def query(self) -> tuple[Relation, str]:
        (shape,) = self.rng.choices(list(SHAPES), list(SHAPES.values()))
        modes = {
            "group": ["append", "update", "complete"],
            "session": ["append", "append", "complete"],
            "join": ["append"],
        }.get(shape, ["append"] * 4 + ["update"])
        mode = self.rng.choice(["append", "update", "complete"] if self.chance(0.06) else modes)
        if shape == "stateless":
            r = self.stateless(self.input(), 3)
        elif shape == "set":
            operator = self.rng.choice(["UNION"] * 4 + ["INTERSECT", "EXCEPT"])
            table = Relation("dim", [Column("tk", "string"), Column("tg", "int")])
            r = self.combine(self.stream(), table if operator != "UNION" and self.chance(0.7) else self.stream(), operator)
        elif shape == "chain":
            first, second = self.rng.choices(["dedup", "group", "join", "session"], [4, 5, 2, 1], k=2)
            r = self.stateful(self.stateless(self.stateful(self.stream(), first, mode), 1), second, mode)
        else:
            r = self.stateful(self.stream() if shape == "join" else self.input(), shape, mode)
        r = self.stateless(r, self.chance(0.6))
        if self.chance(0.25):
            r = self.narrow(r)
        if self.chance(0.5 if mode == "complete" else 0.01):
            self.sorted = True
            return self.sort(r), mode
        return self.limit(r) if self.chance(0.06) else r, mode


def random_query(rng: Random, one_source: bool) -> tuple[Pipeline, Relation, str]:
    while True:
        built = Pipeline(rng, one_source)
        try:
            relation, mode = built.query()
        except Avoided:
            continue
        text = f"{built.views} {relation.statement()}"
        if built.sessions and re.search(r"\.(start|end)\b", text):
            continue  # Spark applies a filter on a session's bounds before it merges sessions.
        if not re.search(r"\b[gmw]\d+ IS NULL", text):  # Spark folds this if the key or aggregate cannot be NULL.
            return built, relation, mode


def streaming_case(seed: int) -> Object:
    rng = Random(seed)
    built, relation, mode = random_query(rng, one_source=seed % 8 == 0)
    conf = {"spark.sql.session.timeZone": "UTC"}
    if len(built.sources) > 1 and built.chance(0.3):
        conf["spark.sql.streaming.multipleWatermarkPolicy"] = "max"
    query = {"name": "out", "sql": relation.statement(), "outputMode": mode, "checkpointLocation": "checkpoint"}
    pipeline: Object = {"conf": conf, "sources": built.sources}
    case: Object = {"about": f"Random pipeline {seed}.", "ordered": built.sorted, "mayRefuseEarly": True}
    if " dim" in f"{built.views} {query}":
        pipeline["tables"] = {"dim": {"format": "json", "schema": "tk STRING, tg INT, tw INT", "options": {"path": "dim"}}}
        rows = [{"tk": rng.choice(["a", "b", "b", "z", None]), "tg": rng.choice([0, 1, 2, 2, None]), "tw": w} for w in range(5)]
        case["files"] = {"dim/rows.json": rows}
    if built.views:
        pipeline["views"] = built.views
    pipeline["queries"] = [{**query, "sink": {"format": "console", "options": {"style": "json"}}}]

    runs: list[dict[str, list[Object]]] = [{}]
    for batch in range(3):
        if batch and len(runs) == 1 and built.chance(0.12):
            runs.append({})
        for name in built.sources:
            runs[-1][f"in/{name}/{batch}.json"] = input_rows(rng, batch)
    return {**case, "pipeline": pipeline, "runs": [{"files": files} for files in runs]}
