"""The sources and probes that the configuration asks for."""

import os
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from robotsdiff.core import limits
from robotsdiff.core.config import Config
from robotsdiff.core.errors import InputError
from robotsdiff.robots.probes import ProbeOptions
from robotsdiff.sources.queries import checked_text
from robotsdiff.sources.routing import UrlList
from robotsdiff.sources.url_lists import listed_urls
from robotsdiff.sources.walk import BUNDLED, STDIN, SWEEP, BuiltIn, name_of
from robotsdiff.sources.workload import Inputs, Selection


def default_sources(config: Config, sweeps: bool = False) -> tuple[str, ...]:
    """Those configured or else the bundled corpus, and the user's saved cases if there are any.

    With `sweeps`, the sweep goes wherever the bundled corpus does.
    """
    sources = [_configured(name, config) for name in config.settings.sources] or [BUNDLED]
    saved = config.path(config.settings.corpus)
    sources += [str(saved)] * os.path.exists(saved) + [SWEEP] * (
        sweeps and any(source is BUNDLED for source in sources)
    )
    return tuple(dict.fromkeys(sources))


def _configured(name: str, config: Config) -> str:
    is_ours = name in (BUNDLED, SWEEP) and not config.path(name).exists()
    return BuiltIn(name) if is_ours else str(config.path(name))


def probe_options(
    config: Config, agents: Sequence[str] = (), cap: int = limits.PROBES_PER_FILE
) -> ProbeOptions:
    """The agents given, or else those configured."""
    checked = (
        checked_text(agent, "agent", "--agent") for agent in agents or config.settings.agents
    )
    return ProbeOptions(tuple(dict.fromkeys(checked)), cap)


def inputs_for(
    config: Config,
    sources: Sequence[str] = (),
    selection: Selection = Selection(),  # noqa: B008
    agents: Sequence[str] = (),
    urls: Sequence[Path] = (),
    cap: int = limits.PROBES_PER_FILE,
    sweeps: bool = False,
    warc_all: bool = False,
) -> Inputs:
    """What the user gave, with the configuration for the rest."""
    # Configured URLs are for the configured files, which one command may leave aside.
    has_files = any(os.path.exists(config.path(name)) for name in config.settings.sources)
    is_narrowed = has_files and (bool(sources) or selection != Selection())
    configured = [config.path(config.settings.urls)] if config.settings.urls else []
    lists = list(dict.fromkeys(urls)) or configured
    listed = chain.from_iterable(map(listed_urls, lists))
    if STDIN in map(str, lists) and STDIN in sources:
        raise InputError("stdin cannot give both a SOURCE and the URLs. Put one in a file.")
    return Inputs(
        tuple(sources) or default_sources(config, sweeps),
        selection,
        probe_options(config, agents, cap),
        are_typed=bool(sources),
        urls=UrlList(", ".join(map(name_of, lists)), listed) if lists else None,
        urls_are_typed=bool(urls),
        needs_urls=bool(urls) or not is_narrowed,
        warc_all=warc_all or config.settings.warc_all,
    )
