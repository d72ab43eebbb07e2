"""SymPy's expressions as a system file's. This is imported only once one has been seen."""

import re
from typing import Any

import sympy
from sympy.core.function import AppliedUndef
from sympy.printing.str import StrPrinter


def name(variable: Any) -> str:
    """The name of a symbol, of a function of time such as `theta(t)`, or of its derivative: `theta_dot`."""
    if isinstance(variable, sympy.Derivative):
        return f"{name(variable.expr)}_{'d' * variable.derivative_count}ot"
    return re.sub(r"\W+", "_", re.sub(r"[\\}]", "", variable.name)).replace("__", "_")


class _Printer(StrPrinter):
    def _print(self, expr: Any, **options: Any) -> str:
        if isinstance(expr, sympy.Symbol | AppliedUndef):
            return name(expr)
        if isinstance(expr, sympy.Derivative) and isinstance(expr.expr, AppliedUndef):
            return name(expr)
        if isinstance(expr, sympy.Float):
            # All the digits of the float that it came from.
            return repr(float(expr))
        return "exp(1)" if expr is sympy.E else str(super()._print(expr, **options))


def text(expression: Any) -> str:
    return str(_Printer().doprint(expression))
