"""What goes into `pack` comes out of `unpack`, for every input format, output format and type."""

from pathlib import Path

import arrow_types
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from arrow_types import random_table
from command import ROOT, assert_same, pack_table, read_ipc, refuse, round_trip, succeed, unpack, write_ipc

SAMPLES = ROOT.parent / "shared/data"
REFUSED = {
    "union.arrow": "column 'sparse_1'",
    "datapage_v1-corrupt-checksum.parquet": "row group 0: could not verify",
}


def sample_files():
    files = sorted([*SAMPLES.glob("parquet/*.parquet"), *SAMPLES.glob("arrow/*.arrow")])
    absent = pytest.param(None, marks=pytest.mark.skip(reason="the samples in ../shared/data are absent"))
    return [pytest.param(file, id=file.name) for file in files] or [absent]


@pytest.mark.parametrize("path", sample_files())
def test_public_sample(path):
    if path.name in REFUSED:
        assert f"{path}: {REFUSED[path.name]}" in refuse("pack", path, "-o", "t.zf")
        return
    expected = pq.read_table(path) if path.suffix == ".parquet" else read_ipc(path)
    assert_same(round_trip(path), expected)
    succeed("load", "t.zf", "--verify")
    succeed("load", path, "--verify")


@pytest.mark.parametrize("rows", [0, 1, 2500])
def test_every_type(rows):
    table = random_table(arrow_types.ALL, rows)
    pack_table(table, "--row-group-rows", 1000)
    assert_same(unpack(), table)
    succeed("load", "t.zf", "--verify", "--narrow-decimals", "--views-as-offsets")


def test_every_type_to_parquet():
    # Arrow's own writer, the reference here, cannot take nested views or null fixed-size lists.
    left_out = [kind for kind in arrow_types.NESTED if "view" in str(kind) or "fixed_size_list" in str(kind)]
    table = random_table([kind for kind in arrow_types.ALL if kind not in left_out], 2500)
    pack_table(table, "--row-group-rows", 1000)
    succeed("unpack", "t.zf", "-o", "out.parquet")
    pq.write_table(table, "expected.parquet")
    assert_same(
        pq.read_table("out.parquet", page_checksum_verification=True), pq.read_table("expected.parquet")
    )
    assert_same(round_trip("expected.parquet"), pq.read_table("expected.parquet"))


def test_nested_views_to_parquet():
    table = random_table([kind for kind in arrow_types.NESTED if "view" in str(kind)], 2500)
    pack_table(table)
    succeed("unpack", "t.zf", "-o", "out.parquet")
    assert pq.read_table("out.parquet").equals(table)


def test_float_bits_survive():
    bits = pa.array([0x7FF8_0000_DEAD_BEEF, 0xFFF0_0000_0000_0001, 1 << 63, 1], pa.uint64())
    pack_table(pa.table({"x": bits.view(pa.float64())}))
    assert unpack()["x"].chunk(0).view(pa.uint64()) == bits


def test_rows_without_columns():
    write_ipc("in.arrow", pa.record_batch({"x": [1, 2, 3]}).select([]))
    assert round_trip("in.arrow").shape == (3, 0)
    assert "no columns" in refuse("unpack", "t.zf", "-o", "out.csv")


def test_dictionaries_that_differ_between_batches():
    chunks = [pa.array(words).dictionary_encode() for words in [["a", "b", None], ["c", "a"], ["d"]]]
    table = pa.table({"word": pa.chunked_array(chunks)})
    write_ipc("in.arrows", table, pa.ipc.new_stream)
    assert_same(round_trip("in.arrows", "--row-group-rows", 2), table)


def test_metadata_and_extension_types_survive_parquet():
    fields = [pa.field("id", pa.uuid(), metadata={"unit": "none"}), pa.field("n", pa.int8(), nullable=False)]
    table = pa.table([pa.array([b"0123456789abcdef"], pa.uuid()), [1]], pa.schema(fields, {"origin": "test"}))
    pq.write_table(table, "in.parquet")
    assert_same(round_trip("in.parquet"), table)
    succeed("unpack", "t.zf", "-o", "out.parquet")
    assert_same(pq.read_table("out.parquet"), table)


@pytest.mark.parametrize("rows", [0, 3000])
def test_orc(rows):
    kinds = [pa.bool_(), pa.int32(), pa.float64(), pa.string(), pa.date32(), pa.list_(pa.int64())]
    table = random_table(kinds, rows).rename_columns(list("abcdef"))
    pyarrow.orc.write_table(table.replace_schema_metadata({"origin": "test"}), "in.orc", stripe_size=1024)
    assert_same(round_trip("in.orc"), pyarrow.orc.read_table("in.orc"))


def test_formats_are_detected_by_content_and_joined():
    table = pa.table({"ORCID": [1, 2], "name": ["a", None]})
    pq.write_table(table, "1.csv")
    write_ipc("2", table)
    write_ipc("3.arrow", table, pa.ipc.new_stream)
    pyarrow.orc.write_table(table, "4.dat")
    Path("5").write_text("ORCID,name\n1,a\n2,\n")
    assert_same(round_trip("1.csv", "2", "3.arrow", "4.dat", "5"), pa.concat_tables([table] * 5))


def test_a_column_is_nullable_if_it_is_in_any_input():
    write_ipc("1.arrow", pa.table([[1]], pa.schema([pa.field("x", pa.int64(), nullable=False)])))
    write_ipc("2.arrow", pa.table({"x": [None, 2]}))
    assert_same(round_trip("1.arrow", "2.arrow"), pa.table({"x": [1, None, 2]}))


def test_lineitem_equals_its_source_at_any_thread_count(lineitem):
    source = lineitem.with_suffix(".parquet")
    for threads in [1, 2, 7]:
        succeed("pack", source, "-o", f"{threads}.zf", "--threads", threads, "--row-group-rows", 16384)
    assert Path("1.zf").read_bytes() == Path("2.zf").read_bytes() == Path("7.zf").read_bytes()
    assert_same(unpack("1.zf"), pq.read_table(source))


def test_unpack_chosen_columns(sales):
    assert_same(unpack("t.zf", "--columns", "price,id"), sales.select(["price", "id"]))


def test_a_column_name_with_a_comma_can_be_chosen():
    pack_table(pa.table({"a,b": [1], "c": [2]}))
    assert unpack("t.zf", "--columns", r"a\,b").to_pydict() == {"a,b": [1]}


@pytest.mark.parametrize("output", ["out.arrow", "out.parquet"])
def test_a_large_dictionary_is_not_written_for_each_row_group(output):
    words = pa.array([f"{number * 7919 % 100_003:x}" for number in range(40_000)])
    table = pa.table({"word": pa.DictionaryArray.from_arrays(pa.array(range(0, 40_000, 20)), words)})
    pack_table(table, "--row-group-rows", 100)
    succeed("unpack", "t.zf", "-o", output)
    written = (read_ipc if output == "out.arrow" else pq.read_table)(output)
    assert pa.types.is_dictionary(written["word"].type)
    assert written["word"].to_pylist() == table["word"].to_pylist()
    assert Path(output).stat().st_size < 2 * words.nbytes
