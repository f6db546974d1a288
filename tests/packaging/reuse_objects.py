"""A compiler launcher that spares the package tests minutes of compiling: reuse_objects.py BUILD COMMAND...

They build copies of the sources that BUILD was made from. Where BUILD has an object with the same name and
flags, this only resolves the source's includes and copies the object. Anything else is compiled.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

TAKE_A_PATH = {"-o", "-c", "-MT", "-MF", "-isystem", "-idirafter", "-include"}


def output_of(command):
    return Path(command[command.index("-o") + 1])


def identity(command):
    """What decides the object's code: its target, its name, and the flags that are not paths or warnings."""
    output = output_of(command)
    target = [part for part in output.parts if part.endswith(".dir")]
    flags = [
        word
        for before, word in zip(command, command[1:], strict=False)
        if not {before, word} & TAKE_A_PATH and not word.startswith(("-I", "-W", "-MD"))
    ]
    return target, output.name, sorted(flags)


def find_object(build, command):
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = [entry["command"].split() for entry in entries]
    found = [build / output_of(other) for other in commands if identity(other) == identity(command)]
    return found[0] if len(found) == 1 and found[0].exists() else None


def main():
    build, command = Path(sys.argv[1]), sys.argv[2:]
    built = find_object(build, command)
    if built is None:
        os.execvp(command[0], command)
    status = subprocess.call([*(word for word in command if word != "-MD"), "-M"])
    if status == 0:
        shutil.copyfile(built, output_of(command))
    return status


if __name__ == "__main__":
    sys.exit(main())
