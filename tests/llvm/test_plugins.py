"""Making plug-ins and using them, from the command line and from Python. tests/plugins has their kernels."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest

sys.path.extend(str(Path(__file__).parents[1] / folder) for folder in ["cli", "format"])

from command import BIN, ROOT, pack_table, refuse, report, succeed, unpack, write_ipc
from reference_decoder import read_table

DRIVER = BIN / "zipflow-cc"
EXAMPLES = ["scale_offset", "xor_previous", "run_lengths", "varints"]
PLUGINS = [f"--plugin={BIN.parent}/plugins/{name}.so" for name in EXAMPLES]
PRELUDE = "#include <assert.h>\n#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
ENCODE = "void encode(const int* in, size_t n, int* out) { while (n--) *out++ = ~*in++; }\n"
DECODE = "void decode(int* out, size_t n, const int* in) { while (n--) *out++ = ~*in++; }\n"

pytestmark = pytest.mark.skipif(not DRIVER.exists(), reason="zipflow-cc needs LLVM and Clang 19")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(text, *flags, name="flip.c", status=0):
    Path(name).write_text(PRELUDE + text)
    result = subprocess.run(
        [DRIVER, name, "-o", "flip.so", *flags], capture_output=True, text=True, timeout=120
    )
    assert result.returncode == status, result.stderr
    assert {path.name for path in Path().glob("flip.so*")} == ({"flip.so"} if status == 0 else set())
    return result.stdout if status == 0 else result.stderr


def fingerprint(text, *flags):
    return make(text, *flags).split()[-1]


def golden_table():
    """Never change it: tests/golden/plugins holds these values for good."""
    values = [(row // 7 * 3) ** 2 * 1000 - 2**40 * (row > 2100) for row in range(2200)]
    columns = dict.fromkeys(["xor_previous", "run_lengths", "varints"], values)
    return pa.table(columns | {"scale_offset": [row % 50 * 2**35 - 9 for row in range(2200)]})


def test_every_command_takes_plugins():
    table = golden_table()
    pack_table(table, *PLUGINS, *[f"--plan={name}={name}" for name in EXAMPLES])
    assert read_table(Path("t.zf").read_bytes()).equals(table)
    assert unpack("t.zf", *PLUGINS).equals(table)
    assert report("load", "t.zf", "--verify", *PLUGINS)["rows"] == table.num_rows
    assert "run_lengths(repeated=" in succeed("inspect", "t.zf", *PLUGINS).stdout
    assert "plugin_varints::Chunks" in succeed("inspect", "t.zf", "--stages", *PLUGINS).stdout
    answer = succeed("scan", "t.zf", "--select", "sum(xor_previous)", *PLUGINS).stdout
    assert int(answer.split()[-1]) == sum(table["xor_previous"].to_pylist())


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests/golden/plugins").glob("*.zf")), ids=lambda path: path.name
)
def test_stored_tables_open_with_the_examples_built_anew(path):
    assert unpack(path, *PLUGINS).equals(golden_table())
    assert read_table(path.read_bytes()).equals(golden_table())


def test_python():
    script = f"""
import pathlib, pyarrow as pa, pytest, zipflow
table = pa.table({{"x": [5, None, 5, -7]}})
with pytest.raises(zipflow.ArgumentError, match="'varints' is not an encoding"):
    zipflow.pack_to_bytes(table, plans={{"x": "varints"}})
with pytest.raises(zipflow.InputOutputError, match="missing.so: cannot load the plug-in"):
    zipflow.load_plugin("missing.so")
path = pathlib.Path({str(BIN.parent / "plugins/varints.so")!r})
assert zipflow.load_plugin(path) == zipflow.load_plugin(str(path)) == "varints"
packed = zipflow.open(zipflow.pack_to_bytes(table, plans={{"x": "varints"}}))
assert pa.table(packed.load(device="cpu")).equals(table)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_plugin_that_was_built_again_is_not_taken_for_the_old_one():
    make(ENCODE + DECODE)
    script = f"""
import subprocess, pytest, zipflow
zipflow.load_plugin("flip.so")
subprocess.run([{str(DRIVER)!r}, "flip.c", "-o", "flip.so"], check=True)
with pytest.raises(zipflow.ArgumentError, match="flip.so: it has changed since it was loaded"):
    zipflow.load_plugin("flip.so")
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_table_names_its_plugin_and_never_loads_it():
    make(ENCODE + DECODE)
    pack_table(pa.table({"x": range(9)}), "--plugin", "flip.so", "--plan", "x=flip")
    assert "it needs the plug-in 'flip'; load that first" in refuse("load", "t.zf")
    assert b"flip.so" not in Path("t.zf").read_bytes()


def test_another_decoder_of_the_same_name_is_refused_unless_vouched_for():
    table = pa.table({"x": range(9)})
    first = fingerprint(ENCODE + DECODE)
    pack_table(table, "--plugin", "flip.so", "--plan", "x=flip")
    shutil.copy("flip.so", "first.so")
    assert (
        fingerprint("// A remark.\n" + ENCODE.replace("n--", "n-- > 0") + DECODE.replace("out", "to"))
        == first
    )

    reworded = ENCODE + "void decode(int* out, size_t n, const int* in) { while (n--) out[n] = -1 - in[n]; }"
    assert fingerprint(reworded) != first
    assert f"'flip' with the fingerprint {first}" in refuse("load", "t.zf", "--plugin", "flip.so")
    assert "is loaded already" in refuse("load", "t.zf", "--plugin", "first.so", "--plugin", "flip.so")
    assert fingerprint(reworded, "--fingerprint", first) == first
    assert unpack("t.zf", "--plugin", "flip.so").equals(table)


def test_a_table_opens_whatever_form_its_decoder_now_has():
    table = pa.table({"x": pa.array(range(-300, 3000), pa.int32())})
    serial = ENCODE + DECODE.replace(
        "*out++ = ~*in++;", "{ *out++ = ~*in++; if (*(volatile int*)(out - 1)) {} }"
    )
    for written, read, form in [(serial, ENCODE + DECODE, "elements"), (ENCODE + DECODE, serial, "chunks")]:
        old = fingerprint(written)
        pack_table(table, "--plugin", "flip.so", "--plan", "x=flip")
        assert f"runs as {form}" in make(read, "--fingerprint", old)
        assert unpack("t.zf", "--plugin", "flip.so").equals(table)


@pytest.mark.parametrize(
    ("codec", "message"),
    [
        (ENCODE + DECODE.replace("~", "-"), "is not exact for these values: 0x0 came back as 0x1"),
        (ENCODE + DECODE.replace("*in++", "*++in"), "its decoder leaves a buffer"),
        (ENCODE + DECODE.replace("*out++", "*++out"), "its decoder leaves a buffer"),
        (
            ENCODE + "void decode(int* out, size_t n, const int* in) { while (1) *out += *in; }",
            "does not end",
        ),
        (
            "size_t encode(const int* in, size_t n, int* out) { return -1; }"
            "void decode(int* out, size_t n, const int* in, size_t m) {}",
            "declines these values",
        ),
        (
            "int encode(const int* in, int n, int* a, int* b) { return n + 1; }"
            "void decode(int* out, int n, const int* a, const int* b, int m) {}",
            "makes more codes than values",
        ),
    ],
)
def test_a_faulty_codec_is_never_stored(codec, message):
    make(codec)
    table = pa.table({"x": pa.array(range(9), pa.int32())})
    write_ipc("in.arrow", table)
    assert message in refuse("pack", "in.arrow", "-o", "t.zf", "--plugin=flip.so", "--plan=x=flip")
    pack_table(table, "--plugin=flip.so")
    assert unpack().equals(table)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("out[i] = *(int*)malloc(4);", "the call of 'malloc' cannot run on a GPU"),
        ('printf("%d", in[i]);', "the call of 'printf' cannot run on a GPU"),
        ("assert(in[i]);", "the call of '__assert_fail' cannot run on a GPU"),
        ("out[i] = sqrt(in[i]);", "the call of 'sqrt' cannot run on a GPU"),
        ("out[i] = floor(in[i] / 3.0);", "the operation 'floor' cannot run on a GPU"),
        ("{ int row[n]; row[in[i]] = 1; out[i] = row[0]; }", "an array of variable length"),
        ("{ int row[999] = {1}; row[in[i]]++; out[i] = row[i]; }", "more than 2 KiB of local arrays"),
        ("out[i] = in[i] + total;", "'total', which is not a const table"),
        ("out[i] = words[in[i]][0];", "'words', which is not a const table"),
        ("out[i] = *(int*)(long)in[i];", "a pointer that was kept in memory or made from a number"),
        ("((int*)in)[i] = 0;", "a write to the codes"),
        ("out[i] = in[i] * 1.1L;", "x86_fp80"),
        ("__atomic_fetch_add(out, in[i], 0);", "the operation 'atomicrmw'"),
        ('__asm__ volatile("nop");', "assembly"),
    ],
)
def test_what_cannot_run_on_a_gpu_is_an_error_with_its_line(statement, message):
    loop = "void decode(int* out, size_t n, const int* in) {\nfor (size_t i = 0; i < n; i++)\n"
    errors = make(
        f'int total; const char* const words[] = {{"a", "b"}}; {ENCODE}{loop}{statement}\n}}', status=1
    )
    assert re.search(rf"^zipflow-cc: flip.c:8: .*{re.escape(message)}", errors, re.MULTILINE), errors


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("void decode", "static void decode", "needs a function 'decode'"),
        ("encode", "pack", "needs a function 'encode'"),
        ("void decode(int* out", "void decode(short* out", "values of 4 or 8 bytes"),
        ("size_t n, const int* in) {", "float n, const int* in) {", "the count of values second"),
        ("const int* in) {", "const int* in, int a, int b, int c, int d, int e) {", "at most four settings"),
        ("const int* in) {", "const int* in, int base) {", "to match decode's 'base'"),
        ("size_t n, int* out) {", "size_t n, long* out) {", "a pointer to 4 bytes as parameter 3"),
        ("size_t n, int* out) {", "size_t n, int* out, int* more) {", "parameters that decode lacks"),
        ("void encode", "size_t encode", "the count of codes after the codes"),
        ("void decode", "int decode", "must return void"),
        (
            "void encode",
            "void missing(void); void other(void) { missing(); } void encode",
            "it does not link",
        ),
    ],
)
def test_a_wrong_signature_is_explained(old, new, message):
    assert message in make((ENCODE + DECODE).replace(old, new), status=1).splitlines()[-1]


def test_a_decoder_that_is_not_serial_says_why_it_runs_as_chunks():
    decode = (
        "void decode(int* out, size_t n, const int* in) { for (int i = 0; i < n; i++) out[i] += ~in[i]; }"
    )
    assert "runs as chunks, since it reads values that it has written;" in make(ENCODE + decode)


def test_what_inspect_prints_is_a_plan_whatever_the_streams_are_called():
    table = pa.table({"x": range(9)})
    make(
        "void encode(const int* in, size_t n, int* a, int* b) { while (n--) a[n] = in[n]; }"
        "void decode(int* out, size_t n, const int* _né, const int*) { while (n--) out[n] = _né[n]; }",
        "--name",
        "two",
        name="a b.cpp",
    )
    pack_table(table, "--plugin=flip.so", "--plan=x=two(codes1=plain, codes2=constant)")
    assert "two(codes1=plain, codes2=constant)" in succeed("inspect", "t.zf", "--plugin=flip.so").stdout


def test_its_name_hides_a_built_in_one_in_plans_and_not_in_tables():
    table = pa.table({"x": range(9)})
    pack_table(table, "--plan=x=delta")
    make(ENCODE + DECODE, "--name", "delta")
    assert unpack("t.zf", "--plugin=flip.so").equals(table)
    pack_table(table, "--plugin=flip.so", "--plan=x=delta")
    assert "it needs the plug-in 'delta'" in refuse("load", "t.zf")


def test_files_that_are_no_plugins():
    pack_table(pa.table({"x": [1]}))
    assert "missing.so: cannot load the plug-in: " in refuse("load", "t.zf", "--plugin", "missing.so")
    assert "t.zf: cannot load the plug-in: " in refuse("load", "t.zf", "--plugin", "t.zf")
    (library,) = BIN.parent.glob("lib*/libzipflow.so")
    assert "it is not a plug-in" in refuse("load", "t.zf", "--plugin", library)
    make(ENCODE + DECODE, "--name", "auto")
    assert "the name 'auto' is ZipFlow's own" in refuse("load", "t.zf", "--plugin", "flip.so")


def test_the_source_is_never_the_output():
    Path("flip.c").write_text(ENCODE)
    assert subprocess.run([DRIVER, "flip.c", "-o", "./flip.c"], capture_output=True).returncode == 2
    assert Path("flip.c").read_text() == ENCODE
