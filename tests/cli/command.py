"""Running the built programs as a user does. ZIPFLOW_BIN can name a folder other than build/release/bin."""

import json
import os
import subprocess
from pathlib import Path

import pyarrow as pa

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("ZIPFLOW_BIN", ROOT / "build/release/bin")).resolve()
ZIPFLOW = BIN / "zipflow"


def run(*arguments, **options):
    command = [ZIPFLOW, *map(str, arguments)]
    options.setdefault("stdout", subprocess.PIPE)
    return subprocess.run(command, stderr=subprocess.PIPE, encoding="utf-8", timeout=120, **options)


def succeed(*arguments):
    result = run(*arguments)
    assert result.returncode == 0, result.stderr
    return result


def refuse(*arguments, status=1, **options):
    """Returns the one line of the error, having checked that the command left no file behind."""
    before = sorted(Path().iterdir())
    result = run(*arguments, **options)
    assert result.returncode == status, result.stderr
    assert result.stderr.startswith("zipflow: ")
    assert result.stderr.count("\n") == 1, result.stderr
    assert sorted(Path().iterdir()) == before
    return result.stderr


def report(*arguments):
    return json.loads(succeed(*arguments, "--json").stdout)


def write_ipc(path, data, new_writer=pa.ipc.new_file):
    with new_writer(str(path), data.schema) as writer:
        writer.write(data)


def read_ipc(path):
    return pa.ipc.open_file(Path(path).read_bytes()).read_all()


def pack_table(table, *flags):
    write_ipc("in.arrow", table)
    succeed("pack", "in.arrow", "-o", "t.zf", "--force", *flags)


def unpack(path="t.zf", *flags):
    succeed("unpack", path, "-o", "out.arrow", "--force", *flags)
    return read_ipc("out.arrow")


def round_trip(*inputs_and_flags):
    succeed("pack", *inputs_and_flags, "-o", "t.zf", "--force")
    return unpack()


def assert_same(actual, expected):
    """Equal schemas, metadata and values. NaN equals NaN, and dictionaries are compared by their values."""
    actual.validate(full=True)
    # Arrow's IPC reader calls a map's child "entries", whatever its name was.
    schemas = [pa.ipc.read_schema(table.schema.serialize()) for table in [actual, expected]]
    assert schemas[0].equals(schemas[1], check_metadata=True), "{}\n\n{}".format(*schemas)
    assert actual.num_rows == expected.num_rows
    for name, ours, theirs in zip(actual.column_names, actual.columns, expected.columns, strict=True):
        if not ours.equals(theirs):
            assert list(map(repr, ours.to_pylist())) == list(map(repr, theirs.to_pylist())), name
