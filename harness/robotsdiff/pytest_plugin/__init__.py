"""The pytest plugin's hooks. Suites that use no marker of ours import nothing more than this."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from robotsdiff.pytest_plugin.audit import RobotsOrigin, Runners
    from robotsdiff.pytest_plugin.corpus import Parsers, RobotsCase


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "robots_corpus(*sources, known_deviations=(), families=(), ids=(), score_by=None): "
        "choose the cases that the robots_case fixture runs through",
    )
    config.addinivalue_line(
        "markers",
        "robots_audit(registry, store=None, parsers=(), max_age=7, fail_on=(), max_probes=5000, "
        "whole_agent=False): choose the origins that the robots_origin fixture runs through",
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "robots_case" in metafunc.fixturenames:
        from robotsdiff.pytest_plugin.corpus import parametrize_cases

        parametrize_cases(metafunc)
    if "robots_origin" in metafunc.fixturenames:
        from robotsdiff.pytest_plugin.audit import parametrize_origins

        parametrize_origins(metafunc)


@pytest.fixture(scope="session")
def _robotsdiff_parsers() -> Iterator["Parsers"]:
    from robotsdiff.pytest_plugin.corpus import Parsers

    with Parsers() as parsers:
        yield parsers


@pytest.fixture
def robots_case(request: pytest.FixtureRequest, _robotsdiff_parsers: "Parsers") -> "RobotsCase":
    """One case of the robots.txt corpus. Call `robots_case.check(parser)`."""
    from robotsdiff.pytest_plugin.corpus import RobotsCase

    case, score_by = request.param
    return RobotsCase(case, score_by, _robotsdiff_parsers)


@pytest.fixture(scope="session")
def _robotsdiff_runners() -> Iterator["Runners"]:
    from robotsdiff.pytest_plugin.audit import Runners

    with Runners() as runners:
        yield runners


@pytest.fixture
def robots_origin(request: pytest.FixtureRequest, _robotsdiff_runners: "Runners") -> "RobotsOrigin":
    """One origin of a crawler's registry. Call `robots_origin.check()`."""
    from robotsdiff.pytest_plugin.audit import RobotsOrigin

    return RobotsOrigin(request.param, _robotsdiff_runners)
