"""Eight float32 values in one SIMD register, for Numba kernels. They have `+`, `-`, `*` and `/`.

Numba vectorizes long loops, but not the handful of classes at one lattice vertex. These are LLVM's portable vectors,
which become AVX, NEON or SSE as the processor allows. No function here checks an index.

Numba's cache sees only the file that a kernel is in: delete this package's `__pycache__` after editing this one.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 8
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_lane = ir.IntType(32)


class _LanesType(types.Type):
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


_lanes = _LanesType("Lanes")
_rows = types.Array(types.float32, 2, "C")


def _instruction(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn a function of an IR builder and IR values into one that kernels can call. An array is its data pointer."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data if kind == _rows else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            return emit(builder, *values)

        # Numba reads the number of arguments from the function that it is given.
        typers = (
            lambda context, a: (signature, generate),
            lambda context, a, b: (signature, generate),
            lambda context, a, b, c: (signature, generate),
        )
        return intrinsic(typers[len(signature.args) - 1])

    return define


def _address(builder: Any, data: Any, row: Any) -> Any:
    return builder.bitcast(builder.gep(data, [builder.mul(row, row.type(LANES))]), _FLOATS.as_pointer())


def _repeated(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_FLOATS(ir.Undefined), number, _lane(0))
    return builder.shuffle_vector(first, first, _INTEGERS([0] * LANES))


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _across(builder: Any, value: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """Three butterfly steps leave the result in every lane."""
    for distance in (4, 2, 1):
        partners = _INTEGERS([lane ^ distance for lane in range(LANES)])
        value = combine(value, builder.shuffle_vector(value, value, partners))
    return value


@_instruction(_lanes(_rows, types.intp))
def load(builder: Any, data: Any, row: Any) -> Any:
    """A row of an n x LANES array."""
    return builder.load(_address(builder, data, row), align=4)


@_instruction(types.void(_rows, types.intp, _lanes))
def store(builder: Any, data: Any, row: Any, value: Any) -> None:
    builder.store(value, _address(builder, data, row), align=4)


@_instruction(_lanes(_rows, types.UniTuple(types.intp, LANES), types.intp))
def gather(builder: Any, data: Any, starts: Any, offset: Any) -> Any:
    """Lane i is array.flat[starts[i] + offset]."""
    value = _FLOATS(ir.Undefined)
    for lane, start in enumerate(cgutils.unpack_tuple(builder, starts)):
        value = builder.insert_element(
            value, builder.load(builder.gep(data, [builder.add(start, offset)])), _lane(lane)
        )
    return value


@_instruction(_lanes(types.float32))
def repeat(builder: Any, number: Any) -> Any:
    return _repeated(builder, number)


@_instruction(_lanes(_lanes, _lanes))
def maximum(builder: Any, a: Any, b: Any) -> Any:
    return _larger(builder, a, b)


@_instruction(types.boolean(_lanes, types.float32))
def exceeds(builder: Any, value: Any, limit: Any) -> Any:
    """Whether any lane is above the limit."""
    bits = ir.IntType(LANES)
    above = builder.fcmp_ordered(">", value, _repeated(builder, limit))
    return builder.icmp_unsigned("!=", builder.bitcast(above, bits), bits(0))


@_instruction(_lanes(_lanes))
def largest(builder: Any, value: Any) -> Any:
    """The largest lane, in every lane."""
    return _across(builder, value, lambda a, b: _larger(builder, a, b))


@_instruction(_lanes(_lanes))
def total(builder: Any, value: Any) -> Any:
    """The sum of the lanes, in every lane."""
    return _across(builder, value, builder.fadd)


@_instruction(_lanes(_lanes))
def exp2(builder: Any, x: Any) -> Any:
    """2^x for |x| < 125, to a relative 4e-6: a polynomial in the fraction, times 2 to the whole part."""
    rounder = _FLOATS([1.5 * 2**23] * LANES)  # adding it leaves the nearest whole number in the lowest bits
    whole = builder.fadd(x, rounder)
    fraction = builder.fsub(x, builder.fsub(whole, rounder))
    power = _FLOATS([0.00958285] * LANES)
    for coefficient in (0.05590643, 0.24024099, 0.69312419, 1.0):
        product = builder.fmul(power, fraction, flags=["contract"])
        power = builder.fadd(product, _FLOATS([coefficient] * LANES), flags=["contract"])
    exponent = builder.shl(builder.bitcast(whole, _INTEGERS), _INTEGERS([23] * LANES))
    return builder.bitcast(builder.add(builder.bitcast(power, _INTEGERS), exponent), _FLOATS)


def _define_operator(symbol: Callable[[Any, Any], Any], name: str) -> None:
    # `contract` lets a product and a sum become one fused multiply-add.
    apply = _instruction(_lanes(_lanes, _lanes))(lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"]))
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _lanes else None)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
