"""The sources and probes that the configuration asks for."""

import os
from collections.abc import Sequence
from pathlib import Path

from robotsdiff.core import limits
from robotsdiff.core.config import Config
from robotsdiff.robots.probes import ProbeOptions
from robotsdiff.sources.queries import checked_text, read_urls
from robotsdiff.sources.walk import BUNDLED
from robotsdiff.sources.workload import Inputs, Selection


def default_sources(config: Config) -> tuple[str, ...]:
    """Those configured or else the bundled corpus, and the user's saved cases if there are any."""
    configured = [
        name if name == BUNDLED else str(config.path(name)) for name in config.settings.sources
    ]
    saved = config.path(config.settings.corpus)
    return (*(configured or [BUNDLED]), *([str(saved)] if os.path.exists(saved) else []))


def probe_options(
    config: Config,
    agents: Sequence[str] = (),
    urls: Path | None = None,
    cap: int = limits.PROBES_PER_FILE,
) -> ProbeOptions:
    """The agents and URLs given, or else those configured."""
    urls = _urls_file(config, urls)
    checked = (
        checked_text(agent, "agent", "--agent") for agent in agents or config.settings.agents
    )
    return ProbeOptions(tuple(dict.fromkeys(checked)), read_urls(urls) if urls else (), cap)


def inputs_for(
    config: Config,
    sources: Sequence[str] = (),
    selection: Selection = Selection(),  # noqa: B008
    agents: Sequence[str] = (),
    urls: Path | None = None,
    cap: int = limits.PROBES_PER_FILE,
) -> Inputs:
    """What the user gave, with the configuration for the rest."""
    # Configured URLs are for the configured files, which one command may leave aside.
    has_files = any(os.path.exists(config.path(name)) for name in config.settings.sources)
    is_narrowed = has_files and (bool(sources) or selection != Selection())
    return Inputs(
        tuple(sources) or default_sources(config),
        selection,
        probe_options(config, agents, urls, cap),
        are_typed=bool(sources),
        urls_file=_urls_file(config, urls),
        needs_urls=urls is not None or not is_narrowed,
    )


def _urls_file(config: Config, given: Path | None) -> Path | None:
    return given or (config.path(config.settings.urls) if config.settings.urls else None)
