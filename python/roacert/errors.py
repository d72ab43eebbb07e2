"""The exceptions. Each is made from its fields in order, which is also how it crosses to another process."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(eq=False)
class Error(Exception):
    """The base of all. `message` gives the cause, the place, and the mend where one is known."""

    message: str

    def __str__(self) -> str:
        return self.message


@dataclass(eq=False)
class SystemFileError(Error):
    """A system is refused. For one that was built in Python, the place is in the text that `System.toml` would have."""

    cause: str
    path: Path | None
    line: int | None
    column: int | None


@dataclass(eq=False)
class TraceError(Error):
    """A function does something that no formula can stand for, on this line of your code."""

    mend: str
    file: str
    line: int


class CertificateError(Error):
    """The bytes are not a whole certificate."""


class Stopped(Error):
    """The time ran out before anything was proved."""


@dataclass(eq=False)
class _Detailed(Error):
    kind: str
    details: Any


class BadRequest(_Detailed):
    """The options don't fit each other or the system."""


class NotCertifiable(_Detailed):
    """Nothing was proved. `kind` is the reason, such as "unstable", and `details` has its figures."""


class LandscapeError(_Detailed):
    """The system has no landscape."""


class Incomplete(_Detailed):
    """The receipts make no proof: `kind` is "missing", "repeated" or "foreign"."""
