"""Reading and packing folders, on Dask's own threads."""

import datetime
import decimal
import os
import threading
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import zipflow

pytest.importorskip("distributed")

import dask
import dask.bag
import dask.dataframe as dd
import pandas as pd
from pandas.testing import assert_frame_equal
from zipflow.dask import pack, read, read_batches


@pytest.fixture(autouse=True)
def threads_and_exact_frames():
    with dask.config.set({"scheduler": "threads", "dataframe.convert-string": False}):
        yield


def collection(*frames):
    return dd.from_map(lambda frame: frame, frames, meta=frames[0].iloc[:0], enforce_metadata=False)


def numbers(start, stop):
    return pd.DataFrame({"x": np.arange(start, stop)}, index=np.arange(start, stop))


def numbered(parts, start=0):
    return collection(*(numbers(n, n + 1) for n in range(start, start + parts)))


def values(source):
    return read(source)["x"].compute().tolist()


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def have_one_schema(files):
    first, *others = (pa.schema(zipflow.open(file)) for file in files)
    return all(other == first for other in others)


@pytest.fixture
def loads(monkeypatch):
    """The options of every load that gives rows and columns."""
    seen = []
    real_open = zipflow.open

    class Watched:
        def __init__(self, path):
            self.table = real_open(path)

        def __getattr__(self, name):
            return getattr(self.table, name)

        def load(self, **options):
            if options["row_groups"] and options["columns"] != []:
                seen.append(options)
            return self.table.load(**options)

    monkeypatch.setattr(zipflow, "open", Watched)
    return seen


# Reading


def test_files_come_in_natural_order(tmp_path):
    for number in (10, 2, 1):
        zipflow.pack(pa.table({"x": [number]}), tmp_path / f"day{number}.zf")
    (tmp_path / "notes.txt").write_text("not a table")
    (tmp_path / "._day1.zf").write_text("nor this")
    assert values(tmp_path) == [1, 2, 10]
    assert values(str(tmp_path / "day1*.zf")) == [1, 10]
    assert values([tmp_path / "day10.zf", tmp_path / "day2.zf"]) == [10, 2]


def test_a_relative_path_survives_another_working_folder(tmp_path, monkeypatch):
    folder = tmp_path / "[odd]"
    pack(numbered(2), folder)
    monkeypatch.chdir(folder)
    frames = [read("."), read("*.zf")]
    monkeypatch.chdir(tmp_path)
    assert [len(frame) for frame in frames] == [2, 2]


@pytest.mark.parametrize(("groups", "sizes"), [(1, [4, 4, 2]), (2, [8, 2]), (None, [10])])
def test_partitions_are_row_groups(tmp_path, groups, sizes):
    zipflow.pack(pa.table({"x": range(10)}), tmp_path / "a.zf", row_group_rows=4)
    frame = read(tmp_path, row_groups_per_partition=groups)
    assert frame.map_partitions(len).compute().tolist() == sizes
    assert frame.compute().index.tolist() == list(range(10))
    assert read_batches(tmp_path, row_groups_per_partition=groups).map(lambda b: b.rows).compute() == sizes


def test_only_the_columns_in_use_are_decoded_and_only_in_tasks(tmp_path, loads):
    zipflow.pack(pa.table({"a": [1, 2], "b": [3, 4], "c": [5, 6]}), tmp_path / "a.zf")
    frame = read(tmp_path)
    assert loads == []
    assert frame[frame["a"] > 1]["c"].sum().compute() == 6
    assert [load["columns"] for load in loads] == [["a", "c"]]
    assert list(read(tmp_path, ["c", "a"]).compute()) == ["c", "a"]
    assert read(tmp_path, []).compute().shape == (2, 0)


def test_the_device_is_resolved_in_the_task(tmp_path):
    zipflow.pack(pa.table({"a": [1, 2], "b": [3, 4]}), tmp_path / "a.zf")
    batches = read_batches(tmp_path, device="cuda:99")
    with pytest.raises(zipflow.NoDeviceError):
        batches.compute()
    (batch,) = read_batches(tmp_path, ["b"]).compute()
    assert pa.table(batch.to_cpu()).to_pydict() == {"b": [3, 4]}


def test_arrow_columns_keep_their_types_whatever_a_partition_holds(tmp_path):
    table = pa.table(
        {
            "big": [2**63 - 1, 1, None, 2**53 + 1],
            "flag": [True, False, None, True],
            "price": pa.array([decimal.Decimal("1.10")] * 4, pa.decimal128(9, 2)),
            "day": [datetime.date(2024, 2, 29)] * 4,
            "raw": [b"\xff", b"", None, b"a"],
            "list": [[1], [], None, [2, None]],
        }
    )
    zipflow.pack(table, tmp_path / "a.zf", row_group_rows=2)
    with dask.config.set({"dataframe.convert-string": True}):
        frame = read(tmp_path)
    assert_frame_equal(frame.compute(), table.to_pandas(types_mapper=pd.ArrowDtype))
    assert all(part.compute().dtypes.equals(frame.dtypes) for part in frame.partitions)


def test_views_and_odd_dictionaries_become_usable_columns(tmp_path):
    twice = pa.DictionaryArray.from_arrays([0, 1, 2], ["a", None, "a"])
    zipflow.pack(
        pa.table({"view": pa.array(["a", "b", None], pa.string_view()), "kind": twice}), tmp_path / "a.zf"
    )
    frame = read(tmp_path)
    assert frame["view"].str.upper().dropna().compute().tolist() == ["A", "B"]
    assert frame["kind"].dropna().compute().tolist() == ["a", "a"]


def test_a_frame_that_was_packed_alone_keeps_its_range(tmp_path):
    frame = pd.DataFrame({"x": range(5)}, index=pd.RangeIndex(10, 20, 2, name="n"))
    zipflow.pack(pa.table(frame), tmp_path / "a.zf", row_group_rows=2)
    assert_frame_equal(read(tmp_path).compute(), frame)


def test_a_dtype_of_another_library_is_read_as_arrow(tmp_path):
    table = pa.table(pd.DataFrame({"x": [b"point"]}))
    notes = table.schema.metadata[b"pandas"].replace(b'"object"', b'"geometry"')
    zipflow.pack(table.replace_schema_metadata({"pandas": notes}), tmp_path / "a.zf")
    assert values(tmp_path) == [b"point"]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"x": [1.5]}, r"b\.zf: has 'x' of double where .*a\.zf has 'x' of int64"),
        ({"y": [1]}, r"b\.zf: has 'y' of int64 where"),
        ({"x": [1], "y": [1]}, r"b\.zf: has 'y' of int64 where .*a\.zf has no more columns"),
    ],
)
def test_differing_schemas_are_refused(tmp_path, other, message):
    zipflow.pack(pa.table({"x": [1]}), tmp_path / "a.zf")
    zipflow.pack(pa.table(other), tmp_path / "b.zf")
    with pytest.raises(ValueError, match=message):
        read(tmp_path)


def test_bad_sources_and_arguments_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"holds no \.zf file"):
        read(tmp_path)
    with pytest.raises(FileNotFoundError, match="nothing matches"):
        read(tmp_path / "*.zf")
    with pytest.raises(ValueError, match="list of files is empty"):
        read([])
    with pytest.raises(ValueError, match="not a path"):
        read("s3://bucket/table")
    pack(numbered(1), tmp_path)
    with pytest.raises(ValueError, match="has no column 'y'"):
        read_batches(tmp_path, ["y"])
    with pytest.raises(ValueError, match="two columns of one name"):
        read(tmp_path, ["x", "x"])
    with pytest.raises(TypeError, match="list of names"):
        read(tmp_path, "x")
    with pytest.raises(ValueError, match="at least 1"):
        read(tmp_path, row_groups_per_partition=0)


def test_a_damaged_file_is_named(tmp_path):
    noise = pd.DataFrame({"x": np.random.default_rng(0).integers(0, 2**62, 5000)})
    file = pack(collection(noise, noise), tmp_path)[1]
    damaged = bytearray(file.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    file.write_bytes(damaged)
    frame = read(tmp_path)
    with pytest.raises(zipflow.CorruptError, match=r"part-00001\.zf"):
        frame.compute()
    file.write_bytes(damaged[:-10])
    with pytest.raises(zipflow.CorruptError, match=r"part-00001\.zf"):
        read(tmp_path)


def test_a_folder_that_is_not_as_it_was_packed_is_refused(tmp_path):
    files = pack(numbered(3), tmp_path)
    files[2].rename(tmp_path / "mine.zf")
    with pytest.raises(ValueError, match=r"mine\.zf: was not packed with this folder"):
        read(tmp_path)
    assert values(tmp_path / "*.zf") == [2, 0, 1]
    (tmp_path / "mine.zf").unlink()
    with pytest.raises(FileNotFoundError, match=r"part-00002\.zf: missing, of the 3 parts"):
        read(tmp_path)
    (tmp_path / "_zipflow.json").write_text('{"parts": ')
    with pytest.raises(ValueError, match=r"_zipflow\.json: damaged"):
        read(tmp_path)


def test_a_file_that_changes_under_a_collection_is_an_error(tmp_path):
    (file,) = pack(numbered(1), tmp_path)
    os.utime(file, ns=(0, 0))
    before = read(tmp_path)
    pack(numbered(1, start=7), tmp_path, overwrite=True)
    with pytest.raises(ValueError, match="has changed since"):
        before.compute()
    assert values(tmp_path) == [7]


# Packing: values and types

MOMENTS = pd.to_datetime(["2024-03-31 00:30", None, "2024-10-27 01:30", "1970-01-01 00:00"], utc=True)
COLUMNS = {
    "int8": np.array([-128, 0, 1, 127], np.int8),
    "uint64": np.array([0, 1, 2**63, 2**64 - 1], np.uint64),
    "float32": np.array([-0.0, np.nan, np.inf, 1e-45], np.float32),
    "bool": [True, False, True, True],
    "nullable": pd.array([2**63 - 1, 1, None, None], "Int64"),
    "boolean": pd.array([True, None, False, None], "boolean"),
    "str": pd.array(["a", "", None, "é"], "str"),
    "string": pd.array(["a", "", None, "é"], "string"),
    "arrow string": pd.array(["a", "", None, "é"], pd.ArrowDtype(pa.string())),
    "arrow list": pd.array([[1], [], None, [None]], pd.ArrowDtype(pa.list_(pa.int64()))),
    "zoned": MOMENTS.tz_convert("Europe/Berlin"),
    "seconds": MOMENTS.tz_localize(None).as_unit("s"),
    "duration": pd.to_timedelta([1, None, -1, 0]),
    "period": pd.period_range("2024-01", periods=4, freq="M"),
    "interval": pd.interval_range(0, 4),
    "ordered": pd.Categorical(["low", None, "high", "low"], ["low", "unused", "high"], ordered=True),
    "coded": pd.Categorical([3, 1, None, None]),
    "string categories": pd.Categorical(pd.array(["b", "a", None, "b"], "string")),
    "zoned categories": pd.Categorical(MOMENTS.tz_convert("Asia/Tokyo")),
    "bins": pd.cut([1, 5, 9, 20], [0, 4, 10]),
    "text objects": pd.Series([None, None, "a", "b"], dtype=object),
    "bytes objects": pd.Series([b"\xff", b"", None, None], dtype=object),
    "int objects": pd.Series([2**62 + 1, None, 1, 2], dtype=object),
    "dates": pd.Series([datetime.date(1, 1, 1), None, None, datetime.date(2024, 2, 29)]),
    "decimals": pd.Series([decimal.Decimal("1.5"), None, decimal.Decimal("12345.678"), None]),
    "nothing": pd.Series([None] * 4, dtype=object),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_comes_back_as_it_was(tmp_path, name):
    frame = pd.DataFrame({name: COLUMNS[name]})
    files = pack(collection(frame[:0], frame[:2], frame[2:]), tmp_path)
    assert have_one_schema(files)
    with dask.config.set({"dataframe.convert-string": True}):
        back = read(tmp_path)
    assert_frame_equal(back.partitions[1].compute(), frame[:2], check_exact=True)
    assert_frame_equal(back.compute(), frame, check_exact=True)
    assert str(back.dtypes[name]) == str(frame.dtypes[name])


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(10, 2, -2, name="countdown"),
        pd.Index(["d", "c", "c", "a"]),
        pd.Index([4, 3, 2, 1], name="x"),
        pd.CategoricalIndex(["b", "a", "b", "b"], ["b", "a"], name="kind"),
        MOMENTS.tz_convert("America/Lima").rename("when"),
        pd.MultiIndex.from_arrays([[1, 1, 2, 2], list("abab")], names=["n", None]),
    ],
)
def test_an_index_comes_back_as_it_was(tmp_path, index):
    frame = pd.DataFrame({"x": range(4), "y": 0.5}, index=index).rename_axis(columns="measure")
    pack(collection(frame[:3], frame[3:]), tmp_path, row_group_rows=2)
    assert_frame_equal(read(tmp_path).compute(), frame)
    assert_frame_equal(read(tmp_path)[["y"]].compute(), frame[["y"]])


def test_the_index_can_be_left_out(tmp_path):
    (file,) = pack(numbered(1, start=5), tmp_path, index=False)
    assert zipflow.open(file).column_names == ["x"]
    assert read(tmp_path).compute().index.tolist() == [0]


def test_a_partition_can_be_written_to(tmp_path):
    pack(collection(numbers(0, 3)), tmp_path)
    partition = read(tmp_path).to_delayed()[0].compute()
    partition.loc[1, "x"] = 9
    assert partition["x"].tolist() == [0, 9, 2]


def test_partitions_that_say_nothing_take_the_type_of_the_others(tmp_path):
    text = pd.DataFrame({"x": pd.array(["a"], "string")})
    files = pack(collection(pd.DataFrame({"x": [np.nan]}), pd.DataFrame(), text), tmp_path)
    assert have_one_schema(files)
    assert_frame_equal(read(tmp_path).compute(), pd.DataFrame({"x": pd.array([None, "a"], "string")}, [0, 0]))


def test_a_part_that_is_packed_again_keeps_its_range(tmp_path):
    frame = pd.DataFrame({"x": pd.Series(["a", None], dtype=object)})
    pack([dask.delayed(pa.table)(half) for half in (frame[:1], frame[1:])], tmp_path)
    assert_frame_equal(read(tmp_path).compute(), frame)


def test_categories_may_differ_between_partitions(tmp_path):
    few, many = ["b"], [str(number) for number in range(300)]
    files = pack(collection(*(pd.DataFrame({"x": pd.Categorical(each)}) for each in (few, many))), tmp_path)
    assert have_one_schema(files)
    assert not read(tmp_path)["x"].cat.known
    assert values(tmp_path) == few + many


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([2**53 + 1], [0.5]),
        ([1], [np.nan]),
        ([1], ["1"]),
        ([1], pd.array([1], "Int64")),
        (np.array([1], np.int32), [1]),
        (MOMENTS[:1], MOMENTS[:1].tz_convert("Asia/Tokyo")),
        (MOMENTS[:1].as_unit("s"), MOMENTS[:1].as_unit("ns")),
        (pd.Categorical(["a"]), pd.Categorical(["a"], ordered=True)),
    ],
)
def test_partitions_of_differing_types_are_refused(tmp_path, first, second):
    with pytest.raises(TypeError, match=r"column 'x' is .* in partition 0 but .* in partition 1"):
        pack(collection(pd.DataFrame({"x": first}), pd.DataFrame({"x": second})), tmp_path)
    assert names(tmp_path) == []


@pytest.mark.parametrize(
    "objects",
    [
        [1, 2.5],
        [datetime.date(2024, 1, 1), datetime.datetime(2024, 1, 1, 12)],
        [(1, 2)],
        [{"a": 1}, {"b": 2}],
    ],
)
def test_objects_that_arrow_would_change_are_refused(tmp_path, objects):
    with pytest.raises(TypeError, match="column 'x' holds Python objects"):
        pack(collection(pd.DataFrame({"x": pd.Series(objects, dtype=object)})), tmp_path)


def test_what_is_not_a_table_is_refused(tmp_path):
    with pytest.raises(TypeError, match="the name 0 is not a string"):
        pack(collection(pd.DataFrame({0: [1]})), tmp_path)
    with pytest.raises(ValueError, match="partition 1 has the columns"):
        pack(collection(pd.DataFrame({"x": [1]}), pd.DataFrame({"y": [1]})), tmp_path)
    with pytest.raises(TypeError, match="cannot pack a DataFrame: give a Dask DataFrame"):
        pack(numbers(0, 1), tmp_path)
    with pytest.raises(TypeError, match="cannot pack a int"):
        pack(dask.bag.from_sequence([1]), tmp_path)
    with pytest.raises(ValueError, match="no partition"):
        pack([], tmp_path)


def test_bags_and_delayed_tables_are_packed(tmp_path):
    tables = [pa.table({"x": [None]}), pa.table({"x": [1]}), pa.record_batch({"x": [2]})]
    assert len(pack([dask.delayed(table) for table in tables], tmp_path / "delayed")) == 3
    batches = read_batches(tmp_path / "delayed")
    assert len(pack(batches.repartition(npartitions=1), tmp_path / "joined")) == 1
    assert len(pack(batches.filter(lambda batch: False), tmp_path / "none")) == 3
    assert values(tmp_path / "delayed") == values(tmp_path / "joined") == [pd.NA, 1, 2]
    assert len(read(tmp_path / "none").compute()) == 0


# Packing: the folder


def test_overwriting_replaces_all_of_our_parts_and_nothing_else(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / ".zipflow-pack-mine").mkdir()
    pack(numbered(12), tmp_path)
    assert values(tmp_path) == list(range(12))
    with pytest.raises(FileExistsError, match="overwrite=True"):
        pack(numbered(1), tmp_path)
    pack(numbered(1, start=50), tmp_path, overwrite=True)
    assert names(tmp_path) == [".zipflow-pack-mine", "_zipflow.json", "notes.txt", "part-00000.zf"]
    assert values(tmp_path) == [50]


@pytest.mark.parametrize("name", ["mine.zf", "part-00001.zf", "part-000000.zf"])
def test_a_table_of_the_users_is_never_replaced(tmp_path, name):
    pack(numbered(1), tmp_path)
    (tmp_path / name).write_text("mine")
    with pytest.raises(FileExistsError, match="not from an earlier pack"):
        pack(numbered(2), tmp_path, overwrite=True)
    assert (tmp_path / name).read_text() == "mine"


def test_a_folder_can_be_packed_over_itself(tmp_path):
    pack(numbered(3), tmp_path)
    pack(read(tmp_path) + 1, tmp_path, overwrite=True)
    assert values(tmp_path) == [1, 2, 3]


def test_a_failed_pack_leaves_the_old_table(tmp_path):
    pack(numbered(2), tmp_path)
    before = names(tmp_path)
    with pytest.raises(ZeroDivisionError):
        pack([dask.delayed(numbers)(5, 6), dask.delayed(divmod)(1, 0)], tmp_path, overwrite=True)
    assert names(tmp_path) == before
    assert values(tmp_path) == [0, 1]


def test_a_folder_is_half_written_while_it_is_first_packed(tmp_path):
    with pytest.raises(ValueError, match="half-written"):
        pack([dask.delayed(read)(tmp_path)], tmp_path)


@pytest.mark.parametrize("renames", range(4))
def test_a_pack_that_stops_while_renaming_is_never_read_as_a_mix(tmp_path, monkeypatch, renames):
    pack(numbered(3), tmp_path)
    real_replace = Path.replace
    allowed = threading.Semaphore(renames)

    def replace(source, target):
        if not allowed.acquire(blocking=False):
            raise KeyboardInterrupt
        return real_replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        with pytest.raises(KeyboardInterrupt):
            pack(numbered(2, start=10), tmp_path, overwrite=True)
    for source in (tmp_path, tmp_path / "*.zf"):
        if renames == 0:
            assert values(source) == [0, 1, 2]
        else:
            with pytest.raises(ValueError, match="half-written"):
                read(source)
    pack(numbered(1, start=20), tmp_path, overwrite=True)
    assert values(tmp_path / "*.zf") == [20]


def test_tasks_may_run_twice_and_after_the_end(tmp_path):
    graphs = []

    def twice(graph, keys, **options):
        graphs.append((graph, keys))
        dask.get(graph, keys)
        return dask.get(graph, keys)

    with dask.config.set(scheduler=twice):
        pack(numbered(2), tmp_path)
    with pytest.raises(FileNotFoundError, match="every worker must see the folder"):
        dask.get(*graphs[0])
    assert names(tmp_path) == ["_zipflow.json", "part-00000.zf", "part-00001.zf"]
    assert values(tmp_path) == [0, 1]


def test_of_two_packs_at_once_the_first_to_finish_wins(tmp_path):
    def pack_meanwhile():
        pack(numbered(2, start=10), tmp_path)
        return numbers(0, 1)

    with dask.config.set(scheduler="sync"), pytest.raises(OSError, match="other pack"):
        pack([dask.delayed(pack_meanwhile)()], tmp_path, overwrite=True)
    assert values(tmp_path) == [10, 11]


@pytest.mark.parametrize(
    ("noted", "values"),
    [("Float32", [1.1, 0.1]), ("Int8", [300, 1]), ("string", [1.5, 2.0]), ("float64", [2**62 + 1, None])],
)
def test_a_stale_note_of_pandas_changes_no_value(noted, values, tmp_path):
    table = pa.table(pd.DataFrame({"a": pd.Series([1, 2], dtype=noted)}))
    zipflow.pack(table.set_column(0, "a", pa.array(values)), tmp_path / "t.zf")
    assert pa.array(read(tmp_path / "t.zf").compute()["a"]).to_pylist() == values
