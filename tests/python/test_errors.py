"""Failures are ordinary exceptions that name their cause."""

import errno
import pickle

import pyarrow as pa
import pytest
import zipflow


def raised(call, *arguments, **options):
    with pytest.raises(zipflow.Error) as caught:
        call(*arguments, **options)
    return caught.value


def test_each_error_is_a_built_in_one_and_pickles(trips, packed, tmp_path):
    unions = pa.table({"u": pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])})
    for error, kinds, cause in [
        (
            raised(zipflow.open, tmp_path / "no\nfile"),
            (zipflow.InputOutputError, FileNotFoundError),
            r"no\x0a",
        ),
        (raised(zipflow.open, b"junk" * 99), (zipflow.CorruptError, ValueError), "not a"),
        (raised(packed.load, ["typo"]), (zipflow.ArgumentError, ValueError), "typo"),
        (raised(packed.load, device="cuda:99"), (zipflow.NoDeviceError, RuntimeError), "cuda:99"),
        (raised(packed.load, memory_limit=9), (zipflow.OutOfMemoryError, MemoryError), "limit"),
        (raised(zipflow.pack_to_bytes, unions), (zipflow.UnsupportedError, NotImplementedError), "'u'"),
        (raised(zipflow.tune, device="cpu"), (zipflow.Error,), "GPU"),
    ]:
        for each in error, pickle.loads(pickle.dumps(error)):
            assert all(isinstance(each, kind) for kind in kinds)
            assert cause in str(each)
    assert pickle.loads(pickle.dumps(raised(zipflow.open, tmp_path / "none"))).errno == errno.ENOENT


def test_each_error_survives_the_pickler_of_dask(run_script):
    pytest.importorskip("tblib")
    script = """
        import pickle, zipflow
        from tblib import pickling_support
        pickling_support.install()
        errors = [getattr(zipflow, name)("cause") for name in zipflow.__all__ if name.endswith("Error")]
        try:
            zipflow.open("none")
        except FileNotFoundError as error:
            errors.append(error)
        def facts(error):
            return type(error), str(error), getattr(error, "errno", None)
        print([error for error in errors if facts(pickle.loads(pickle.dumps(error))) != facts(error)])
    """
    assert run_script(script) == "[]"


def test_damage_shows_in_a_load_and_in_a_stream(packed, tmp_path):
    with (tmp_path / "trips.zf").open("r+b") as file:
        file.seek(64)
        file.write(b"\xaa" * 256)
    for use in zipflow.Table.load, zipflow.pack_to_bytes, lambda table: list(table.batches()):
        with pytest.raises(zipflow.CorruptError, match=r"trips\.zf"):
            use(packed)
    with pytest.raises(OSError, match=r"trips\.zf"):
        pa.table(packed)


@pytest.mark.parametrize(
    "wrong", [None, -1, 2**70, 1.5, "x\0", "\ud800", b"x", [None], {1.5: 2}, ..., int], ids=ascii
)
def test_no_wrong_argument_crashes(wrong, trips, packed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    batch, compressed = packed.load(device="cpu"), zipflow.compress(b"abc")
    calls = [
        (
            zipflow.pack,
            {"arrow_data": trips[:9], "path": "t.zf"},
            "threads row_group_rows plans target progress",
        ),
        (zipflow.open, {"path": "trips.zf"}, ""),
        (packed.load, {}, "columns device row_groups memory_limit threads stream trace"),
        (packed.describe, {"column": 0}, "row_group"),
        (packed.pin, {}, "device"),
        (batch.__getitem__, {"column": 0}, ""),
        (batch["id"].__dlpack__, {}, "stream max_version dl_device"),
        (zipflow.compress, {"data": b"abc"}, "out width threads stream"),
        (zipflow.decompress, {"data": compressed}, "out device threads stream"),
        (zipflow.to_device, {"data": b"abc"}, "device out width trace"),
        (zipflow.tune, {"tables": packed, "device": "cpu"}, "columns"),
    ]
    may_be_fine = wrong in (None, -1, b"x")
    for call, arguments, others in calls:
        for name in [*arguments, *others.split()]:
            try:
                if name == "progress" and callable(wrong):
                    continue
                call(**arguments | {name: wrong})
            except (TypeError, ValueError, LookupError, BufferError, zipflow.Error):
                continue
            assert may_be_fine, (call, name)


def test_wrong_arguments_are_named(packed):
    for options, message in [
        ({"columns": "id"}, "columns must be a list, not str"),
        ({"threads": -1}, "threads is -1"),
        ({"device": 0}, "device must be"),
        ({"device": "gpu"}, "unknown device 'gpu'"),
        ({"stream": "default"}, "stream must be"),
        ({"stream": 7}, "7 is not the handle"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            packed.load(**options)


def test_streams_come_in_every_form(packed):
    forms = [
        {"ptr": 1},
        {"cuda_stream": 0},
        {"__cuda_stream__": lambda _: (0, 2)},
        {"__cuda_stream__": (0, 1)},
    ]
    for form in forms:
        assert packed.load(stream=type("Stream", (), form)()).rows == 5000


@pytest.mark.parametrize("method", ["__arrow_c_stream__", "__arrow_c_array__", "__dlpack__"])
def test_a_producer_may_return_junk(method, trips):
    schema = trips.schema.__arrow_c_schema__
    for junk in None, (None, None), schema(), (schema(), schema()):
        producer = {method: lambda *_, junk=junk, **__: junk, "__dlpack_device__": lambda _: (1, 0)}
        with pytest.raises(TypeError):
            zipflow.compress(type("Producer", (), producer)())


class OnlyStream:
    def __init__(self, reader):
        self.reader = reader

    def __arrow_c_stream__(self, requested_schema=None):
        return self.reader.__arrow_c_stream__()


def test_python_code_may_raise_while_packing(trips, tmp_path):
    def failing():
        yield from trips.to_batches()
        raise ZeroDivisionError("mine")

    def reader():
        return pa.RecordBatchReader.from_batches(trips.schema, failing())

    for use in lambda data: zipflow.pack(data, tmp_path / "t.zf"), zipflow.to_device:
        with pytest.raises(ZeroDivisionError, match="mine"):
            use(reader())
        with pytest.raises(zipflow.InputOutputError, match="mine"):
            use(OnlyStream(reader()))
    with pytest.raises(ZeroDivisionError):
        zipflow.pack(trips, tmp_path / "t.zf", progress=lambda _: 1 / 0)
    assert list(tmp_path.iterdir()) == []


def test_a_batch_of_another_type_is_refused():
    reader = pa.RecordBatchReader.from_batches(pa.schema({"x": "int64"}), [pa.record_batch({"x": [True]})])
    with pytest.raises(ValueError, match="schema"):
        zipflow.pack_to_bytes(reader)
