"""The filters on cases."""

from fnmatch import fnmatchcase

from msgspec import Struct


class Selection(Struct, frozen=True):
    """What --family and --id let through."""

    families: tuple[str, ...] = ()
    id_patterns: tuple[str, ...] = ()

    def admits(self, case_id: str, family: str | None) -> bool:
        if self.families and family not in self.families:
            return False
        names = (case_id, case_id.rpartition("/")[2])
        return not self.id_patterns or any(
            fnmatchcase(name, pattern) for pattern in self.id_patterns for name in names
        )
