"""References across columns and the planner's targets as the command shows them, and sizes on real data."""

import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command import ROOT, ZIPFLOW, assert_same, pack_table, refuse, report, succeed, unpack

SAMPLES = ROOT.parent / "shared/data"


@pytest.fixture
def orders():
    draw = random.Random(1).randrange
    placed = [draw(1 << 20) for _ in range(30_000)]
    items = [draw(500) for _ in placed]
    return pa.table(
        {
            "placed (day)": placed,
            "sent": [day + min(draw(16), draw(16)) for day in placed],
            "item": items,
            "price": [item * 7919 % 100_003 << 8 | item % 251 for item in items],
        }
    )


def columns_of(path="t.zf"):
    return {column["name"]: column for column in report("inspect", path)["columns"]}


def test_inspect_says_what_a_load_of_each_column_fetches(orders):
    pack_table(orders, "--row-group-rows", 10_000, "--plan", 'sent=plus(@"placed (day)")')
    assert_same(unpack(), orders)
    columns = columns_of()
    assert columns["sent"]["pulls_in"] == ["placed (day)"]
    assert columns["sent"]["plans"][0]["plan"].startswith('plus(@"placed (day)", rest=')
    assert columns["price"]["pulls_in"] == ["item"]
    assert [table["entries"] for table in columns["price"]["shared_tables"]] == [500]
    for name, column in columns.items():
        assert report("load", "t.zf", "--columns", name)["stored_bytes"] == column["fetched_bytes"]
    assert (
        sum(column["stored_bytes"] for column in columns.values()) == report("load", "t.zf")["stored_bytes"]
    )
    assert "pulls in item: " in succeed("inspect", "t.zf").stdout


def test_independent_turns_references_off(orders):
    pack_table(orders)
    related = Path("t.zf").stat().st_size
    pack_table(orders, "--independent")
    assert Path("t.zf").stat().st_size > 1.6 * related
    assert not any(column["pulls_in"] for column in columns_of().values())
    assert_same(unpack(), orders)


def test_columns_that_are_read_apart_do_not_refer_to_each_other(orders):
    pack_table(orders, "--read-together", "placed (day),sent", "--read-together", "price")
    columns = columns_of()
    assert columns["sent"]["pulls_in"] or columns["placed (day)"]["pulls_in"]
    pack_table(orders, "--read-together", "placed (day)", "--read-together", "sent")
    columns = columns_of()
    assert columns["sent"]["pulls_in"] == columns["placed (day)"]["pulls_in"] == []
    assert "'colour'" in refuse("pack", "in.arrow", "-o", "u.zf", "--read-together", "sent,colour")


def test_targets_trade_size_for_decoding(orders):
    sizes = []
    for target in ["pcie", "fast-link", "resident"]:
        pack_table(orders, "--target", target)
        assert_same(unpack(), orders)
        sizes.append(Path("t.zf").stat().st_size)
    assert sizes[0] < sizes[1] < sizes[2]
    assert "pcie, fast-link, resident or measured" in refuse(
        "pack", "in.arrow", "-o", "u.zf", "--target", "usb", status=2
    )


def test_lineitem_is_as_small_with_its_columns_renamed_and_reordered():
    generator = Path(sys.executable).with_name("tpchgen-cli")
    subprocess.run([generator, "parquet", "--quiet", "-s", "0.1", "--tables=lineitem"], check=True)
    table = pq.read_table("lineitem.parquet")
    order = random.Random(2).sample(range(table.num_columns), table.num_columns)
    for columns in [table, table.select(order).rename_columns([f"c{index}" for index in range(len(order))])]:
        pack_table(columns)
        assert report("inspect", "t.zf")["bits_per_row"] < 96
        assert unpack().equals(columns)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the samples in ../shared/data are absent")
def test_real_columns_are_smaller_than_in_parquet():
    files = [*SAMPLES.glob("text/*.txt"), *SAMPLES.glob("floats/*.f64")]
    command = [sys.executable, ROOT / "scripts/compare_sizes.py", "--zipflow", ZIPFLOW, *files]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    *ratios, mean = (float(line.split()[-1]) for line in lines)
    assert len(ratios) == len(files)
    assert max(ratios) < 0.9
    assert mean < 0.7


def test_a_map_with_no_room_pulls_in_no_keys():
    draw = np.random.default_rng(1).integers
    part = draw(20_000_000, size=12_000_000)
    quantity = draw(1, 51, size=len(part))
    price = quantity * (90_000 + part // 10 % 20_001 + 100 * (part % 1000))
    pack_table(pa.table({"part": part, "quantity": quantity, "price": price}))
    assert columns_of()["price"]["pulls_in"] == ["quantity"]
