"""The sources and probes that the configuration asks for."""

import os
from collections.abc import Sequence
from pathlib import Path

from robotsdiff.core import limits
from robotsdiff.core.config import Config
from robotsdiff.robots.probes import ProbeOptions
from robotsdiff.sources.queries import checked_text, read_urls
from robotsdiff.sources.walk import BUNDLED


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
    urls = urls or (config.path(config.settings.urls) if config.settings.urls else None)
    checked = (
        checked_text(agent, "agent", "--agent") for agent in agents or config.settings.agents
    )
    return ProbeOptions(tuple(dict.fromkeys(checked)), read_urls(urls) if urls else (), cap)
