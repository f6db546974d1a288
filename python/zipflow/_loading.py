"""The arguments that loads, scans and tuning share."""

from collections.abc import Iterable
from typing import NamedTuple

from . import _core
from ._arguments import StreamLike, count, limit, listed, resolve, stream_handle, text, thread_count
from ._system import Trace, core_trace


class Loading(NamedTuple):
    columns: Iterable[str] | None
    device: str
    row_groups: Iterable[int] | None = None
    narrow_decimals: bool = False
    views_as_offsets: bool = False
    memory_limit: int | None = None
    threads: int = 0
    stream: StreamLike = None
    tune: bool = True
    trace: Trace | None = None

    def request(self) -> _core.LoadRequest:
        columns, groups = self.columns, self.row_groups
        return _core.load_request(
            resolve(self.device),
            None if columns is None else [text("a column", name) for name in listed("columns", columns)],
            None if groups is None else [count("a row group", k) for k in listed("row_groups", groups)],
            bool(self.narrow_decimals),
            bool(self.views_as_offsets),
            limit("memory_limit", self.memory_limit),
            thread_count(self.threads),
            stream_handle(self.stream),
            bool(self.tune),
            core_trace(self.trace),
        )

    def checked(self) -> "Loading":
        """With lists, which can be read more than once."""
        own = self._replace(
            columns=None if self.columns is None else listed("columns", self.columns),
            row_groups=None if self.row_groups is None else listed("row_groups", self.row_groups),
        )
        own.request()
        return own
