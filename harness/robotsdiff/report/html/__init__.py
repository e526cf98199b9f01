"""The HTML report: one offline file, made from the run file alone."""

from robotsdiff.report.html.masking import HostMask, Mask
from robotsdiff.report.html.page import Page
from robotsdiff.results.summary import Summary


def html_report(summary: Summary, hide_hosts: bool = False) -> str:
    return Page(summary, HostMask(summary) if hide_hosts else Mask(summary)).html()
