"""Runs a NumPy function on traced states, and writes what it did as a system file's expressions."""

import functools
import sysconfig
import threading
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .errors import TraceError
from .traced import (
    ATOM,
    FUNCTIONS,
    PAIRWISE,
    SUM,
    Inference,
    Traced,
    Untraceable,
    apply,
    call,
    each,
    traced,
)

# A longer expression gets a name, which also keeps its nesting within the system file's limit.
LONGEST = 100
MOST_UNKNOWNS = 8

_tracing = threading.RLock()


def _solve(matrix: Any, side: Any) -> Any:
    """By Cramer's rule, since pivoting would branch. It is undefined just where the matrix is singular."""
    matrix, side = np.asarray(matrix, dtype=object), np.asarray(side, dtype=object)
    size = len(matrix)
    if matrix.shape != (size, size) or size > MOST_UNKNOWNS:
        raise Untraceable(f"only a square matrix of up to {MOST_UNKNOWNS} rows can be inverted")

    @functools.cache
    def minor(rows: tuple[int, ...], columns: tuple[int, ...]) -> Any:
        total: Any = 0 if rows else 1
        for place, column in enumerate(columns):
            term = matrix[rows[0], column] * minor(rows[1:], columns[:place] + columns[place + 1 :])
            total = total - term if place % 2 else total + term
        return total

    whole = tuple(range(size))
    others = [whole[:place] + whole[place + 1 :] for place in whole]
    cofactors = [[-minor(others[j], others[i]) if (i + j) % 2 else minor(others[j], others[i]) for j in whole] for i in whole]
    return np.array(cofactors, dtype=object) @ side / minor(whole, whole)


def _clip(value: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    def clamp(x: Any, low: Any, high: Any) -> Any:
        low, high = (None if isinstance(end, float) and np.isinf(end) else end for end in (low, high))
        if low is not None and high is not None:
            return call("clamp", x, low, high)
        return call("max", x, low) if low is not None else call("min", x, high) if high is not None else x

    return each(clamp, value, min if a_min is None else a_min, max if a_max is None else a_max)


def _interp(x: Any, xp: Any, fp: Any) -> Any:
    table = [Traced(f"[{', '.join('{}' for _ in row)}]", tuple(map(traced, row)), (SUM,) * len(row)) for row in (xp, fp)]
    return each(lambda value: call("interp", value, *table), x)


def _holds_traced(values: Any) -> bool:
    if isinstance(values, np.ndarray):
        return bool(values.dtype == object)
    return any(map(_holds_traced, values)) if isinstance(values, list | tuple) else isinstance(values, Traced)


class _Stand:
    """Takes the place of one of NumPy's functions, for the calls of one thread that `applies` to."""

    def __init__(self, original: Any, applies: Callable[..., bool], instead: Callable[..., Any]) -> None:
        self.original, self.applies, self.instead, self.thread = original, applies, instead, threading.get_ident()

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        is_ours = threading.get_ident() == self.thread and self.applies(*arguments, **options)
        return (self.instead if is_ours else self.original)(*arguments, **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original, name)


@contextmanager
def _numpy_for_tracing() -> Iterator[None]:
    """NumPy has no hook for a new array that is filled later, nor for a plain array that holds traced numbers."""

    def is_traced(*arguments: Any, **_: Any) -> bool:
        return _holds_traced(arguments)

    def is_blank(shape: Any, dtype: Any = None, **options: Any) -> bool:
        return dtype in (None, float) and not options

    def elementwise(function: np.ufunc) -> Callable[..., Any]:
        return lambda *operands, **options: apply(function, "__call__", operands, options)

    stands: list[tuple[Any, str, Callable[..., bool], Callable[..., Any]]] = [
        (np, "zeros", is_blank, lambda shape, dtype=None: np.full(shape, 0.0, dtype=object)),
        (np, "empty", is_blank, lambda shape, dtype=None: np.full(shape, None, dtype=object)),
        (np, "clip", is_traced, _clip),
        (np, "interp", is_traced, _interp),
        (np, "where", is_traced, lambda *operands: each(lambda *values: call("where", *values), *operands)),
        (np.linalg, "solve", is_traced, _solve),
        (np.linalg, "inv", is_traced, lambda matrix: _solve(matrix, np.eye(len(matrix)))),
        (np.linalg, "norm", is_traced, lambda x: call("sqrt", sum(each**2 for each in np.ravel(x)))),
        *((np, name, is_traced, elementwise(getattr(np, name))) for name in [*FUNCTIONS.split(), *PAIRWISE]),
    ]
    with _tracing:
        originals = [(module, name, getattr(module, name)) for module, name, _, _ in stands]
        try:
            for module, name, applies, instead in stands:
                setattr(module, name, _Stand(getattr(module, name), applies, instead))
            yield
        finally:
            for module, name, original in originals:
                setattr(module, name, original)


def run(function: Callable[..., Any], *arguments: Any) -> list[Any]:
    """The function's results as one list. What can't be traced is blamed on the innermost line of the user's own."""
    try:
        with _numpy_for_tracing():
            results = np.ravel(np.asarray(function(*arguments), dtype=object))
        # A list may hold arrays of one element, as `K @ x` gives.
        return [element for result in results for element in np.ravel(np.asarray(result, dtype=object))]
    except (Untraceable, TypeError, ValueError) as error:
        cause = error.__cause__ if isinstance(error.__cause__, Untraceable) else error
        mend = str(cause) if isinstance(cause, Untraceable) else f"{cause}. docs/python.md lists what can be traced"
        libraries = [Path(__file__).parent, *(Path(sysconfig.get_path(kind)) for kind in ("stdlib", "purelib", "platlib"))]
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if not any(map(Path(frame.filename).is_relative_to, libraries))]
        file, line, _, code = (own or frames)[-1]
        raise TraceError(f"{file}, line {line}: {mend}\n    {code}", mend, file, line) from None


class Writer:
    """Writes traced expressions. A part that is used twice, or is long, becomes a signal."""

    def __init__(self, roots: list[Traced], taken: set[str]) -> None:
        self.signals: dict[str, str] = {}
        self.networks: dict[str, dict[str, Any]] = {}
        self._taken = set(taken)
        self._texts: dict[int, tuple[str, int]] = {}
        order, uses = _in_order(roots)
        for node in order:
            self._write(node, is_shared=uses[id(node)] > 1)

    def text(self, node: Traced) -> str:
        return self._texts[id(node)][0]

    def _name(self, stem: str, first: str) -> str:
        names = (f"{stem}{number}" for number in range(1, len(self._taken) + 2))
        name = first if first not in self._taken else next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return name

    def _write(self, node: Traced, is_shared: bool) -> None:
        written = [self._texts[id(operand)] for operand in node.operands]
        parts = [text if binding >= need else f"({text})" for (text, binding), need in zip(written, node.needs)]
        text, binding = node.layout.format(*parts), node.binding
        if isinstance(node, Inference) and node.policy:
            text = self._name(node.policy.name, node.policy.name)
            outputs = [self._name(f"{text}_out", f"{text}_out1") for _ in range(node.policy.outputs)]
            self.networks[text] = {"file": str(node.policy.file), "inputs": parts, "outputs": outputs}
        elif type(node) is Traced and node.operands and (is_shared or len(text) > LONGEST):
            name = self._name("term", f"term{len(self.signals) + 1}")
            self.signals[name], text, binding = text, name, ATOM
        self._texts[id(node)] = (text, binding)


def _in_order(roots: list[Traced]) -> tuple[list[Traced], Counter[int]]:
    """Each node after its operands, and how often each is read. A long sum is deeper than Python may recurse."""
    order, uses, pending = [], Counter[int](), [(root, False) for root in reversed(roots)]
    while pending:
        node, is_ready = pending.pop()
        if is_ready:
            order.append(node)
            continue
        uses[id(node)] += 1
        if uses[id(node)] == 1:
            pending += [(node, True), *((operand, False) for operand in reversed(node.operands))]
    return order, uses
