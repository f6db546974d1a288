"""Packing from a path. Whatever CSV is accepted must come out as it does from the command."""

import gzip

import pyarrow as pa
import pytest
import zipflow
from command import assert_same, succeed, write_ipc
from pyarrow import csv, orc, parquet
from zipflow import _csv

WRITERS = {
    "parquet": lambda path, table: parquet.write_table(table, path, row_group_size=999),
    "ipc file": write_ipc,
    "ipc stream": lambda path, table: write_ipc(path, table, pa.ipc.new_stream),
    "orc": lambda path, table: orc.write_table(table, path),
    "csv": lambda path, table: csv.write_csv(table, path),
}


def read(path):
    return pa.table(zipflow.open(zipflow.pack_to_bytes(path)))


@pytest.mark.parametrize("kind", WRITERS)
def test_formats_are_known_by_content(kind, trips, tmp_path):
    WRITERS[kind](str(tmp_path / "data"), trips)
    assert read(tmp_path / "data").equals(trips)


def test_a_parquet_page_is_checked(trips, tmp_path):
    path = tmp_path / "t.parquet"
    parquet.write_table(trips, path, compression="none", write_page_checksum=True)
    damaged = bytearray(path.read_bytes())
    damaged[1000] ^= 1
    path.write_bytes(damaged)
    with pytest.raises(zipflow.CorruptError, match=r"t\.parquet.*CRC"):
        zipflow.pack(path, tmp_path / "t.zf")
    assert list(tmp_path.iterdir()) == [path]


def test_ipc_offsets_are_checked(tmp_path):
    path = tmp_path / "t.arrow"
    write_ipc(str(path), pa.table({"s": ["abc", "defg"]}))
    path.write_bytes(path.read_bytes().replace(b"\3\0\0\0\7\0\0\0", b"\3\0\0\0\7\0\0\1"))
    with pytest.raises(zipflow.CorruptError, match=r"t\.arrow"):
        read(path)


def test_what_is_no_input_is_named(trips, packed, tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "cut.parquet").write_text("a,b\n1,2\n")
    parquet.write_table(trips, tmp_path / "same")
    causes = {"empty": "is empty", "cut.parquet": "Parquet", ".": "regular", "trips.zf": "packed already"}
    for name, cause in (causes | {"missing": "No such file", "same": "is the input"}).items():
        with pytest.raises(zipflow.Error, match=cause):
            zipflow.pack(tmp_path / name, tmp_path / "same")


PLAIN_COLUMNS = {
    "integers": ["-9223372036854775808", " 12", "NA", '"3"'],
    "codes": ["007", "12", "", "NA"],
    "phones": ["+4930123", "1", "2", "3"],
    "groups": ["25-989-741", "1", "2", "3"],
    "floats": ["1", "0.30000000000000004", "-1.5e-300", "nan"],
    "flags": ["true", "FALSE", "True", "null"],
    "dates": ["2024-01-31", "", "0001-01-01", "9999-12-31"],
    "seconds": ["2024-01-31 10:30:00", "2024-01-31T10:30:01", "", ""],
    "micros": ["2024-01-31 10:30:00.5", "2024-01-31 10:30:00.1234", "", ""],
    "zoned": ["2024-01-31T10:30:00Z", "2024-01-31T10:30:00.25+02:00", "", ""],
    "local": ["01/02/2024", "", "", ""],
    "nothing": ["", "", "", ""],
    "naïve text": ['""', " padded ", '"two\nlines, ""quoted"""', "\\N"],
}


def lines_of(columns, delimiter=",", end="\n"):
    return "".join(delimiter.join(row) + end for row in [columns, *zip(*columns.values(), strict=True)])


@pytest.mark.parametrize(
    "content",
    [
        lines_of(PLAIN_COLUMNS).encode(),
        gzip.compress(lines_of(PLAIN_COLUMNS, "\t", "\r\n").encode("utf-8-sig")),
        b'\xef\xbb\xbf"a";"b"\n1;x\n\n2;y',
        b"a;b;c\n0.125;1.234;1e+16\n2;2E3;1\n",
        b"a,b\n" + (b"1," + b"x" * 500 + b"\n") * 10_000 + b"01,y\n",
    ],
    ids=["types", "gzip", "semicolons", "settled points", "late code"],
)
def test_plain_csv_is_read_as_by_the_command(content, tmp_path):
    (tmp_path / "t.csv").write_bytes(content)
    succeed("pack", tmp_path / "t.csv", "-o", tmp_path / "t.zf")
    assert_same(read(tmp_path / "t.csv"), pa.table(zipflow.open(tmp_path / "t.zf")))


@pytest.mark.parametrize(
    "content",
    [
        b"a,b\n9223372036854775808,x\n",
        b"a,b\n100000000000000000000,x\n",
        b"a,b\n9007199254740993,x\n0.5,y\n",
        b"a,b\n0.12345678901234567891,x\n",
        b"a,b\n1e999,x\n",
        b'a,b\n"1",2\n',
        b'a,b\n"1,234",x\n',
        b"a;b\n1,5;x\n",
        b"a;b\n1.234;x\n",
        b"a\tb\n1.000\tx\n",
        b"a,b\n12E3,x\n",
        b"a,b\n10:30:00,x\n",
        b"a,b\n2023-02-30,x\n",
        b"a,b\n1,x\n,\n",
        b'a,b\n1,"x\n2,y\n',
        b'a,b\n1,"x\n2,"y\n3,z\n',
        b'a,b\n1,5" x\n2,"y\n3,z\n',
        b'a,b\n1,"say "hi" now"\n',
        b"a,b\n1,2,3\n",
        b"a,b\n1,caf\xe9\n",
        b"Title\na,b\n1,2\n",
        b"1,2\n3,4\n",
        b"a, b\n1, x\n",
        b"sep=;\na;b\n1;2\n",
        "a,b\n1,2\n".encode("utf-16"),
        bytes(range(256)),
    ],
)
def test_other_csv_is_left_to_the_command(content, tmp_path):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(zipflow.UnsupportedError, match=r"t\.csv.*`zipflow pack`"):
        read(tmp_path / "t.csv")


@pytest.mark.parametrize("block_bytes", [1, 2, 3, 5, 99])
def test_quotes_are_checked_across_blocks(block_bytes):
    def check(text):
        blocks = (text[start : start + block_bytes] for start in range(0, len(text), block_bytes))
        _csv._require_whole_quotes(blocks, "|")

    check(b'"a"|b\r\n""|"""x""\n|\xff"\n|""""')
    for text, cause in [
        (b'a|b\n1|"x\n2|"y\n', "line 3"),
        (b'a|b\n1|"x" \n', "line 2"),
        (b'a|b\n\n1|5" x\n2|"y\n3|z\n', "line 3"),
        (b'a|b\n1|"x""\n', "not closed"),
    ]:
        with pytest.raises(Exception, match=cause):
            check(text)
