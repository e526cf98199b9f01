"""robotsdiff against a plain loop and a process per query, on the same files and probes."""

import argparse
import os
import pickle
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from derive import derived_bodies, real_bodies, write_files
from plain_loop import LIBRARIES
from robotsdiff.parsers.catalogue import CATALOGUE
from robotsdiff.parsers.install.python import python_environment
from robotsdiff.robots.probes import ProbeOptions, probes_for

PLAIN_LOOP = Path(__file__).with_name("plain_loop.py")
SAMPLE = 50
# Linux reports the peak of this process alone, which rusage would mix with its workers'.
RUN_AND_TELL_PEAK = """
import atexit, re, sys
from robotsdiff.cli import main
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
main()
"""
Probes = list[tuple[bytes, list[tuple[str, str, str]]]]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def robotsdiff(files: Path, *flags: str) -> Cost:
    parsers = [word for name in LIBRARIES for word in ("-p", name)]
    out = tempfile.mkdtemp(dir=files.parent)
    command = [
        sys.executable,
        "-c",
        RUN_AND_TELL_PEAK,
        "run",
        str(files),
        *parsers,
        "-o",
        out,
        *flags,
    ]
    began = time.perf_counter()
    done = subprocess.run(command, cwd=files.parent, capture_output=True, check=True)
    cost = Cost(time.perf_counter() - began, int(done.stdout.split()[-1]) * 1024 / 1e6)
    sizes = {
        pattern: sum(p.stat().st_size for p in Path(out).glob(pattern))
        for pattern in ("run.jsonl", "shards/*")
    }
    written = ", ".join(f"{pattern} {size / 1e6:.0f} MB" for pattern, size in sizes.items() if size)
    print(
        f"{files.name} files {' '.join(flags):12} {cost.seconds:7.1f} s "
        f"{cost.megabytes:5.0f} MB peak; {written}"
    )
    return cost


def libraries_on_path() -> dict[str, str]:
    """The very builds that robotsdiff's workers use."""
    pythons = [
        python_environment(CATALOGUE[name], None, None) for name in LIBRARIES if name != "urllib"
    ]
    sites = [
        str(site) for python in pythons for site in python.parents[1].glob("lib/*/site-packages")
    ]
    return os.environ | {"PYTHONPATH": os.pathsep.join(sites)}


def plain_loop(probes: Probes, scratch: Path) -> float:
    """Only the calls are timed: no start-up, no reading of files, no making of probes."""
    (scratch / "probes").write_bytes(pickle.dumps(probes))
    command = [sys.executable, str(PLAIN_LOOP), str(scratch / "probes")]
    seconds = float(
        subprocess.run(command, env=libraries_on_path(), capture_output=True, check=True).stdout
    )
    print(f"plain loop {seconds:20.1f} s")
    return seconds


def process_per_query(probes: Probes, scratch: Path) -> float:
    """Measured on a sample, and scaled to every query."""
    queries = [
        (body, agent, url)
        for body, asked in probes
        for kind, agent, url in asked
        if kind == "access"
    ]
    environment, began = libraries_on_path(), time.perf_counter()
    for body, agent, url in random.Random(0).sample(queries, SAMPLE):
        (scratch / "body").write_bytes(body)
        for name in LIBRARIES:
            command = [sys.executable, str(PLAIN_LOOP), name, str(scratch / "body"), agent, url]
            subprocess.run(command, env=environment, capture_output=True)
    each = (time.perf_counter() - began) / SAMPLE
    print(
        f"process per query: {each / len(LIBRARIES) * 1000:.0f} ms each, so "
        f"{each * len(queries):,.0f} s"
    )
    return each * len(queries)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--files", type=int, default=4000)
    arguments.add_argument(
        "--scale", action="store_true", help="also ten times the files, and a bulk run"
    )
    options = arguments.parse_args()
    real_bodies()
    probes: Probes = [
        (
            body,
            [(query.kind, query.agent, query.url) for query in probes_for(body, ProbeOptions())[0]],
        )
        for body in derived_bodies(options.files)
    ]
    print(
        f"{len(probes):,} files, {sum(len(asked) for _, asked in probes):,} probes, "
        f"{os.cpu_count()} cores"
    )
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        files = write_files(scratch / str(options.files), options.files)
        loop, processes = plain_loop(probes, scratch), process_per_query(probes, scratch)
        bare, with_causes = robotsdiff(files, "--no-causes"), robotsdiff(files)
        ratios = {
            "robotsdiff / plain loop": bare.seconds / loop,
            "process per query / robotsdiff": processes / bare.seconds,
            "with causes / without": with_causes.seconds / bare.seconds,
        }
        if options.scale:
            robotsdiff(files, "--bulk")
            more = write_files(scratch / str(10 * options.files), 10 * options.files)
            for label, small, flags in (
                ("without", bare, ["--no-causes"]),
                ("with", with_causes, []),
            ):
                large = robotsdiff(more, *flags)
                ratios[f"time at ten times the files, {label} causes"] = (
                    large.seconds / small.seconds
                )
                ratios[f"memory at ten times the files, {label} causes"] = (
                    large.megabytes / small.megabytes
                )
    for label, ratio in ratios.items():
        print(f"{label}: {ratio:,.2f}")


if __name__ == "__main__":
    main()
