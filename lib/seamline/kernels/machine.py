"""Machine operations that Numba does not spell: wide loads and stores, bit counts, vector comparison.

Each memory access is checked against its array's length when NUMBA_BOUNDSCHECK is set.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

VECTOR = 32
_BYTE, _INT32, _INT64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)

Operation = Callable[..., int]


def _operation(arity: int, emit: Callable[..., Any]) -> Operation:
    """Make an int64 operation from a function that emits its instructions."""

    def typed(*given: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = [
                context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            return emit(context, builder, *operands)

        return types.int64(
            *(kind if isinstance(kind, types.Array) else types.int64 for kind in given)
        ), generate

    # Numba reads the arity from the signature.
    signatures = {
        1: lambda context, a: typed(a),
        2: lambda context, a, b: typed(a, b),
        3: lambda context, a, b, c: typed(a, b, c),
        5: lambda context, a, b, c, d, e: typed(a, b, c, d, e),
    }
    return cast(Operation, intrinsic(signatures[arity]))


def _address(context: Any, builder: Any, data: Any, at: Any, size: Any, kind: Any = _BYTE) -> Any:
    if context.enable_boundscheck:
        limit = builder.add(data.nitems, _INT64(1))
        cgutils.do_boundscheck(context, builder, at, limit)
        cgutils.do_boundscheck(context, builder, builder.add(at, size), limit)
    return builder.bitcast(builder.gep(data.data, [at]), kind.as_pointer())


def _byte(context: Any, builder: Any, data: Any, at: Any) -> Any:
    return builder.zext(builder.load(_address(context, builder, data, at, _INT64(1))), _INT64)


def _word(context: Any, builder: Any, data: Any, at: Any) -> Any:
    return builder.load(_address(context, builder, data, at, _INT64(8), _INT64), align=1)


def _put_word(context: Any, builder: Any, data: Any, at: Any, value: Any) -> Any:
    builder.store(value, _address(context, builder, data, at, _INT64(8), _INT64), align=1)
    return at


def _copy(context: Any, builder: Any, target: Any, to: Any, source: Any, start: Any, size: Any) -> Any:
    ends = _address(context, builder, target, to, size), _address(context, builder, source, start, size)
    cgutils.raw_memcpy(builder, *ends, size, 1)
    return builder.add(to, size)


def _prefetch(context: Any, builder: Any, data: Any, at: Any) -> Any:
    kind = ir.FunctionType(ir.VoidType(), [_BYTE.as_pointer(), _INT32, _INT32, _INT32])
    hint = builder.module.declare_intrinsic("llvm.prefetch", [_BYTE.as_pointer()], kind)
    place = builder.bitcast(builder.gep(data.data, [at]), _BYTE.as_pointer())
    builder.call(hint, [place, _INT32(0), _INT32(3), _INT32(1)])
    return at


def _matches(context: Any, builder: Any, data: Any, at: Any, wanted: Any) -> Any:
    vector = ir.VectorType(_BYTE, VECTOR)
    loaded = builder.load(_address(context, builder, data, at, _INT64(VECTOR), vector), align=1)
    single = builder.insert_element(vector(ir.Undefined), builder.trunc(wanted, _BYTE), _INT32(0))
    repeated = builder.shuffle_vector(single, single, ir.VectorType(_INT32, VECTOR)(None))
    equal = builder.icmp_unsigned("==", loaded, repeated)
    return builder.zext(builder.bitcast(equal, ir.IntType(VECTOR)), _INT64)


def _folded_product(_: Any, builder: Any, left: Any, right: Any) -> Any:
    wide = ir.IntType(128)
    product = builder.mul(builder.zext(left, wide), builder.zext(right, wide))
    return builder.trunc(builder.xor(product, builder.lshr(product, wide(64))), _INT64)


# byte(data, at) and word(data, at): one byte, or eight as a little-endian number.
byte = _operation(2, _byte)
word = _operation(2, _word)
put_word = _operation(3, _put_word)
# copy(target, to, source, start, size) returns the position after the copy.
copy = _operation(5, _copy)
# prefetch(data, at) asks for an element that will soon be read; it is harmless at any position.
prefetch = _operation(2, _prefetch)
# matches(data, at, wanted): bit i is set where data[at + i] == wanted, for VECTOR bytes.
matches = _operation(3, _matches)
trailing_zeros = _operation(1, lambda _, builder, value: builder.cttz(value, ir.IntType(1)(0)))
leading_zeros = _operation(1, lambda _, builder, value: builder.ctlz(value, ir.IntType(1)(0)))
count_ones = _operation(1, lambda _, builder, value: builder.ctpop(value))
# folded_product(left, right): the two halves of their 128-bit product, in one word.
folded_product = _operation(2, _folded_product)
# These treat int64 as unsigned, which keeps Numba from mixing the two into floats.
shift_right = _operation(2, lambda _, builder, value, bits: builder.lshr(value, bits))
wrapping_add = _operation(2, lambda _, builder, left, right: builder.add(left, right))
below = _operation(
    2, lambda _, builder, left, right: builder.zext(builder.icmp_unsigned("<", left, right), _INT64)
)
