"""Hand all of a run's arrays to compiled code as one argument.

Each argument of a compiled call costs time, and numba's own containers count references at every access,
which was a sixth of a visit. A State instead lends its arrays by address, and keeps them alive itself.
"""

from typing import Any, Self

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

from simulation.engine.state import ARRAYS

_ROWS = {name: row for row, name in enumerate(ARRAYS)}


class State(int):
    """The address of a table with the address and shape of each of ARRAYS, which are its attributes."""

    _table: NDArray[np.intp]

    def __new__(cls, **arrays: NDArray[Any]) -> Self:
        table = np.zeros((len(ARRAYS), 3), np.intp)
        state = super().__new__(cls, table.ctypes.data)
        vars(state)["_table"] = table
        for name in ARRAYS:
            setattr(state, name, arrays[name])
        return state

    def __setattr__(self, name: str, array: NDArray[Any]) -> None:
        dtype, dimensions = ARRAYS[name]
        if array.dtype != dtype or array.ndim != dimensions or not array.flags.c_contiguous:
            raise TypeError(f"{name} should be a contiguous array of {dtype}.")
        self._table[_ROWS[name]] = array.ctypes.data, array.shape[0], array.shape[-1]
        vars(self)[name] = array

    def __getattr__(self, name: str) -> NDArray[Any]:
        raise AttributeError(name)  # Tells type checkers what the attributes are.


class StateType(types.Type):
    def __init__(self) -> None:
        super().__init__("State")


STATE = StateType()
_TYPES = {name: types.Array(numba.from_dtype(dtype), ndim, "C") for name, (dtype, ndim) in ARRAYS.items()}
register_model(StateType)(models.OpaqueModel)
typeof_impl.register(State)(lambda value, context: STATE)


@unbox(StateType)
def _unbox(kind: StateType, value: Any, c: Any) -> NativeValue:
    return NativeValue(c.pyapi.long_as_voidptr(value))


@infer_getattr
class _Attributes(AttributeTemplate):
    key = StateType

    def generic_resolve(self, kind: StateType, name: str) -> types.Array | None:
        return _TYPES.get(name)


@lower_getattr_generic(StateType)
def _lend(context: Any, builder: Any, kind: StateType, value: Any, name: str) -> Any:
    table = builder.bitcast(value, cgutils.intp_t.as_pointer())
    address, *shape = (builder.load(cgutils.gep(builder, table, 3 * _ROWS[name] + at)) for at in range(3))
    array_type = _TYPES[name]
    array = context.make_array(array_type)(context, builder)
    size = cgutils.intp_t(ARRAYS[name][0].itemsize)
    strides = [builder.mul(shape[1], size), size][-array_type.ndim :]
    data = builder.inttoptr(address, array.data.type)
    populate_array(array, data, shape[: array_type.ndim], strides, size, meminfo=None)
    return array._getvalue()
