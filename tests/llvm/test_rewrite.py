"""The pass's rewriting of loops: whole programs, compiled with it and without, must do the same."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ZIPFLOW_BIN", ROOT / "build/release/bin")).resolve().parent
PASSES = BUILD / "llvm/zipflow-passes.so"
REMARKS = [f"-fpass-plugin={PASSES}", "-Rpass=zipflow", "-Rpass-missed=zipflow"]
LOOPS = Path(__file__).resolve().with_name("loops")
SOURCES = [LOOPS / "loaders.c", LOOPS / "loaders.cpp"]
CODECS = ["-llz4", "-lzstd", "-lsnappy", "-lz"]
DECODERS = ["LZ4_decompress_safe", "ZSTD_decompress", "snappy_uncompress", "uncompress"]
NOTE = re.compile(r"(?:DECODE|compress\w*)\(.*/\* (.*?)(, slow)? \*/")
LOADERS = {
    name: body
    for source in SOURCES
    for name, body in re.findall(r"(?ms)^LOADER\((\w+)\)(.*?)^\}$", source.read_text())
}

pytestmark = pytest.mark.skipif(not PASSES.exists(), reason="the pass needs LLVM and Clang 19")


def run(*command, status=0, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert result.returncode == status, result.stderr
    return result


def clang(name="clang"):
    return (
        re.search(r"ZIPFLOW_LLVM_ROOT:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text())[1] + f"/bin/{name}"
    )


class Program:
    def __init__(self, folder, support, *flags):
        objects = [folder / f"{source.name}.o" for source in SOURCES]
        self.remarks = ""
        for source, output in zip(SOURCES, objects, strict=True):
            standard = ["-std=c++20"] if source.suffix == ".cpp" else []
            command = [clang(), "-c", source, "-o", output, "-fverify-intermediate-code", *standard, *flags]
            self.remarks += run(*command).stderr
        self.path = folder / "program"
        wraps = [f"-Wl,--wrap={name}" for name in DECODERS]
        run("c++", "-rdynamic", *objects, *support, *wraps, *CODECS, "-o", self.path)
        self.output, self.cpu_shares = self.run()

    def run(self, **environment):
        result = run(self.path, *LOADERS, env=os.environ | environment)
        rows = map(str.split, result.stderr.splitlines())
        return result.stdout, {(name, damage): float(share) for name, damage, share in rows}


@pytest.fixture(scope="module")
def support(tmp_path_factory):
    folder = tmp_path_factory.mktemp("support")
    compiler = [clang("clang++"), "-std=c++20", "-fPIC", f"-I{ROOT}/src", f"-I{ROOT}/include"]
    run(*compiler, "-c", "-O1", LOOPS / "driver.cpp", "-o", folder / "driver.o")
    library = [
        "-Wl,-u,zipflow_loop_step",
        BUILD / "src/libzipflow.a",
        "-lfmt",
        "-lhwy",
        "-ldeflate",
        "-lisal",
    ]
    run(*compiler, "-shared", LOOPS / "stand_in.cpp", *library, *CODECS, "-o", folder / "stand_in.so")
    return [folder / "driver.o", folder / "stand_in.so"]


@pytest.fixture(scope="module")
def plain(tmp_path_factory, support):
    return Program(tmp_path_factory.mktemp("plain"), support)


@pytest.fixture(scope="module", params=["-O0", "-O2 -g -D_FORTIFY_SOURCE=3"])
def recompiled(request, tmp_path_factory, support):
    return Program(tmp_path_factory.mktemp("recompiled"), support, *REMARKS, *request.param.split())


def test_it_does_what_the_plain_program_does(plain, recompiled):
    assert recompiled.output.splitlines() == plain.output.splitlines()


def test_each_call_has_its_remark(recompiled):
    remarks = re.findall(r"(?m)(loaders\.\w+:\d+):\d+: remark: (.*)", recompiled.remarks)
    expected = {
        f"{source.name}:{number}": note[1]
        for source in SOURCES
        for number, line in enumerate(source.read_text().splitlines(), start=1)
        if (note := NOTE.search(line))
    }
    assert sorted(place for place, _ in remarks) == sorted(expected)
    for place, remark in remarks:
        assert expected[place] in remark, place
        assert ("is not rewritten" in remark) != bool(re.search("rewritten|takes over", expected[place])), (
            place
        )


def test_the_gpu_decodes_most_of_a_sound_archive(plain, recompiled):
    for name, body in LOADERS.items():
        note = NOTE.search(body)  # a loader with none calls a helper that is rewritten
        is_fast = not note or (re.search("rewritten|takes over", note[1]) and not note[2])
        share = recompiled.cpu_shares[name, "none"] / plain.cpu_shares[name, "none"]
        assert (share < 0.2) == bool(is_fast), name


def test_chunks_need_not_state_their_sizes(recompiled):
    for name in ["lz4_running_positions", "lz4_unique_pointer_and_lambda", "zlib_out_parameter"]:
        assert recompiled.cpu_shares[name, "ragged"] < 0.2, name


@pytest.mark.parametrize("recompiled", ["-O0"], indirect=True)
def test_with_no_gpu_the_cpu_makes_every_call(plain, recompiled):
    assert recompiled.run(STAND_IN_IS_HIDDEN="1", CUDA_VISIBLE_DEVICES="") == (plain.output, plain.cpu_shares)


@pytest.mark.parametrize(("level", "item"), [("-O0", "float"), ("-O3", "char")])
def test_a_vectors_pages_are_never_touched(tmp_path, support, level, item):
    (tmp_path / "large.cpp").write_text(f"""
        #include <fstream>
        #include <iostream>
        #include <vector>
        #include "archive.h"
        int main(int count, char** chunks) {{
          std::vector<{item}> host((1 << 29) / sizeof({item}));
          for (int i = 1; i < count; ++i) LZ4_decompress_safe(chunks[i], (char*)&host[i], 1, 1);
          cudaMemcpy(nullptr, host.data(), 0, cudaMemcpyHostToDevice);
          std::cout << std::ifstream("/proc/self/statm").rdbuf();
        }}""")
    command = [clang("clang++"), level, REMARKS[0], f"-I{LOOPS}", tmp_path / "large.cpp", support[1], *CODECS]
    run(*command, "-o", tmp_path / "large")
    mapped, resident = map(int, run(tmp_path / "large").stdout.split()[:2])
    assert resident < mapped / 10


def test_a_fortified_overflow_is_still_caught(tmp_path, support):
    (tmp_path / "over.c").write_text("""
        #include "archive.h"
        int main(int count, char** chunks) {
          char* host = malloc(9);
          for (int i = 1; i < count; ++i) LZ4_decompress_safe(chunks[i], host + i, 1, 1);
          memset(host, 1, 9 + count);
          return cudaMemcpy(NULL, host, 9, cudaMemcpyHostToDevice);
        }""")
    flags = ["-O2", "-D_FORTIFY_SOURCE=2", *REMARKS, f"-I{LOOPS}"]
    result = run(clang(), *flags, tmp_path / "over.c", support[1], *CODECS, "-o", tmp_path / "over")
    assert "is rewritten" in result.stderr
    assert "buffer overflow detected" in run(tmp_path / "over", status=-signal.SIGABRT).stderr


@pytest.mark.parametrize(("between", "may_start"), [("cudaMalloc(&device, 1)", "1"), ("report(0)", "0")])
def test_cuda_starts_early_only_if_nothing_can_tell(tmp_path, between, may_start):
    (tmp_path / "late.c").write_text(f"""
        #include "archive.h"
        void load(char** chunks, void* device) {{
          char* host = malloc(9);
          for (int i = 0; i < 9; ++i) LZ4_decompress_safe(chunks[i], host + i, 2, 1);
          {between};
          cudaMemcpy(device, host, 9, cudaMemcpyHostToDevice);
        }}""")
    ir = run(clang(), "-S", "-emit-llvm", "-o", "-", f"-I{LOOPS}", REMARKS[0], tmp_path / "late.c").stdout
    assert re.findall(r"call i32 @zipflow_loop_step\(.*, i32 (\d)", ir) == [may_start]
    assert re.search(r"call i64 @zipflow_loop_decode.*!zipflow.codec", ir)


def test_a_function_that_is_not_rewritten_is_not_changed(tmp_path):
    text = SOURCES[0].read_text()
    (tmp_path / "kept.c").write_text(text[: text.index("\nLOADER(")] + text[text.index("/* ---- Those") :])

    def code(*flags):
        ir = run(clang(), "-S", "-emit-llvm", "-o", "-", f"-I{LOOPS}", tmp_path / "kept.c", *flags).stdout
        return re.findall(r"(?ms)^define.*?^\}", re.sub(r",? ![\w.]+ !\d+", "", ir))

    assert code(REMARKS[0]) == code() != []


@pytest.fixture(scope="module")
def cuda():
    cache = dict(re.findall(r"(?m)^ZIPFLOW_(CUDA\w+):\w+=(.*)", (BUILD / "CMakeCache.txt").read_text()))
    if not (BUILD / "bench/upload-plain").exists():
        pytest.skip("the CUDA runtime was not found")
    (library,) = BUILD.glob("lib*/**/libzipflow.so")
    headers = [f"-I{cache['CUDART_INCLUDE']}", f"-I{cache['CUDA_CRT_INCLUDE']}"]
    folders = [f"-Wl,-rpath,{path.parent}" for path in (library, Path(cache["CUDART"]))]
    return [*headers, *folders, library, cache["CUDART"], "-llz4"]


def test_the_example_is_rewritten(tmp_path, cuda):
    result = run(
        clang(), "-O2", *REMARKS, ROOT / "examples/upload_chunks.c", *cuda, "-o", tmp_path / "upload"
    )
    (remark,) = re.findall(r"upload_chunks.c:.*remark: .*is rewritten.*?(?= \[)", result.stderr)
    assert remark in (ROOT / "docs/recompiling.md").read_text()


def test_streams_graphs_and_resets_on_a_real_gpu(tmp_path, cuda):
    if subprocess.run([BUILD / "bench/upload-plain", __file__, "0"], capture_output=True).returncode != 0:
        pytest.skip("there is no GPU")

    def results(*flags):
        command = [clang("clang++"), "-std=c++20", "-O2", LOOPS / "on_gpu.cpp", *flags, *cuda]
        run(*command, "-Wl,--wrap=LZ4_decompress_safe", "-o", tmp_path / "on_gpu")
        return run(tmp_path / "on_gpu")

    ours = results(REMARKS[0])
    assert ours.stdout == results().stdout
    assert re.findall(r"\d+", ours.stderr) == ["16"] * 6 + ["256"] * 4


def test_a_program_that_lacks_the_library_does_not_link(tmp_path):
    command = [clang(), "-shared", "-fPIC", "-Wl,--no-undefined", REMARKS[0], SOURCES[0], *CODECS]
    assert "undefined reference to `zipflow_loop_" in run(*command, "-o", tmp_path / "a.so", status=1).stderr
