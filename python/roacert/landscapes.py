"""Potential landscapes, which docs/landscape.md explains. Nothing about them is proved."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from . import _native
from .display import Listener, card, listener
from .system import System


@dataclass(frozen=True)
class Region:
    """A valley about an equilibrium or a cycle."""

    bottom: list[float]
    floor: float
    level: float
    joins_at: float | None
    extent: list[list[float]]
    share: float
    at_edge: bool


@dataclass(frozen=True, eq=False)
class Landscape:
    """A function phi that falls along the flow. `phi[i, j]` is its value at the state `(axes[0][i], axes[1][j])`."""

    regions: list[Region]
    rising_share: float
    axes: list[NDArray[np.float64]] = field(repr=False)
    phi: NDArray[np.float64] = field(repr=False)
    phi_dot: NDArray[np.float64] = field(repr=False)
    svg: bytes = field(repr=False)

    def _repr_html_(self) -> str:
        return card(f"low-potential regions: {len(self.regions)}", self.svg)


def landscape(
    system: System, *, seed: int = 0, threads: int | None = None, progress: bool | Listener = True
) -> Landscape:
    with listener(progress) as show:
        fields, ranges, side, phi, phi_dot, svg = _native.landscape(system._model, seed, threads or 0, show)
    axes, shape = [np.linspace(low, high, side) for low, high in ranges], [side] * len(ranges)
    regions = [Region(**region) for region in fields["regions"]]
    return Landscape(regions, fields["rising_share"], axes, phi.reshape(shape), phi_dot.reshape(shape), svg)
