"""A certificate: its verdicts, its exports and its pictures."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from .display import card
from .system import System

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_Answer = TypeVar("_Answer", bound=np.generic)
_GRID = 400


class Certificate:
    """A claim with all that its proof needs. Holding one says nothing of its truth: `verify` does.

    States are given along an array's last axis, in the order of `states`, or as a table with those columns. They are
    rounded to float32, as a device holds them. An array of float32 or float64 is not copied.
    """

    def __init__(self, data: bytes) -> None:
        self._data = bytes(data)
        text, centre = _native.describe(self._data)
        fields = json.loads(text)
        self.name: str = fields["name"]
        self.claim: Literal["basin", "trap"] = fields["claim"]
        self.states: tuple[str, ...] = tuple(state["name"] for state in fields["states"])
        self.units: tuple[str, ...] = tuple(state["unit"] for state in fields["states"])
        self.ranges: NDArray[np.float64] = np.array([state["range"] for state in fields["states"]])
        self.centre: NDArray[np.float64] = np.array(centre)
        """A basin's equilibrium, or a state in a trap."""
        self.c_max: float = fields["c_max"]
        self.c_min: float | None = fields.get("c_min")
        self.period: float | None = fields["period"]
        self.fingerprint = int(fields["fingerprint"], 16)

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Certificate:
        return cls(_native.read_certificate(path))

    def save(self, path: str | PathLike[str]) -> None:
        _native.write(path, self._data)

    def __bytes__(self) -> bytes:
        return self._data

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Certificate) and self._data == other._data

    def __hash__(self) -> int:
        return hash(self._data)

    def differences(self, system: System) -> list[str]:
        """How the loop that it is for differs from `system`; nothing if they are the same."""
        return _native.differences(self._data, system._model)

    def check(self, states: ArrayLike) -> NDArray[np.bool_]:
        """Whether each state is in the proved set, exactly as the device says. One with a NaN is not."""
        return self._each(states, partial(_native.test, inner=False))

    def reached(self, states: ArrayLike) -> NDArray[np.bool_]:
        """Whether each state is in a trap's inner set. Never true of a basin."""
        return self._each(states, partial(_native.test, inner=True))

    def margin(self, states: ArrayLike) -> NDArray[np.float32]:
        """How far V is below `c_max`, after allowing for rounding; NaN outside."""
        return self._each(states, partial(_native.evaluate, what="margin"))

    def value(self, states: ArrayLike) -> NDArray[np.float32]:
        """V."""
        return self._each(states, partial(_native.evaluate, what="value"))

    def v_dot(self, states: ArrayLike) -> NDArray[np.float32]:
        """dV/dt by the model; for a digital controller, V's change in a tick over the period. NaN where undefined."""
        return self._each(states, partial(_native.evaluate, what="v_dot"))

    def _each(self, states: Any, answer: Callable[..., NDArray[_Answer]]) -> NDArray[_Answer]:
        array = as_states(states, self.states)
        return answer(self._data, array.reshape(-1, len(self.states))).reshape(array.shape[:-1])

    def export(
        self,
        format: Literal["bin", "c", "rust", "hex", "integer", "plain-c", "json", "smt2"],
        path: str | PathLike[str] | None = None,
        *,
        dynamics: bool | None = None,
        prefix: str | None = None,
        address: int | None = None,
    ) -> bytes:
        """What `roacert export` gives, which is also written to any `path`.

        `dynamics` says whether firmware gets them; by default it does, unless they hold a network.
        `prefix` starts each name in C. Intel HEX needs the flash slot's `address`.
        """
        if (format == "hex") != (address is not None) or (prefix is not None and format not in ("c", "plain-c")):
            raise ValueError("`address` is for the format hex, which needs it, and `prefix` is for c and plain-c")
        contents = _native.export(self._data, format, dynamics, prefix, address or 0)
        if path is not None:
            _native.write(path, contents)
        return contents

    def plot(
        self, path: str | PathLike[str], plane: tuple[str, str] | None = None, at: Mapping[str, float] | None = None
    ) -> None:
        """Writes the picture of `roacert plot`, as .svg or .png. The other states are `at` these values or `centre`."""
        fixed = [(self._index(name), value) for name, value in (at or {}).items()]
        _native.write(path, _native.picture(self._data, path, plane and [*map(self._index, plane)] or None, fixed))

    def draw(
        self, axes: Axes, plane: tuple[str, str] | None = None, at: Mapping[str, float] | None = None, **style: Any
    ) -> None:
        """Fills the proved set in the plane of two states, by default the first. `style` goes to `Axes.contourf`."""
        names = plane or self.states[:2]
        if len(set(names)) != 2 or set(names) & set(at or {}):
            raise ValueError("drawing needs two different states, neither of which is fixed by `at`")
        across, up = map(self._index, names)
        grid = np.tile(self.centre, (_GRID, _GRID, 1))
        for name, value in (at or {}).items():
            grid[..., self._index(name)] = value
        ticks = np.linspace(self.ranges[:, 0], self.ranges[:, 1], _GRID)
        grid[..., across], grid[..., up] = np.meshgrid(ticks[:, across], ticks[:, up])
        in_ranges = ((self.ranges[:, 0] <= grid) & (grid <= self.ranges[:, 1])).all(axis=-1)
        values = np.ma.masked_where(~in_ranges, self.value(grid))
        style = {"colors": "C0", "alpha": 0.4, **style}
        axes.contourf(grid[..., across], grid[..., up], values, levels=[-np.inf, self.c_max], **style)
        labels = (f"{self.states[i]} ({self.units[i]})" if self.units[i] else self.states[i] for i in (across, up))
        axes.set(**dict(zip(["xlabel", "ylabel"], (label.replace("$", r"\$") for label in labels))))

    def _index(self, name: str) -> int:
        if name not in self.states:
            raise ValueError(f"no state is called {name!r}; there are {', '.join(self.states)}")
        return self.states.index(name)

    def __repr__(self) -> str:
        return f"<certificate of a {self.claim} for {self.name}, in {', '.join(self.states)}: {len(self._data)} bytes>"

    def _svg(self) -> bytes:
        # Every pair of many states would take long, and be too small to read.
        return _native.picture(self._data, "picture.svg", [0, 1] if len(self.states) > 4 else None, [])

    def _repr_html_(self) -> str:
        return card(repr(self), self._svg())


def as_states(states: Any, names: tuple[str, ...]) -> NDArray[np.floating]:
    """An array of floats that the library can read in place."""
    if hasattr(states, "columns"):
        states = states[list(names)]
    array = np.ma.filled(states.astype(float), np.nan) if np.ma.isMaskedArray(states) else np.asarray(states)
    if array.shape[-1:] != (len(names),) or array.dtype.kind not in "fiu":
        raise ValueError(f"the last axis must hold the real numbers {', '.join(names)}, not {array.shape} {array.dtype}")
    return np.require(array, np.float32 if array.dtype == np.float32 else np.float64, "A")
