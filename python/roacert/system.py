"""A closed loop. However it is given, it becomes the text of a system file, which the library reads."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from . import _native, blocks, tracing
from .traced import Traced, Vector


@dataclass(frozen=True)
class Range:
    """The range of a state, an input, a disturbance, a setpoint or a parameter. A pair is short for it."""

    low: Any
    high: Any
    unit: str | None = None
    equilibrium: Any = None
    """A guess at a state's value in the equilibrium."""
    error: Any = None
    """Under a digital controller, a bound on the error of a state's estimate."""


@dataclass(frozen=True, eq=False)
class System:
    """A closed loop that has been checked. Make one with `read`, `parse`, `example` or `build`."""

    name: str
    states: tuple[str, ...]
    """Their names in firmware order, with those that a delay adds and then the setpoints."""
    toml: str = field(repr=False)
    """The text of its system file."""
    _folder: Path = field(repr=False)
    _model: tuple[str, bytes, list[float]] = field(repr=False)

    @classmethod
    def read(cls, path: str | PathLike[str]) -> System:
        text, (model, states) = _native.read_system(path)
        return cls(model[0], tuple(states), text.removeprefix("\ufeff"), Path(path).absolute().parent, model)

    @classmethod
    def parse(cls, text: str, folder: str | PathLike[str] = ".") -> System:
        """From the text of a system file. The paths of its networks are relative to `folder`."""
        model, states = _native.parse_system(text, folder)
        return cls(model[0], tuple(states), text.removeprefix("\ufeff"), Path(folder).absolute(), model)

    @classmethod
    def example(cls, name: str) -> System:
        """One of the systems that `roacert example` lists."""
        examples = dict(_native.examples())
        if name not in examples:
            raise ValueError(f"no example is called {name!r}; there are {', '.join(examples)}")
        return cls.parse(examples[name])

    @classmethod
    def build(
        cls,
        name: str,
        states: Mapping[Any, Range | tuple[Any, Any]],
        dynamics: Any,
        *,
        controller: Any = None,
        parameters: Mapping[Any, Any] | None = None,
        disturbances: Mapping[Any, Range | tuple[Any, Any]] | None = None,
        setpoints: Mapping[Any, Range | tuple[Any, Any]] | None = None,
        constraints: Sequence[Any] | Callable[..., Any] = (),
        period: Any = None,
        delay: int = 0,
        input_ranges: Sequence[Range | tuple[Any, Any]] = (),
    ) -> System:
        """From formulas, each of which is a SymPy expression, text or a number, or from NumPy functions.

        `states` gives each one's range, in firmware order, under its name or its symbol.
        `dynamics` gives their rates: as formulas by state or in order, as a function `f(x)` or `f(x, u)`, or as a
        system of python-control. If that is in discrete time, they are the next states.
        `controller` gives the inputs u: as formulas by name, or as a function of x.
        `parameters` gives numbers, arrays and `Range`s by name. A function gets those that it names as keywords.
        `disturbances` and `setpoints` give ranges by name, and a function gets them in the same way.
        `constraints` are inequalities, or a function of x that returns some.
        With a `period` in seconds the controller is digital. With a `delay` of up to 4 ticks, it needs `input_ranges`.
        """
        constants = {_name(key): value for key, value in (parameters or {}).items()}
        unknown, known = ({_name(key): _table(ends) for key, ends in (part or {}).items()} for part in (disturbances, setpoints))
        loop = _Loop([_name(key) for key in states], constants | unknown | known)
        inputs = loop.inputs(controller)
        step, rates = loop.rates(dynamics, list(inputs) if controller is not None else None)
        limits = loop.trace(constraints, loop.x) if callable(constraints) else list(constraints)
        writer = loop.writer([*inputs.values(), *rates.values(), *limits], list(inputs))

        def value(formula: Any) -> Any:
            return writer.text(formula) if isinstance(formula, Traced) else _value(formula)

        document = {
            "name": name,
            "states": [{"name": _name(key), **_table(ends)} for key, ends in states.items()],
            "constraints": [value(limit) for limit in limits],
            "parameters": {key: _table(v) if isinstance(v, Range) else _value(v) for key, v in constants.items()},
            "disturbances": unknown,
            "setpoints": known,
            "networks": writer.networks,
            "signals": {**{key: value(formula) for key, formula in inputs.items()}, **writer.signals},
            "dynamics" if step is None else "updates": {key: value(formula) for key, formula in rates.items()},
        }
        if step is not None and (period is not None or delay):
            raise ValueError("a system in discrete time has its own period; leave out `period` and `delay`")
        if input_ranges and (period is None or len(input_ranges) != len(inputs)):
            raise ValueError(f"`input_ranges` needs a `period`, and a range for each of the {len(inputs)} inputs")
        if delay and period is None:
            raise ValueError("a `delay` needs a `period`")
        if period is not None:
            tables = [_table(ends) for ends in input_ranges] or [{} for _ in inputs]
            held = [{"name": key, **table} for key, table in zip(inputs, tables)]
            document["sampling"] = {"period": _value(period), "delay": delay, "held": held}
        elif step is not None:
            document["sampling"] = {"period": float(step)}
        return cls.parse(tomli_w.dumps({key: part for key, part in document.items() if part or key == "name"}))

    def with_parameters(self, **values: Any) -> System:
        """The same loop with other values for some of its parameters, as for a sweep."""
        document = self._document()
        known = document.get("parameters", {})
        for key, value in values.items():
            if key not in known:
                raise ValueError(f"{self.name} has no parameter {key!r}; it has {', '.join(known) or 'none'}")
            known[key] = _table(value) if isinstance(value, Range) else _value(value)
        return self.parse(tomli_w.dumps(document), self._folder)

    def save(self, path: str | PathLike[str]) -> None:
        """Writes its system file, which gives the same certificate. The files of its networks stay where they are."""
        text, document, folder = self.toml, self._document(), Path(path).absolute().parent
        for network in document.get("networks", {}).values():
            moved = Path(os.path.relpath((self._folder / network["file"]).resolve(), folder.resolve())).as_posix()
            if moved != network["file"]:
                network["file"] = moved
                text = tomli_w.dumps(document)
        _native.write(path, text.encode())

    def _document(self) -> dict[str, Any]:
        # A system file's numbers are exact decimals.
        return tomllib.loads(self.toml, parse_float=Decimal)


class _Loop:
    """Turns the parts of a loop into formulas by name."""

    def __init__(self, states: list[str], parameters: dict[str, Any]) -> None:
        self.states, self.parameters = states, parameters
        self.x = np.array([Traced(state) for state in states])

    def inputs(self, controller: Any) -> dict[str, Any]:
        if not callable(controller):
            return {_name(key): formula for key, formula in (controller or {}).items()}
        formulas = self.trace(controller, self.x)
        stem = next(stem for stem in ("u", "input", "command") if not any(n.split("_")[0] == stem for n in self.names()))
        return {stem if len(formulas) == 1 else f"{stem}_{index}": each for index, each in enumerate(formulas)}

    def rates(self, dynamics: Any, inputs: list[str] | None) -> tuple[Any, dict[str, Any]]:
        """The period if they are next states, and the formulas."""
        if isinstance(dynamics, Mapping):
            return None, {_name(key): formula for key, formula in dynamics.items()}
        step, u = None, np.array([Traced(each) for each in inputs or []], dtype=object)
        if hasattr(dynamics, "isdtime"):
            if dynamics.ninputs != len(u):
                raise ValueError(f"the system has {dynamics.ninputs} inputs, but `controller` gives {len(u)}")
            step = dynamics.dt if dynamics.isdtime(strict=True) else None
            if dynamics.nstates != len(self.x):
                raise ValueError(f"the system has {dynamics.nstates} states, but `states` gives {len(self.x)}")
            own = {key: self.stand_in(key) for key in self.parameters}
            formulas = self.trace(lambda x: blocks.rates(dynamics, x, u, own), self.x)
        elif callable(dynamics):
            formulas = self.trace(dynamics, self.x, *([] if inputs is None else [u]))
        else:
            formulas = list(dynamics)
        if len(formulas) != len(self.states):
            raise ValueError(f"`dynamics` gives {len(formulas)} rates for {len(self.states)} states")
        return step, dict(zip(self.states, formulas))

    def trace(self, function: Callable[..., Any], *arguments: np.ndarray) -> list[Any]:
        named = {key: self.stand_in(key) for key in list(signature(function).parameters) if key in self.parameters}
        return tracing.run(lambda: function(*(each.copy().view(Vector) for each in arguments), **named))

    def stand_in(self, parameter: str) -> Any:
        shape = np.shape(self.parameters[parameter])
        elements = [Traced(f"{parameter}{list(index)}") for index in np.ndindex(shape)]
        return np.array(elements).reshape(shape) if shape else Traced(parameter)

    def names(self) -> set[str]:
        return {*self.states, *self.parameters}

    def writer(self, formulas: list[Any], inputs: list[str]) -> tracing.Writer:
        return tracing.Writer([each for each in formulas if isinstance(each, Traced)], self.names().union(inputs))


def _is_symbolic(value: Any) -> bool:
    return hasattr(value, "free_symbols")


def _name(key: Any) -> str:
    if not _is_symbolic(key):
        return str(key)
    from . import symbolic

    return symbolic.name(key)


def _value(formula: Any) -> Any:
    """As TOML takes it: a number, text, or nested lists of those."""
    if hasattr(formula, "tolist"):
        return _value(formula.tolist())
    if isinstance(formula, list | tuple):
        return [_value(each) for each in formula]
    if isinstance(formula, str | float | int | Decimal) and not isinstance(formula, bool):
        return formula
    if not _is_symbolic(formula):
        raise TypeError(f"{formula!r} is not a number, text or a SymPy expression")
    from . import symbolic

    return symbolic.text(formula)


def _table(ends: Range | tuple[Any, Any]) -> dict[str, Any]:
    given = ends if isinstance(ends, Range) else Range(*ends)
    keys = {"range": [given.low, given.high], "unit": given.unit, "equilibrium": given.equilibrium, "error": given.error}
    return {key: _value(part) for key, part in keys.items() if part is not None}
