"""Fitting kernels and pipelines to a card by timing them."""

from collections.abc import Iterable
from dataclasses import dataclass

from . import _core
from ._arguments import StreamLike, listed, wrong_type
from ._loading import Loading
from ._table import Table


@dataclass(frozen=True)
class TunedSetting:
    """One thing that was tuned. The texts are for people, and may change between releases."""

    kind: str  # a kernel's pattern, or "pipeline"
    subject: str
    before: str
    after: str
    seconds_before: float
    seconds_after: float
    candidates: int
    rejected: int  # of those: gave other bytes, or could not be compiled or run


@dataclass(frozen=True)
class TuneReport:
    device: str
    settings: tuple[TunedSetting, ...]
    link_bytes_per_second: float
    decode_factor: float  # how many times faster the GPU decodes than the fixed targets assume
    folder: str | None  # where the results are kept
    seconds: float


def tune(
    tables: Table | Iterable[Table] = (),
    columns: Iterable[str] | None = None,
    device: str = "cuda",
    *,
    narrow_decimals: bool = False,
    views_as_offsets: bool = False,
    threads: int = 0,
    stream: StreamLike = None,
) -> TuneReport:
    """Tunes the kernels that loading `tables` with these options takes, or with no tables those of common
    plans. What it finds is kept on disk, and changes only the speed of later loads and transfers."""
    chosen = [tables] if isinstance(tables, Table) else listed("tables", tables)
    for table in chosen:
        if not isinstance(table, Table):
            raise wrong_type("a table", "a zipflow.Table", table)
    opened = [table._for_tuning() for table in chosen]
    request = Loading(
        columns, device, None, narrow_decimals, views_as_offsets, None, threads, stream
    ).request()
    card, settings, link, factor, folder, seconds = _core.tune(opened, request)
    return TuneReport(card, tuple(TunedSetting(*s) for s in settings), link, factor, folder or None, seconds)
