"""Which recorded cases a run answers for."""

from robotsdiff.robots.sweep import BLOCKS
from robotsdiff.sources.walk import BUNDLED, SWEEP, is_path
from robotsdiff.sources.workload import Inputs
from robotsdiff.stores.baseline import BaselineCase


class Scope:
    """The recorded cases that a run would have met, had they still existed."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._roots = [
            "corpus" if source == BUNDLED and not is_path(source) else inputs.label(source)
            for source in inputs.sources
        ]

    def has_case(self, case_id: str, case: BaselineCase) -> bool:
        family = None if case.source == case_id else case_id.partition("/")[0]
        is_under_a_root = not self._inputs.are_typed or any(
            root == "." or f"{case.source}/".startswith(f"{root}/") for root in self._roots
        )
        return is_under_a_root and self._inputs.selection.admits(case_id, family)

    def has_block(self, name: str) -> bool:
        family = next((block.family for block in BLOCKS if block.name == name), SWEEP)
        is_swept = not self._inputs.are_typed or SWEEP in self._roots
        return is_swept and self._inputs.selection.admits(f"{SWEEP}/{name}/", family)
