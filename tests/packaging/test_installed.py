"""`cmake --install`, and programs in C++ and C that use the result after it has been moved."""

import re
from pathlib import Path

import pytest
from routes import (
    BUILD,
    BUILDING,
    HERE,
    OUTSIDE,
    ROOT,
    VERSION,
    assert_self_contained,
    attempt,
    exported,
    run,
    write_consumer,
)

C_EXAMPLE = ROOT / "examples/tour.c"
C_OUTPUT = re.compile(rf"ZipFlow {VERSION}\n(?s:.*)spilled \d+ bytes into \d+, and got them back")
PUBLIC_NAME = re.compile(
    r"((typeinfo|typeinfo name|vtable) for )?zipflow::(?!detail::)(\w+)[\w:~=\[\]]*(\(.*)?"
)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def library(prefix):
    (path,) = prefix.rglob("libzipflow.so")
    return path


def build_consumer(prefix, language, source):
    project = write_consumer(Path("consumer"), language, source, "find_package")
    # The packages that ZipFlow itself was built with are out of reach.
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ["fmt", "hwy"]]
    run("cmake", "-S", project, "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", *hidden, env=BUILDING)
    run("cmake", "--build", "build", env=BUILDING)
    assert_self_contained("build/app", prefix)
    return run("build/app")


def test_a_cpp_program_finds_the_package(prefix):
    output = build_consumer(prefix, "CXX", HERE / "consumer.cpp")
    assert output == f"{VERSION}: 8000 bytes came back, and a missing file is error 4\n"


def test_a_c_program_finds_the_package(prefix):
    assert C_OUTPUT.search(build_consumer(prefix, "C", C_EXAMPLE))


def test_pkg_config(library):
    env = OUTSIDE | {"PKG_CONFIG_PATH": str(library.parent / "pkgconfig")}
    assert run("pkg-config", "--modversion", "zipflow", env=env).strip() == VERSION
    flags = run("pkg-config", "--cflags", "--libs", "zipflow", env=env).split()
    run("cc", C_EXAMPLE, *flags, f"-Wl,-rpath,{library.parent}", "-o", "app")
    assert C_OUTPUT.search(run("./app"))


def test_a_later_version_is_not_offered(prefix):
    Path("CMakeLists.txt").write_text("project(consumer NONE)\nfind_package(zipflow 99 REQUIRED)\n")
    result = attempt("cmake", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert result.returncode != 0
    assert f"version: {VERSION}" in result.stdout


def test_the_soname_has_the_major_version(library):
    assert f"soname: [libzipflow.so.{VERSION.split('.')[0]}]" in run("readelf", "--dynamic", library)


def test_the_c_exports_are_the_functions_of_the_header(prefix, library):
    header = run("cc", "-E", "-P", f"-I{prefix}/include", prefix / "include/zipflow/zipflow.h")
    declared = set(re.findall(r"\b(zipflow_\w+)\(", header))
    assert declared
    assert {name for name in exported(library) if "::" not in name} == declared


def test_the_cpp_exports_are_the_public_interface(prefix, library):
    names = {name for name in exported(library) if "::" in name}
    assert [name for name in names if not PUBLIC_NAME.fullmatch(name)] == []

    headers = "".join(path.read_text() for path in (prefix / "include/zipflow").glob("*.hpp"))
    declared = set(re.findall(r"\w+", re.sub(r"//.*", "", headers)))
    assert {PUBLIC_NAME.fullmatch(name)[3] for name in names} <= declared

    lines = run("nm", "--defined-only", "--demangle", BUILD / "src/libzipflow.a").splitlines()
    defined = {line.partition(" T ")[2] for line in lines}
    assert {name for name in defined if PUBLIC_NAME.fullmatch(name)} <= names
