"""What the plugin does to each kind of value, through the functions that Dask's wire and spill call."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

pytest.importorskip("distributed")

import pandas as pd
from distributed.protocol import deserialize_bytes, dumps, loads, serialize_bytes, to_serialize
from pandas.testing import assert_frame_equal
from zipflow.dask import Compression

ROWS = 20_000
NUMBERS = np.arange(ROWS)
FRAME = pd.DataFrame({"x": NUMBERS, "y": NUMBERS % 7})
MARK = b"zipflow.dask"


@pytest.fixture(autouse=True)
def plugin():
    plugin = Compression()
    plugin.setup(None)
    yield plugin
    plugin.teardown(None)


def spill(value):
    return serialize_bytes(value, on_error="raise", compression=False)


def send(value, host):
    ends = {"sender": {"address": "tcp://127.0.0.2:1"}, "recipient": {"address": f"tcp://{host}:2"}}
    return dumps({"data": to_serialize(value)}, context={**ends, "compression": None})


def is_ours(frames):
    return any(MARK in bytes(frame) for frame in frames)


def varied_frame():
    class Local(int):
        pass

    moments = pd.to_datetime(NUMBERS, unit="s", utc=True)
    columns = {
        "zoned": moments.tz_convert("Asia/Tokyo"),
        "duration": pd.to_timedelta(NUMBERS),
        "nullable": pd.array(NUMBERS, "Int64").shift(1),
        "flag": NUMBERS % 3 == 0,
        "complex": NUMBERS * 1j,
        "half": (NUMBERS % 100).astype(np.float16),
        "swapped": NUMBERS.astype(">i4"),
        "kind": pd.Categorical(NUMBERS % 3, [2, 1, 0, 9], ordered=True),
        "text": pd.array(NUMBERS.astype(str), "str"),
        "objects": [(1, 2), Local(3), None, "a"] * (ROWS // 4),
        "sparse": pd.arrays.SparseArray(NUMBERS % 2),
        7: 0.5,
    }
    frame = pd.DataFrame(columns).set_axis(pd.MultiIndex.from_arrays([NUMBERS // 9, moments]))
    frame.attrs["unit"] = "metres"
    return frame


@pytest.mark.parametrize(
    "frame",
    [
        varied_frame(),
        varied_frame()[5::2],
        FRAME[::-1],
        pd.DataFrame(np.arange(3 * ROWS).reshape(ROWS, 3), columns=["a", "a", "b"], copy=False),
    ],
    ids=["varied", "strided", "reversed", "row by row"],
)
def test_a_frame_comes_back_as_it_was_and_was_smaller(frame, plugin):
    spilled = spill(frame)
    for back in (deserialize_bytes(spilled), loads(send(frame, "127.0.0.3"))["data"]):
        assert_frame_equal(back, frame, check_exact=True)
        assert back.attrs == frame.attrs
        back.iloc[0, 0] = back.iloc[1, 0]
    plugin.teardown(None)
    assert len(spilled) < len(spill(frame)) / 2


def test_floats_keep_their_bits():
    bits = np.tile(np.array([0x7FF8_0000_0000_0001, 0xFFF0_0000_0000_0002, 1 << 63, 1], np.uint64), ROWS)
    spilled = spill(pd.Series(bits.view(np.float64)))
    assert is_ours([spilled])
    assert np.array_equal(deserialize_bytes(spilled).to_numpy().view(np.uint64), bits)


@pytest.mark.parametrize("dtype", ["float64", "float64[pyarrow]"])
def test_noisy_floats_are_not_worth_the_time(dtype):
    noise = np.random.default_rng(0).normal(size=5 * ROWS)
    frame = pd.DataFrame({"x": noise}, dtype=dtype)
    spilled = spill(frame)
    assert noise.tobytes() in spilled
    back = deserialize_bytes(spilled)
    assert_frame_equal(back, frame, check_exact=True)
    back.iloc[0, 0] = 1
    assert len(spill(frame.round())) < noise.nbytes / 4


def test_arrow_tables_keep_their_schemas_and_only_their_own_rows():
    columns = {
        "noise": np.random.default_rng(0).integers(0, 2**62, ROWS),
        "list": [[1, None], None] * (ROWS // 2),
        "struct": [{"a": 1}] * ROWS,
        "view": pa.array(["some text that is not inline"] * ROWS, pa.string_view()),
        "kind": pa.array(NUMBERS % 5).dictionary_encode(),
        "id": pa.array([bytes(16)] * ROWS, pa.uuid()),
    }
    whole = pa.table(columns, metadata={"origin": "test"})
    for table in (whole, whole[3:103], pa.concat_tables([whole, whole[:9]]), whole.to_batches()[0]):
        spilled = spill(table)
        assert deserialize_bytes(spilled).equals(table, check_metadata=True)
        assert len(spilled) < whole.nbytes / 2
    assert len(spill(whole.select(["noise"])[3:103])) < 5000


@pytest.mark.parametrize(
    "kind",
    [pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.binary_view()],
)
def test_repeated_text_shrinks_and_any_slice_of_it_comes_back(kind):
    whole = pa.table({"x": pa.array(["the same words in every row", None, "", "é"] * ROWS, kind)})
    assert len(spill(whole)) < whole.nbytes / 8
    for table in (whole, whole[3:], whole[1:3], whole[4:5], whole[9:9]):
        back = deserialize_bytes(spill(table))
        back.validate(full=True)
        assert back.equals(table)


class Unregistered(pa.ExtensionType):
    def __init__(self):
        super().__init__(pa.int64(), "test.unregistered")

    def __arrow_ext_serialize__(self):
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, storage, serialized):
        return cls()


@pytest.mark.parametrize(
    "value",
    [
        FRAME[:10],
        NUMBERS,
        pa.table({"x": pa.RunEndEncodedArray.from_arrays(NUMBERS + 1, NUMBERS)}),
        pd.Series(pd.arrays.ArrowExtensionArray(Unregistered().wrap_array(pa.array(NUMBERS)))),
    ],
    ids=["small", "no table", "unsupported type", "unregistered type"],
)
def test_what_the_codec_does_not_take_is_left_to_dask(value, plugin):
    spilled = spill(value)
    plugin.teardown(None)
    assert spilled == spill(value)


def test_tables_in_collections_are_compressed():
    spilled = spill({0: [(1, FRAME)], 1: "other"})
    assert is_ours([spilled])
    back = deserialize_bytes(spilled)
    assert_frame_equal(back[0][0][1], FRAME)
    assert back[1] == "other"


def test_the_wire_and_the_spill_are_chosen_apart():
    assert not is_ours(send(FRAME, "127.0.0.2"))
    for wire in (False, True):
        Compression(wire=wire, spill=not wire).setup(None)
        assert is_ours(send(FRAME, "127.0.0.3")) == wire
        assert is_ours([spill(FRAME)]) != wire


def test_a_process_that_never_imported_zipflow_reads_a_table():
    code = (
        "import sys, distributed.protocol as protocol; assert 'zipflow' not in sys.modules;"
        "print(protocol.deserialize_bytes(sys.stdin.buffer.read())['x'].sum())"
    )
    spilled = spill(FRAME)
    assert is_ours([spilled])
    code = f"import sys; sys.path[:] = {sys.path!r}; {code}"
    output = subprocess.run(
        [sys.executable, "-c", code], input=spilled, capture_output=True, check=True
    ).stdout
    assert int(output) == NUMBERS.sum()
