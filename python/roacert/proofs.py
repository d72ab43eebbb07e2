"""Finding a certificate, and proving one again."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from numpy.typing import ArrayLike

from . import _native
from .certificate import Certificate, as_states
from .display import Listener, card, listener
from .system import System


@dataclass(frozen=True)
class LeftOut:
    """What a proved set leaves out of the states that it should contain."""

    boxes: int
    states: int
    example: dict[str, float] | None
    recovers: bool | None
    """Whether the loop recovers from `example` in simulation. If not, no certificate can contain it."""


@dataclass(frozen=True)
class Recovery:
    """From anywhere in the set, each state is within its `bounds` after `seconds`, and V is at most `level`."""

    seconds: float
    level: float
    bounds: dict[str, list[float]]


@dataclass(frozen=True, repr=False)
class Certified:
    """A proved certificate, with the figures that docs/certify.md explains. It prints as its summary."""

    certificate: Certificate
    volume: float
    volume_error: float
    coverage: float
    coverage_error: float
    least_coverage: float | None
    equilibrium: dict[str, float] | None
    reach: dict[str, list[float]] | None
    simulated_reach: dict[str, list[float]] | None
    final_bounds: list[list[float]] | None
    recovery: Recovery | None
    primary_share: float | None
    limited_by: str
    blocked_by: list[str]
    blocked_at: dict[str, float] | None
    left_out: LeftOut | None
    boxes: int
    cut_short: bool
    """Whether the time limit or Ctrl-C changed what the run did."""
    summary: str

    def __repr__(self) -> str:
        return self.summary.rstrip()

    def _repr_html_(self) -> str:
        return card(self.summary, self.certificate._svg())


@dataclass(frozen=True)
class Report:
    """How a proof ended. It is true only if the certificate is proved."""

    result: Literal["proved", "refuted", "undecided"]
    boxes: int
    obligation: str | None = None
    reason: str | None = None
    state: list[float] | None = None
    """The counterexample, or the place where the proof stuck."""
    parameters: list[float] | None = None
    receipts: tuple[str, ...] = field(default=(), repr=False)
    """Those that a proof in pieces trusts."""

    def __bool__(self) -> bool:
        return self.result == "proved"


def certify(
    system: System,
    *,
    trap: bool = False,
    method: Literal["default", "paper", "quadratic", "optimized-quadratic"] = "default",
    start: Certificate | None = None,
    contain: Sequence[Mapping[str, tuple[float, float]]] = (),
    contain_states: ArrayLike | None = None,
    seed: int = 0,
    time: float | None = None,
    threads: int | None = None,
    progress: bool | Listener = True,
) -> Certified:
    """Learns V and proves a basin or a trap for it. After Ctrl-C, or `time` seconds, it returns the best set so far.

    `start` is an earlier certificate to learn from. The set should `contain` these boxes, in which other states are at
    the equilibrium, and `contain_states`: `left_out` tells if it does not.
    """
    boxes: Sequence[Mapping[str, tuple[float, float]]] = [contain] if isinstance(contain, Mapping) else contain
    if unknown := {name for box in boxes for name in box}.difference(system.states):
        raise ValueError(f"no state is called {min(unknown)!r}; there are {', '.join(system.states)}")
    request = {
        "method": method,
        "trap": trap,
        "start": start and bytes(start),
        "boxes": [[box.get(name) for name in system.states] for box in boxes],
        "states": [] if contain_states is None else as_states(contain_states, system.states).ravel(),
        "seed": seed,
        "time": time,
        "threads": threads or 0,
    }
    with listener(progress) as show:
        data, fields, summary = _native.certify(system._model, request, show)
    left_out = fields["left_out"] and LeftOut(**{**fields["left_out"], "example": _place(fields["left_out"]["example"])})
    fields.update(certificate=Certificate(data), summary=summary, left_out=left_out, blocked_at=_place(fields["blocked_at"]))
    fields["recovery"] = fields["recovery"] and Recovery(**fields["recovery"])
    return Certified(**{name: fields[name] for name in Certified.__dataclass_fields__})


def verify(
    certificate: Certificate, *, time: float | None = None, threads: int | None = None, progress: bool | Listener = True
) -> Report:
    """Proves a certificate again, from its bytes alone."""
    with listener(progress) as show:
        return _report(_native.verify(bytes(certificate), time, threads or 0, show))


def verify_piece(
    certificate: Certificate, piece: int, pieces: int, *, time: float | None = None, threads: int | None = None
) -> str | Report:
    """Proves one of so many pieces, from 1. Returns the text of its receipt, or else the report of its failure."""
    result = _native.verify_piece(bytes(certificate), (piece, pieces), time, threads or 0, lambda _: None)
    return result if isinstance(result, str) else _report(result)


def combine(certificate: Certificate, receipts: Iterable[str]) -> Report:
    """The proof, if there is one receipt for each of its pieces. It trusts that this verifier wrote each."""
    receipts = tuple(receipts)
    return _report(_native.combine(bytes(certificate), list(receipts)), receipts)


def _report(fields: dict[str, Any], receipts: tuple[str, ...] = ()) -> Report:
    outcome = fields["outcome"]
    point = outcome.pop("point", None) or {}
    return Report(**outcome, **point, boxes=fields["boxes"], receipts=receipts)


def _place(coordinates: list[dict[str, Any]] | None) -> dict[str, float] | None:
    return None if coordinates is None else {each["name"]: each["value"] for each in coordinates}
