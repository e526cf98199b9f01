"""A witness as a standalone program, to paste into a bug report to a parser's maintainers."""

import json
from typing import NamedTuple

from robotsdiff.core.errors import InputError
from robotsdiff.core.model import DEFAULT_ORIGIN, Cause, ParserInfo
from robotsdiff.core.questions import ACCESS
from robotsdiff.core.text import visible
from robotsdiff.parsers.catalogue import CATALOGUE
from robotsdiff.stores.run_format import Witness


class _Calls(NamedTuple):
    imports: str
    parse: str
    # By the kind of question, what to ask of the parsed rules.
    asks: dict[str, str]


_TEXT = 'body.decode("utf-8", "replace")'
_DELAY = {"crawl-delay": "crawl_delay(agent)"}
_RATE = {"request-rate": "request_rate(agent)"}
_CALLS = {
    "protego": _Calls(
        "from protego import Protego",
        f"Protego.parse({_TEXT})",
        {
            ACCESS: "can_fetch(url, agent)",
            "sitemaps": "sitemaps",
            "visit-time": "visit_time(agent)",
            "host": "preferred_host",
            **_DELAY,
            **_RATE,
        },
    ),
    "rerp": _Calls(
        "from robotexclusionrulesparser import RobotExclusionRulesParser",
        f"RobotExclusionRulesParser()\nrules.parse({_TEXT})",
        {
            ACCESS: "is_allowed(agent, url)",
            "crawl-delay": "get_crawl_delay(agent)",
            "sitemaps": "sitemaps",
        },
    ),
    "reppy": _Calls(
        "from reppy.robots import Robots",
        'Robots.parse("/".join(url.split("/")[:3]) + "/robots.txt", body)',
        {
            ACCESS: "allowed(url, agent)",
            "crawl-delay": "agent(agent).delay",
            "sitemaps": "sitemaps",
        },
    ),
    "urllib": _Calls(
        "from urllib.parse import quote\nfrom urllib.robotparser import RobotFileParser",
        'RobotFileParser("data:," + quote(body))\nrules.read()',
        {ACCESS: "can_fetch(agent, url)", "sitemaps": "site_maps()", **_DELAY, **_RATE},
    ),
    "google": _Calls(
        "from jwm.robotstxt.googlebot import RobotsMatcher",
        "RobotsMatcher()",
        {ACCESS: "OneAgentAllowedByRobots(body, agent, url)"},
    ),
    "scrapy": _Calls(
        "from scrapy import Request\nfrom scrapy.robotstxt import ProtegoRobotParser",
        "ProtegoRobotParser.from_crawler(None, body)",
        {ACCESS: "allowed(Request(url).url, agent)", **_DELAY},
    ),
    "robotspy": _Calls(
        "from robots import RobotsParser",
        f"RobotsParser.from_string({_TEXT})",
        {ACCESS: "can_fetch(agent, url)", "sitemaps": "sitemaps"},
    ),
    "robots-parser": _Calls(
        'const robotsParser = require("robots-parser");',
        'robotsParser(new URL("/robots.txt", url).href, body)',
        {
            ACCESS: "isAllowed(url, agent)",
            "crawl-delay": "getCrawlDelay(agent)",
            "sitemaps": "getSitemaps()",
            "host": "getPreferredHost()",
        },
    ),
}


def snippet(parser: ParserInfo, witness: Witness, cause: Cause) -> str:
    """A program that prints the parser's answer to the witness."""
    query, calls = witness.query, _CALLS.get(parser.name)
    if calls is None or query.kind not in calls.asks:
        raise InputError(
            f"there is no snippet for {parser.spec}. --save keeps the witness as a case instead."
        )
    package, version = CATALOGUE[parser.name].package, parser.version.split()[0]
    url = query.url or f"{DEFAULT_ORIGIN}/"
    outcomes = "; ".join(f"{spec}: {word}" for spec, word in witness.outcomes.items())
    call = f"rules.{calls.asks[query.kind]}"
    if CATALOGUE[parser.name].on_npm:
        mark, setup = "//", f"npm install {package}@{version}"
        values = {"body": witness.body.decode("utf-8", "replace"), "agent": query.agent, "url": url}
        code = [f"const {name} = {json.dumps(value)};" for name, value in values.items()]
        code += [f"const rules = {calls.parse};", f"console.log({call});"]
    else:
        mark, setup = "#", f"pip install {package}=={version}" if package else parser.runtime
        code = [f"body = {witness.body!a}", f"agent = {query.agent!a}", f"url = {url!a}"]
        # Some libraries give their sitemaps as a generator.
        call = f"list({call} or ())" if query.kind == "sitemaps" else call
        code += [f"rules = {calls.parse}", f"print({call})"]
    rfc = f" RFC 9309, section {cause.section}: {cause.rfc_says}" if cause.section else ""
    comments = [f"{mark} {visible(line)}" for line in (setup, cause.sentence + rfc, outcomes)]
    return "\n".join([*comments, calls.imports, "", *code]) + "\n"
