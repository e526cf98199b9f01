"""How a command ends. Every exit code, and every word for a pass, comes from here."""

from enum import IntEnum


class Status(IntEnum):
    """The value is the exit code."""

    PASS = 0
    FAIL = 1
    BAD_INPUT = 2
    INCOMPLETE = 3
    INTERRUPTED = 130
    PIPE_CLOSED = 141

    @classmethod
    def of(cls, *, findings: object = (), gaps: object = ()) -> "Status":
        """A pass needs neither. A finding outranks a gap, as someone can act on it."""
        return cls.FAIL if findings else cls.INCOMPLETE if gaps else cls.PASS
