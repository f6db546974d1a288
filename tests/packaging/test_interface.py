"""What programs and scripts are written against, as tests/golden/interface lists it.

A released line stays for good; it may only gain optional arguments. After adding to the interface, run this
file as a program to write the lists again, and read their diff.
"""

import inspect
import re
from pathlib import Path

import pytest
import zipflow
from routes import BUILD, ROOT, run

LISTS = ROOT / "tests/golden/interface"
CONSTRUCTORS = {"Chunks.__init__", "SpillManager.__init__", "Trace.__init__"}


def c_functions():
    """test_installed.py checks that these are what the library exports."""
    header = " ".join(run("cc", "-E", "-P", f"-I{ROOT}/include", ROOT / "include/zipflow/zipflow.h").split())
    declarations = map(str.strip, header.replace("( ", "(").split(";"))
    return [text for text in declarations if re.search(r"\bzipflow_\w+\)?\(", text)]


def python_names(name, value):
    if inspect.isclass(value):
        yield name
        own = [vars(base) for base in value.__mro__ if base.__module__.startswith("zipflow")]
        for member in set().union(*own, getattr(value, "__dataclass_fields__", ())):
            if not member.startswith("_") or f"{name}.{member}" in CONSTRUCTORS:
                yield from python_names(f"{name}.{member}", getattr(value, member, None))
    elif inspect.isroutine(value):
        plain = [one.replace(annotation=one.empty) for one in inspect.signature(value).parameters.values()]
        yield f"{name}{inspect.Signature(plain)}"
    else:
        yield name


def python_interface():
    return [line for name in zipflow.__all__ for line in python_names(name, getattr(zipflow, name))]


def flags():
    commands = ["pack", "unpack", "inspect", "load", "scan", "tune", "doctor"]
    for program, *words in [["zfzip"], *(["zipflow", command] for command in commands)]:
        options = re.findall(r"(?m)^ +(-.*?)(?:  |$)", run(BUILD / "bin" / program, *words, "--help"))
        for flag in re.findall(r"(?<![\w-])--?\w[\w-]*", " ".join(options)):
            yield " ".join([program, *words, flag])


FINDERS = {"c.txt": c_functions, "python.txt": python_interface, "flags.txt": flags}


@pytest.mark.parametrize("name", FINDERS)
def test_it_is_as_listed(name):
    assert sorted(set(FINDERS[name]())) == (LISTS / name).read_text().splitlines()


if __name__ == "__main__":
    for name, find in FINDERS.items():
        Path(LISTS, name).write_text("".join(f"{line}\n" for line in sorted(set(find()))))
