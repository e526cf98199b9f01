"""What many tests share: the command as a user runs it."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
TESTS = ROOT / "tests"
FIXTURES = TESTS / "fixtures"


def lacking(reason):
    """Skip for lack of something real, except under .ci/run, where that is a failure."""
    if os.environ.get("ROBOTSDIFF_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Cli:
    def __init__(self, folder):
        self.folder = folder
        self.environment = os.environ | {"DOCKER_HOST": f"unix://{folder}/no-engine.sock"}

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def start(self, *arguments, **options):
        return subprocess.Popen(
            [sys.executable, "-m", "robotsdiff", *map(str, arguments)],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            **options,
        )

    def __call__(self, *arguments, code=0, stdin=b"", **options):
        """Run to the end. Asserts the exit code (None for any), and that nothing raised."""
        with self.start(*arguments, **options) as process:
            try:
                out, err = process.communicate(stdin, timeout=600)
            finally:
                process.kill()
        ran = Ran(process.returncode, out.decode(), err.decode())
        assert "Traceback" not in ran.err, ran.err
        assert code in (None, ran.code), f"exit {ran.code}\n{ran.out}\n{ran.err}"
        return ran
