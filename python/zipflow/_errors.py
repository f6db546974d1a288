"""The exceptions. Each also derives from the built-in one that a caller would expect."""

import errno
import os


class Error(Exception):
    """Any failure of ZipFlow's. The message is one line that names the file, the place and the cause."""


class ArgumentError(Error, ValueError):
    """An unknown column, a malformed plan, a closed table, an array that breaks its specification."""


class UnsupportedError(Error, NotImplementedError):
    """A type, a size or a format that this release does not handle."""


class CorruptError(Error, ValueError):
    """Damaged or cut bytes."""


class InputOutputError(Error, OSError):
    """The operating system or the input stream refused."""

    def __reduce__(self) -> tuple[object, ...]:
        # OSError keeps its number only as an argument, where it would change the message.
        return type(self), self.args, {**vars(self), "errno": self.errno}


# In the other order its `__new__` cannot be called, which is how Dask unpickles a task's error.
class OutOfMemoryError(MemoryError, Error):
    """An allocation failed, or the work does not fit the memory limit."""


class DeviceError(Error, RuntimeError):
    """The driver or the kernel compiler failed."""


class NoDeviceError(DeviceError):
    """A GPU was asked for and cannot be used."""


class TooSmallError(ArgumentError):
    """`out` cannot hold the result."""


class CancelledError(Error, RuntimeError):
    """The work was stopped."""


class _FileNotFoundError(InputOutputError, FileNotFoundError):
    pass


class _FileExistsError(InputOutputError, FileExistsError):
    pass


class _PermissionError(InputOutputError, PermissionError):
    pass


_BY_CODE = {
    1: ArgumentError,
    2: UnsupportedError,
    3: CorruptError,
    4: InputOutputError,
    5: OutOfMemoryError,
    6: NoDeviceError,
    7: DeviceError,
    8: TooSmallError,
    9: CancelledError,
}
_BY_ERRNO = {errno.ENOENT: _FileNotFoundError, errno.EEXIST: _FileExistsError, errno.EACCES: _PermissionError}

for _public in (Error, *_BY_CODE.values()):
    _public.__module__ = "zipflow"


def from_library(code: int, message: bytes) -> Error:
    """The exception for a `zipflow::Error`. The extension calls this."""
    text = message.decode(errors="backslashreplace")
    kind = _BY_CODE.get(code, Error)
    if kind is not InputOutputError:
        return kind(text)
    # The library ends such a message with the system's words.
    causes = {os.strerror(number): number for number in errno.errorcode} | {"already exists": errno.EEXIST}
    number = causes.get(text.rpartition(": ")[2])
    error = _BY_ERRNO.get(number or 0, InputOutputError)(text)
    error.errno = number
    return error


def from_os_error(name: str, number: int) -> Error:
    return from_library(4, f"{name!r}: {os.strerror(number)}".encode())
