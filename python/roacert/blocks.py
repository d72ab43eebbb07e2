"""Traces the systems of python-control. Its own wiring of blocks compares numbers, so it can't be traced."""

from typing import Any, NoReturn

import numpy as np

from .traced import Traced, Untraceable

# If this is left after the signals have gone round, the system file's error names it.
_UNKNOWN = Traced("algebraic_loop")


class _Time:
    def __float__(self, *_: Any, **__: Any) -> NoReturn:
        raise Untraceable("a model can't depend on time. A parameter with a Range can stand for a disturbance")

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __pow__ = __neg__ = __float__
    __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __bool__ = __array__ = __float__


def rates(system: Any, x: np.ndarray, u: np.ndarray, parameters: dict[str, Any]) -> np.ndarray:
    """The derivatives or the next values of its states."""
    if not hasattr(system, "syslist"):
        return _call(system, system.dynamics, x, u, parameters) if len(x) else x
    parameters = {**system.params, **parameters}
    inputs, _ = _signals(system, x, u, parameters)
    return np.concatenate([rates(*part, parameters) for part in _parts(system, x, inputs)])


def _outputs(system: Any, x: np.ndarray, u: np.ndarray, parameters: dict[str, Any]) -> np.ndarray:
    if not hasattr(system, "syslist"):
        return _call(system, system.output, x, u, parameters)
    inputs, outputs = _signals(system, x, u, {**system.params, **parameters})
    return np.asarray(system.output_map @ np.concatenate([outputs, inputs]))


def _call(system: Any, method: Any, x: np.ndarray, u: np.ndarray, parameters: dict[str, Any]) -> np.ndarray:
    # A linear system warns of parameters.
    return np.ravel(np.asarray(method(_Time(), x, u, None if hasattr(system, "A") else parameters), dtype=object))


def _signals(system: Any, x: np.ndarray, u: np.ndarray, parameters: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """The inputs and the outputs of all its blocks. Each round takes the signals through one more."""
    inputs = np.full(len(system.connect_map), _UNKNOWN)
    for _ in range(len(system.syslist) + 1):
        outputs = np.concatenate([_outputs(*part, parameters) for part in _parts(system, x, inputs)])
        inputs = system.connect_map @ outputs + (system.input_map @ u if len(u) else 0)
    return inputs, outputs


def _parts(system: Any, x: np.ndarray, inputs: np.ndarray) -> list[tuple[Any, np.ndarray, np.ndarray]]:
    """Each block, with its states and its inputs."""
    states = np.split(x, np.cumsum([block.nstates for block in system.syslist]))
    return list(zip(system.syslist, states, np.split(inputs, np.cumsum([block.ninputs for block in system.syslist]))))
