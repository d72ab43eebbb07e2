"""Stand-ins for numbers, which record what a NumPy function does to them."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

BRANCH = "a model can't branch on a state. Write np.clip, np.minimum, np.maximum or abs, or np.where or np.sign for a switch"
FLOAT = "this needs a plain float. Write NumPy's function in place of math's, and leave out float() and dtype=float"

# Precedence, from the loosest.
CONDITION, SUM, PRODUCT, SIGN, POWER, ATOM = range(6)
# NumPy's functions that the system file has under the same name.
FUNCTIONS = """sin cos tan arcsin arccos arctan sinh cosh tanh exp log log2 log10 sqrt fabs deg2rad rad2deg radians degrees
    sign floor ceil rint logical_not"""
PAIRWISE = ["hypot", "minimum", "maximum", "fmin", "fmax", "arctan2", "copysign", "heaviside", "logical_and", "logical_or"]


class Untraceable(Exception):
    """Holds the mend. It is no TypeError or ValueError, which NumPy would replace by its own."""


@dataclass(frozen=True, eq=False, repr=False)
class Traced:
    """An expression: `layout` has a `{}` for each operand, which must bind at least as tightly as `needs` says."""

    layout: str
    operands: tuple[Traced, ...] = ()
    needs: tuple[int, ...] = ()
    binding: int = ATOM

    def __repr__(self) -> str:
        return self.layout if not self.operands else "<traced expression>"

    def __bool__(self) -> NoReturn:
        raise Untraceable(BRANCH)

    def __float__(self) -> NoReturn:
        raise Untraceable(FLOAT)

    def __index__(self) -> NoReturn:
        raise Untraceable("a state can't be an integer. Write np.floor or np.rint to round it, and np.interp for a table")

    __round__ = __floor__ = __ceil__ = __trunc__ = __index__

    def __mod__(self, other: Any) -> Any:
        return each(lambda a, b: call("mod", a, b), self, other)

    def __rmod__(self, other: Any) -> Any:
        return each(lambda a, b: call("mod", a, b), other, self)

    def __and__(self, other: Any) -> Any:
        return each(lambda a, b: call("logical_and", a, b), self, other)

    def __or__(self, other: Any) -> Any:
        return each(lambda a, b: call("logical_or", a, b), self, other)

    def __invert__(self) -> Traced:
        return call("logical_not", self)

    def __pos__(self) -> Traced:
        return self

    def __neg__(self) -> Traced:
        return Traced("-{}", (self,), (POWER,), SIGN)

    def __abs__(self) -> Traced:
        return call("abs", self)

    def __eq__(self, _: object) -> NoReturn:
        raise Untraceable(BRANCH)

    __hash__ = object.__hash__

    def fmod(self, _: Any) -> NoReturn:
        raise Untraceable("write `%`, whose remainder has the sign of the divisor")

    def conjugate(self) -> Traced:
        return self

    def __array_ufunc__(self, function: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        return apply(function, method, operands, options)


class Inequality(Traced):
    """A comparison. It keeps its form, as a constraint needs."""


class Vector(np.ndarray):
    """An array of expressions. A plain one would ask whether each of its comparisons is true."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(Vector)


@dataclass(frozen=True, eq=False, repr=False)
class Inference(Traced):
    """All the outputs of a network at its operands."""

    policy: Policy | None = None


def traced(value: Any) -> Traced:
    if isinstance(value, Traced):
        return value
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return traced(value.item())
    if not isinstance(value, numbers.Real | np.bool_) or not np.isfinite(float(value)):
        raise Untraceable(f"{value!r} is not a finite real number")
    text = repr(float(value) + 0.0).removesuffix(".0")
    return Traced(text, binding=SIGN if text.startswith("-") else ATOM)


def call(name: str, *operands: Any) -> Traced:
    return Traced(f"{name}({', '.join('{}' for _ in operands)})", tuple(map(traced, operands)), (CONDITION,) * len(operands))


def each(function: Callable[..., Any], *operands: Any) -> Any:
    """Element by element, as NumPy broadcasts."""
    return np.frompyfunc(function, len(operands), 1)(*(np.asarray(operand, dtype=object) for operand in operands))


def apply(function: np.ufunc, method: str, operands: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """One of NumPy's element-wise functions, with a traced operand."""
    name = function.__name__
    if method == "__call__" and not options and name in [*FUNCTIONS.split(), *PAIRWISE]:
        return each(lambda *values: call(name, *values), *operands)
    if any(output.dtype != object for output in options.get("out", ())):
        raise Untraceable("an array of floats can't take a state. Write `a = a + b` in place of `a += b`")
    if name in ("greater", "less", "greater_equal", "less_equal"):
        options = {**options, "dtype": object}
    # On an array of objects, NumPy uses Python's operators. Those of its own scalars would lead back here.
    return getattr(function, method)(*(np.asarray(operand).astype(object) for operand in operands), **options)


def _infix(sign: str, binding: int, needs: tuple[int, int], kind: type[Traced], swap: bool) -> Callable[..., Any]:
    def operate(own: Traced, other: Any) -> Any:
        if isinstance(other, np.ndarray) and other.ndim:
            return each(operate, own, other)
        a, b = (traced(other), traced(own)) if swap else (traced(own), traced(other))
        # Gain matrices are mostly zeros and ones.
        if (sign, a.layout) in [("*", "1"), (" + ", "0")] or (sign, b.layout) == ("*", "0"):
            return b
        if (sign, b.layout) in [("*", "1"), ("/", "1"), (" + ", "0"), (" - ", "0")] or (sign, a.layout) == ("*", "0"):
            return a
        return kind(f"{{}}{sign}{{}}", (a, b), needs, binding)

    return operate


for _name, _sign, _binding, _needs in [
    ("add", " + ", SUM, (SUM, PRODUCT)),
    ("sub", " - ", SUM, (SUM, PRODUCT)),
    ("mul", "*", PRODUCT, (PRODUCT, POWER)),
    ("truediv", "/", PRODUCT, (PRODUCT, POWER)),
    ("pow", "^", POWER, (ATOM, ATOM)),
]:
    setattr(Traced, f"__{_name}__", _infix(_sign, _binding, _needs, Traced, swap=False))
    setattr(Traced, f"__r{_name}__", _infix(_sign, _binding, _needs, Traced, swap=True))
for _name, _sign in [("le", " <= "), ("lt", " < "), ("ge", " >= "), ("gt", " > ")]:
    setattr(Traced, f"__{_name}__", _infix(_sign, CONDITION, (SUM, SUM), Inequality, swap=False))
    setattr(Vector, f"__{_name}__", lambda own, other, name=_name: each(getattr(operator, name), own, other))
# For an array of objects, NumPy calls the method of its function's name.
for _name in FUNCTIONS.split():
    setattr(Traced, _name, lambda own, name=_name: call(name, own))


class Policy:
    """The network in an ONNX file, for a traced function to call with its inputs. It gives an array of `outputs`."""

    def __init__(self, file: str | PathLike[str], outputs: int = 1, name: str = "policy") -> None:
        self.file, self.outputs, self.name = Path(file).absolute(), outputs, name

    def __call__(self, inputs: Any) -> np.ndarray:
        operands = tuple(map(traced, np.ravel(np.asarray(inputs, dtype=object))))
        whole = Inference("", operands, (SUM,) * len(operands), policy=self)
        return np.array([Traced(f"{{}}[{index}]", (whole,), (ATOM,)) for index in range(self.outputs)])
