from typing import Any

import click

from robotsdiff.cli import options
from robotsdiff.cli.policy_options import with_fetching
from robotsdiff.core.errors import FINDING
from robotsdiff.policy.settings import FetchOptions
from robotsdiff.report.formats import GATE_FORMATS


@click.command("transport")
@click.argument("url")
@with_fetching
@options.format_option(GATE_FORMATS)
def command(url: str, format_name: str, **fetching: Any) -> int:
    """Check how a site serves its robots.txt.

    URL is http(s)://HOST/robots.txt. Exits 1 (HOLD) unless it delivers, within five redirects,
    a text/plain UTF-8 body of at most 500 KiB that is not HTML.
    """
    from robotsdiff.policy.http.fetch import Fetcher
    from robotsdiff.policy.http.transport import judge_transport
    from robotsdiff.report.views.transport import transport_report
    from robotsdiff.robots.origins import robots_origin

    origin = robots_origin(url, "URL")
    transport = judge_transport(Fetcher(FetchOptions(**fetching)).fetch(origin))
    options.Output(format_name).print(transport_report(transport))
    return FINDING if transport.problems else 0
