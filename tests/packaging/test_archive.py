"""The CPack archive, whose command runs wherever it is unpacked."""

import json
import platform
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from routes import BUILD, LIBRARIES, ROOT, VERSION, assert_no_paths, assert_self_contained, run


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    name = f"zipflow-{VERSION}-linux-{platform.machine()}"
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    shutil.rmtree(folder / "_CPack_Packages")
    run("tar", "-xf", folder / f"{name}.tar.gz", "-C", folder)
    return (folder / name).rename(folder / "moved elsewhere")


def test_the_command_runs_through_a_link_with_no_environment(unpacked):
    table = pa.table({"id": range(5000), "city": ["Oslo", None] * 2500})
    pq.write_table(table, "in.parquet")
    Path("link").symlink_to(unpacked / "bin/zipflow")
    run("./link", "pack", "in.parquet", "-o", "t.zf", env={})
    assert (
        json.loads(run("./link", "load", "t.zf", "--device", "cpu", "--verify", "--json", env={}))["rows"]
        == 5000
    )
    run("./link", "unpack", "t.zf", "-o", "out.parquet", env={})
    assert pq.read_table("out.parquet").equals(table)


def test_zfzip_runs_with_its_manual_and_without_arrow(unpacked):
    Path("text").write_text("one line\n" * 1000)
    run(unpacked / "bin/zfzip", "text", env={})
    assert run("gzip", "-dc", "text.gz") == "one line\n" * 1000
    assert_self_contained(unpacked / "bin/zfzip", unpacked)
    assert "libarrow" not in run("ldd", unpacked / "bin/zfzip")
    assert ".TH ZFZIP 1" in (unpacked / "share/man/man1/zfzip.1").read_text()


def test_zipflow_cc_makes_a_plugin_that_needs_no_llvm(unpacked):
    if not (BUILD / "bin/zipflow-cc").exists():
        pytest.skip("zipflow-cc needs LLVM and Clang 19")
    source = ROOT / "examples/codecs/varints.c"
    run(unpacked / "bin/zipflow-cc", source, "-o", "varints.so", env={"PATH": "/usr/bin:/bin"})
    assert f"{unpacked}/" in run("ldd", unpacked / "bin/zipflow-cc")
    assert "LLVM" not in run("ldd", "varints.so", unpacked / "bin/zipflow")
    pq.write_table(pa.table({"id": range(5000)}), "in.parquet")
    flags = ["--plugin", "varints.so", "--plan", "id=varints"]
    run(unpacked / "bin/zipflow", "pack", "in.parquet", "-o", "t.zf", *flags, env={})


def test_it_needs_nothing_from_this_machine(unpacked):
    assert_self_contained(unpacked / "bin/zipflow", unpacked)
    assert_no_paths(unpacked)


def test_libraries_are_sought_only_beside_the_command(unpacked):
    """An empty entry would mean the current folder."""
    for command in [unpacked / "bin/zipflow", unpacked / "bin/zfzip", BUILD / "bin/zipflow"]:
        folders = run("readelf", "--dynamic", command).partition("path: [")[2].partition("]")[0].split(":")
        assert [folder for folder in folders if not folder.startswith("$ORIGIN/")] == []


def test_it_has_the_licences_of_what_it_holds(unpacked):
    folder = unpacked / "share/doc/zipflow"
    assert (folder / "LICENSE").exists()
    for name in [*LIBRARIES, "cli11", "nlohmann-json", "arrow/LICENSE", "arrow/NOTICE"]:
        assert "copyright" in (folder / f"licenses/{name}.txt").read_text().lower()
