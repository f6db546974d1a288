"""Checking the arguments that many functions take: counts, lists, devices and streams."""

import contextlib
import functools
import operator
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol, SupportsIndex, TypeAlias, TypeVar

from . import _core
from ._errors import ArgumentError, UnsupportedError

T = TypeVar("T")


class _HasCudaStream(Protocol):
    def __cuda_stream__(self) -> tuple[int, int]: ...


class _TorchStream(Protocol):
    @property
    def cuda_stream(self) -> int: ...


class _CupyStream(Protocol):
    @property
    def ptr(self) -> int: ...


StreamLike: TypeAlias = int | _HasCudaStream | _TorchStream | _CupyStream | None
PathLike: TypeAlias = str | os.PathLike[str]

LEGACY_STREAM = 1
PER_THREAD_STREAM = 2
_LOWEST_ADDRESS = 4096


def wrong_type(name: str, expected: str, value: object) -> TypeError:
    return TypeError(f"{name} must be {expected}, not {type(value).__name__}")


@contextlib.contextmanager
def naming(place: str) -> Iterator[None]:
    """Makes a refusal say which of many arguments it is about."""
    try:
        yield
    except (TypeError, ArgumentError, UnsupportedError) as error:
        if type(error) not in (TypeError, ArgumentError, UnsupportedError):
            raise  # another library's, which may take other arguments
        raise type(error)(f"{place}: {error}") from error


def count(name: str, value: object, bits: int = 63) -> int:
    if isinstance(value, bool) or not isinstance(value, SupportsIndex):
        raise wrong_type(name, "an integer", value)
    number = operator.index(value)
    if not 0 <= number < 1 << bits:
        raise ArgumentError(f"{name} is {number}, which is {'negative' if number < 0 else 'too large'}")
    return number


def limit(name: str, value: object) -> int:
    """As the library takes it, with 0 for none."""
    if value is not None and count(name, value) == 0:
        raise ArgumentError(f"{name} is 0; None sets no limit")
    return 0 if value is None else count(name, value)


def thread_count(threads: object) -> int:
    return count("threads", threads, bits=16)


def codec_level(level: object) -> int | None:
    if isinstance(level, int) and level < 0:
        return -count("-level", -level, bits=31)
    return None if level is None else count("level", level, bits=31)


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise wrong_type(name, "a str", value)
    return value


def listed(name: str, values: Iterable[T]) -> list[T]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise wrong_type(name, "a list", values)
    return list(values)


def file_path(path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise wrong_type("path", "a str or a path", path)
    name = os.fsdecode(path)
    if "\0" in name:
        raise ArgumentError(f"the path {name!r} holds a null character")
    return name


def stream_handle(stream: object) -> int:
    """The `cudaStream_t` of an integer or of a framework's stream. None is the legacy default stream."""
    if stream is None:
        return 0
    protocol = getattr(stream, "__cuda_stream__", None)
    if protocol is not None:
        # An attribute in the protocol's first form.
        stream = (protocol() if callable(protocol) else protocol)[1]
    else:
        stream = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(stream, SupportsIndex):
        raise wrong_type("stream", "an integer or a CUDA stream", stream)
    handle = count("stream", stream, bits=64)
    if PER_THREAD_STREAM < handle < _LOWEST_ADDRESS:
        raise ArgumentError(f"{handle} is not the handle of a CUDA stream")
    return handle


@functools.cache
def load_nvrtc_wheels() -> None:
    """Opens NVRTC from NVIDIA's wheels anywhere on `sys.path`, so that the library finds it by name."""
    if "ZIPFLOW_NVRTC" in os.environ:
        return
    found: dict[str, Path] = {}
    # Not the current folder, which may be a download.
    for folder in filter(os.path.isabs, sys.path):
        for library in Path(folder).glob("nvidia/*/lib/libnvrtc.so.[0-9][0-9]"):
            found.setdefault(library.name, library)
    for library in found.values():
        import ctypes  # which most programs never need

        with contextlib.suppress(OSError):
            ctypes.CDLL(str(library))


def resolve(device: object) -> str:
    """The device that a name or a `torch.device` means. Raises NoDeviceError for a GPU that is no use."""
    if type(device).__name__ == "device":
        device = str(device)
    if not isinstance(device, str):
        raise wrong_type("device", '"auto", "cpu", "cuda" or "cuda:N"', device)
    if device == "cpu":
        return device
    load_nvrtc_wheels()
    return _core.resolve_device(_core.parse_device(device))
