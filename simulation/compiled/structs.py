"""Named numbers and arrays that Python and kernels both read and write.

Each argument of a compiled call costs time, and numba's own containers count references at every access, which is a
sixth of a visit. A Struct instead crosses as one address, lends its arrays, and keeps them alive itself.
`simulation.compiled.lowering` teaches numba the layout.
"""

import inspect
from array import array
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NoReturn, Self, get_args

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Record:
    """A row of an array. Its annotations, `int` or `float`, are its fields."""

    @classmethod
    @cache
    def dtype(cls) -> "np.dtype[np.void]":
        import numpy as np

        kinds = {int: np.int64, float: np.float64, Int32: np.int32}
        fields = inspect.get_annotations(cls, eval_str=True)
        return np.dtype([(name, kinds[kind]) for name, kind in fields.items()], align=True)


@dataclass(frozen=True)
class ArrayOf:
    """Marks an annotation as a contiguous array."""

    element: str | type[Record]
    dimensions: int = 1

    @property
    def dtype(self) -> "np.dtype[Any]":
        import numpy as np

        return np.dtype(self.element) if isinstance(self.element, str) else self.element.dtype()


Int32 = Annotated[int, "int32"]
Floats = Annotated["NDArray[np.float64]", ArrayOf("float64")]
FloatTable = Annotated["NDArray[np.float64]", ArrayOf("float64", 2)]
Singles = Annotated["NDArray[np.float32]", ArrayOf("float32")]
Ints = Annotated["NDArray[np.int64]", ArrayOf("int64")]
Int32s = Annotated["NDArray[np.int32]", ArrayOf("int32")]
Flags = Annotated["NDArray[np.uint8]", ArrayOf("uint8")]
# Indices for hot loops are unsigned, which spares numba its test for a negative one.
Places = Annotated["NDArray[np.uint32]", ArrayOf("uint32")]
Slots = Annotated["NDArray[np.uint64]", ArrayOf("uint64")]


class Struct(int):
    """The address of a block of 8-byte words, laid out by the class's annotations.

    An `int`, `bool` or `float` is one word, and starts at 0. Another Struct is its address. An array is its address,
    its rows and its columns; it starts empty, and may be given as a shape to fill with zeros.
    """

    layout: ClassVar[dict[str, tuple[int, Any]]] = {}
    """Each field's first word, and its kind."""
    _size: ClassVar[int] = 1
    _words: memoryview
    _reals: "memoryview[float]"

    def __init_subclass__(cls) -> None:
        cls.layout, word = {}, 0
        for name, annotation in inspect.get_annotations(cls, eval_str=True).items():
            kind = get_args(annotation)[-1] if get_args(annotation) else annotation
            cls.layout[name] = word, kind
            if kind in (int, bool, float):
                setattr(cls, name, property(_reader(word, kind)))
            word += 3 if isinstance(kind, ArrayOf) else 1
        cls._size = max(word, 1)

    def __new__(cls, **fields: Any) -> Self:
        block = array("q", bytes(8 * cls._size))
        struct = super().__new__(cls, block.buffer_info()[0])
        vars(struct).update(_words=memoryview(block), _reals=memoryview(block).cast("B").cast("d"))
        for name, (_, kind) in cls.layout.items():
            if name not in fields and kind not in (int, bool, float):
                fields[name] = (0,) * kind.dimensions if isinstance(kind, ArrayOf) else kind()
        for name, value in fields.items():
            setattr(struct, name, value)
        return struct

    def __setattr__(self, name: str, value: Any) -> None:
        word, kind = self.layout[name]
        if kind is float:
            self._reals[word] = float(value)
        elif kind is int or kind is bool:
            self._words[word] = kind(value)
        elif isinstance(kind, ArrayOf):
            value = vars(self)[name] = _checked(name, value, kind)
            self._words[word : word + 3] = array("q", (value.ctypes.data, value.shape[0], value.shape[-1]))
        else:
            self._words[word] = vars(self)[name] = value

    def word(self, name: str) -> memoryview:
        """An `int` field as a view of one element, which is several times quicker to read and write."""
        word = self.layout[name][0]
        return self._words[word : word + 1]

    def lengthen(self, name: str, length: int, fill: float = 0) -> None:
        """Replace an array by a copy with further rows of `fill`."""
        import numpy as np

        rows = getattr(self, name)
        setattr(self, name, np.concatenate((rows, np.full(length - len(rows), fill, rows.dtype))))

    def __reduce_ex__(self, protocol: Any) -> NoReturn:
        raise TypeError(f"A {type(self).__name__} is an address in this process, and cannot be copied.")


def _reader(word: int, kind: type) -> Any:
    if kind is float:
        return lambda struct: struct._reals[word]
    return lambda struct: kind(struct._words[word])


def _checked(name: str, value: Any, kind: ArrayOf) -> Any:
    import numpy as np

    if not isinstance(value, np.ndarray):
        value = np.zeros(value, kind.dtype)
    if value.dtype != kind.dtype or value.ndim != kind.dimensions or not value.flags.c_contiguous:
        raise TypeError(f"{name} should be a contiguous array of {kind.dtype}.")
    return value
