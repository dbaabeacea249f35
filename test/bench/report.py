"""Turns results into figures and a table."""

from __future__ import annotations

import math
from statistics import median

from catalog import Workload
from engines import Result

Figures = dict[str, float | None]

# Each column's figure, heading and number format.
THROUGHPUT = [
    ("events_per_second", "events/s", ",.0f"),
    ("seconds", "wall s", ".2f"),
    ("spread", "spread", ".0%"),
]
TRIGGERS = [
    ("median_trigger_ms", "median ms", ".1f"),
    ("p99_trigger_ms", "p99 ms", ".1f"),
    ("wall_ms_per_batch", "wall ms/batch", ".2f"),
]
COMMON = [
    ("cpu_seconds", "CPU s", ".2f"),
    ("peak_rss_mib", "RSS MiB", ",.0f"),
    ("cold_start_seconds", "cold start s", ".2f"),
    ("speed_vs_spark", "x Spark", ".2f"),
    ("speed_vs_flink", "x Flink", ".2f"),
    ("speed_vs_duckdb", "x DuckDB", ".2f"),
    ("cpu_vs_spark", "CPU/Spark", ".3f"),
    ("rss_vs_spark", "RSS/Spark", ".3f"),
]


def figures(result: Result, rivals: list[Result]) -> Figures:
    """Returns medians over the passes, or nothing if the output is not known to be right."""
    if not _counts(result):
        return {}
    seconds, times = _seconds(result), [one.seconds for one in result.passes]
    values: Figures = {
        "events_per_second": result.events / seconds,
        "seconds": seconds,
        "spread": (max(times) - min(times)) / seconds if len(times) > 1 else None,
        "cpu_seconds": _cpu_seconds(result),
        "peak_rss_mib": result.peak_rss / 2**20 or None,
        "cold_start_seconds": result.cold_start_seconds,
    }
    if triggers := sorted(ms for one in result.passes for ms in one.trigger_ms):
        values["median_trigger_ms"] = median(triggers)
        values["p99_trigger_ms"] = triggers[math.ceil(0.99 * len(triggers)) - 1]
        values["wall_ms_per_batch"] = 1000 * seconds * len(times) / len(triggers)
    for family in ("spark", "flink", "duckdb"):
        if members := [rival for rival in rivals if rival.engine.startswith(family) and _counts(rival)]:
            best = min(members, key=_seconds)  # Spark is judged by its faster state store
            values[f"speed_vs_{family}"] = _seconds(best) / seconds
            values[f"cpu_vs_{family}"] = _cpu_seconds(result) / _cpu_seconds(best)
            if result.peak_rss and best.peak_rss:
                values[f"rss_vs_{family}"] = result.peak_rss / best.peak_rss
    return values


def table(workload: Workload, results: list[Result]) -> str:
    measured = [figures(result, results) for result in results]
    wanted = (TRIGGERS if workload.measures_triggers else THROUGHPUT) + COMMON
    columns = [column for column in wanted if any(values.get(column[0]) is not None for values in measured)]
    rows = [["engine", *(heading for _, heading, _ in columns), "output"]]
    for result, values in zip(results, measured, strict=True):
        cells = ["-" if values.get(key) is None else format(values[key], spec) for key, _, spec in columns]
        rows.append([result.engine, *cells, f"{result.verdict}: {result.detail}"])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:-1], widths[1:]), row[-1]]) for row in rows]
    return "\n".join([f"{workload.name}: {results[0].events:,} events", *lines, ""])


def _counts(result: Result) -> bool:
    return result.verdict in ("ok", "reference")


def _seconds(result: Result) -> float:
    return median(one.seconds for one in result.passes)


def _cpu_seconds(result: Result) -> float:
    return max(median(one.cpu_seconds for one in result.passes), 0.01)  # /proc counts in hundredths
