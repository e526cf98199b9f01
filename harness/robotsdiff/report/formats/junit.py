"""Checks as JUnit XML."""

from collections.abc import Iterable
from xml.etree import ElementTree

from robotsdiff.core.text import visible
from robotsdiff.report.document import Check


def _counts(checks: list[Check]) -> dict[str, str]:
    return {
        "tests": str(len(checks)),
        "failures": str(sum(check.failure is not None for check in checks)),
        "errors": str(sum(check.error is not None for check in checks)),
    }


def junit(checks: Iterable[Check]) -> str:
    listed = list(checks)
    suites: dict[str, list[Check]] = {}
    for check in listed:
        suites.setdefault(visible(check.suite), []).append(check)
    root = ElementTree.Element("testsuites", {"name": "robotsdiff", **_counts(listed)})
    for name, members in suites.items():
        suite = ElementTree.SubElement(root, "testsuite", {"name": name, **_counts(members)})
        for check in members:
            case = ElementTree.SubElement(
                suite, "testcase", classname=name, name=visible(check.name)
            )
            for tag, message in (("failure", check.failure), ("error", check.error)):
                if message is not None:
                    lines = [visible(line) for line in message.split("\n")]
                    ElementTree.SubElement(case, tag, message=lines[0]).text = "\n".join(lines)
            if check.output:
                lines = [visible(line) for line in check.output.split("\n")]
                ElementTree.SubElement(case, "system-out").text = "\n".join(lines)
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, "unicode") + "\n"
