#!/usr/bin/env python3
"""Makes random queries and stores Spark's answers to them. Needs pyspark 4.1 and Java 17.

    record.py FOLDER [--streaming N] [--expressions N]

Seeds count from 1: each gives one streaming case, or a family of 100 expressions. Seeds that FOLDER
already has are skipped. compare.py then checks a runner against FOLDER without Spark.
"""

from __future__ import annotations

import argparse
import json
import logging
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent))

import record_expressions
import record_streaming
from check_expressions import Family
from expression_cases import expression_family
from streaming_cases import streaming_case

# Each plan runs once on a few rows, so compiling it costs more than it saves.
QUICK = {"spark.sql.codegen.wholeStage": "false", "spark.sql.codegen.factoryMode": "NO_CODEGEN"}


def drafts(folder: Path, count: int) -> Iterator[tuple[int, Path]]:
    """Yields each missing seed and a file to fill, which takes its final name afterwards."""
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(1, count + 1):
        path = folder / f"{seed:04}.json"
        if not path.exists():
            yield seed, path.with_suffix(".draft")
            path.with_suffix(".draft").rename(path)
            print(path, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--streaming", type=int, default=0, help="the last seed of a streaming case")
    parser.add_argument("--expressions", type=int, default=0, help="the last seed of a family of expressions")
    args = parser.parse_args()
    record_streaming.CONF.update(QUICK)
    record_streaming.CONF["spark.driver.extraJavaOptions"] += " " + record_expressions.JAVA_OPTIONS
    logging.disable()  # pyspark logs every expected error with its stack
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as console:
        spark = record_streaming.start_spark(Path(console.name))
        for seed, draft in drafts(args.folder / "streaming", args.streaming):
            draft.write_text(json.dumps(streaming_case(seed)), encoding="utf-8")
            record_streaming.process(spark, console, draft, verify=False)
        for seed, draft in drafts(args.folder / "expressions", args.expressions):
            draft.write_text(json.dumps(expression_family(seed), ensure_ascii=False), encoding="utf-8")
            family = Family.load(draft)
            ambiguous = record_expressions.record(spark.newSession(), family)
            family.cases = [case for case in family.cases if case["sql"] not in ambiguous]
            record_expressions.save(family)
        spark.stop()


if __name__ == "__main__":
    main()
