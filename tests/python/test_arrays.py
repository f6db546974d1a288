"""Compressing and moving arrays."""

import array
import ctypes
import gc
import pickle
import weakref
from pathlib import Path

import arrow_types
import numpy as np
import pyarrow as pa
import pytest
import zipflow
from command import assert_same

NUMBERS = np.arange(6000).reshape(20, 300)
DTYPES = [
    "?",
    "i1",
    "u1",
    "i2",
    "u4",
    "i8",
    "f2",
    "f4",
    "f8",
    "c8",
    "c16",
    ">i4",
    "M8[ns]",
    "m8[s]",
    "S5",
    "U4",
]
GOLDEN = Path(__file__).parents[1] / "golden"


def assert_identical(result, expected):
    actual = np.asarray(result if result.device == "cpu" else zipflow.to_host(result))
    assert (actual.dtype, actual.shape, actual.tobytes()) == (
        expected.dtype,
        expected.shape,
        expected.tobytes(),
    )


@pytest.mark.parametrize("dtype", DTYPES)
def test_type_and_shape_come_back(dtype, device):
    expected = NUMBERS.astype(dtype)
    compressed = zipflow.compress(zipflow.to_device(expected, device))
    assert compressed.device == device
    assert_identical(zipflow.decompress(compressed), expected)
    assert_identical(zipflow.decompress(compressed.tobytes()), expected)


@pytest.mark.parametrize(
    "source", [np.float32(1.5), np.zeros((3, 0)), np.zeros(0, "u1"), NUMBERS.T, NUMBERS[::2, ::-3]], ids=repr
)
def test_odd_shapes_and_strides(source, device):
    assert_identical(zipflow.decompress(zipflow.compress(source), device=device), np.asarray(source))
    assert_identical(zipflow.to_device(source, device), np.asarray(source))


def test_buffers_of_the_standard_library():
    for source in (
        b"",
        b"abc" * 99,
        array.array("d", [1.5]),
        (ctypes.c_int16 * 3)(1, 2),
        memoryview(b"abcd")[::2],
        (ctypes.c_int32.__ctype_be__ * 3)(1, 2),
        *(memoryview(NUMBERS.astype(dtype)) for dtype in ("?", ">i8", "f2", "c8", ">c16")),
    ):
        assert_identical(zipflow.decompress(zipflow.compress(source)), np.asarray(memoryview(source)))


def test_plain_bytes_and_arrow_data_have_the_format_of_cpp():
    assert bytes(zipflow.compress(b"abc")).startswith(b"\x89ZFB")
    assert bytes(zipflow.compress(pa.array([1]))).startswith(b"\x89ZFA")
    assert isinstance(zipflow.decompress((GOLDEN / "version-1.zfa").read_bytes()), zipflow.Batch)


def test_the_label_keeps_its_format():
    label = (
        b"\x89ZFN\1\0\0\0\x40\0\0\0" + bytes.fromhex("f9e0af09") + b'{"dtype": "int64", "shape": [20, 300]}'
    )
    assert bytes(zipflow.compress(NUMBERS)) == label.ljust(64) + bytes(
        zipflow.compress(NUMBERS.tobytes(), width=8)
    )


def test_out_is_filled_in_place(device):
    source = zipflow.to_device(NUMBERS, device)
    room = zipflow.to_device(np.zeros(zipflow.compress_bound(source) + 1, "u1"), device)
    compressed = zipflow.compress(source, out=room)
    assert compressed.nbytes < NUMBERS.nbytes / 4
    assert room.tobytes().startswith(compressed.tobytes())
    on_host = zipflow.compress(source, out=memoryview(bytearray(compressed.nbytes + 500))[1:])
    for data in compressed, on_host:
        for out in np.zeros_like(NUMBERS), zipflow.to_device(np.zeros_like(NUMBERS), device):
            assert zipflow.decompress(data, out=out) is out
            assert out.tobytes() == NUMBERS.tobytes()
    assert zipflow.decompress(compressed, out=bytearray(NUMBERS.nbytes)) == NUMBERS.tobytes()
    assert np.array_equal(zipflow.to_host(source, out=np.zeros_like(NUMBERS)), NUMBERS)


@pytest.mark.parametrize(
    ("out", "error", "cause"),
    [
        (np.zeros(10, "i8"), zipflow.TooSmallError, r"int64 \(20, 300\)"),
        (np.zeros((20, 300), "f8"), ValueError, "float64"),
        (np.zeros((300, 20), "i8"), ValueError, r"\(300, 20\)"),
        (np.zeros((300, 20), "i8").T, ValueError, "contiguous"),
        (memoryview(bytearray(96000))[::2], ValueError, "contiguous"),
        (bytes(48000), ValueError, "read-only"),
        (np.frombuffer(bytes(48000), "u1"), ValueError, "read-only"),
        ([0] * 6000, TypeError, "list"),
    ],
    ids=range(8),
)
def test_a_wrong_out_is_refused(out, error, cause):
    for call, data in (zipflow.decompress, zipflow.compress(NUMBERS)), (zipflow.to_host, NUMBERS):
        with pytest.raises(error, match=cause):
            call(data, out=out)


def test_what_never_changes_is_no_out():
    for data, out in (np.int64(4), np.int64(0)), (np.arange(3), pa.array([7, 8, 9])):
        with pytest.raises(ValueError, match="read-only"):
            zipflow.decompress(zipflow.compress(data), out=out)


def test_a_bound_does_not_use_up_a_reader(trips, packed):
    for reader in trips.to_reader(), packed.batches():
        with pytest.raises(ValueError, match="use up"):
            zipflow.compress_bound(reader)
        assert zipflow.decompress(zipflow.compress(reader)).rows == 5000


def test_compress_refuses_a_small_or_overlapping_out():
    for size in 0, 63, 100:
        with pytest.raises(zipflow.TooSmallError):
            zipflow.compress(NUMBERS, out=bytearray(size))
    shared = np.ones(1000, "i8")
    for source in shared[:4], shared[500:]:
        with pytest.raises(ValueError, match="overlap"):
            zipflow.compress(source, out=shared)
    assert shared.all()


@pytest.mark.parametrize(
    "source",
    [
        np.array([None]),
        np.zeros(1, "i4,f4"),
        memoryview(np.zeros(1, "i4,f4")),
        np.ma.array([1], mask=[1]),
        (ctypes.py_object * 1)(1),
    ],
    ids=["objects", "records", "a buffer of records", "masked", "ctypes objects"],
)
def test_what_would_not_come_back_is_refused(source):
    with pytest.raises(zipflow.UnsupportedError):
        zipflow.compress(source)


def test_damage_is_noticed_at_every_byte():
    good = bytes(zipflow.compress(np.arange(40).reshape(4, 10)))
    for place in range(len(good)):
        for bad in good[:place], good[:place] + bytes([good[place] ^ 0x10]) + good[place + 1 :]:
            with pytest.raises((zipflow.CorruptError, zipflow.UnsupportedError)):
                zipflow.decompress(bad)


def test_arrow_data_comes_back(device):
    table = arrow_types.random_table(arrow_types.ALL, 100)
    moved = zipflow.to_device(pa.concat_tables([table.slice(0, 30), table.slice(30)]), device)
    restored = zipflow.decompress(zipflow.compress(moved))
    assert (moved.device, restored.device) == (device, device)
    assert restored.nbytes > 0
    assert_same(pa.table(zipflow.to_host(restored)), table)
    for name, column in zip(table.column_names, table.columns, strict=True):
        for source in column.chunk(0), column, restored[name]:
            result = zipflow.decompress(zipflow.compress(source), device="cpu")
            assert_same(pa.table({"x": pa.array(result)}), pa.table({"x": column}))


class OnlyDlpack:
    def __init__(self, source):
        self.__dlpack__, self.__dlpack_device__ = source.__dlpack__, source.__dlpack_device__


class OldDlpack(OnlyDlpack):
    def __init__(self, source):
        super().__init__(source)
        self.__dlpack__ = lambda stream=None: source.__dlpack__()


@pytest.mark.parametrize("wrap", [OnlyDlpack, OldDlpack, np.asarray, memoryview])
def test_inputs_are_borrowed_and_given_back(wrap):
    source, out = NUMBERS.copy(), np.zeros_like(NUMBERS)
    zipflow.decompress(zipflow.compress(wrap(source)), out=wrap(out))
    assert np.array_equal(out, NUMBERS)
    view = zipflow.compress(source, out=wrap(out))
    source, out = weakref.ref(source), weakref.ref(out)
    gc.collect()
    assert (source() is None, out() is None) == (True, False)
    del view
    assert out() is None


def test_dlpack_strides_and_flags_are_heeded():
    with pytest.raises(ValueError, match="contiguous"):
        zipflow.compress(OnlyDlpack(NUMBERS.T))
    with pytest.raises(ValueError, match="read-only"):
        zipflow.to_host(b"abc", out=OnlyDlpack(np.frombuffer(b"xyz", "u1")))


def test_an_array_pickles(device):
    assert_identical(pickle.loads(pickle.dumps(zipflow.to_device(NUMBERS, device))), NUMBERS)
