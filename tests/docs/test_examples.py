"""Every example in the docs is run, in a folder with the sample files that the docs speak of."""

import datetime
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from blocks import PAGES, PRELUDES, ROOT, joined_program, python_script, read_blocks, shell_lines

BIN = Path(os.environ.get("ZIPFLOW_BIN", ROOT / "build/release/bin")).resolve()
BLOCKS = [block for page in PAGES for block in read_blocks(page)]
SHELLS = {"sh", ""}
COMPILERS = {
    "c": ["cc", "-std=c11", "-Werror=implicit", "-Werror=incompatible-pointer-types"],
    "cpp": ["c++", "-std=c++20"],
}
ROWS = 10_000


def by_page(blocks):
    blocks = list(blocks)
    groups = dict.fromkeys((block.page, block.language) for block in blocks)
    return [
        pytest.param([b for b in blocks if (b.page, b.language) == group], id=f"{group[0].stem}-{group[1]}")
        for group in groups
    ]


@cache
def is_here(need):
    if need == "zipflow-cc":
        return (BIN / need).exists()
    if need != "gpu":
        return importlib.util.find_spec(need) is not None
    system = json.loads(subprocess.run([BIN / "zipflow", "doctor", "--json"], capture_output=True).stdout)
    return any(not gpu.get("problem") for gpu in system["gpus"])


def can_run(block):
    return all(map(is_here, block.needs))


def run(command, blocks=()):
    """A GPU is in sight only for blocks that ask for one, since the preludes give host memory."""
    env = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(BIN.parent / "python"), env.get("PYTHONPATH")]))
    if not any("gpu" in block.needs and can_run(block) for block in blocks):
        env["CUDA_VISIBLE_DEVICES"] = ""
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"


def build(source, language):
    Path(f"example.{language}").write_text(source)
    (library,) = BIN.parent.glob("lib*/**/libzipflow.so")
    flags = [f"-I{ROOT}/include", f"-I{PRELUDES}", library, f"-Wl,-rpath,{library.parent}"]
    run([*COMPILERS[language], f"example.{language}", *flags, "-o", "example"])


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    rows = range(ROWS)
    sales = pa.table(
        {
            "id": rows,
            "day": [datetime.date(2023, 1, 1) + datetime.timedelta(row // 14) for row in rows],
            "price": [row * 7919 % 10_007 / 100 for row in rows],
            "city": [["Oslo", "Lima", None][row % 3] for row in rows],
        }
    )
    trips = pa.table({"fare": sales["price"], "zone": sales["city"]})
    tables = {"sales": sales, "trips": trips, "2023": sales[: ROWS // 2], "2024": sales[ROWS // 2 :]}
    for name, table in tables.items():
        pq.write_table(table, folder / f"{name}.parquet")
    for source, packed in [("sales", "sales"), ("trips", "orders"), ("trips", "all-trips")]:
        run(["zipflow", "pack", folder / f"{source}.parquet", "-o", folder / f"{packed}.zf"])
    if is_here("zipflow-cc"):
        shutil.copy(ROOT / "examples/codecs/xor_previous.c", folder)
        shutil.copy(BIN.parent / "plugins/xor_previous.so", folder)
    return folder


@pytest.fixture(autouse=True)
def scratch_folder(samples, tmp_path, monkeypatch):
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ZIPFLOW_CACHE_DIR", str(samples.parent / "cache"))


def test_the_chart_shows_the_figures_of_the_benchmarks():
    drawn = subprocess.run([sys.executable, ROOT / "scripts/draw_loads.py"], capture_output=True, text=True)
    assert drawn.stdout == (ROOT / "docs/load.svg").read_text()


def test_links_lead_somewhere():
    for page in [*PAGES, *ROOT.glob("src/**/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles], (
                page,
                anchor,
            )


def test_no_block_escapes():
    assert {block.language for block in BLOCKS} <= {
        "python",
        *COMPILERS,
        *SHELLS,
        "cmake",
        "json",
        "text",
        "toml",
    }
    assert 2 * len(BLOCKS) == sum(len(re.findall(r"(?m)^ *```", page.read_text())) for page in PAGES)


@pytest.mark.parametrize("blocks", by_page(b for b in BLOCKS if b.language in SHELLS and shell_lines(b)))
def test_commands(blocks):
    for block in filter(can_run, blocks):
        for line in shell_lines(block):
            for output in re.findall(r" -o (\S+)", line):
                Path(output).unlink(missing_ok=True)
            run(["bash", "-o", "pipefail", "-c", line], [block])


@pytest.mark.parametrize("blocks", by_page(b for b in BLOCKS if b.language == "python"))
def test_python(blocks):
    for block in blocks:
        compile(block.code, block.page, "exec")
    runnable = list(filter(can_run, blocks))
    if not runnable:
        pytest.skip("only compiled: every block needs something that is not here")
    Path("example.py").write_text(python_script(runnable))
    run([sys.executable, "example.py"], runnable)


@pytest.mark.parametrize("blocks", by_page(b for b in BLOCKS if b.language in COMPILERS and not b.is_program))
def test_statements(blocks):
    build(joined_program(blocks, can_run), blocks[0].language)
    run(["./example"], blocks)


@pytest.mark.parametrize("blocks", by_page(b for b in BLOCKS if b.language in COMPILERS and b.is_program))
def test_programs(blocks):
    for block in blocks:
        build(block.code, block.language)
        if can_run(block):
            run(["./example"], [block])
