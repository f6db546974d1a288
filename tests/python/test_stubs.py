"""The extension's stubs say what it has."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from zipflow import _core

PACKAGE = Path(_core.__file__).parent
STUBS = (PACKAGE / "_core.pyi").read_text()
# What stubtest says of every class and function that nanobind makes.
OF_NANOBIND = r"is a disjoint base|metaclass differs|__init__ is inconsistent|is not a function$"


def test_stubtest_finds_the_same_names(tmp_path):
    pytest.importorskip("mypy")
    assert (PACKAGE / "py.typed").exists()
    # Alone, so that the rest of the package and all that it imports need not be checked again.
    (tmp_path / "stubs/zipflow").mkdir(parents=True)
    (tmp_path / "stubs/zipflow/__init__.pyi").touch()
    (tmp_path / "stubs/zipflow/_core.pyi").write_text(STUBS + "\nONLY_IN_THE_STUBS: int\n")
    done = subprocess.run(
        [sys.executable, "-m", "mypy.stubtest", "--concise", "zipflow._core"],
        cwd=tmp_path,
        env=os.environ | {"MYPYPATH": str(tmp_path / "stubs"), "PYTHONPATH": str(PACKAGE.parent)},
        capture_output=True,
        text=True,
    )
    findings = [line for line in (done.stdout + done.stderr).splitlines() if not re.search(OF_NANOBIND, line)]
    assert findings == ["zipflow._core.ONLY_IN_THE_STUBS is not present at runtime"]


def functions_in(body, owner):
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from functions_in(node.body, getattr(owner, node.name))
        elif isinstance(node, ast.FunctionDef) and not node.decorator_list:
            yield node, getattr(owner, node.name)


def test_each_function_takes_as_many_arguments():
    """stubtest cannot read nanobind's signatures."""
    for stub, function in functions_in(ast.parse(STUBS).body, _core):
        signature = ast.parse(re.sub(r"\\\d+", "None", function.__nb_signature__[0][0]) + ": ...").body[0]
        counts = [len(node.args.posonlyargs + node.args.args) for node in (stub, signature)]
        assert counts[0] == counts[1], stub.name
