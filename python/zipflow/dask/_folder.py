"""Which files make a table, and how a folder of parts is written and replaced.

Parts are written in a hidden folder and take their names only when all of them exist. A manifest counts
them, so it tells ours from the user's files, and says whether the renaming finished.
"""

import contextlib
import fcntl
import glob
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

PathName = str | os.PathLike[str]
Source = PathName | Iterable[PathName]

MANIFEST = "_zipflow.json"
STAGING_PREFIX = ".zipflow-pack-"
STAGING_NAME = re.compile(re.escape(STAGING_PREFIX) + "[0-9a-f]{32}")
PART_NAME = re.compile(r"part-(\d{5}|[1-9]\d{5,})\.zf", re.ASCII)


class Manifest(NamedTuple):
    parts: int
    complete: bool

    def owns(self, path: Path) -> bool:
        match = PART_NAME.fullmatch(path.name)
        return match is not None and int(match[1]) < self.parts


def part_path(folder: Path, number: int) -> Path:
    return folder / f"part-{number:05}.zf"


def local_path(name: PathName) -> Path:
    """Absolute, since a worker has its own working folder."""
    if "://" in os.fspath(name):
        raise ValueError(f"{name}: not a path; the files must be on a file system that all workers share")
    return Path(name).expanduser().absolute()


def natural_order(path: Path) -> tuple[list[str | int], str]:
    pieces = re.split(r"(\d+)", str(path))
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], str(path)


def tables_in(folder: Path) -> list[Path]:
    found = (path for path in folder.iterdir() if path.suffix == ".zf" and not path.name.startswith("."))
    return sorted(found, key=natural_order)


def stagings_in(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if STAGING_NAME.fullmatch(path.name)]


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / MANIFEST
    try:
        content = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except ValueError:
        content = None
    match content:
        case {"parts": int(parts), "complete": bool(complete)} if parts > 0:
            return Manifest(parts, complete)
    raise ValueError(f"{path}: damaged; it should hold the number of parts, and whether they are complete")


def half_written(folder: Path) -> ValueError:
    return ValueError(f"{folder}: half-written; a pack into it is still running, or was stopped")


def finished_manifest(folder: Path) -> Manifest | None:
    manifest = read_manifest(folder)
    if manifest and not manifest.complete:
        raise half_written(folder)
    return manifest


def folder_files(folder: Path) -> list[Path]:
    manifest = finished_manifest(folder)
    files = tables_in(folder)
    if manifest:
        for path in files:
            if not manifest.owns(path):
                raise ValueError(f"{path}: was not packed with this folder; give a glob to read it as well")
        for number in range(manifest.parts):
            if not (path := part_path(folder, number)).exists():
                raise FileNotFoundError(f"{path}: missing, of the {manifest.parts} parts that were packed")
    if files:
        return files
    raise half_written(folder) if stagings_in(folder) else FileNotFoundError(f"{folder}: holds no .zf file")


def named_files(name: PathName) -> list[Path]:
    path = local_path(name)
    matches = [path]
    if not path.exists():
        # The pattern is matched as given, since the working folder's name may hold brackets.
        found = glob.glob(str(Path(name).expanduser()), recursive=True)  # noqa: PTH207
        matches = sorted((Path(match).absolute() for match in found), key=natural_order)
    if not matches:
        raise FileNotFoundError(f"{path}: no such file or folder, and nothing matches it")
    return [file for match in matches for file in (folder_files(match) if match.is_dir() else [match])]


def find_files(source: Source) -> list[Path]:
    names = [source] if isinstance(source, str | os.PathLike) else source
    files = [file for name in names for file in named_files(name)]
    if not files:
        raise ValueError("the list of files is empty")
    for folder in {file.parent for file in files}:
        finished_manifest(folder)
    return files


def replaceable_parts(folder: Path, overwrite: bool) -> int:
    """How many parts an earlier pack left here. Refuses a folder whose tables may not be replaced."""
    manifest = read_manifest(folder)
    for path in tables_in(folder):
        if not (manifest and manifest.owns(path)):
            raise FileExistsError(f"{path}: is not from an earlier pack, and would be read with the parts")
    if manifest and not overwrite:
        raise FileExistsError(f"{folder}: already holds a table; pass overwrite=True to replace it")
    return manifest.parts if manifest else 0


@contextlib.contextmanager
def staging_folder(folder: Path, overwrite: bool) -> Iterator[Path]:
    """Tasks never create it, so one that outlives its pack has nowhere to write."""
    folder.mkdir(parents=True, exist_ok=True)
    replaceable_parts(folder, overwrite)
    staging = folder / (STAGING_PREFIX + uuid.uuid4().hex)
    staging.mkdir()
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with contextlib.suppress(OSError):  # Some network file systems cannot lock a folder.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)


def write_manifest(manifest: Manifest, staging: Path, folder_descriptor: int) -> None:
    """Reaches the disk after the renames before it, and before those after it."""
    with (staging / MANIFEST).open("w") as file:
        print(json.dumps(manifest._asdict()), file=file, flush=True)
        os.fsync(file.fileno())
    os.fsync(folder_descriptor)
    (staging / MANIFEST).replace(staging.parent / MANIFEST)
    os.fsync(folder_descriptor)


def commit(staging: Path, staged: Sequence[Path], overwrite: bool) -> list[Path]:
    """Makes `staged` the parts of the folder above `staging`. Any other pack into it then fails."""
    folder = staging.parent
    parts = [part_path(folder, number) for number in range(len(staged))]
    with locked(folder) as descriptor:
        old_parts = replaceable_parts(folder, overwrite)
        if not staging.is_dir():
            raise FileExistsError(f"{folder}: another pack into it finished first")
        write_manifest(Manifest(max(old_parts, len(parts)), complete=False), staging, descriptor)
        for source, part in zip(staged, parts, strict=True):
            source.replace(part)
        for number in range(len(parts), old_parts):
            part_path(folder, number).unlink(missing_ok=True)
        write_manifest(Manifest(len(parts), complete=True), staging, descriptor)
        for leftover in stagings_in(folder):
            shutil.rmtree(leftover, ignore_errors=True)
    return parts
