"""Makes a family of random expressions, in the format of check_expressions.py, from a seed and forms.txt."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path
from random import Random

CASES_IN_FAMILY = 100
ROWS = 3
ZONES = ["UTC", "America/New_York", "Europe/Berlin", "Asia/Kolkata", "Australia/Lord_Howe"]
DAYS = ["2024-01-31", "2024-02-29", "2024-03-10", "2024-03-31", "2024-10-27", "2024-11-03", "1969-12-31", "2021-01-03"]
TIMES = [f"{day}T{time}" for day in DAYS for time in ("00:00:00", "01:30:00.123456", "06:59:59.5", "23:15:07")]
WORDS = ["", "a", "b", "Hello World", " pad ", "a,b,,c", "12", "Straße", "日本語", "a:1,b:2", "x%20y", "😀l", "true", "7,x"]
DOCUMENTS = ['{"a":1,"b":"x"}', '{"a":[1,2],"b":{"c":null}}', "[1,2,3]", '{"a":"7"}', '{"a":2.5}', "{", "null", "[]"]

# For each type: its DDL, and the values that its columns hold.
COLUMNS: dict[str, tuple[str, list[object]]] = {
    "tinyint": ("TINYINT", [0, 1, 2, -3, 12, 127, -128]),
    "smallint": ("SMALLINT", [0, 1, -5, 45, 250, 32767]),
    "int": ("INT", [0, 1, 2, 3, -1, -15, 42, 1000, 86400, 2147483647, -2147483648]),
    "bigint": ("BIGINT", [0, 1, -2, 7, 55, 1700000000, 2**53 + 1, -(2**63)]),
    "float": ("FLOAT", [0.0, 0.1, 1.5, -2.5, 100.25, "NaN"]),
    "double": ("DOUBLE", [0.0, -0.0, 0.5, 2.5, -1.005, 3.0, 1234.5678, 1e-5, 1e15, "NaN", "Infinity"]),
    "decimal": ("DECIMAL(10,3)", [0, 1, 2.5, -0.125, 19.995, 1234567.891]),
    "bool": ("BOOLEAN", [True, False]),
    "string": ("STRING", [*WORDS]),
    "binary": ("BINARY", ["", "YQ==", "SGVsbG8=", "w58="]),
    "date": ("DATE", [*DAYS]),
    "timestamp": ("TIMESTAMP", [f"{time}Z" for time in TIMES]),
    "ntz": ("TIMESTAMP_NTZ", [*TIMES]),
    "ints": ("ARRAY<INT>", [[], [1], [3, 1, 2], [1, None, 1], [0, -4, 7, 7]]),
    "strings": ("ARRAY<STRING>", [[], ["a"], ["b", "a", "c"], ["1", None], ["", "é"]]),
    "map": ("MAP<STRING,INT>", [{}, {"a": 1}, {"b": 2, "x": None}]),
    "struct": ("STRUCT<a:INT,b:STRING>", [{}, {"a": 1, "b": "x"}, {"a": -2}]),
}
# Text columns that only some holes take.
TEXTS: dict[str, list[object]] = {
    "numeral": ["0", "1", "42", "-7", " 12 ", "12.50", "1e2", "079927398713"],
    "moment": [*DAYS, "2024-03-10 02:30:00", "2024-10-27 02:30:00.250+02:00", "2024-2-3", "2024-02-30"],
    "json": [*DOCUMENTS],
}
WHOLE = ["tinyint", "smallint", "int", "int", "bigint"]
TYPES = [*COLUMNS, "span", "months"]
CHOICES = {
    "whole": WHOLE,
    "num": [*WHOLE, "float", "double", "double", "decimal", "decimal"],
    "day": ["date", "timestamp", "ntz"],
    "time": ["timestamp", "timestamp", "ntz"],
    "any": TYPES,
}


def read_forms() -> dict[str, list[str]]:
    forms: dict[str, list[str]] = defaultdict(list)
    for line in Path(__file__).with_name("forms.txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            name, _, alternatives = line.partition(": ")
            forms[name] += alternatives.split(" | ")
    return dict(forms)


FORMS = read_forms()


def leaf(rng: Random, kind: str) -> str:
    if kind in COLUMNS and rng.random() < 0.7:
        return f"{kind}_{rng.randint(1, 2)}"
    return "NULL" if kind in TYPES and rng.random() < 0.03 else rng.choice(FORMS[f"={kind}"])


def expression(rng: Random, kind: str, depth: int) -> str:
    """An expression of a type. Now and then an argument has another type, which tries the implicit casts."""
    kind = rng.choice(CHOICES.get(kind, [kind]))
    if depth <= 0 or kind not in FORMS:
        return leaf(rng, kind)
    bound = {"T": kind, "U": rng.choice([t for t in TYPES if t != "map"])}

    def fill(hole: re.Match[str]) -> str:
        wanted = bound.get(hole[1], hole[1])
        if wanted in TYPES and rng.random() < 0.04:
            wanted = rng.choice(["num", "numeral", "day", "string"])
        return expression(rng, wanted, depth - rng.randint(1, 2))

    return re.sub(r"<([a-z]+|T|U)>", fill, rng.choice(FORMS["T" if rng.random() < 0.12 else kind]))


def expression_family(seed: int) -> dict[str, object]:
    rng = Random(seed)
    columns = {f"{kind}_{n}": column for kind, column in COLUMNS.items() for n in (1, 2)}
    columns |= {name: ("STRING", values) for name, values in TEXTS.items()}
    kinds = rng.choices(TYPES, [len(FORMS[kind]) for kind in TYPES], k=CASES_IN_FAMILY)
    return {
        "conf": {"spark.sql.ansi.enabled": str(seed % 2 == 0).lower(), "spark.sql.session.timeZone": rng.choice(ZONES)},
        "schema": ", ".join(f"{name} {ddl}" for name, (ddl, _) in columns.items()),
        "rows": [
            {name: rng.choice(values) for name, (_, values) in columns.items() if rng.random() > 0.1}
            for _ in range(ROWS)
        ],
        "cases": [{"sql": expression(rng, kind, rng.randint(1, 3)), "name": ""} for kind in kinds],
    }
