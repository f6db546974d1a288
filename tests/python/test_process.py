"""The package in a process: import, threads, Ctrl-C, fork and exit."""

import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
import zipflow


def test_it_needs_no_other_package_and_starts_no_driver(packed, run_script):
    script = """
        import sys
        sys.modules.update(pyarrow=None, numpy=None, typing_extensions=None)
        import zipflow
        assert "libcuda" not in open("/proc/self/maps").read()
        batch = zipflow.open("trips.zf").load(device="cpu")
        print(memoryview(batch["id"])[4999], bytes(zipflow.decompress(zipflow.compress(b"abc"))))
        print(zipflow.open(zipflow.pack_to_bytes(batch)).rows, repr(batch).count("\\n"))
        try:
            zipflow.pack("trips.csv", "t.zf")
        except ImportError as error:
            print(error)
    """
    lines = run_script(script, "-S").splitlines()
    assert lines == ["4999 b'abc'", "5000 3", "packing a file needs pyarrow: pip install pyarrow"]


def test_with_no_gpu_the_cpu_loads_and_the_reason_is_given(packed, run_script):
    script = "import zipflow; print(zipflow.open('trips.zf').load().device, bool(zipflow.diagnose().problem))"
    assert run_script(script, "-S", CUDA_VISIBLE_DEVICES="") == "cpu True"


def test_nvrtc_is_found_in_a_wheel_anywhere_on_the_path(run_script, tmp_path):
    found = zipflow.diagnose().nvrtc
    if not found or "ZIPFLOW_NVRTC" in os.environ:
        pytest.skip("needs an NVRTC that is found by searching")
    version, _, path = found.partition(" at ")
    library = tmp_path / "site/nvidia/cuda_nvrtc/lib" / f"libnvrtc.so.{version.split('.')[0]}"
    library.parent.mkdir(parents=True)
    library.symlink_to(path)
    script = "import zipflow; print(zipflow.diagnose().nvrtc)"
    assert run_script(script, "-S", PYTHONPATH=str(tmp_path / "site")) == f"{version} at {library}"


def test_many_threads_share_a_table_a_reader_and_a_trace(trips, packed, device):
    reader, trace = packed.batches(device=device), zipflow.Trace()

    def work(_):
        batch = packed.load(device=device, trace=trace)
        assert pa.table(zipflow.decompress(zipflow.compress(batch), device="cpu")).equals(trips)
        return [np.asarray(each["id"].to_cpu())[0] for each in reader]

    with ThreadPoolExecutor(8) as pool:
        starts = [start for some in pool.map(work, range(32)) for start in some]
    assert sorted(starts) == [0, 1000, 2000, 3000, 4000]


@pytest.fixture(scope="module")
def wide():
    return zipflow.open(zipflow.pack_to_bytes(pa.table({"x": np.arange(100_000) ** 2 % 1009})))


def during_a_call(action, call):
    """Runs `action` on another thread, which can only have the GIL while the library has let go of it."""
    if not getattr(sys, "_is_gil_enabled", lambda: True)():
        pytest.skip("needs the GIL to tell when the call has begun")
    go = threading.Lock()
    go.acquire()
    thread = threading.Thread(target=lambda: go.acquire() and action())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    thread.start()
    try:
        go.release()
        return call()
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def press_ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)


@pytest.fixture
def default_handler():
    """A shell starts background jobs with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_stops_a_load_midway(wide, default_handler):
    trace, groups = zipflow.Trace(), [0] * 4000
    with pytest.raises(KeyboardInterrupt):
        during_a_call(
            press_ctrl_c, lambda: wide.load(device="cpu", row_groups=groups, threads=1, trace=trace)
        )
    assert trace.json().count('"decode"') < len(groups)
    whole = zipflow.Trace()
    wide.load(device="cpu", row_groups=groups[:10], trace=whole)
    assert whole.json().count('"decode"') >= 10
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)


def test_ctrl_c_stops_a_scan_midway(wide, default_handler):
    trace = zipflow.Trace()
    options = {"device": "cpu", "row_groups": [0] * 4000, "threads": 1, "trace": trace}
    with pytest.raises(KeyboardInterrupt):
        during_a_call(press_ctrl_c, lambda: wide.scan("sum(x)", **options))
    assert '"failed"' in trace.json()


@pytest.mark.parametrize("use", [zipflow.pack_to_bytes, zipflow.to_device])
def test_ctrl_c_stops_a_stream_that_runs_no_python(use, wide, default_handler):
    reader = wide.batches(device="cpu", row_groups=[0] * 4000)
    with pytest.raises(KeyboardInterrupt):
        during_a_call(
            press_ctrl_c, lambda: use(reader, **({"device": "cpu"} if use is zipflow.to_device else {}))
        )
    with pytest.raises(zipflow.CancelledError):
        next(reader)


def test_ctrl_c_behind_a_c_stream_is_no_other_error(trips, tmp_path, default_handler):
    def batches():
        yield from trips.to_batches()
        signal.raise_signal(signal.SIGINT)

    class Stream:
        def __arrow_c_stream__(self):
            return pa.RecordBatchReader.from_batches(trips.schema, batches()).__arrow_c_stream__()

    with pytest.raises(KeyboardInterrupt):
        zipflow.pack(Stream(), tmp_path / "t.zf")
    assert list(tmp_path.iterdir()) == []


def test_a_handler_of_the_programs_own_decides(trips, default_handler):
    seen = []
    signal.signal(signal.SIGINT, lambda *_: seen.append(1))
    packed = zipflow.pack_to_bytes(trips, row_group_rows=1000, progress=lambda _: press_ctrl_c())
    assert (zipflow.open(packed).rows, bool(seen)) == (5000, True)


def test_closing_does_not_disturb_a_load(wide):
    table = wide.pin("cpu")
    batch = during_a_call(table.close, lambda: table.load(device="cpu", row_groups=[0] * 50))
    assert batch.rows == 5_000_000


def test_a_reader_that_ends_holds_no_lock_while_it_needs_the_gil(packed, run_script):
    script = """
        import zipflow
        class Stream:
            ptr = 0
            def __del__(self):
                print(next(reader, "ended"))
        reader = zipflow.open("trips.zf").batches(device="cpu", stream=Stream())
        print(len(list(reader)))
    """
    assert run_script(script, "-S").split() == ["ended", "5"]


def test_a_forked_child_works(packed, run_script):
    script = """
        import atexit, multiprocessing, threading, zipflow
        table = zipflow.open("trips.zf")
        def work(_=None):
            return zipflow.to_device(table.load(device="cpu"), "cpu")
        def on_a_thread(_):
            results = []
            thread = threading.Thread(target=lambda: results.append(work()))
            thread.start()
            thread.join()
            return results[0]
        work()
        atexit._clear()  # as newer versions of multiprocessing do
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(sum(batch.rows for batch in pool.map(work, range(2)) + pool.map(on_a_thread, range(2))))
    """
    assert run_script(script, "-S", "-Wignore") == "20000"


def test_exit_is_quiet_with_work_and_objects_left(packed, run_script, tmp_path, device):
    script = f"""
        import atexit, queue, threading
        jobs = queue.Queue()
        atexit.register(lambda: (jobs.put(1), last.join()))  # runs after whatever the package registers
        import pyarrow, zipflow
        table = zipflow.open(open("trips.zf", "rb").read())
        batch = table.load(device={device!r})
        left = [batch["id"].__dlpack__(), batch.__arrow_c_device_array__(), pyarrow.table(batch.to_cpu())]
        left += [left, pyarrow.RecordBatchReader.from_stream(table), memoryview(batch["id"].to_cpu())]
        def endless(started):
            while True:
                yield pyarrow.record_batch(batch.to_cpu())
                started.set()
        def pack(started):
            reader = pyarrow.RecordBatchReader.from_batches(pyarrow.schema(table), endless(started))
            zipflow.pack(reader, "t.zf")
        def load(started):
            while zipflow.compress(table.load(device={device!r})):
                started.set()
        for work in pack, load, load:
            threading.Thread(target=work, args=[started := threading.Event()], daemon=True).start()
            started.wait()
        last = threading.Thread(target=lambda: jobs.get() and print(table.load().rows), daemon=True)
        last.start()
    """
    assert run_script(script) == "5000"
    assert [path.name for path in tmp_path.iterdir()] == ["trips.zf"]
