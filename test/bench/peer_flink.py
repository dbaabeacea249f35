"""Runs a workload's flink.sql on Flink SQL in streaming mode. No row passes through Python."""

# mypy: disable-error-code="import-not-found"
from __future__ import annotations

import os
import re
import shutil
from pathlib import Path
from string import Template

from pyflink.common import Configuration
from pyflink.table import EnvironmentSettings, TableEnvironment
from pyflink.version import __version__

from catalog import WORKLOADS
from peer import CORES, Job, Stopwatch, Timing, run_passes

JSON_FILES = "'connector' = 'filesystem', 'format' = 'json', 'json.timestamp-format.standard' = 'ISO-8601'"

TUNING = {
    "parallelism.default": str(CORES),
    "pipeline.object-reuse": "true",
    "execution.checkpointing.interval": "10 s",
    "execution.checkpointing.storage": "filesystem",
    "state.backend.type": "hashmap",
    "restart-strategy.type": "none",
    "taskmanager.memory.managed.size": "512 mb",
    "table.local-time-zone": "UTC",
    "rest.address": "127.0.0.1",
    "rest.bind-address": "127.0.0.1",
    "jobmanager.bind-host": "127.0.0.1",
    "taskmanager.bind-host": "127.0.0.1",
}


def make_lanes(source: Path, target: Path) -> None:
    """Joins each stream's files into one time-ordered file for each reader.

    Flink hands files to readers in no set order, which would make most rows late.
    """
    target.mkdir()
    for entry in source.iterdir():
        if entry.is_file():
            shutil.copy(entry, target)
            continue
        (target / entry.name).mkdir()
        for lane in range(CORES):
            with (target / entry.name / f"lane-{lane}.json").open("wb") as out:
                for part in sorted(entry.iterdir())[lane::CORES]:
                    with part.open("rb") as file:
                        shutil.copyfileobj(file, out)


def one_pass(script: Template, lanes: Path, folder: Path) -> Timing:
    config = Configuration()
    for key, value in (TUNING | {"execution.checkpointing.dir": (folder / "checkpoint").as_uri()}).items():
        config.set_string(key, value)
    env = TableEnvironment.create(EnvironmentSettings.new_instance().in_streaming_mode().with_configuration(config).build())
    text = script.substitute(json=JSON_FILES, input=lanes, output=folder / "out")
    *setup, insert = filter(None, map(str.strip, re.sub(r"(?m)^--.*$", "", text).split(";")))
    for statement in setup:
        if setting := re.fullmatch(r"SET '(.+)' = '(.+)'", statement):
            env.get_config().set(*setting.groups())
        else:
            env.execute_sql(statement)
    client = env.execute_sql(insert).get_job_client()  # planning and the local cluster's start do not count
    stopwatch = Stopwatch()
    result = client.get_job_execution_result().result()
    return Timing(result.get_net_runtime() / 1000, stopwatch.read().cpu_seconds)


def main() -> None:
    job = Job.from_argument()
    os.environ["JVM_ARGS"] = f"-Xmx{job.heap} -XX:+UseParallelGC"
    os.environ["FLINK_LOG_DIR"] = os.getcwd()
    lanes = Path("lanes").resolve()
    make_lanes(Path(job.folders[0]) / "in", lanes)
    script = Template((WORKLOADS[job.workload].folder / "flink.sql").read_text())
    run_passes(job, __version__, lambda folder: one_pass(script, lanes, folder))


if __name__ == "__main__":
    main()
