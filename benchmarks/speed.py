"""robotsdiff against a plain loop, on the distinct real files and the same queries."""

import argparse
import compileall
import os
import pickle
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

import robotsdiff
from derive import real_files, write_files
from plain_loop import LIBRARIES
from robotsdiff.core.questions import ACCESS
from robotsdiff.parsers.catalogue import CATALOGUE
from robotsdiff.parsers.install.python import python_environment
from robotsdiff.robots.probes import ProbeOptions
from robotsdiff.robots.real_files import RealFile, probed_case
from robotsdiff.robots.sites import home_of
from robotsdiff.running.scheduler import usable_cores

PLAIN_LOOP = Path(__file__).with_name("plain_loop.py")
SAMPLE = 20
# Linux reports the peak of this process alone, which rusage would mix with its workers'.
RUN_AND_TELL_PEAK = """
import os, re
from robotsdiff.cli import main
out = os.dup(1)  # main() lets go of its streams before it exits.
try:
    main()
finally:
    os.write(out, re.search(rb"VmHWM:\\s*(\\d+)", open("/proc/self/status", "rb").read())[1])
"""
# For each file: its body, its origin, and each agent and URL.
Probes = list[tuple[bytes, str, list[tuple[str, str]]]]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def run(files: Path, *flags: str) -> Cost:
    """The whole process is timed, from its start to the report."""
    parsers = [word for name in LIBRARIES for word in ("-p", name)]
    with tempfile.TemporaryDirectory(dir=files.parent) as out:
        command = [sys.executable, "-c", RUN_AND_TELL_PEAK, "run", files.name, *parsers, *flags]
        began = time.perf_counter()
        done = subprocess.run([*command, "-o", out], cwd=files.parent, capture_output=True)
        seconds = time.perf_counter() - began
        if done.returncode:
            sys.exit(done.stderr.decode())
        sizes = {
            pattern: sum(path.stat().st_size for path in Path(out).glob(pattern))
            for pattern in ("run.jsonl", "shards/*")
        }
    cost = Cost(seconds, int(done.stdout.split()[-1]) * 1024 / 1e6)
    written = ", ".join(f"{pattern} {size / 1e6:.1f} MB" for pattern, size in sizes.items() if size)
    label = " ".join(["run", files.name, *flags])
    print(f"{label:24} {seconds:7.2f} s {cost.megabytes:5.0f} MB peak; {written}")
    return cost


def real_probes() -> Probes:
    """The allow-or-disallow queries of a run. It also asks for values, which the loop is spared."""
    cases = (probed_case(RealFile(n, body), ProbeOptions()) for body, n in real_files().items())
    return [
        (
            case.body,
            home_of(case.site),
            [(q.agent, q.url) for q in case.queries if q.kind == ACCESS],
        )
        for case in cases
    ]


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
    print(f"{'plain loop':24} {seconds:7.2f} s")
    return seconds


def process_per_query(probes: Probes, scratch: Path) -> float:
    """Measured on a sample, and scaled to every query."""
    queries = [(body, origin, *query) for body, origin, asked in probes for query in asked]
    environment, began = libraries_on_path(), time.perf_counter()
    for body, *words in random.Random(0).sample(queries, SAMPLE):
        (scratch / "body").write_bytes(body)
        for name in LIBRARIES:
            command = [sys.executable, str(PLAIN_LOOP), name, str(scratch / "body"), *words]
            subprocess.run(command, env=environment, capture_output=True)
    each = (time.perf_counter() - began) / SAMPLE
    print(f"a process for each query: {each / len(LIBRARIES) * 1000:.0f} ms each")
    return each * len(queries)


def ratios(scratch: Path, repeats: int, scale: bool) -> Iterator[tuple[str, list[float]]]:
    """A ratio is taken within each repeat, so that a drift in the machine's speed cancels out."""
    probes, real = real_probes(), write_files(scratch / "real", 1)
    queries = sum(len(asked) for *_, asked in probes)
    print(f"{len(probes):,} files, {queries:,} queries, {usable_cores()} cores")
    rounds = [
        (plain_loop(probes, scratch), run(real, "--no-causes"), run(real)) for _ in range(repeats)
    ]
    yield "run --no-causes / plain loop", [bare.seconds / loop for loop, bare, _ in rounds]
    yield "run / run --no-causes", [full.seconds / bare.seconds for _, bare, full in rounds]
    if not scale:
        return
    _, without, with_causes = zip(*rounds, strict=True)
    processes = process_per_query(probes, scratch)
    yield "a process for each query / run --no-causes", [processes / c.seconds for c in without]
    run(real, "--bulk")
    derived = write_files(scratch / "derived", 10)
    for smalls, flags in ((without, ["--no-causes"]), (with_causes, [])):
        large, label = run(derived, *flags), " ".join(["ten times the files, run", *flags])
        yield f"{label}: time", [large.seconds / small.seconds for small in smalls]
        yield f"{label}: memory", [large.megabytes / small.megabytes for small in smalls]


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--repeats", type=int, default=3)
    arguments.add_argument(
        "--scale",
        action="store_true",
        help="also ten times the files (derived from the real ones), and a bulk run",
    )
    options = arguments.parse_args()
    # As an installer does. A checkout has no bytecode where PYTHONDONTWRITEBYTECODE is set.
    compileall.compile_dir(robotsdiff.__path__[0], quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        found = list(ratios(Path(folder), options.repeats, options.scale))
    for label, each in found:
        print(f"{label}: {median(each):,.2f} (from {min(each):,.2f} to {max(each):,.2f})")


if __name__ == "__main__":
    main()
