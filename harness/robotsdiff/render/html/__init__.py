"""The HTML report: one offline file."""

from html import escape

from robotsdiff.analysis.summary import Summary
from robotsdiff.render.wording import headline


def html_report(summary: Summary, hide_hosts: bool = False) -> str:
    return f"<!doctype html><meta charset=utf-8><h1>{escape(headline(summary))}</h1>"
