"""A witness as a standalone program, to paste into a bug report to a parser's maintainers."""

import json
from typing import NamedTuple

from robotsdiff.core.errors import InputError
from robotsdiff.core.model import DEFAULT_ORIGIN, ParserInfo
from robotsdiff.core.text import visible
from robotsdiff.parsers.catalogue import CATALOGUE
from robotsdiff.stores.run_format import Witness


class _Calls(NamedTuple):
    imports: str
    parse: str
    access: str
    delay: str = ""
    sitemaps: str = ""


_TEXT = 'body.decode("utf-8", "replace")'
_PYTHON = {
    "protego": _Calls(
        "from protego import Protego",
        f"Protego.parse({_TEXT})",
        "rules.can_fetch(url, agent)",
        "rules.crawl_delay(agent)",
        "list(rules.sitemaps)",
    ),
    "rerp": _Calls(
        "from robotexclusionrulesparser import RobotExclusionRulesParser",
        f"RobotExclusionRulesParser()\nrules.parse({_TEXT})",
        "rules.is_allowed(agent, url)",
        "rules.get_crawl_delay(agent)",
        "rules.sitemaps",
    ),
    "reppy": _Calls(
        "from reppy.robots import Robots",
        'Robots.parse("/".join(url.split("/")[:3]) + "/robots.txt", body)',
        "rules.allowed(url, agent)",
        "rules.agent(agent).delay",
        "list(rules.sitemaps)",
    ),
    "urllib": _Calls(
        "from urllib.robotparser import RobotFileParser",
        f"RobotFileParser()\nrules.parse({_TEXT}.splitlines())",
        "rules.can_fetch(agent, url)",
        "rules.crawl_delay(agent)",
        "rules.site_maps()",
    ),
    "google": _Calls(
        "from jwm.robotstxt.googlebot import RobotsMatcher",
        "RobotsMatcher()",
        "rules.OneAgentAllowedByRobots(body, agent, url)",
    ),
    "scrapy": _Calls(
        "from scrapy.robotstxt import ProtegoRobotParser",
        "ProtegoRobotParser.from_crawler(None, body)",
        "rules.allowed(url, agent)",
        "rules.crawl_delay(agent)",
    ),
    "robotspy": _Calls(
        "from robots import RobotsParser",
        f"RobotsParser.from_string({_TEXT})",
        "rules.can_fetch(agent, url)",
        "",
        "rules.sitemaps",
    ),
}
_NODE = _Calls(
    'const robotsParser = require("robots-parser");',
    'robotsParser(new URL("/robots.txt", url).href, body)',
    "rules.isAllowed(url, agent)",
    "rules.getCrawlDelay(agent)",
    "rules.getSitemaps()",
)


def snippet(parser: ParserInfo, witness: Witness, remark: str) -> str:
    query = witness.query
    calls = _NODE if parser.name == "robots-parser" else _PYTHON.get(parser.name)
    call = (
        calls
        and {"access": calls.access, "crawl-delay": calls.delay, "sitemaps": calls.sitemaps}[
            query.kind
        ]
    )
    if not (calls and call):
        raise InputError(
            f"there is no snippet for {parser.spec}. --save keeps the witness as a case instead."
        )
    package, version = CATALOGUE[parser.name].package, parser.version.split()[0]
    url = query.url or f"{DEFAULT_ORIGIN}/"
    outcomes = "; ".join(f"{spec}: {word}" for spec, word in witness.outcomes.items())
    if calls is _NODE:
        mark, setup = "//", f"npm install {package}@{version}"
        values = {"body": witness.body.decode("utf-8", "replace"), "agent": query.agent, "url": url}
        code = [f"const {name} = {json.dumps(value)};" for name, value in values.items()]
        code += [f"const rules = {calls.parse};", f"console.log({call});"]
    else:
        mark, setup = "#", f"pip install {package}=={version}" if package else parser.runtime
        code = [f"body = {witness.body!a}", f"agent = {query.agent!a}", f"url = {url!a}"]
        code += [f"rules = {calls.parse}", f"print({call})"]
    comments = [f"{mark} {visible(line)}" for line in (setup, remark, outcomes)]
    return "\n".join([*comments, calls.imports, "", *code]) + "\n"
