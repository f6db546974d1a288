"""Running zfzip and the programs that it stands in for, on bytes."""

import random
import shlex
import subprocess
from functools import cache

from command import BIN, ROOT

ZFZIP = str(BIN / "zfzip")


def attempt(line, data=b"", **options):
    """`line` is split as a shell would."""
    program, *arguments = shlex.split(line)
    options.setdefault("stdout", subprocess.PIPE)
    if "stdin" not in options:
        options["input"] = data
    command = [ZFZIP if program == "zfzip" else program, *arguments]
    return subprocess.run(command, stderr=subprocess.PIPE, timeout=120, **options)


def output(line, data=b""):
    result = attempt(line, data)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout


@cache
def mixed():
    """Several blocks of source code, noise and zeros."""
    source = b"".join(path.read_bytes() for path in sorted((ROOT / "src").rglob("*.cpp")))
    return (source + random.Random(1).randbytes(100_000) + bytes(1_000_000) + source[::-1])[:4_500_000]
