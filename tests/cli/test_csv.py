"""CSV as people save it packs to the same table as a clean file, or the message says what settles it."""

import gzip
import itertools
import re
from datetime import date, datetime, time, timezone
from decimal import Decimal
from pathlib import Path

import arrow_types
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from command import assert_same, pack_table, refuse, round_trip, succeed, unpack

CLEAN = "id,name,price,day\n1,Müller €,1234.5,2024-01-15\n2,Ann,-3.25,\n3,,0.75,2023-12-31\n"
TABLE = pa.table(
    {
        "id": [1, 2, 3],
        "name": ["Müller €", "Ann", None],
        "price": [1234.5, -3.25, 0.75],
        "day": [date(2024, 1, 15), None, date(2023, 12, 31)],
    }
)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", ").replace("Ann", '"Ann"'),
    "delimiters at line ends": CLEAN.replace("\n", ",\n"),
    "excel's hint": "sep=:\n" + CLEAN.replace(",", ":"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "title": "Sales, by day\n\n" + CLEAN,
    "title from a spreadsheet": "Sales;;;\n;;;\nYear;2024;;\n" + GERMAN,
    "blank rows": "\n" + CLEAN.replace("\n2", "\n\n  \n,,,\n2") + ",,,\n\n",
    "missing markers": CLEAN.replace("-3.25,", "-3.25,NA"),
    "gzip": gzip.compress(CLEAN[:30].encode()) + gzip.compress(CLEAN[30:].encode()),
}


def save(content, name="in.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def read(content, *flags):
    """The table, and the notes that came with it."""
    notes = succeed("pack", save(content), "-o", "t.zf", "--force", *flags).stderr
    return unpack(), notes


@pytest.mark.parametrize("form", SAVED_AS)
def test_saved_form_equals_the_clean_file(form):
    assert_same(read(SAVED_AS[form])[0], TABLE)


@pytest.mark.parametrize(
    ("form", "flag"),
    [("windows-1252", "--encoding"), ("title", "--header-line"), ("blank rows", "--keep-blank")],
)
def test_a_guess_is_noted_with_its_flag(form, flag):
    assert flag in read(SAVED_AS[form])[1]
    assert read(CLEAN)[1] == ""


@pytest.mark.parametrize(
    ("content", "words", "values", "flags", "settled"),
    [
        ("a,b\n7,x\n0E12,y\n", "line 3: '0E12'", [7.0, 0.0], ["--text", "a"], ["7", "0E12"]),
        ("a\tb\n750\tx\n1.000\ty\n", "line 3: '1.000'", [750.0, 1.0], ["--decimal-mark", ","], [750, 1000]),
    ],
)
def test_a_number_that_may_mean_something_else_is_noted(content, words, values, flags, settled):
    table, notes = read(content)
    assert table["a"].to_pylist() == values
    assert words in notes
    assert flags[0] in notes
    table, notes = read(content, *flags)
    assert (table["a"].to_pylist(), notes) == (settled, "")


@pytest.mark.parametrize("content", ["a,b\n1e-05,1.234\n1e+16,2\n", "a\tb\n1.5E3\t1.000\n2E3\t2\n"])
def test_numbers_that_leave_no_doubt_get_no_note(content):
    table, notes = read(content)
    assert (table.schema.types, notes) == ([pa.float64()] * 2, "")


@pytest.mark.parametrize("content", ["Sales\nn\n1\n2\n", "Sales, by day\nn,name\n1,x\n2,y\n"])
def test_a_title_as_wide_as_the_table_is_noted(content):
    notes = read(content)[1]
    assert "line 2 holds 'n'" in notes
    assert "--header-line" in notes
    assert read(content, "--header-line", 2)[0]["n"].to_pylist() == [1, 2]


def test_amounts_and_other_dates_stay_text_with_a_note():
    cells = ["$12.50", "12 %", "1 234,5", "1'234.5", "(3.25)", "15/01/2024", "2024-01-15 10:30:00 UTC"]
    table, notes = read(";".join("abcdefg") + "\n" + ";".join(cells) + "\n")
    assert list(table.to_pylist()[0].values()) == cells
    for cell in cells:
        assert f"line 2 holds '{cell}'" in notes


def test_each_column_of_a_wide_file_has_its_own_line():
    rows = [["x" if column % 3 == row else "1" for column in range(3000)] for row in range(3)]
    notes = read("".join(",".join(row) + "\n" for row in [[f"c{k}" for k in range(3000)], *rows]))[1]
    for column in [0, 1, 2, 2998, 2999]:
        assert f"'c{column}' is kept as text: in.csv: line {2 + column % 3} holds 'x'" in notes


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["007", "12"], pa.string(), None),
        (["+4930123", "12"], pa.string(), None),
        (["NA", "DE"], pa.string(), None),
        (["01/02/2024", "03/04/2024"], pa.string(), None),
        (["2024-02-30", "2024-02-28"], pa.string(), None),
        (["1e999", "1"], pa.string(), None),
        (["9" * 77, "1"], pa.string(), None),
        (["0001-01-01 00:00:00.123456789"], pa.string(), None),
        (["2024-01-01 00:00:00", "2024-01-01 00:00:00Z"], pa.string(), None),
        ([str(-(2**63)), str(2**63 - 1)], pa.int64(), [-(2**63), 2**63 - 1]),
        ([str(2**64 - 1), "0"], pa.uint64(), [2**64 - 1, 0]),
        ([str(2**64), "-1"], pa.decimal128(20, 0), [2**64, -1]),
        (["9" * 50], pa.decimal256(50, 0), [10**50 - 1]),
        ([str(2**53 + 1), "0.5"], pa.decimal128(17, 1), [2**53 + 1, Decimal("0.5")]),
        (["0.12345678901234567891"], pa.decimal128(20, 20), [Decimal("0.12345678901234567891")]),
        (["0.10000000000000001", "5e-324", "-inf"], pa.float64(), [0.1, 5e-324, float("-inf")]),
        (["1.234", "5.678"], pa.float64(), [1.234, 5.678]),
        (["TRUE", "false", "NULL"], pa.bool_(), [True, False, None]),
        (["10:30:00", "23:59:59.5"], pa.time32("ms"), [time(10, 30), time(23, 59, 59, 500_000)]),
        (["1969-12-31T23:59:59.25"], pa.timestamp("ms"), [datetime(1969, 12, 31, 23, 59, 59, 250_000)]),
        (["2024-01-01 02:00+02:00"], pa.timestamp("s", "UTC"), [datetime(2024, 1, 1, tzinfo=timezone.utc)]),
        (["", ""], pa.null(), [None, None]),
    ],
)
def test_the_type_keeps_every_digit(cells, kind, values):
    column = read("key,x\n" + "".join(f"k,{cell}\n" for cell in cells))[0]["x"]
    assert column.type == kind
    assert column.to_pylist() == (values or cells)


def test_a_type_that_changes_after_a_million_rows():
    table, notes = read("a,b\r\n" + "1,22\r\n" * 1_000_001 + "0.5,unknown\r\n")
    assert table.schema.types == [pa.float64(), pa.string()]
    assert table.slice(1_000_000).to_pydict() == {"a": [1.0, 0.5], "b": ["22", "unknown"]}
    assert "line 1000003 holds 'unknown'" in notes


def test_quoted_line_breaks_and_rows_longer_than_a_block():
    texts = ['a\r\n"b",c', "é\n" * 1_500_000, "end"]
    rows = "".join('{},"{}"\n'.format(i, text.replace('"', '""')) for i, text in enumerate(texts))
    assert read("id,text\n" + rows)[0].to_pydict() == {"id": [0, 1, 2], "text": texts}


@pytest.mark.parametrize("mark", "\t;|")
@pytest.mark.parametrize("content", ['"id","a_b"\n1,"c_d"\n', 'id,"a_b"\n1,"c_d"\n', '"id","a_b"\n'])
def test_what_is_quoted_in_every_row_is_no_delimiter(content, mark):
    assert read(content.replace("_", mark))[0].column_names == ["id", f"a{mark}b"]


@pytest.mark.parametrize("title", ["", "Answers\n"])
@pytest.mark.parametrize(("outer", "inner"), list(itertools.permutations(",;\t|", 2)))
def test_a_table_within_a_cell_is_text(outer, inner, title):
    cell = "See:\n" + f"x{inner}y{inner}z\n" * 200
    table, _ = read(f'{title}id{outer}answer\n1{outer}"{cell}"\n')
    assert table.to_pydict() == {"id": [1], "answer": [cell]}


def test_a_quote_within_a_bare_field_is_text():
    assert read('a,b\n5" x,""""\n6"",""\n')[0].to_pydict() == {"a": ['5" x', '6""'], "b": ['"', ""]}


def test_quotes_on_every_field_do_not_make_numbers_text():
    assert read('"a","b"\n"1",""\n"","x"\n')[0].to_pydict() == {"a": [1, None], "b": ["", "x"]}


def test_one_column_of_decimal_commas_settles_another():
    assert read("a;b\n1,5;1.234\n")[0].to_pydict() == {"a": [1.5], "b": [1234]}


def test_commas_in_a_tsv_of_one_column():
    table = round_trip(save("name\nSmith, J\nDoe, K\n", "in.tsv"))
    assert table.to_pydict() == {"name": ["Smith, J", "Doe, K"]}


def test_files_share_their_types():
    table = round_trip(save("a,b\n1,7\n", "1.csv"), save("a;b\n0.5;007\n", "2.csv"))
    assert table.to_pydict() == {"a": [1.0, 0.5], "b": ["7", "007"]}
    assert "column 2 is 'c'" in refuse("pack", "1.csv", save("a,c\n1,2\n", "3.csv"), "-o", "u.zf")


@pytest.mark.parametrize(
    ("content", "place", "flag", "value", "expected"),
    [
        ("a;b\nx;1.234\n", "line 2", "--decimal-mark", ",", {"a": ["x"], "b": [1234]}),
        ('a,b\nx,"1,234"\n', "line 2", "--decimal-mark", ",", {"a": ["x"], "b": [1.234]}),
        ("1,x\n2,y\n", "line 1", "--header-line", 0, {"column1": [1, 2], "column2": ["x", "y"]}),
        ("land,2024\nx,1\n", "line 1", "--header-line", 1, {"land": ["x"], "2024": [1]}),
        ("Title\nland,2024\nx,1\n", "line 2", "--header-line", 2, {"land": ["x"], "2024": [1]}),
        ("a,b;c\nx,y;z\n", "';'", "--delimiter", ";", {"a,b": ["x,y"], "c": ["z"]}),
        ("price\n1,5\n2,5\n", "line 2", "--delimiter", ";", {"price": [1.5, 2.5]}),
        ("a\nЃx\n".encode("cp1251"), "line 2", "--encoding", "windows-1251", {"a": ["Ѓx"]}),
    ],
)
def test_the_flag_in_the_message_settles_it(content, place, flag, value, expected):
    message = refuse("pack", save(content), "-o", "t.zf")
    assert message.startswith("zipflow: in.csv: ")
    assert place in message
    assert flag in message
    assert read(content, flag, value)[0].to_pydict() == expected


def test_text_and_keep_blank_rows():
    table, _ = read("version,n\n1.10,1\n,\n", "--text", "version", "--keep-blank-rows")
    assert table.to_pydict() == {"version": ["1.10", None], "n": [1, None]}
    assert "'nope'" in refuse("pack", "in.csv", "-o", "u.zf", "--text", "nope")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('a,b\n1,"x\ny"\n\n2\n3,z\n', "line 5: '2' has 1 field"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3: a quote is opened and not closed"),
        ('a,b\n1,"x\n2,"y\n3,z\n', "line 3: text follows a closing quote"),
        ('a,b\n1,5" x\n2,"say "hi" now"\n', "line 3: text follows a closing quote"),
        ("a\né\n".encode() + b"\xe9\n", "line 3: the byte 0xE9"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "Truncated"),
        (bytes(range(256)), "not Parquet, Arrow IPC, ORC or text"),
        ("", "empty"),
        ("\n\n", "no row"),
    ],
)
def test_broken_text_is_refused(content, cause):
    assert cause in refuse("pack", save(content), "-o", "t.zf")


def test_tbl_has_the_values_of_the_parquet_file(lineitem):
    table = round_trip(lineitem.with_suffix(".tbl"))
    expected = pq.read_table(lineitem.with_suffix(".parquet"))
    assert table.column_names == [f"column{i}" for i in range(1, 17)]
    for ours, theirs in zip(table.columns, expected.columns, strict=True):
        assert ours.cast(pa.string()).cast(theirs.type).equals(theirs)


@pytest.mark.parametrize("names", [["text", "code", "x", "n"], ["text", "code"], ["code"], ["n"]])
def test_written_csv_reads_back_equal(names):
    columns = {
        "text": ["", None, 'a,"b"\n'],
        "code": ["1", None, "2"],
        "x": [1.0, None, -0.0],
        "n": [1, None, None],
    }
    table = pa.table(columns).select(names)
    pack_table(table)
    succeed("unpack", "t.zf", "-o", "out.csv")
    assert_same(round_trip("out.csv"), table)


@pytest.mark.parametrize("name", ["zip-code", "Größe (cm)", "1st"])
def test_written_digits_stay_text_under_any_name(name):
    table = pa.table({name: ["12", "34"]})
    pack_table(table)
    succeed("unpack", "t.zf", "-o", "out.csv")
    assert_same(round_trip("out.csv"), table)


@pytest.mark.parametrize("kind", [pa.null(), pa.int64()])
def test_written_digits_stay_text_beside_columns_of_nulls(kind):
    pack_table(pa.table({"none": pa.nulls(2, kind), "code": ["12.50", "3.0"]}))
    assert "note" not in succeed("unpack", "t.zf", "-o", "out.csv").stderr
    assert round_trip("out.csv").to_pydict() == {"none": [None, None], "code": ["12.50", "3.0"]}


@pytest.mark.parametrize(("name", "text"), [("a;b", "12.50"), ("a", "1,50"), ("a|b", "true")])
def test_a_note_says_when_quotes_cannot_show_text(name, text):
    table = pa.table({name: [text]})
    pack_table(table)
    assert re.search(f"has '{text}'.*--text", succeed("unpack", "t.zf", "-o", "out.csv").stderr)
    assert_same(round_trip("out.csv", "--text", name), table)


@pytest.mark.parametrize(
    ("name", "text", "noted"),
    [
        ("a", "=1+1", "=1+1"),
        ("a", "@SUM(A1)", "@SUM(A1)"),
        ("a", "-2+cmd|x!A0", "-2+cmd|x!A0"),
        ("=A1", "x", "=A1"),
        ("a", "+49 (30) 123", None),
    ],
)
def test_a_formula_is_written_unchanged_with_a_note(name, text, noted):
    table = pa.table({name: ["plain", text], "n": [-1, -2]})
    pack_table(table)
    for command in [["unpack", "t.zf", "-o", "out.csv"], ["scan", "t.zf"]]:
        notes = succeed(*command).stderr
        assert f"has '{noted}', which a spreadsheet would run" in notes if noted else notes == ""
    assert_same(round_trip("out.csv"), table)


def test_every_flat_type_reads_back_from_csv():
    kinds = [pa.bool_(), *arrow_types.INTEGERS, pa.float32(), pa.float64(), *arrow_types.DECIMALS]
    kinds += [*arrow_types.TIMES, *arrow_types.STRINGS, *arrow_types.DICTIONARIES]
    table = arrow_types.random_table(kinds, 500)
    pack_table(table, "--row-group-rows", 200)
    succeed("unpack", "t.zf", "-o", "out.csv")

    # Arrow's CSV reader lacks some types, so those are read as a wider one.
    wider = {pa.string_view(): pa.string(), pa.date64(): pa.date32(), pa.duration("ms"): pa.int64()}
    wider |= {kind: kind.value_type for kind in arrow_types.DICTIONARIES}
    wider |= {kind: pa.string() for kind in arrow_types.DECIMALS}
    schema = pa.schema([field.with_type(wider.get(field.type, field.type)) for field in table.schema])
    convert = pyarrow.csv.ConvertOptions(
        column_types=schema, null_values=[""], strings_can_be_null=True, quoted_strings_can_be_null=False
    )
    parse = pyarrow.csv.ParseOptions(newlines_in_values=True)
    assert_same(
        pyarrow.csv.read_csv("out.csv", parse_options=parse, convert_options=convert), table.cast(schema)
    )
