"""The filters on cases."""

from fnmatch import fnmatchcase

from msgspec import Struct

from robotsdiff.robots.sweep import SOURCE


class Selection(Struct, frozen=True):
    """What --family and --id let through."""

    families: tuple[str, ...] = ()
    id_patterns: tuple[str, ...] = ()

    def admits(self, case_id: str, family: str | None) -> bool:
        if self.families and family not in self.families:
            return False
        start, _, end = case_id.rpartition("/")
        # A generated case's id ends in a mere number, so it is its block that has a short name.
        names = (case_id, start if family and start.startswith(f"{SOURCE}/") else end)
        return not self.id_patterns or any(
            fnmatchcase(name, pattern) for pattern in self.id_patterns for name in names
        )
