"""Reading the configuration."""

import pytest

from robotsdiff.core.config import load_config
from robotsdiff.core.errors import InputError


def test_a_choice_in_the_configuration_may_be_in_any_case(tmp_path):
    (tmp_path / "robotsdiff.toml").write_text('Score-By = "Google"')
    assert load_config(tmp_path / "robotsdiff.toml").settings.score_by == "google"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gate-parser = []", "Did you mean `gate_parsers`?"),
        ('score-by = "bing"', "rfc9309, google"),
        ('agents = "bot"', "`agents`: expected `array`"),
        ('parsers = ["protego"]', "default-parsers"),
        ('[parsers.mine]\npython = "x"', "give one of"),
        ("format = 9\nnovel = 1", "Upgrade robotsdiff"),
    ],
)
def test_a_bad_configuration_says_what_to_write(tmp_path, text, message):
    (tmp_path / "robotsdiff.toml").write_text(text)
    with pytest.raises(InputError, match=r"robotsdiff\.toml") as error:
        load_config(tmp_path / "robotsdiff.toml")
    assert message in str(error.value)
