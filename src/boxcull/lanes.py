"""SIMD for kernels: a value that holds `WIDTH` numbers, with the usual operators.

LLVM lowers it to whatever the processor has (AVX-512, AVX2, NEON), so inner loops are vectorised
by construction and not at the optimiser's discretion. Arithmetic mixes lanes with plain numbers,
which take the lanes' type. A comparison gives an integer with one bit for each lane: a mask.

Arrays are addressed by flat offset and must be C-ordered. NUMBA_BOUNDSCHECK=1 checks every access.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

SHIFT = 4
WIDTH = 1 << SHIFT
LAST_LANE = WIDTH - 1
ALL = (1 << WIDTH) - 1

# For annotations: lanes exist only in compiled code.
Lanes: TypeAlias = Any

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_LOG_2_TAIL = 2.1219444005469058e-4  # 0.693359375, which multiplies exactly, less log 2.


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, WIDTH))


register_model(_LanesType)(_LanesModel)


def _instruction(declare: Callable[..., Any]) -> Callable[..., Any]:
    """`declare` takes argument types, and gives the result's type and a function to emit code."""
    compiled: Callable[..., Any] = intrinsic(declare)
    return compiled


def _common(*kinds: Any) -> Any:
    """The lanes among these types, or else the widest of the plain numbers."""
    return next((kind for kind in kinds if isinstance(kind, _LanesType)), None) or max(kinds)


def _convert(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    if source == target:
        return value
    if not isinstance(target, _LanesType):
        return context.cast(builder, value, source, target)
    blank = context.get_value_type(target)(None)
    first = builder.insert_element(
        blank, context.cast(builder, value, source, target.dtype), _INT32(0)
    )
    return builder.shuffle_vector(first, blank, ir.VectorType(_INT32, WIDTH)(None))


def _operands(context: Any, builder: Any, kinds: Any, values: Any) -> tuple[Any, ...]:
    """The element type, then the values in their common type."""
    common = _common(*kinds)
    pairs = zip(values, kinds, strict=True)
    converted = (_convert(context, builder, value, kind, common) for value, kind in pairs)
    return getattr(common, "dtype", common), *converted


def _compare(builder: Any, symbol: str, element: Any, a: Any, b: Any) -> Any:
    if isinstance(element, types.Float):
        return builder.fcmp_ordered(symbol, a, b)
    return (builder.icmp_signed if element.signed else builder.icmp_unsigned)(symbol, a, b)


def _define_operator(function: Any, spelling: str) -> None:
    """`spelling` is an LLVM instruction on floats, or a comparison's symbol."""
    is_comparison = not spelling.isalpha()

    def result_type(a: Any, b: Any) -> Any:
        kinds = {kind for kind in (a, b) if isinstance(kind, _LanesType)}
        if len(kinds) != 1:
            return None
        return types.int64 if is_comparison else kinds.pop()

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element, a, b = _operands(context, builder, signature.args, values)
        if not is_comparison:
            return getattr(builder, spelling)(a, b)
        bits = builder.bitcast(_compare(builder, spelling, element, a, b), ir.IntType(WIDTH))
        return builder.zext(bits, _INT64)

    type_callable(function)(lambda context: result_type)
    for kinds in [(_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)]:
        lower_builtin(function, *kinds)(emit)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.gt, ">")
_define_operator(operator.ge, ">=")
_define_operator(operator.eq, "==")


def _extreme(symbol: str) -> Callable[..., Any]:
    def declare(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            element, first, second = _operands(context, builder, signature.args, values)
            return builder.select(_compare(builder, symbol, element, first, second), first, second)

        return _common(a, b)(a, b), emit

    return _instruction(declare)


# For lanes and for plain numbers, where they are one instruction and `max` and `min` are several.
maximum, minimum = _extreme(">"), _extreme("<")


@_instruction
def ratio(_: Any, a: Any, b: Any) -> Any:
    """a / b, or 0 where b is not positive."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _, top, bottom = _operands(context, builder, signature.args, values)
        zero = top.type(None)
        positive = builder.fcmp_ordered(">", bottom, zero)
        return builder.select(positive, builder.fdiv(top, bottom), zero)

    return _common(a, b)(a, b), emit


@_instruction
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    """a in the lanes of the mask, and b in the others."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.trunc(values[0], ir.IntType(WIDTH))
        chosen = builder.bitcast(bits, ir.VectorType(ir.IntType(1), WIDTH))
        return builder.select(chosen, *_operands(context, builder, (a, b), values[1:])[1:])

    return _common(a, b)(types.int64, a, b), emit


@_instruction
def converted(_: Any, lanes: Any, like: Any) -> Any:
    """Float lanes in the precision of other lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if lanes == like:
            return values[0]
        change = builder.fpext if like.dtype > lanes.dtype else builder.fptrunc
        return change(values[0], values[1].type)

    return like(lanes, like), emit


@_instruction
def exp_of_negative(_: Any, lanes: Any) -> Any:
    """e to the power of lanes that are 0 or less, to within about one unit in the last place.

    The C library's would take the lanes one at a time. This splits off a power of two, and sums
    the Taylor series of the rest.
    """
    info = np.finfo(lanes.dtype.name)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (power,), add, times = values, builder.fadd, builder.fmul
        integers = ir.VectorType(ir.IntType(info.bits), WIDTH)

        def number(value: float, kind: Any = power.type) -> Any:
            return kind([value] * WIDTH)

        # Adding this pushes the fraction out, and leaves the whole number in the lowest bits.
        rounder = 1.5 * 2.0**info.nmant
        shifted = add(times(power, number(1 / math.log(2))), number(rounder))
        whole = add(shifted, number(-rounder))
        rest = add(
            add(power, times(whole, number(-0.693359375))), times(whole, number(_LOG_2_TAIL))
        )
        terms = [number(1 / math.factorial(n)) for n in range(8 if info.bits == 32 else 14)]
        # Estrin's scheme, for a short chain of dependencies; the leading 1 last, for accuracy.
        series, step = terms[1:], rest
        while len(series) > 1:
            pairs = zip(series[::2], series[1::2], strict=False)
            series = [add(a, times(b, step)) for a, b in pairs] + series[len(series) & ~1 :]
            step = times(step, step)
        bits = builder.add(builder.bitcast(shifted, integers), number(1 - info.minexp, integers))
        scale = builder.bitcast(builder.shl(bits, number(info.nmant, integers)), power.type)
        result = times(add(terms[0], times(series[0], rest)), scale)
        normal = builder.fcmp_ordered(">", power, number(info.minexp * math.log(2)))
        return builder.select(normal, result, number(0.0))

    return lanes(lanes), emit


@_instruction
def filled(_: Any, number: Any) -> Any:
    """Lanes that all hold this number."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _convert(context, builder, values[0], number, signature.return_type)

    return _LanesType(number)(number), emit


@_instruction
def lane_of(_: Any, lanes: Any, lane: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return lanes.dtype(lanes, types.int64), emit


def _across(symbol: str) -> Callable[..., Any]:
    def declare(_: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            (best,) = values
            for level in reversed(range(SHIFT)):
                partners = [lane ^ (1 << level) for lane in range(WIDTH)]
                other = builder.shuffle_vector(best, best, ir.VectorType(_INT32, WIDTH)(partners))
                wins = _compare(builder, symbol, lanes.dtype, best, other)
                best = builder.select(wins, best, other)
            return builder.extract_element(best, _INT32(0))

        return lanes.dtype(lanes), emit

    return _instruction(declare)


highest, lowest = _across(">"), _across("<")


@_instruction
def reinterpret(_: Any, value: Any, kind: Any) -> Any:
    """The same bits as another type of their size, such as `np.int32`."""
    result = kind.instance_type

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return result(value, kind), emit


@_instruction
def unsigned(_: Any, lanes: Any) -> Any:
    """The same integer lanes, to be compared as having no sign."""
    result = _LanesType(types.Integer.from_bitwidth(lanes.dtype.bitwidth, signed=False))
    return result(lanes), lambda context, builder, signature, values: values[0]


@_instruction
def from_bits(_: Any, bits: Any) -> Any:
    """The float that an integer's bits spell. Numba has no float16, so that becomes a float32."""
    result = types.float64 if bits.bitwidth == 64 else types.float32

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (value,), real = values, context.get_value_type(result)
        if bits.bitwidth > 16:
            return builder.bitcast(value, real)
        # By hand, since a processor without the instruction would need a library call.
        moved = builder.shl(builder.sext(value, _INT32), _INT32(13))
        moved = builder.and_(moved, _INT32(0x8FFFE000 - (1 << 32)))
        exponent = _INT32(0x1F << 23)
        special = builder.icmp_unsigned("==", builder.and_(moved, exponent), exponent)
        moved = builder.select(special, builder.or_(moved, _INT32(0xFF << 23)), moved)
        return builder.fmul(builder.bitcast(moved, real), real(2.0**112))

    return result(bits), emit


@_instruction
def first_lane(_: Any, mask: Any) -> Any:
    """The lowest set bit of a mask that is not empty."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), emit


@_instruction
def count_lanes(_: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int64(types.int64), emit


def _address(context: Any, builder: Any, signature: Any, values: Any, count: int) -> Any:
    """A pointer to `count` elements of the array in the first argument, from the second on."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    offset = values[1]
    if context.enable_boundscheck and count:
        for end in (offset, builder.add(offset, _INT64(count - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.gep(array.data, [offset], inbounds=bool(count))


@_instruction
def load(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = context.get_value_type(signature.return_type).as_pointer()
        address = _address(context, builder, signature, values, WIDTH)
        return builder.load(builder.bitcast(address, pointer), align=1)

    return _LanesType(array.dtype)(array, types.int64), emit


@_instruction
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, WIDTH)
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=1)

    return types.none(array, types.int64, _LanesType(array.dtype)), emit


@_instruction
def item(_: Any, array: Any, offset: Any) -> Any:
    """One element, without the cost of allowing for a negative index.

    A plain number stands for an array full of it.
    """
    if isinstance(array, types.Number):
        return array(array, types.int64), lambda context, builder, signature, values: values[0]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, 1))

    return array.dtype(array, types.int64), emit


@_instruction
def put(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Set one element, without the cost of allowing for a negative index."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, 1))

    return types.none(array, types.int64, array.dtype), emit


@_instruction
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start to fetch an element into the cache. The offset may lie outside the array."""
    if isinstance(array, types.Number):
        return types.none(array, types.int64), lambda *_: None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, 0)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        hints = [_INT32(0), _INT32(3), _INT32(1)]  # To read, into every level, as data.
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), *hints])

    return types.none(array, types.int64), emit
