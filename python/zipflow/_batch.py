"""Arrow results: a batch of rows, and one column."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn, TypeVar, cast

from . import _core, _dtypes, _text
from ._arguments import wrong_type
from ._array import Array, Result, TensorExporter, restore
from ._arrow import StreamExporter, host_copy, reject_options, require_host

Self = TypeVar("Self", bound="_ArrowResult")

_NUMBER_FORMATS = frozenset("cCsSiIlLefg")
_TIMES_OF_32_BITS = ("tdD", "tts", "ttm")


def column_index(names: Sequence[str], key: object) -> int:
    """Of a name or a position."""
    if isinstance(key, str):
        found = names.count(key)
        if found != 1:
            raise KeyError(f"{found} columns are named {key!r}" if found else f"unknown column {key!r}")
        return names.index(key)
    if not hasattr(key, "__index__"):
        raise wrong_type("a column", "a name or a position", key)
    position = int(key.__index__())
    if not -len(names) <= position < len(names):
        raise IndexError(f"there is no column {position} among {len(names)}")
    return position % len(names)


class _ArrowResult(StreamExporter, Result):
    def __init__(self, data: _core.ArrowData) -> None:
        """Private: functions such as `Table.load` make these."""
        if not isinstance(data, _core.ArrowData):
            raise TypeError(f"a {type(self).__name__} is not made directly; use zipflow.to_device()")
        self._data = data

    def _feed(self) -> _core.Feed:
        return _core.feed_of_one(self._data)

    @property
    def device(self) -> str:
        return self._data.device

    def to_cpu(self: Self) -> Self:
        """A copy in host memory; itself if it is there already."""
        return self if self.device == "cpu" else type(self)(host_copy(self._data))

    def __len__(self) -> int:
        return self._data.length

    def __arrow_c_schema__(self) -> object:
        return self._data.schema.capsule()

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        require_host(self.device)
        return self.__arrow_c_schema__(), self._data.capsule()

    def __arrow_c_device_array__(
        self, requested_schema: object = None, **options: object
    ) -> tuple[object, object]:
        reject_options(options)
        return self.__arrow_c_schema__(), self._data.device_capsule()


class Column(_ArrowResult, TensorExporter):
    """One Arrow array. Numbers with no nulls are also a tensor, for `numpy.asarray`, `cupy.asarray` and
    `torch.from_dlpack`: times as their integers, and fixed-size lists with one more dimension."""

    @property
    def name(self) -> str:
        return self._data.schema.name

    @property
    def type(self) -> str:
        """For people. `pyarrow.field(column)` has it in full."""
        return _text.type_name(self._data.schema)

    @property
    def null_count(self) -> int:
        return self._data.null_count

    def _tensor(self) -> Array:
        data, shape = self._data, [len(self)]
        while data.null_count == 0 and data.schema.format.startswith("+w:"):
            shape.append(int(data.schema.format.removeprefix("+w:")))
            data = data.children()[0]
        code = data.schema.format
        is_plain = data.schema.dictionary is None and (code in _NUMBER_FORMATS or code.startswith("t"))
        if not is_plain and not code.startswith("+w:"):
            raise self._no_tensor(f"it is of the type {self.type}")
        if data.null_count != 0:
            raise self._no_tensor(f"it has {_text.plural(data.null_count, 'null')}")
        if code in _NUMBER_FORMATS:
            dtype = _text.type_name(data.schema)
        else:
            dtype = "int32" if code in _TIMES_OF_32_BITS else "int64"
        return Array(data.values(_dtypes.named(dtype).size), shape, dtype)

    def _no_tensor(self, reason: str) -> BufferError:
        return BufferError(f"column {self.name!r} is no tensor: {reason}; hand it over as Arrow data")

    def __reduce__(self) -> tuple[Callable[[bytes, bool], object], tuple[bytes, bool]]:
        return restore_column, super().__reduce__()[1]

    def __repr__(self) -> str:
        counts = f"{_text.plural(len(self), 'row')}, {_text.plural(self.null_count, 'null')}"
        return f"<zipflow.Column {self.name!r} on {self.device}: {self.type}, {counts}>"


class Batch(_ArrowResult):
    """Rows on one device, complete. Their memory lives until this and all that was made from it are gone,
    whatever becomes of the table. On the CPU, `pyarrow.table` and its like share it."""

    @property
    def rows(self) -> int:
        return self._data.length

    @property
    def nbytes(self) -> int:
        """The size of its buffers."""
        return self._data.bytes

    @property
    def stored_bytes(self) -> int:
        """The size of what it was decoded from, or what crossed the link in a transfer."""
        return self._data.stored_bytes

    @property
    def column_names(self) -> list[str]:
        return list(self._names)

    @functools.cached_property
    def _names(self) -> list[str]:
        return [field.name for field in self._data.schema.children]

    @functools.cached_property
    def _columns(self) -> list[Column]:
        return [Column(child) for child in self._data.children()]

    def __getitem__(self, column: str | int) -> Column:
        """By name or position. It keeps only its own memory alive."""
        return self._columns[column_index(self._names, column)]

    def __iter__(self) -> Iterator[Column]:
        return iter(self._columns)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        # NumPy and pandas would take its columns for rows.
        raise TypeError("a Batch is no array; take a column, or use pyarrow.table(batch).to_pandas()")

    def __sizeof__(self) -> int:
        return object.__sizeof__(self) + self.nbytes

    def __repr__(self) -> str:
        fields = self._data.schema.children
        counts = f"{_text.plural(self.rows, 'row')}, {_text.plural(len(fields), 'column')}"
        heading = f"<zipflow.Batch on {self.device}: {counts}, {_text.size(self.nbytes)}>"
        return _text.with_columns(heading, fields)


def restore_column(compressed: bytes, was_on_gpu: bool) -> Column:
    """Pickles name this function. A column of structs would otherwise come back as a batch."""
    return Column(cast(_ArrowResult, restore(compressed, was_on_gpu))._data)


def wrap(data: _core.ArrowData) -> Batch | Column:
    """Arrow's C interface has record batches as structs with no nulls."""
    return Batch(data) if data.schema.format == "+s" and data.null_count == 0 else Column(data)
