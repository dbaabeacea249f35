#!/usr/bin/env python3
"""Compares a runner with the answers that record.py stored. Needs only Python.

    compare.py RUNNER FOLDER

Prints each difference that known.py does not explain, as a case that is ready for the corpus, and
then the counts. Exits with 1 if there is one.
"""

from __future__ import annotations

import argparse
import os
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent))

import check_expressions
import check_streaming
import known

AGREE, UNEXPLAINED = "agree", "UNEXPLAINED"


def judge_stream(runner: str, path: Path) -> list[str]:
    text = path.read_text(encoding="utf-8")
    case = check_streaming.parse(text)
    difference = check_streaming.check_case(runner, case)
    if difference is None:
        return [AGREE]
    for reason, rest in known.streaming_rules(case):
        if check_streaming.check_case(runner, rest) is None:
            return [reason]
    print(f"{path}: {difference}\n{text}")
    return [UNEXPLAINED]


def explanations(runner: str, family: check_expressions.Family, case: check_expressions.Case) -> Iterator[str]:
    for reason, rest in known.expression_rules(case):
        if check_expressions.check(runner, family, [rest]) == [None]:
            yield reason


def judge_family(runner: str, path: Path) -> list[str]:
    family, verdicts = check_expressions.Family.load(path), []
    for cases in check_expressions.batches(family):
        for case, difference in zip(cases, check_expressions.check(runner, family, cases), strict=True):
            verdicts.append(next(explanations(runner, family, case), UNEXPLAINED) if difference else AGREE)
            if verdicts[-1] == UNEXPLAINED:
                alone = {"conf": family.conf, "schema": family.schema, "rows": family.rows, "cases": [case]}
                print(f"{path}: {difference}\n{check_expressions.dump(alone)}\n")
    return verdicts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("runner", type=os.path.abspath, help="the path of the runner binary")
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    counts: dict[str, Counter[str]] = {}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for kind, judge in (("streaming", judge_stream), ("expressions", judge_family)):
            jobs = [pool.submit(judge, args.runner, path) for path in sorted((args.folder / kind).glob("*.json"))]
            counts[kind] = Counter(verdict for job in jobs for verdict in job.result())
    if not any(counts.values()):
        parser.error(f"{args.folder} has no answers: run record.py")
    for kind, verdicts in counts.items():
        print(f"{kind}: {verdicts.total()} queries")
        for verdict, count in verdicts.most_common():
            print(f"{count:8}  {verdict}")
    return 1 if any(verdicts[UNEXPLAINED] for verdicts in counts.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
