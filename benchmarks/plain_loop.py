"""What one would write by hand: the libraries, called in process, one after another.

`plain_loop.py FILE` answers every probe in FILE, and prints the seconds that the calls took.
`plain_loop.py NAME BODY_FILE AGENT URL` answers one query, as a process per query would.
"""

import pickle
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

# Whether the agent may fetch the URL, the agent's crawl delay, and the sitemaps.
Calls = tuple[Callable[[str, str], Any], Callable[[str], Any], Callable[[], Any]]


def protego(body: bytes) -> Calls:
    from protego import Protego

    rules = Protego.parse(body.decode("utf-8", "replace"))
    return (
        lambda agent, url: rules.can_fetch(url, agent),
        rules.crawl_delay,
        lambda: list(rules.sitemaps),
    )


def rerp(body: bytes) -> Calls:
    from robotexclusionrulesparser import RobotExclusionRulesParser

    rules = RobotExclusionRulesParser()
    rules.parse(body.decode("utf-8", "replace"))
    return rules.is_allowed, rules.get_crawl_delay, lambda: rules.sitemaps


def reppy(body: bytes) -> Calls:
    from reppy.robots import Robots

    rules = Robots.parse("https://example.com/robots.txt", body)
    return (
        lambda agent, url: rules.allowed(url, agent),
        lambda agent: rules.agent(agent).delay,
        lambda: list(rules.sitemaps),
    )


def urllib(body: bytes) -> Calls:
    from urllib.robotparser import RobotFileParser

    rules = RobotFileParser()
    rules.parse(body.decode("utf-8", "replace").splitlines())
    return rules.can_fetch, rules.crawl_delay, rules.site_maps


LIBRARIES = {library.__name__: library for library in (protego, rerp, reppy, urllib)}


def answer_all(path: str) -> float:
    with open(path, "rb") as file:
        cases = pickle.load(file)
    began = time.perf_counter()
    for body, queries in cases:
        for parse in LIBRARIES.values():
            with suppress(Exception):
                allowed, delay, sitemaps = parse(body)
                for kind, agent, url in queries:
                    if kind == "access":
                        allowed(agent, url)
                    elif kind == "crawl-delay":
                        delay(agent)
                    else:
                        sitemaps()
    return time.perf_counter() - began


if __name__ == "__main__":
    if len(sys.argv) == 2:
        print(answer_all(sys.argv[1]))
    else:
        name, body_file, agent, url = sys.argv[1:]
        with open(body_file, "rb") as body:
            print(LIBRARIES[name](body.read())[0](agent, url))
