"""The known differences from Spark that random queries still meet.

A rule names a difference and says what must agree in spite of it. It yields the case with only that
left to compare, so a query counts as explained only if the runner passes what remains.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from check_expressions import Case, Verbatim
from check_streaming import Json, encode

EPOCH = "1970-01-01T00:00:00.000Z"


def without(case: Json, *metrics: str) -> Json:
    """The case without some parts of its progress reports."""

    def strip(value: object) -> object:
        if isinstance(value, dict):
            return {k: v if k == "rows" else strip(v) for k, v in value.items() if k not in metrics}
        return [strip(item) for item in value] if isinstance(value, list) else value

    return {**case, "expected": strip(case["expected"])}


def succeeding(case: Json) -> Json:
    """The case as one that the runner must finish, where Spark gave no answer to compare with."""
    return {**case, "expected": [{"exit": 0} for _ in case["runs"]]}


def refused(case: Json, words: str) -> Json:
    """The case as one that the runner must refuse with these words."""
    return {**case, "runs": case["runs"][:1], "expected": [{"exit": 2, "message": words, "batches": []}]}


def streaming_rules(case: Json) -> Iterator[tuple[str, Json]]:
    text = encode(case["pipeline"])
    batches = [batch for run in case["expected"] for batch in run["batches"]]
    crashed = any(run["exit"] == 1 and "errorClass" not in run for run in case["expected"])
    if crashed or all(batch.get("eventTime", {}).get("watermark") == EPOCH for batch in batches):
        yield "a second watermark is refused at once, not when it first moves", refused(case, "already has one")
    if crashed and not batches and "UNION ALL" in text and re.search(r"\(SELECT \w+\(\S+\) FROM dim WHERE", text):
        yield "Spark fails on a correlated scalar subquery over a union", succeeding(case)
    if " LIMIT " in text or "tables" in case["pipeline"]:
        yield "Spark stops reading at a LIMIT or an empty table", without(case, "numInputRows")
        yield "Spark stops reading at a LIMIT or an empty table", without(case, "numInputRows", "eventTime")
    if "WITH " in text:
        yield "Spark's check of chained aggregations misses one inside WITH", refused(case, "count that group twice")
    if crashed and not batches and "session_window" in text and text.count("GROUP BY") > 1:
        yield "Spark fails on grouping by an earlier session alone", succeeding(case)
    if re.search(r"(SEMI|ANTI) JOIN dim", text):
        yield "Spark moves a semi or anti join with a table below state", without(case, "numRowsTotal", "numRowsDroppedByWatermark")
    if "DISTINCT" in text and "GROUP BY" in text:
        yield "Spark merges DISTINCT with the aggregation below it", without(case, "stateOperators")


def expression_rules(case: Case) -> Iterator[tuple[str, Case]]:
    sql, status = case["sql"], case.get("status", Verbatim("0")).text
    unnamed = {k: v for k, v in case.items() if k != "name"}
    if "negative(" in sql or "LIKE ANY" in sql:
        yield "the default column name of negative() or LIKE ANY", unnamed
    if re.search(r"lambda \w+#\d+", case.get("name", "")):
        yield "Spark puts the number of a lambda's parameter in a column name", unnamed
    if status == "1" and "error" not in case and re.search(r"lpad\(.*, -\d, ", sql):
        yield "Spark fails on lpad of BINARY to a negative length", {k: v for k, v in case.items() if k != "status"}
    if case.get("error") == "INVALID_EXTRACT_BASE_FIELD_TYPE":
        yield "of two faults, Spark reports the later subscript first", {**case, "error": "DATATYPE_MISMATCH"}
