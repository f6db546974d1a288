"""What zfzip does with files. Where gzip has a rule, the real one shows what is right."""

import contextlib
import gzip
import os
import pty
import re
import resource
import signal
import stat
import subprocess
import time
from pathlib import Path

import pytest
from command import ROOT
from compressors import ZFZIP, attempt, mixed, output

TEXT = b"one line of many\n" * 1000
# In gzip's place, `$Z` is zfzip. `a` is text, and `z.gz` the same, packed under the name `old` and its time.
SCENES = """
$Z a
$Z -k a && $Z -t a.gz
$Z --keep --verbose --best a
$Z -c a a | gzip -d
$Z --to-stdout - a < a | gzip -d
$Z a && rm z.gz && $Z --uncompress a.gz
$Z a && mv a.gz b.gz && touch -d @5 b.gz && gzip -dN b.gz
$Z -n a && mv a.gz b.gz && touch -d @5 b.gz && gzip -dN b.gz
$Z < a > b.gz && touch -d @5 b.gz && gzip -dN b.gz
mv a ./-d && $Z -- -d
$Z a -k
$Z -d z.gz
$Z -d z
$Z -dN z.gz
$Z -dN -n z.gz
$Z --decompress --name --keep z.gz
touch -d @5 old && $Z -dN z.gz
touch -d @5 old && $Z -dNf z.gz
mkdir d && mv z.gz d && $Z -dN d/z.gz
mv z.gz z.tgz && $Z -d z.tgz
mv z.gz z.TAZ && $Z -d z.TAZ
mv z.gz z-gz && $Z -d z-gz
mv z.gz z.GZ && $Z -d z.GZ
mv z.gz .gz && $Z -d .gz
mv z.gz z && $Z -d z
mv z.gz z && $Z -dq z
mv z.gz z && $Z -dc z
mv z.gz z && $Z -t z
$Z z.gz
$Z -f z.gz
$Z -S .x a
$Z --suffix=_x a && $Z -d -S _x a
$Z -S .x a && $Z -S .x a.x
$Z -d -S .x z.gz
$Z -S '' a
$Z missing a
$Z -d missing z.gz
cp -p z.gz a.gz && $Z a
cp -p z.gz a.gz && $Z -q a
cp -p z.gz a.gz && $Z a missing
echo > a.gz && $Z --force a
ln -s z.gz a.gz && $Z -f a
mkdir a.gz && $Z -f a
ln -s a link && $Z link
ln -s a link && $Z -f link
ln -s a link && $Z -c link | gzip -d
ln a twin && $Z a
ln a twin && $Z -k a
ln a twin && $Z -f a
ln a twin && $Z -c a | gzip -d
chmod 4755 a && $Z -f a
chmod 2755 a && $Z a
chmod 1644 a && $Z a
chmod 400 a && $Z a
touch -d @0 a && $Z a
touch -d @0 a && $Z -n a
mkfifo pipe && $Z pipe
mkdir d && $Z d
mkdir d && $Z -q d a
mkdir -p d/e && cp -p a z.gz d/e && cp -p a d && $Z -r d
mkdir -p d/e && cp -p a z.gz d/e && $Z -dr d/
mkdir -p d/e && cp -p a z.gz d/e && $Z -tr d
mkdir d && ln -s .. d/up && $Z --recursive d
: > e && touch -d @9 e && $Z e && $Z -d e
: > e.gz && touch -d @9 e.gz && $Z -d e.gz
$Z -d < /dev/null
$Z -dcf < /dev/null
$Z -d < a
$Z -dcf a z.gz
$Z -t a
cp -p a b.gz && $Z -df b.gz
cat z.gz z.gz | $Z -d
head -c 9999 /dev/zero | cat z.gz - | $Z -d
cat z.gz a | $Z -d
cat z.gz a | $Z -dq
cat z.gz a | $Z -t
cat z.gz a | $Z -dcf
head -c 60 z.gz > c.gz && touch -d @9 c.gz && $Z -d c.gz
head -c -1 z.gz | $Z --test
$Z -c a > /dev/full
$Z -dc z.gz >&-
$Z a <&- >&- 2>&-; true
$Z --nonsense a
$Z -l z.gz z.gz | cut -c -40,47-
$Z -lN z.gz | cut -c -40,47-
$Z -lq < z.gz | cut -c -40,47-
$Z -lv z.gz z.gz | cut -c -68,75-
$Z -l a
""".strip().splitlines()


def contents(folder="."):
    def describe(path):
        status = path.lstat()
        if not stat.S_ISREG(status.st_mode):
            return status.st_mode
        data = path.read_bytes()
        with contextlib.suppress(OSError, EOFError):
            while data.startswith(b"\x1f\x8b"):
                data = gzip.decompress(data)
        is_new = status.st_mtime > 2e6
        return status.st_mode, status.st_uid, status.st_gid, is_new or status.st_mtime_ns, data

    return {str(path.relative_to(folder)): describe(path) for path in Path(folder).rglob("*")}


def play(scene, program, folder):
    folder.mkdir()
    (folder / "a").write_bytes(TEXT)
    with (
        (folder / "z.gz").open("wb") as file,
        gzip.GzipFile("old", "wb", fileobj=file, mtime=12345) as packed,
    ):
        packed.write(TEXT)
    for name, mode in [("a", 0o640), ("z.gz", 0o705)]:
        if os.getuid() == 0:
            os.chown(folder / name, 12, 34)
        (folder / name).chmod(mode)
        os.utime(folder / name, ns=(0, 10**15 + 123))
    result = attempt(
        "bash -o pipefail -c 'eval \"$S\"'", cwd=folder, env=os.environ | {"Z": program, "S": scene}
    )
    return result.returncode, result.stdout, bool(result.stderr.strip()), contents(folder)


@pytest.mark.parametrize("scene", SCENES)
def test_it_does_as_gzip_does(scene):
    assert play(scene, ZFZIP, Path("ours")) == play(scene, "gzip", Path("theirs"))


@pytest.mark.parametrize(
    ("flags", "suffix"),
    [("--zlib", "zz"), ("--format zstd", "zst"), ("--format lz4", "lz4"), ("--format snappy", "sz")],
)
def test_each_format_has_its_suffix(flags, suffix):
    Path("a.gz").write_bytes(TEXT)
    before = contents()
    output(f"zfzip {flags} a.gz")
    assert list(contents()) == [f"a.gz.{suffix}"]
    assert output(f"zfzip -lq a.gz.{suffix}").split()[1::2] == [b"17000", b"a.gz"]
    output("zfzip -dr .")
    assert contents() == before


def assert_changes_nothing(line, words, status=1, **options):
    before = contents()
    result = attempt(line, **options)
    assert (result.returncode, result.stderr.count(b"\n")) == (status, 1), result.stderr
    assert words.encode() in result.stderr
    assert contents() == before


@pytest.mark.parametrize("flags", ["", "-z", "--format zstd", "--format lz4", "--format snappy"])
def test_damage_leaves_the_source_and_the_file_that_was_to_be_replaced(flags):
    stream = bytearray(output(f"zfzip -1 {flags}", mixed()))
    stream[-1000] ^= 4
    Path("a.x").write_bytes(stream)
    Path("a").write_bytes(TEXT)
    assert_changes_nothing("zfzip -df -S .x a.x", "a.x: at byte ")


def test_trailing_junk_keeps_the_source():
    Path("a.gz").write_bytes(gzip.compress(TEXT) + b"junk")
    result = attempt("zfzip -d a.gz")
    assert (result.returncode, b"trailing garbage" in result.stderr) == (2, True)
    assert (Path("a").read_bytes(), Path("a.gz").exists()) == (TEXT, True)


def test_a_full_disk_leaves_the_source_and_ends_the_run():
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    Path("a").write_bytes(mixed())
    Path("b.gz").write_bytes(output("zfzip -1", mixed()))
    Path("small").write_bytes(TEXT)
    assert_changes_nothing("zfzip -1 a small", "a.gz: File too large", preexec_fn=limit)
    assert_changes_nothing("zfzip -d b.gz", "b: File too large", preexec_fn=limit)


@contextlib.contextmanager
def stopped_while_writing(path, size):
    """zfzip on a file of zeros, once it has written some of its output."""
    with path.open("wb") as file:
        file.truncate(size)
    with subprocess.Popen([ZFZIP, "-p2", path], stderr=subprocess.PIPE) as process:
        try:
            while True:
                process.send_signal(signal.SIGSTOP)
                os.waitpid(process.pid, os.WUNTRACED)
                pending = Path(f"/proc/{process.pid}/fd/4")
                if pending.exists() and pending.stat().st_size != 0:
                    break
                process.send_signal(signal.SIGCONT)
                time.sleep(0.002)
            assert stat.S_IMODE(pending.stat().st_mode) == 0o600
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_the_source_alone(number):
    with stopped_while_writing(Path("a"), 1 << 34) as process:
        process.send_signal(number)
        process.send_signal(signal.SIGCONT)
        assert process.wait() == -number
    assert [(path.name, path.stat().st_size) for path in Path().iterdir()] == [("a", 1 << 34)]


@pytest.mark.parametrize(("touched", "status", "words"), [("a", 2, b"changed"), ("a.gz", 1, b"exists")])
def test_what_changes_meanwhile_is_not_lost(touched, status, words):
    with stopped_while_writing(Path("a"), 1 << 34) as process:
        os.truncate("a", 0)
        Path(touched).write_bytes(TEXT)
        process.send_signal(signal.SIGCONT)
        assert words in process.communicate()[1]
        assert process.returncode == status
    assert (Path(touched).read_bytes(), Path("a").exists()) == (TEXT, True)


def named(name):
    return b"\x1f\x8b\x08\x08" + bytes(6) + os.fsencode(name) + b"\0" + gzip.compress(TEXT)[10:]


@pytest.mark.parametrize(
    ("stored", "restored"),
    [("../up", "up"), ("{here}/root", "root"), ("sub/dir/x", "x"), ("..", "a"), ("x/", "a"), ("", "a")],
)
def test_a_stored_name_stays_in_the_folder(stored, restored):
    Path("d").mkdir()
    Path("d/a.gz").write_bytes(named(stored.format(here=Path.cwd())))
    output("zfzip -dNf d/a.gz")
    assert sorted(contents()) == ["d", f"d/{restored}"]


def test_a_stored_name_neither_replaces_the_source_nor_follows_a_link():
    Path("a.gz").write_bytes(named("a.gz"))
    assert_changes_nothing("zfzip -dNf a.gz", "the same file")
    Path("b.gz").write_bytes(named("link"))
    Path("link").symlink_to("elsewhere")
    assert_changes_nothing("zfzip -dN b.gz", "already exists", status=2)
    output("zfzip -dNf b.gz")
    assert sorted(contents()) == ["a.gz", "link"]


def test_a_file_is_not_appended_to_itself():
    Path("a").write_bytes(TEXT)
    with Path("a").open("ab") as target:
        assert_changes_nothing("zfzip -c a", "also the output", stdout=target)


def test_names_are_escaped_wherever_they_are_printed():
    name = os.fsdecode("é\x1b[2J\r\x9b".encode() + b"\x9b")
    Path(f"{name}.gz").write_bytes(named(name))
    for line in ["-lN {}.gz", "-tv {}.gz", "-dkNv {}.gz", "-d {}.gz", "{}.missing", "--{}", "--device {}"]:
        result = attempt("zfzip " + line.format(f"'{name}'"))
        printed = (result.stdout + result.stderr).decode()
        assert r"é\x1b[2J\x0d\xc2\x9b\x9b" in printed
        assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", printed)


@pytest.fixture
def terminal():
    ends = pty.openpty()
    yield ends
    for end in ends:
        os.close(end)


def test_a_terminal_gets_no_compressed_data(terminal):
    assert_changes_nothing("zfzip", "not written to a terminal", stdout=terminal[1])
    assert_changes_nothing("zfzip -d", "not read from a terminal", stdin=terminal[1])
    assert attempt("zfzip -f", stdout=terminal[1]).returncode == 0


@pytest.mark.parametrize(("answer", "status"), [(b"yes\n", 0), (b"\n", 2)])
def test_someone_at_a_terminal_is_asked(terminal, answer, status):
    Path("a").write_bytes(TEXT)
    Path("a.gz").touch()
    os.write(terminal[0], answer)
    result = attempt(f"setsid --ctty --wait '{ZFZIP}' a", stdin=terminal[1])
    assert b"do you wish to overwrite (y or n)?" in result.stderr
    assert (result.returncode, Path("a").exists()) == (status, status != 0)


@pytest.mark.parametrize(
    "flags",
    ["-p 0", "-p x", "-b 0", "-b 9999999", "-13", "-S a/b", "--format xz", "-z --single-member", "--s", "-p"],
)
def test_bad_usage(flags):
    Path("a").write_bytes(TEXT)
    assert_changes_nothing(f"zfzip a {flags}", "try 'zfzip --help'")


def test_the_manuals_have_every_flag():
    flags = set(re.findall(r"--[a-z-]+", output("zfzip --help").decode()))
    page = (ROOT / "apps/zfzip/zfzip.1").read_text().replace("\\-", "-")
    for manual in [page, (ROOT / "docs/zfzip.md").read_text()]:
        assert flags <= set(re.findall(r"--[a-z-]+", manual))
    assert re.fullmatch(rb"zfzip \d+\.\d+\.\d+\n", output("zfzip -V"))
