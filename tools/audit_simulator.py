"""The audits' own reader and simulator of system files, in NumPy. It shares no code and no integrator with roacert.

It reads scalar expressions, and no vectors, matrices, tables or delays of several ticks. Networks need the `onnx` package.
Lengths are in widths of the ranges.
A state is lost only when it leaves the ranges, breaks a constraint or is seen to settle elsewhere. One that takes
too many steps is undecided.
"""

import itertools
import math
import re
import sys
import tomllib
from collections.abc import Callable
from enum import IntEnum
from functools import reduce
from graphlib import TopologicalSorter
from pathlib import Path
from types import CodeType

import numpy as np

States = np.ndarray  # one row a state variable, one column a sample
# The rates at some states, given their held values.
Field = Callable[[States, States], States]

BUILTINS = {"__builtins__": {}} | {f"_{name}": value for name, value in {
    "pi": np.pi, "π": np.pi, "sin": np.sin, "cos": np.cos, "tan": np.tan,
    "cot": lambda x: 1 / np.tan(x), "sec": lambda x: 1 / np.cos(x), "csc": lambda x: 1 / np.sin(x),
    "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan, "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh,
    "exp": np.exp, "sigmoid": lambda x: 0.5 + 0.5 * np.tanh(x / 2), "sqrt": np.sqrt, "hypot": np.hypot,
    "ln": np.log, "log": lambda x, base=np.e: np.log(x) / np.log(base), "log2": np.log2, "log10": np.log10,
    "abs": np.abs, "min": lambda *x: reduce(np.minimum, x), "max": lambda *x: reduce(np.maximum, x), "clamp": np.clip,
}.items()}  # fmt: skip

DORMAND_PRINCE = [
    [1 / 5],
    [3 / 40, 9 / 40],
    [44 / 45, -56 / 15, 32 / 9],
    [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729],
    [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656],
    [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
]
DORMAND_PRINCE_ERROR = [71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40]
LONGEST_MOVE = 0.01  # so that no step jumps an obstacle or an excursion from the ranges
RANGE_SLACK = 1e-6  # a state that creeps up to the end of its range passes it by the error of a step
STIFFNESS_CHECK = 40  # the steps between two choices of the method
MOST_STEPS = 300_000
# A loop with more ticks than this in its slowest time constant is followed as a flow, after this many exact ticks.
MANY_TICKS, EXACT_TICKS = 5000, 200


class End(IntEnum):
    UNDECIDED = 0
    ARRIVED = 1
    ESCAPED = 2
    SETTLED = 3


def compiled(expression: str | float) -> CodeType:
    """Names get a leading underscore, so that `lambda` is a name like any other."""
    source = re.sub(r"(?<![\w.])(?=[^\W\d])", "_", str(expression)).replace("^", "**")
    return compile(source, "<system>", "eval")


def number(expression: str | float) -> float:
    return float(eval(compiled(expression), dict(BUILTINS)))


def read_system(path: Path) -> dict:
    """The file's tables. Each network becomes a function, and its outputs become signals that call it."""
    spec = tomllib.loads(path.read_text())
    for name, network in spec.get("networks", {}).items():
        from audit_network import Network

        spec.setdefault("calls", {})[f"_{name}_call"] = Network(path.parent / network["file"])
        signals = spec.setdefault("signals", {})
        signals[name] = f"{name}_call({', '.join(network['inputs'])})"
        signals |= {output: f"{name}[{row}]" for row, output in enumerate(network["outputs"])}
    return spec


def ranged_parameters(spec: dict) -> dict[str, list[float]]:
    return {k: [number(e) for e in v["range"]] for k, v in spec.get("parameters", {}).items() if isinstance(v, dict)}


def rounded(name: str, value: float, error: float) -> dict[str, float]:
    """A figure and its standard error, both rounded to the first digit of that error."""
    decimals = -math.floor(math.log10(max(error, 1e-9 * value)))
    return {name: round(value, decimals), f"{name}_error": round(error, decimals)}


def share(name: str, hits: int, samples: int, whole: float = 1.0) -> dict[str, float]:
    """A sampled share of `whole`."""
    doubt = (hits + 1) / (samples + 2)
    return rounded(name, float(whole * hits / max(samples, 1)), whole * math.sqrt(doubt * (1 - doubt) / max(samples, 1)))


class Plant:
    """A system file at one choice of its ranged parameters."""

    def __init__(self, spec: dict, chosen: dict[str, float]) -> None:
        if {"disturbances", "setpoints"} & set(spec) or any("error" in state for state in spec["states"]):
            sys.exit("this audit knows no disturbances, errors or setpoints: see docs/testing.md for one that does")
        written = spec.get("parameters", {}) | chosen | spec.get("signals", {})
        code = {f"_{name}": compiled(text) for name, text in written.items()}
        order = TopologicalSorter({name: c.co_names for name, c in code.items()}).static_order()
        self.definitions = [(name, code[name]) for name in order if name in code]
        self.functions = BUILTINS | spec.get("calls", {})
        self.constraints = [compiled(text) for text in spec.get("constraints", [])]

        sampling = spec.get("sampling", {})
        self.period = number(sampling["period"]) if sampling else 0.0
        self.held = [signal if isinstance(signal, str) else signal["name"] for signal in sampling.get("held", [])]
        self.own = [state["name"] for state in spec["states"]]
        variables = spec["states"] + (sampling["held"] if sampling.get("delay") else [])
        self.names = [variable["name"] for variable in variables]
        self.rates = [compiled(spec.get("dynamics", {}).get(name, 0)) for name in self.own]
        self.updates = [compiled(spec.get("updates", {}).get(name, name)) for name in self.own]
        self.holds = [compiled(name) for name in self.held]

        ranges = np.array([[number(end) for end in v["range"]] for v in variables])
        self.low, self.high = ranges[:, :1], ranges[:, 1:]
        self.width = self.high - self.low
        self.guess = np.array([[number(v.get("equilibrium", 0))] for v in variables])

    @classmethod
    def corners(cls, spec: dict) -> list["Plant"]:
        ranged = ranged_parameters(spec)
        return [cls(spec, dict(zip(ranged, ends))) for ends in itertools.product(*ranged.values())]

    def evaluate(self, expressions: list[CodeType], x: States, held: States | tuple = ()) -> np.ndarray:
        values = np.empty((len(expressions), x.shape[1]))
        if expressions:
            scope = self.functions | {f"_{n}": v for n, v in [*zip(self.own, x), *zip(self.held, held)]}
            for name, code in self.definitions:
                if name not in scope:
                    scope[name] = eval(code, scope)
            for row, code in zip(values, expressions):
                row[:] = eval(code, scope)
        return values

    def length(self, vectors: States) -> np.ndarray:
        return np.abs(vectors / self.width[: len(vectors)]).max(axis=0)

    def allowed(self, x: States, held: States | tuple = ()) -> np.ndarray:
        low, high, slack = self.low[: len(x)], self.high[: len(x)], RANGE_SLACK * self.width[: len(x)]
        within = np.all((x >= low - slack) & (x <= high + slack), axis=0)
        return within & np.all(self.evaluate(self.constraints, x, held), axis=0)

    def velocity(self, x: States, held: States) -> States:
        return self.evaluate(self.rates, x, held)

    def tick(self, x: States, tolerance: float) -> tuple[States, np.ndarray]:
        """The states one period later, and whether they were allowed all the way."""
        own, pending = x[: len(self.own)], x[len(self.own) :]
        computed = self.evaluate(self.holds, own)
        paths = Paths(self, self.velocity, self.evaluate(self.updates, own), pending if len(pending) else computed)
        paths.step[:] = self.period
        allowed, later = self.allowed(x), np.full(own.shape, np.nan)
        while paths.index.size:
            paths.step = np.minimum(paths.step, self.period - paths.time)
            moved = self.length(paths.x - own[:, paths.index])
            blocked = paths.attempt(tolerance, moved + 1e-9)
            allowed[paths.index] &= self.allowed(paths.x, paths.held) & ~blocked
            done = paths.time >= (1 - 1e-12) * self.period
            later[:, paths.index[done]] = paths.x[:, done]
            paths.keep(~(done | blocked))
        return (np.vstack([later, computed]) if len(pending) else later), allowed

    def motion(self, x: States) -> States:
        """The velocity, or the mean velocity over a period."""
        return (self.tick(x, 1e-8)[0] - x) / self.period if self.period else self.velocity(x, x[:0])

    def typical_time(self) -> float:
        speeds = self.length(self.motion(self.low + self.width * np.random.default_rng(0).random((len(self.low), 200))))
        return float(1 / np.median(speeds[speeds > 0]))

    def follow(
        self, x: States, slowest: float, rest: States | None = None, radius: float = 0.0, tolerance: float = 1e-6
    ) -> tuple[np.ndarray, States]:
        """Each state's End and its last state. It arrives within `radius` of `rest`. `slowest` is a time constant."""

        def through_ticks(x: States, _: States) -> States:
            """Half a tick back, the mean velocity is that of a flow through the ticks, to second order in the period."""
            return self.motion(x - 0.5 * self.period * self.motion(x))

        ends, last = np.full(x.shape[1], End.UNDECIDED), x.copy()
        paths = Paths(self, through_ticks if self.period else self.velocity, x, x[:0])
        paths.step[:] = 1e-3 * slowest
        windows, lost = Windows(x, 5 * slowest), ~self.allowed(x)
        for count in range(MOST_STEPS):
            distance = np.ones(paths.index.size) if rest is None else self.length(paths.x - rest)
            settled = windows.settled(paths.x, paths.time, distance * self.width)
            end = np.select([lost, distance < radius, settled], [End.ESCAPED, End.ARRIVED, End.SETTLED], End.UNDECIDED)
            if end.any() or count == MOST_STEPS - 1:
                ends[paths.index], last[:, paths.index] = end, paths.x
                going = end == End.UNDECIDED
                paths.keep(going)
                windows.keep(going)
                distance = distance[going]
            if not paths.index.size:
                break
            if self.period and (count < EXACT_TICKS or slowest < MANY_TICKS * self.period):
                paths.x, allowed = self.tick(paths.x, 100 * tolerance)
                paths.time, paths.rate, lost = paths.time + self.period, None, ~allowed
            else:
                paths.step = np.minimum(paths.step, np.maximum(paths.time, slowest))
                lost = paths.attempt(tolerance, distance) | ~self.allowed(paths.x)
        return ends, last


def jacobians(function: Callable[[States], States], x: States, nudges: np.ndarray) -> np.ndarray:
    """One matrix for each sample, by central differences."""
    steps = [np.eye(len(x))[:, [j]] * nudges for j in range(len(x))]
    columns = [(function(x + step) - function(x - step)) / (2 * step[j]) for j, step in enumerate(steps)]
    return np.nan_to_num(np.stack(columns, axis=1).transpose(2, 0, 1), posinf=0, neginf=0)


class Paths:
    """Solutions under way, each with its own step length and its own method."""

    def __init__(self, plant: Plant, field: Field, x: States, held: States) -> None:
        count = x.shape[1]
        self.plant, self.field, self.x, self.held, self.attempts = plant, field, x, held, 0
        self.index, self.time, self.step = np.arange(count), np.zeros(count), np.zeros(count)
        self.stiff = np.zeros(count, bool)
        self.rate: States | None = None

    def keep(self, chosen: np.ndarray) -> None:
        for name in ["x", "held", "index", "time", "step", "stiff"] + ["rate"] * (self.rate is not None):
            setattr(self, name, getattr(self, name)[..., chosen])

    def attempt(self, tolerance: float, size: np.ndarray) -> np.ndarray:
        """Tries a step with an error under `tolerance * size`. Returns where the dynamics are undefined just ahead."""
        length, rate = self.plant.length, self.field(self.x, self.held) if self.rate is None else self.rate
        nudges = 1e-6 * size * self.plant.width[: len(self.x)] + 1e-11 * np.abs(self.x)
        self.attempts += 1
        if self.attempts % STIFFNESS_CHECK == 0:
            slopes = jacobians(lambda x: self.field(x, self.held), self.x, nudges)
            self.stiff = self.step * np.abs(np.linalg.eigvals(slopes)).max(axis=1) > 2

        if self.stiff.any():
            ahead, rate_ahead, error = np.empty((3, *self.x.shape))
            for chosen in (part for part in [self.stiff, ~self.stiff] if part.any()):
                start = self.x[:, chosen], rate[:, chosen], self.held[:, chosen], self.step[chosen]
                result = self.rosenbrock(*start, nudges[:, chosen]) if chosen is self.stiff else self.explicit(*start)
                ahead[:, chosen], rate_ahead[:, chosen], error[:, chosen] = result
        else:
            ahead, rate_ahead, error = self.explicit(self.x, rate, self.held, self.step)

        # Rosenbrock's is the error of the result itself, where Dormand and Prince's is that of a rougher one.
        move = length(ahead - self.x)
        excess = length(error) / (tolerance * np.where(self.stiff, 30, 1) * (size + move))
        shrinkage = np.maximum(excess ** np.where(self.stiff, 1 / 3, 1 / 5) / 0.85, move / LONGEST_MOVE)
        good = (excess <= 1) & (move <= 2 * LONGEST_MOVE)
        stuck = np.isnan(excess) & ~(self.step * length(rate) > 1e-12 * size) | (self.step < 1e-14 * self.time)
        self.x, self.rate = np.where(good, ahead, self.x), np.where(good, rate_ahead, rate)
        self.time = self.time + good * self.step
        self.step = self.step / np.clip(np.nan_to_num(shrinkage, nan=5), 0.25, 5)
        return stuck & ~good

    def explicit(self, x: States, rate: States, held: States, step: np.ndarray) -> tuple[States, States, States]:
        """Dormand and Prince's pair of orders five and four: the state ahead, its rate and its error."""
        stages = np.empty((7, *x.shape))
        stages[0], flat = rate, stages.reshape(7, -1)
        for count, weights in enumerate(DORMAND_PRINCE, start=1):
            ahead = x + step * (weights @ flat[:count]).reshape(x.shape)
            stages[count] = self.field(ahead, held)
        return ahead, stages[6], step * (DORMAND_PRINCE_ERROR @ flat).reshape(x.shape)

    def rosenbrock(
        self, x: States, rate: States, held: States, step: np.ndarray, nudges: np.ndarray
    ) -> tuple[States, States, States]:
        """The same by Shampine and Reichelt's L-stable formula of order two."""
        slopes = jacobians(lambda x: self.field(x, held), x, nudges)
        inverse = np.linalg.inv(np.eye(len(x)) - (step / (2 + math.sqrt(2)))[:, None, None] * slopes)

        def solve(right: States) -> States:
            return np.einsum("sij,js->is", inverse, right)

        first = solve(rate)
        halfway = self.field(x + 0.5 * step * first, held)
        second = solve(halfway - first) + first
        ahead = x + step * second
        rate_ahead = self.field(ahead, held)
        third = solve(rate_ahead - (6 + math.sqrt(2)) * (second - halfway) - 2 * (first - rate))
        return ahead, rate_ahead, step / 6 * (first - 2 * second + third)


class Windows:
    """Each variable's least and greatest value in windows of time that double in length.

    A drift, however slow, moves them further in each window. A state that has settled moves them little, and no further.
    """

    def __init__(self, x: States, first_end: float) -> None:
        self.end = np.full(x.shape[1], first_end)
        self.bounds = np.stack([x, x])
        self.earlier, self.change = np.full_like(self.bounds, np.nan), np.full_like(x, np.nan)

    def keep(self, chosen: np.ndarray) -> None:
        for name in ["end", "bounds", "earlier", "change"]:
            setattr(self, name, getattr(self, name)[..., chosen])

    def settled(self, x: States, time: np.ndarray, size: np.ndarray) -> np.ndarray:
        np.minimum(self.bounds[0], x, out=self.bounds[0])
        np.maximum(self.bounds[1], x, out=self.bounds[1])
        over = time >= self.end
        if not over.any():
            return over
        swing, change = self.bounds[1] - self.bounds[0], np.abs(self.bounds - self.earlier).max(axis=0)
        rounding = 1e-14 * (size + np.abs(x))
        little = self.change <= 2e-3 * swing + 1e-6 * size + rounding
        calm = little & (change <= np.maximum(self.change, 2e-4 * swing + rounding))
        self.change, self.earlier = np.where(over, change, self.change), np.where(over, self.bounds, self.earlier)
        self.bounds, self.end = np.where(over, x, self.bounds), np.where(over, 2 * time, self.end)
        return over & calm.all(axis=0)
