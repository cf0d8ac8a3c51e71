"""The `math.log` that users' hooks get. Importing this loads Numba.

Most indices take the log of t or of a count, and that call is a fifth of a step's time. So whole
numbers are looked up in a table of the same values. Where Python would raise, this gives NaN, which
stops the run as an index; the infinity that Numba gives would pass.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

_TABLE = np.array([math.nan, *map(math.log, range(1, 2**14))])
# These let LLVM move a call out of the loop over the arms, as it would the library's.
_PURE = ("noinline", "nounwind", "readnone", "speculatable", "willreturn")


def log(x: float, base: float | None = None) -> float:
    return math.log(x) if base is None else math.log(x, base)


@overload(log, strict=False, jit_options={"forceinline": True})
def _compiled_log(x: Any, base: Any = None) -> Any:
    if isinstance(base, types.Number):
        return lambda x, base=None: _log(float(x)) / _log(float(base))
    return lambda x, base=None: _log(float(x))


def _typed_log(context: Any, x: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()])
        function = cgutils.get_or_insert_function(builder.module, kind, "bandit_gym_log")
        if function.is_declaration:
            function.linkage = "linkonce_odr"
            set.update(function.attributes, _PURE)  # llvmlite's `add` lacks two of these
            _define(context, function)
        return builder.call(function, arguments)

    return types.float64(types.float64), generate


_log: Any = intrinsic(_typed_log)


def _define(context: Any, function: Any) -> None:
    builder, (x,) = ir.IRBuilder(function.append_basic_block()), function.args
    positive = builder.fcmp_ordered(">", x, x.type(0))
    with builder.if_then(builder.not_(positive), likely=False):
        builder.ret(x.type(math.nan))
    with builder.if_then(builder.fcmp_ordered("<", x, x.type(len(_TABLE)))):
        whole = builder.fptosi(x, ir.IntType(64))
        with builder.if_then(builder.fcmp_ordered("==", builder.sitofp(whole, x.type), x)):
            kind = types.Array(types.float64, 1, "C")
            table = context.make_array(kind)(
                context, builder, context.make_constant_array(builder, kind, _TABLE)
            )
            builder.ret(builder.load(builder.gep(table.data, [whole])))
    builder.ret(builder.call(builder.module.declare_intrinsic("llvm.log", [x.type]), [x]))
