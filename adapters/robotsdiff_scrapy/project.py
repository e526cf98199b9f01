"""A Scrapy project's settings, and which of them decide what it crawls."""

from __future__ import annotations

import ast
import os
import re
import sys
import traceback
from configparser import ConfigParser
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Sequence

import scrapy
from scrapy.crawler import Crawler
from scrapy.http import Headers
from scrapy.settings import Settings
from scrapy.utils.conf import build_component_list
from scrapy.utils.misc import load_object

from robotsdiff_scrapy.crawler import is_about_robots

_MIDDLEWARES = "DOWNLOADER_MIDDLEWARES"
_ROBOTS_MIDDLEWARE = f"{_MIDDLEWARES}[RobotsTxtMiddleware]"
_SWITCHES = (
    *("ROBOTSTXT_OBEY", "REDIRECT_ENABLED", "METAREFRESH_ENABLED", "COMPRESSION_ENABLED"),
    "DOWNLOAD_FAIL_ON_DATALOSS",
)
_LIMITS = ("REDIRECT_MAX_TIMES", "DOWNLOAD_MAXSIZE")
_FETCHING_MIDDLEWARES = re.compile(r"scrapy\.\w+\.(redirect|httpcompression|offsite)\.")
# Middleware that sends a request some other way, or not yet. It is not even imported.
_DETOURS = re.compile(
    r"prox(y|ies)|cache|throttl|delay|zyte|crawlera|splash|selenium|playwright", re.IGNORECASE
)
_WAIVER = "dont_obey_robotstxt"


class ProjectError(Exception):
    """The project cannot be loaded."""


@contextmanager
def loading(folder: str) -> Iterator[None]:
    """Turns a failure into one that names the project's last line on the way to it."""
    try:
        yield
    except ProjectError:
        raise
    except (Exception, SystemExit) as error:
        frames = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
        places = [
            f"{os.path.relpath(file, folder)}, line {line}: "
            for file, line in frames
            if file.startswith(os.path.join(folder, "")) and "site-packages" not in file
        ]
        raise ProjectError(f"{''.join(places[-1:])}{type(error).__name__}: {error}") from None


class Project:
    """What `scrapy crawl` would load in this folder."""

    def __init__(
        self, folder: str, settings: str | None, spider: str | None, leave_out: Sequence[str]
    ) -> None:
        self._leave_out = leave_out
        # A gate must answer alike on every machine, whatever its shell has set.
        os.environ.pop("SCRAPY_PROJECT", None)
        module = os.environ["SCRAPY_SETTINGS_MODULE"] = settings or _settings_module(folder)
        self._roots = sys.path[1:1] = [folder, os.path.join(folder, "src")]
        self._base = Settings()
        self._base.setmodule(module, "project")
        loader = load_object(self._base["SPIDER_LOADER_CLASS"]).from_settings(self._base.copy())
        self._spiders = {name: loader.load(name) for name in sorted(loader.list())}
        if spider and spider not in self._spiders:
            known = ", ".join(self._spiders) or "none"
            raise ProjectError(f"it has no spider `{spider}`. Its spiders: {known}")
        chosen = self._spiders[spider] if spider else scrapy.Spider
        self.settings = self._settings_of(chosen)
        if spider:
            self._spiders = {}

    @property
    def agent(self) -> Any:
        """What Scrapy's middleware passes to the parser. It runs before any header is set."""
        in_header = Headers().get(b"User-Agent", self.settings["USER_AGENT"])
        return self.settings["ROBOTSTXT_USER_AGENT"] or in_header

    def deciding(self, robots_middlewares: Sequence[object]) -> dict[str, str]:
        """The settings that decide, and each one that a spider has otherwise."""
        found = self._deciding(self.settings)
        common = dict(found)
        if robots_middlewares:
            # These include any that only showed what it is by running.
            found[_ROBOTS_MIDDLEWARE] = ", ".join(_path(type(m)) for m in robots_middlewares)
        for name, spider in self._spiders.items():
            for setting, value in self._deciding(self._settings_of(spider)).items():
                if value != common.get(setting):
                    found[f"{setting} of the spider {name}"] = value
        return found

    def _settings_of(self, spider: Any) -> Any:
        settings = self._base.copy()
        spider.update_settings(settings)
        if settings.getdict("ADDONS") and scrapy.version_info >= (2, 10):
            crawler = Crawler(scrapy.Spider, settings)
            crawler.addons.load_settings(crawler.settings)
            settings = crawler.settings
        if isinstance(agent := getattr(spider, "user_agent", None), str):
            # It goes into the header, and the robots middleware never reads it from there.
            settings["DEFAULT_REQUEST_HEADERS"].setdefault("User-Agent", agent)
        kept = {
            middleware: order
            for middleware, order in settings.getdict(_MIDDLEWARES).items()
            if order is None or not self._is_left_out(_path(middleware))
        }
        settings.delete(_MIDDLEWARES, "cmdline")
        settings.set(_MIDDLEWARES, kept, "cmdline")
        return settings

    def _is_left_out(self, path: str) -> bool:
        name = path.rpartition(".")[2]
        is_detour = _DETOURS.search(name) and "robots" not in name.lower()
        return path in self._leave_out or bool(is_detour and not self._waives_robots(path))

    def _waives_robots(self, path: str) -> bool:
        """Whether a class of the project's own switches the check off, read without importing."""
        *module, name = path.split(".")
        stems = [Path(root, *module) for root in self._roots]
        files = [file for stem in stems for file in (Path(f"{stem}.py"), stem / "__init__.py")]
        return any(
            isinstance(node, ast.ClassDef) and node.name == name and _WAIVER in ast.dump(node)
            for file in filter(Path.is_file, files)
            for node in ast.walk(ast.parse(file.read_bytes(), str(file)))
        )

    def _deciding(self, settings: Any) -> dict[str, str]:
        headers = settings.getdict("DEFAULT_REQUEST_HEADERS")
        in_headers = [headers[name] for name in headers if text(name).lower() == "user-agent"]
        enabled = build_component_list(settings.getwithbase(_MIDDLEWARES))
        robots = [_path(m) for m in enabled if is_about_robots(load_object(m))]
        return {
            **{name: str(settings.getbool(name)) for name in _SWITCHES},
            **{name: str(settings.getint(name)) for name in _LIMITS},
            "ROBOTSTXT_PARSER": _path(settings["ROBOTSTXT_PARSER"]),
            "ROBOTSTXT_USER_AGENT": _agent(settings["ROBOTSTXT_USER_AGENT"]),
            "USER_AGENT": _agent(settings["USER_AGENT"]),
            "DEFAULT_REQUEST_HEADERS[User-Agent]": _agent(next(iter(in_headers), None)),
            _ROBOTS_MIDDLEWARE: ", ".join(robots) or "off",
            **{
                f"{_MIDDLEWARES}[{path.rpartition('.')[2]}]": "off"
                for path in settings.getdict(f"{_MIDDLEWARES}_BASE")
                if _FETCHING_MIDDLEWARES.match(path) and path not in map(_path, enabled)
            },
        }


def _settings_module(folder: str) -> str:
    file = ConfigParser()
    file.read(os.path.join(folder, "scrapy.cfg"), "utf-8-sig")
    if module := file.get("settings", "default", fallback=""):
        return module
    raise ProjectError(
        'scrapy.cfg has no `default` under [settings]. Name the module: settings = "app.settings"'
    )


def _path(component: Any) -> str:
    """Settings hold a class or its dotted path."""
    if isinstance(component, str):
        return component
    return f"{component.__module__}.{component.__name__}"


def text(value: Any) -> str:
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)


def _agent(value: Any) -> str:
    """Without Scrapy's version, or each of its releases would change the setting."""
    return text(value).replace(scrapy.__version__, "VERSION") if value else "None"
