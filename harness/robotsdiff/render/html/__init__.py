"""The HTML report: one offline file, made from the run file alone."""

from robotsdiff.analysis.summary import Summary
from robotsdiff.render.html.masking import HostMask, Mask
from robotsdiff.render.html.page import Page


def html_report(summary: Summary, hide_hosts: bool = False) -> str:
    return Page(summary, HostMask(summary) if hide_hosts else Mask(summary)).html()
