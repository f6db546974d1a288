"""A wheel, and an install from git, each in a new environment outside the checkout."""

import shutil
import sys
import sysconfig
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zipflow
from routes import (
    BUILD,
    BUILDING,
    LIBRARIES,
    OUTSIDE,
    ROOT,
    VERSION,
    assert_no_paths,
    assert_self_contained,
    exported,
    run,
)

PIP = ["-m", "pip", "--disable-pip-version-check", "--quiet"]


def run_python(python, script):
    """Isolated, so that only the environment can supply the package."""
    return run(python, "-I", "-c", f"import sys, zipflow\n{script}").strip()


def install(*requirements):
    """Returns the Python of a new environment that has only these."""
    run(sys.executable, "-m", "venv", "environment")
    python = Path("environment/bin/python").absolute()
    run(python, *PIP, "install", "--no-compile", *requirements, env=BUILDING)
    return python


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built from the source distribution, which must therefore be whole."""
    folder = tmp_path_factory.mktemp("wheel")
    script = f"import scikit_build_core.build as backend; backend.build_sdist({str(folder)!r})"
    run("env", "-C", repository, sys.executable, "-c", script)
    source = folder / f"zipflow-{VERSION}.tar.gz"
    run(
        sys.executable,
        *PIP,
        "wheel",
        "--no-deps",
        "--no-cache-dir",
        "--wheel-dir",
        folder,
        source,
        env=BUILDING,
    )
    (path,) = folder.glob(f"zipflow-{VERSION}-*.whl")
    return path


@pytest.fixture(scope="module")
def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(wheel.with_name("contents"))
    return wheel.with_name("contents")


def test_the_wheel_packs_and_loads_with_its_extras(wheel):
    table = pa.table({"id": range(5000), "city": ["Oslo", None] * 2500})
    pq.write_table(table, "in.parquet")
    cuda = "cu12" if (zipflow.diagnose().driver or "").startswith("12.") else "cu13"
    python = install(f"{wheel}[arrow,{cuda}]")
    script = """
import pyarrow as pa, pyarrow.parquet as pq
zipflow.pack("in.parquet", "t.zf")
pq.write_table(pa.table(zipflow.open("t.zf").load().to_cpu()), "out.parquet")
print(zipflow.diagnose().nvrtc)
"""
    assert f" at {python.parents[1]}/" in run_python(python, script)
    assert pq.read_table("out.parquet").equals(table)


def test_an_install_from_git_packs_and_loads_with_no_other_package(repository):
    table = pa.table({"id": range(5000), "city": ["Oslo", None] * 2500})
    zipflow.pack(table, "in.zf")
    python = install("--no-cache-dir", f"git+{repository.as_uri()}")
    script = """
from importlib.metadata import version
zipflow.pack(zipflow.open("in.zf").load(device="cpu"), "out.zf")
print(zipflow.__version__, version("zipflow"), zipflow.open("out.zf").load().rows)
"""
    assert run_python(python, script) == f"{VERSION} {VERSION} 5000"
    assert pa.table(zipflow.open("out.zf").load(device="cpu")).equals(table)


def test_the_wheel_holds_the_whole_package_and_its_licences(contents, repository):
    def files(folder):
        return {path.relative_to(folder) for path in folder.rglob("*") if path.suffix != ".so"}

    assert files(contents / "zipflow") == files(repository / "python/zipflow")
    metadata = contents / f"zipflow-{VERSION}.dist-info"
    assert {path.name for path in contents.iterdir()} <= {"zipflow", "zipflow.libs", metadata.name}
    for name in [*(f"{library}.txt" for library in [*LIBRARIES, "nanobind", "robin-map", "nvtx"]), "LICENSE"]:
        assert "copyright" in (metadata / "licenses" / name).read_text().lower()


def test_the_wheel_needs_nothing_from_this_machine(contents):
    (extension,) = contents.glob("zipflow/*.so")
    assert_self_contained(extension, contents)
    assert "arrow" not in run("readelf", "--dynamic", extension)
    assert_no_paths(contents)


def test_the_extension_exports_only_its_entry_point(contents):
    for folder in [contents, BUILD / "python"]:
        (extension,) = folder.glob("zipflow/*.so")
        assert exported(extension) in [{"PyInit__core"}, {"PyModExport__core"}]


def test_a_build_can_be_linked_into_an_environment():
    """As `make build` does. The environment borrows the build's tools for that step alone."""
    run(sys.executable, "-m", "venv", "--without-pip", "environment")
    shutil.copytree(BUILD / "python/zipflow", "package/zipflow")
    tools = OUTSIDE | {"PYTHONPATH": sysconfig.get_path("purelib")}
    run("environment/bin/python", ROOT / "scripts/link_package.py", "package", env=tools)
    script = "from importlib.metadata import version; print(zipflow.__file__, version('zipflow'))"
    assert (
        run_python("environment/bin/python", script) == f"{Path.cwd()}/package/zipflow/__init__.py {VERSION}"
    )
