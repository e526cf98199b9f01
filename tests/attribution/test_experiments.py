"""How experiments share their round trips to real parsers."""

import pytest

from robotsdiff.attribution.experiments import Pair, conduct, together, try_query
from robotsdiff.core.config import Config
from robotsdiff.core.model import Query
from robotsdiff.parsers.specs import parse_spec
from robotsdiff.running.runner import Runner
from support import OLD_URLLIB

PAIR = Pair("protego", OLD_URLLIB)
BODY = b"User-agent: *\nDisallow: /*.pdf\nDisallow: /a\n"
SPLITS = {"/a": ("disallow",) * 2, "/b": ("allow",) * 2, "/b.pdf": ("disallow", "allow")}


@pytest.fixture
def runner(tmp_path):
    config = Config(tmp_path)
    with Runner(config) as running:
        running.start([parse_spec(spec, config) for spec in PAIR[:2]])
        yield running


def asking(number, steps):
    """Experiments of several lengths, which ask what others ask in the same or another round."""
    for step in range(number % 5):
        steps.append((number, step))
        path = list(SPLITS)[(number // 7 + step) % 3]
        body = BODY + b"# %d\n" % (number % 2) * (1 + 2000 * (number % 11 == 0))
        split = yield from try_query(PAIR, body, Query("bot", f"https://example.com{path}"))
        assert split == SPLITS[path]
    return number


@pytest.mark.parametrize("afresh", [False, True])
def test_teams_take_their_turns_in_the_order_of_one_big_team(runner, afresh):
    in_teams, as_one, numbers = [], [], list(range(200))
    assert conduct(runner, [asking(n, in_teams) for n in numbers], afresh) == numbers
    assert conduct(runner, [together([asking(n, as_one) for n in numbers])], afresh) == [numbers]
    assert in_teams == as_one


@pytest.mark.parametrize(("afresh", "requests"), [(False, 2), (True, 4)])
def test_a_repeated_trial_reaches_the_parsers_only_afresh(runner, monkeypatch, afresh, requests):
    def twice():
        for _ in range(2):
            yield from try_query(PAIR, BODY, Query("bot", "https://example.com/a"))

    sent, submit = [], runner.submit
    monkeypatch.setattr(runner, "submit", lambda *job: sent.extend(job[1]) or submit(*job))
    conduct(runner, [twice()], afresh)
    assert len(sent) == requests
