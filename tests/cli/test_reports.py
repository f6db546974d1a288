"""What `inspect`, `load`, `doctor` and the help print."""

import re
from pathlib import Path

import pyarrow as pa
import pytest
from command import pack_table, refuse, report, succeed


@pytest.mark.parametrize("command", [[], ["pack"], ["unpack"], ["inspect"], ["load"], ["tune"], ["doctor"]])
def test_help_has_examples(command):
    assert f"Examples:\n  zipflow {''.join(command)}" in succeed(*command, "--help").stdout


def test_version_and_doctor():
    system = report("doctor")
    assert re.fullmatch(r"\d+\.\d+\.\d+", system["version"])
    assert succeed("--version").stdout == f"zipflow {system['version']}\n"
    assert system["threads"] >= 1
    assert (system["problem"] is None) == any(gpu["problem"] is None for gpu in system["gpus"])
    assert (system["problem"] or "the GPU") in succeed("doctor").stdout


def test_inspect(sales):
    table = report("inspect", "t.zf")
    size = Path("t.zf").stat().st_size
    assert (table["rows"], table["row_groups"], table["stored_bytes"]) == (50_000, 5, size)
    assert table["bits_per_row"] == pytest.approx(8 * size / 50_000)
    assert sum(column["stored_bytes"] for column in table["columns"]) < size

    ids, cities, _ = table["columns"]
    assert (ids["name"], ids["type"], ids["raw_bytes"]) == ("id", "int64", 400_000)
    assert ids["ratio"] == pytest.approx(64 / ids["bits_per_value"])
    assert sum(use["row_groups"] for use in ids["plans"]) == 5
    assert cities["nulls"] == sales["city"].null_count

    text = succeed("inspect", "t.zf").stdout
    assert "50,000 rows, 3 columns, 5 row groups" in text
    assert ids["plans"][0]["plan"] in text


def test_a_plan_from_inspect_can_be_forced(sales):
    pack_table(sales, "--plan", "id=rle(delta, bitpack)", "--plan", "price=plain")
    ids, _, prices = (column["plans"][0]["plan"] for column in report("inspect", "t.zf")["columns"])
    assert ids.startswith("rle(")
    assert prices == "plain"
    pack_table(sales.rename_columns(["f(x)=y", "city", "price"]), "--plan", f"f(x)=y={ids}")
    assert report("inspect", "t.zf")["columns"][0]["plans"][0]["plan"] == ids


def test_stages_and_source(sales):
    kernel = report("inspect", "t.zf", "--stages", "--source", "--columns", "price", "--row-group", 4)[
        "kernels"
    ][0]
    assert kernel["column"] == "price"
    assert "void kernel(" in kernel["source"]
    text = succeed("inspect", "t.zf", "--stages", "--row-group", 4).stdout
    assert kernel["stages"] in text
    assert kernel["source"] not in text
    assert "row group" in refuse("inspect", "t.zf", "--stages", "--row-group", 5)


def test_names_cannot_steer_a_terminal_or_break_json():
    name = 'a\x1b[2J\n"\x9b\u202eé'
    pack_table(pa.table({name: [1], "QQQQ": [2]}))
    Path("in.arrow").write_bytes(Path("in.arrow").read_bytes().replace(b"QQQQ", b"\xff\xc0\xafQ"))
    succeed("pack", "in.arrow", "-o", "t.zf", "--force")
    assert [column["name"] for column in report("inspect", "t.zf")["columns"]] == [name, "\ufffd" * 3 + "Q"]
    text = succeed("inspect", "t.zf").stdout
    assert r'a\x1b[2J\x0a"\xc2\x9b\xe2\x80\xaeé' in text
    assert r"\xff\xc0\xafQ" in text


def test_load(sales):
    load = report("load", "t.zf", "--verify", "--pin", "--repeat", 3)
    assert (load["rows"], load["batches"], load["repeats"], load["verified"]) == (50_000, 1, 3, True)
    assert load["decoded_gb_per_s"] == pytest.approx(load["decoded_bytes"] / load["median_ms"] / 1e6)
    assert load["fallback"] == report("doctor")["problem"]
    assert (load["device"] == "cpu") == (load["fallback"] is not None)
    assert re.search(r"^rows +50,000$", succeed("load", "t.zf").stdout, re.MULTILINE)


def test_load_part_of_a_table(sales):
    load = report("load", "t.zf", "--device", "cpu", "--columns", "id", "--row-groups", "3,0", "--threads", 1)
    assert (load["device"], load["fallback"], load["rows"], load["decoded_bytes"]) == (
        "cpu",
        None,
        20_000,
        160_000,
    )
    assert (load["verified"], load["median_ms"], load["pin_ms"]) == (False, None, None)
    assert "row group" in refuse("load", "t.zf", "--row-groups", 5)


@pytest.mark.parametrize(("column", "flag"), [("price", "--narrow-decimals"), ("city", "--views-as-offsets")])
def test_load_a_narrower_layout(sales, column, flag):
    wide, narrow = (report("load", "t.zf", "--columns", column, "--verify", *flags) for flags in [[], [flag]])
    assert narrow["decoded_bytes"] < wide["decoded_bytes"]


def test_load_under_a_memory_limit(sales):
    load = report("load", "t.zf", "--memory-limit", "1.5MB", "--verify")
    assert load["rows"] == 50_000
    assert load["batches"] > 1
    assert "limit" in refuse("load", "t.zf", "--memory-limit", "1KiB")
