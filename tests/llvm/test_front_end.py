"""zipflow-cc and the pass plug-in. ZIPFLOW_BIN can name a folder other than build/release/bin."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from sample_codecs import SAMPLES, marked_line, source

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ZIPFLOW_BIN", ROOT / "build/release/bin")).resolve().parent
DRIVER = BUILD / "bin/zipflow-cc"
PLUGIN = f"-fpass-plugin={BUILD}/llvm/zipflow-passes.so"
CLEAR = "void clear(int* out, int n) {\n  for (int i = 0; i < n; i++) out[i] = 0;\n}\n"

pytestmark = pytest.mark.skipif(not DRIVER.exists(), reason="zipflow-cc needs LLVM and Clang 19")


def run(*command, status=0):
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == status, result.stderr
    return result


def explain(path, *flags):
    functions = json.loads(run(DRIVER, path, "--explain", "--json", *flags).stdout)["functions"]
    return {function["name"]: function for function in functions}


def emit_ir(path, *flags):
    root = re.search(r"ZIPFLOW_LLVM_ROOT:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    return run(f"{root}/bin/clang", "-S", "-emit-llvm", "-o", "-", path, *flags)


def write(name, text):
    Path(name).write_text(text)
    return name


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    return {suffix: explain(write(folder / f"all.{suffix}", source(suffix))) for suffix in ["c", "cpp"]}


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_pattern_and_reason(sample, reports):
    report = reports[sample.suffix][sample.name]
    assert report["pattern"] == sample.pattern, report["reasons"]
    lines = [reason["line"] for reason in report["reasons"] if reason["cause"] == sample.cause]
    assert lines, report["reasons"]
    assert marked_line(sample) in [None, *lines]


def test_functions_of_headers_are_not_listed(reports):
    assert set(reports["cpp"]) == {sample.name for sample in SAMPLES if sample.suffix == "cpp"}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_plugin_agrees_at_every_level(level):
    result = emit_ir(write("all.c", source("c")), level, PLUGIN, "-Rpass-analysis=zipflow")
    tags = dict(re.findall(r'^(!\d+) = !\{!"(\w+)"\}', result.stdout, re.MULTILINE))
    tagged = dict(re.findall(r"^define .*?@(\w+)\(.*!zipflow.pattern (!\d+)", result.stdout, re.MULTILINE))
    for sample in SAMPLES:
        if sample.suffix == "c":
            assert tags[tagged[sample.name]] == sample.pattern, sample.name
            line = marked_line(sample) or r"\d+"
            assert re.search(rf"all.c:{line}:1: remark: '{sample.name}' is {sample.pattern}: ", result.stderr)


def test_the_plugin_changes_no_code():
    def code(*flags):
        ir = emit_ir(write("all.c", source("c")), "-O1", *flags).stdout
        return re.sub(r",? ![\w.]+ !\d+|(?m:^!.*\n)|!\d+", "", ir)

    assert code(PLUGIN) == code()


def test_library_calls_are_tagged():
    text = """
    int LZ4_decompress_safe(const char*, char*, int, int);
    unsigned long ZSTD_decompress(void*, unsigned long, const void*, unsigned long);
    int snappy_uncompress(const char*, unsigned long, char*, unsigned long*);
    int uncompress(void*, unsigned long*, const void*, unsigned long);
    void decode(char* in, char* out, unsigned long size) {
      LZ4_decompress_safe(in, out, 9, 99);
      ZSTD_decompress(out, 99, in, 9);
      snappy_uncompress(in, 9, out, &size);
      uncompress(out, &size, in, 9);
    }"""
    ir = emit_ir(write("calls.c", text), PLUGIN).stdout
    tags = [re.search(rf'{tag} = !{{!"(\w+)"', ir)[1] for tag in re.findall(r"!zipflow.codec (!\d+)", ir)]
    assert tags == ["lz4", "zstd", "snappy", "zlib"]
    assert [reason["cause"] for reason in explain("calls.c")["decode"]["reasons"]] == ["library-call"] * 4


@pytest.mark.parametrize(
    "namesake",
    [
        "int uncompress(int); int f(void) { return uncompress(1); }",
        "int uncompress(void* a, long* b, void* c, long d) { return 0; }"
        "int f(void) { return uncompress(0, 0, 0, 0); }",
    ],
)
def test_a_namesake_is_not_tagged(namesake):
    assert "zipflow.codec" not in emit_ir(write("own.c", namesake), PLUGIN).stdout


def test_the_docs_show_what_it_prints():
    page = (ROOT / "docs/custom-codecs.md").read_text()
    code, output = (re.search(rf"```{language}\n(.*?)```", page, re.DOTALL)[1] for language in ["c", "text"])
    assert run(DRIVER, write("xor_previous.c", code), "-o", "xor_previous.so").stdout == output


def test_what_cannot_run_on_a_gpu_gets_a_warning():
    write("io.c", '#include <stdio.h>\nvoid show(int n) {\n  while (n--)\n    printf("line\\n");\n}\n')
    assert run(DRIVER, "io.c", "--explain").stderr.startswith("io.c:4: warning: the call of 'printf' cannot")


def test_flags_reach_clang():
    assert list(explain(write("a.c", CLEAR), "--", "-Dclear=renamed")) == ["renamed"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("missing.c", None, "No such file or directory"),
        ("broken.c", "void f( {", "it does not compile"),
        ("empty.c", "", "no function has a loop"),
        ("straight.c", "int f(int x) { return x + 1; }", "no function has a loop"),
        ("notes.txt", CLEAR, "the name must end in .c"),
    ],
)
def test_bad_input(name, text, message):
    if text is not None:
        write(name, text)
    result = run(DRIVER, name, "--explain", "--json", status=1)
    assert result.stdout == ""
    assert result.stderr.splitlines()[-1].startswith(f"zipflow-cc: {name}: {message}")


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["a.c"],
        ["--explain"],
        ["a.c", "b.c", "--explain"],
        ["a.c", "--fast"],
        ["a.c", "-o"],
        ["a.c", "-o", "a.so", "--explain"],
        ["a.c", "-o", "a.so", "--json"],
        ["a.c", "--explain", "--name", "b"],
        ["a-b.c", "-o", "a.so"],
        ["a.c", "-o", "a.so", "--name", 'b"; int c'],
        ["a.c", "-o", "a.so", "--name", "b" * 33],
        ["a.c", "-o", "a.so", "--fingerprint", "xyz"],
    ],
)
def test_bad_usage(words):
    assert re.fullmatch(r"zipflow-cc: .*; see zipflow-cc --help\n", run(DRIVER, *words, status=2).stderr)


def test_help():
    assert run(DRIVER, "--help").stdout.startswith("Usage: zipflow-cc")


def test_a_full_disk_is_an_error():
    result = run("sh", "-c", '"$0" "$1" --explain >/dev/full', DRIVER, write("a.c", CLEAR), status=1)
    assert result.stderr == "zipflow-cc: standard output: No space left on device\n"
