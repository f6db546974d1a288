"""ZipFlow on Dask, for work beyond one GPU or one machine."""

from ._compression import Compression
from ._pack import pack
from ._read import read, read_batches

__all__ = ["Compression", "pack", "read", "read_batches"]
