"""The letter of each exchange protocol, read from the capsules themselves."""

import ctypes
import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
import zipflow


def words_of(capsule, name, count):
    pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = pointer_in(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)
    return list((ctypes.c_int64 * count).from_address(address))


def column_of(values, device="cpu"):
    return zipflow.open(zipflow.pack_to_bytes(pa.table({"x": values}))).load(device=device)["x"]


def test_every_export_shares_one_memory(packed):
    batch = packed.load(device="cpu")
    column = batch["fare"]
    views = [np.asarray(column), np.from_dlpack(column), column.__array__(), np.frombuffer(column)]
    addresses = {view.ctypes.data for view in views} | {pa.array(column).buffers()[1].address}
    assert addresses == {pa.table(batch)["fare"].chunk(0).buffers()[1].address}
    assert not np.shares_memory(views[0], np.from_dlpack(column, copy=True))
    assert not np.shares_memory(views[0], column.__array__(copy=True))
    assert not hasattr(column, "__cuda_array_interface__")


def test_a_device_array_has_the_fields_of_the_specification(packed, device):
    batch = packed.load(device=device)
    for source in batch, batch["zone"]:
        words = words_of(source.__arrow_c_device_array__()[1], b"arrow_device_array", 16)
        device_id, device_type, *event_and_reserved = words[10:]
        assert (device_id, device_type & 0xFFFFFFFF) == ((-1, 1) if device == "cpu" else (0, 2))
        assert event_and_reserved == [0] * 4
    with pytest.raises(NotImplementedError):
        batch.__arrow_c_device_array__(None, unknown=1)


def test_a_device_stream_gives_every_batch_and_then_ends(trips, packed, device):
    class OnlyDeviceStream:
        def __arrow_c_device_stream__(self):
            return capsule

    capsule = packed.batches(device=device).__arrow_c_device_stream__(unknown=None)
    assert words_of(capsule, b"arrow_device_array_stream", 1)[0] & 0xFFFFFFFF == (1 if device == "cpu" else 2)
    assert pa.table(zipflow.to_host(OnlyDeviceStream())).equals(trips)
    with pytest.raises(ValueError, match="used already"):
        zipflow.to_host(OnlyDeviceStream())


def test_dlpack_serves_both_versions(device):
    column = column_of([1, 2, 3], device)
    old = words_of(column.__dlpack__(), b"dltensor", 3)
    assert words_of(column.__dlpack__(max_version=(0, 8)), b"dltensor", 3) == old
    version, _, _, flags, *new = words_of(column.__dlpack__(max_version=(2, 0)), b"dltensor_versioned", 7)
    assert (version, flags, new) == (1, 0, old)
    assert old[1] == column.__dlpack_device__()[0] == (1 if device == "cpu" else 2)
    copy = words_of(column.__dlpack__(max_version=(1, 0), copy=True), b"dltensor_versioned", 5)
    assert (copy[3], copy[4] != old[0]) == (2, True)
    assert np.from_dlpack(column, device="cpu").tolist() == [1, 2, 3]
    with pytest.raises(BufferError):
        column.__dlpack__(dl_device=(2, 7))


def test_dlpack_checks_the_stream(device):
    column = column_of([1, 2, 3], device)
    for stream in [None, -1] if device == "cpu" else [None, -1, 1, 2]:
        assert words_of(column.__dlpack__(stream=stream), b"dltensor", 1) != [0]
    for stream in 0, -2:
        with pytest.raises(ValueError, match="stream"):
            column.__dlpack__(stream=stream)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (pa.array([1, None]), "1 null"),
        (pa.array(["a"]), "string"),
        (pa.array([True]), "bool"),
        (pa.array([Decimal("1.5")], pa.decimal64(5, 1)), "decimal64"),
        (pa.array([7]).dictionary_encode(), "dictionary"),
        (pa.array([[1]]), "list"),
        (pa.array([[1, None]], pa.list_(pa.int8(), 2)), "1 null"),
        (pa.array([None], pa.list_(pa.int8(), 2)), "null"),
    ],
    ids=range(8),
)
def test_what_is_no_tensor_is_refused(values, cause):
    for export in np.from_dlpack, np.asarray, memoryview:
        with pytest.raises(BufferError, match=f"column 'x'.*{cause}"):
            export(column_of(values))


def test_times_and_fixed_size_lists_are_tensors():
    days = np.from_dlpack(column_of([datetime.date(1970, 1, 3)]))
    assert (days.dtype, days.tolist()) == (np.int32, [2])
    assert np.asarray(column_of(pa.array([5], pa.timestamp("ns", "UTC")))).tolist() == [5]
    vectors = pa.array([[0, 0], [1, 2], [3, 4]], pa.list_(pa.float32(), 2)).slice(1)
    for column in column_of(vectors), zipflow.decompress(zipflow.compress(vectors)), zipflow.to_host(vectors):
        assert np.from_dlpack(column).tolist() == [[1, 2], [3, 4]]
    assert np.from_dlpack(column_of(pa.array([], pa.int16()))).shape == (0,)


def test_pandas_gets_the_values_or_an_error(trips, packed):
    pd = pytest.importorskip("pandas")
    batch = packed.load(device="cpu")
    frame = pd.DataFrame(index=range(batch.rows))
    frame["fare"] = batch["fare"]
    assert frame["fare"].tolist() == list(batch["fare"]) == trips["fare"].to_pylist()
    with pytest.raises(BufferError, match="string"):
        frame["zone"] = batch["zone"]
    for convert in pd.DataFrame, np.asarray:
        with pytest.raises(TypeError, match="to_pandas"):
            convert(packed.load(["id", "fare"], "cpu"))
