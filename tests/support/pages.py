"""Reading a report in a browser, and pasting its commands."""

import csv
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

ROWS = ".row:visible"


def report_of(cli, name, *arguments, code=0):
    ran = cli(*arguments, "-o", name, code=code)
    (cli.folder / name / "terminal.txt").write_text(ran.out)
    return cli.folder / name / "report.html"


def exported(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    return list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))


def number_in(text):
    return int(re.sub(r"\D", "", text))


def in_a_shell(cli, command, code=0):
    """What the command prints in the plainest shell."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    ran = subprocess.run(
        ["sh", "-c", command],
        cwd=cli.folder,
        env=cli.environment | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == code, f"{command}\n{ran.stderr}"
    return ran.stdout


def pasted(cli, command, code=0):
    return json.loads(in_a_shell(cli, f"{command} --format json", code))


def assert_reproduces(cli, row):
    (result,) = pasted(cli, row.locator(".command").text_content())["results"]
    shown = row.locator("summary .cell:not(.expected) samp").all_text_contents()
    assert list(result["outcomes"].values()) == shown
    assert result["agent"] == row.locator(".agent").text_content()
    assert result["url"].replace("\t", "\\t") == row.locator(".subject").text_content()
