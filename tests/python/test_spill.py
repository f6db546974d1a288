"""The spill manager from Python: on the CPU, and with CuPy and PyTorch where there is a GPU."""

import gc
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zipflow

MEBIBYTE = 1 << 20


@pytest.fixture
def manager():
    return zipflow.SpillManager("cpu", device_budget=8 * MEBIBYTE)


def keys(seed=0):
    return (np.arange(MEBIBYTE // 8) + seed).reshape(-1, 4)


def values(handle):
    with handle.lease() as lease:
        return np.array(lease)


@pytest.mark.parametrize("tier", ["device", "compressed", "disk"])
@pytest.mark.parametrize("array", [keys(), np.ones(5000, "complex128"), np.zeros(2000, "M8[ns]")])
def test_an_array_comes_back_from_a_tier(manager, tier, array):
    copied, stored = manager.copy(array), manager.store(array, tier)
    copied.spill(tier)
    for handle in (copied, stored):
        out = np.empty_like(array)
        handle.read(out)
        assert (handle.tier, handle.shape, handle.nbytes) == (tier, array.shape, array.nbytes)
        np.testing.assert_array_equal(out, array, strict=True)
        np.testing.assert_array_equal(values(handle), array, strict=True)
        assert handle.tier == "device"


@pytest.mark.parametrize("shape", [0, (), (3, 0)])
def test_empty_arrays_and_scalars(manager, shape):
    array = np.ones(shape, "float32")
    np.testing.assert_array_equal(values(manager.store(array, "disk")), array, strict=True)
    with manager.allocate(shape, "float32").lease() as lease:
        assert np.from_dlpack(lease).shape == array.shape


def test_what_is_written_through_a_lease_is_kept(manager):
    handle = manager.allocate(keys().shape, "int64")
    with handle.lease() as lease:
        np.asarray(lease)[:] = keys(7)
    handle.spill("disk")
    handle.prefetch()
    with handle.lease() as lease:
        assert lease.tobytes() == keys(7).tobytes()
        np.testing.assert_array_equal(zipflow.decompress(zipflow.compress(lease)), keys(7))


@pytest.mark.parametrize(
    "consume", [np.from_dlpack, np.asarray, memoryview, lambda lease: lease.__dlpack__()]
)
def test_a_consumer_keeps_the_buffer_in_place(manager, consume):
    handle = manager.copy(keys())
    with handle.lease() as lease:
        consumer = consume(lease)
    assert manager.try_free(MEBIBYTE) == 0
    assert handle.tier == "device"
    del consumer
    assert manager.try_free(1) > 0
    assert handle.tier == "compressed"


def test_a_closed_lease_refuses(manager):
    with manager.copy(keys()).lease() as lease:
        assert repr(lease) == "<zipflow.SpillLease on cpu: int64 (32768, 4)>"
    lease.close()
    assert repr(lease) == "<zipflow.SpillLease on cpu: closed>"
    assert manager.counters().device.bytes == 0
    for use in (np.from_dlpack, memoryview, zipflow.compress, type(lease).tobytes, type(lease).__enter__):
        with pytest.raises(zipflow.ArgumentError, match="closed"):
            use(lease)


def test_counters_priorities_and_giving_memory_back(manager):
    first, second, third = (manager.copy(keys(), priority=priority) for priority in (1, 0, 0))
    second.set_priority(2)
    assert repr(manager) == "<zipflow.SpillManager on cpu: 3.1 MB of 8.4 MB>"
    freed = manager.try_free(1)
    assert [handle.tier for handle in (first, second, third)] == ["device", "device", "compressed"]
    assert repr(third) == "<zipflow.SpillHandle on cpu: int64 (32768, 4), 1.0 MB, in the compressed tier>"
    now = manager.counters()
    assert (now.device.budget, now.device.peak_bytes) == (8 * MEBIBYTE, 3 * MEBIBYTE)
    assert (now.compressed.raw_bytes, now.compressed.arrivals, now.free_bytes) == (MEBIBYTE, 1, freed)
    assert manager.trim() == freed > MEBIBYTE // 2
    assert manager.reclaim(1)
    assert first.tier == "compressed"


def test_the_options_reach_the_library(tmp_path):
    budgets = {"device_budget": 4 * MEBIBYTE, "compressed_budget": MEBIBYTE, "disk_budget": 2 * MEBIBYTE}
    now = zipflow.SpillManager("cpu", folder=tmp_path, **budgets).counters()
    assert [now.device.budget, now.compressed.budget, now.disk.budget] == list(budgets.values())
    assert zipflow.SpillManager("cpu", compress=False, **budgets).store(keys()).tier == "disk"
    with pytest.raises(FileNotFoundError):
        zipflow.SpillManager("cpu", folder=tmp_path / "missing")


WRONG_CALLS = [
    (TypeError, "device_budget must be an integer", lambda _: zipflow.SpillManager(device_budget=1e9)),
    (ValueError, "must not be 0", lambda _: zipflow.SpillManager("cpu", device_budget=0)),
    (ValueError, "negative", lambda manager: manager.allocate((2, -1))),
    (ValueError, "too large", lambda manager: manager.allocate((1 << 40, 1 << 40))),
    (TypeError, "shape must be an integer", lambda manager: manager.allocate("8")),
    (NotImplementedError, "'object'", lambda manager: manager.allocate(8, "object")),
    (MemoryError, "do not fit the device budget", lambda manager: manager.allocate(9 * MEBIBYTE)),
    (ValueError, "32 bits", lambda manager: manager.allocate(8, priority=1 << 31)),
    (TypeError, "expected an array", lambda manager: manager.copy(None)),
    (ValueError, "'host' is not a tier", lambda manager: manager.store(b"abc", "host")),
    (TypeError, "stream must be", lambda manager: manager.allocate(8).lease("default")),
    (zipflow.TooSmallError, "out is", lambda manager: manager.allocate(8).read(bytearray(7))),
    (ValueError, "read-only", lambda manager: manager.allocate(8).read(bytes(8))),
    (TypeError, "not made directly", lambda _: zipflow.SpillHandle(None, "cpu", (), "int8")),
    (TypeError, "a SpillHandle", lambda manager: zipflow.SpillLease(manager)),
    (TypeError, "pickle", lambda manager: pickle.dumps(manager.allocate(8))),
]


@pytest.mark.parametrize(("kind", "words", "call"), WRONG_CALLS, ids=[case[1] for case in WRONG_CALLS])
def test_wrong_calls(manager, kind, words, call):
    with pytest.raises(kind, match=words):
        call(manager)


def test_a_consumer_outlives_its_lease_handle_and_manager():
    array = np.from_dlpack(zipflow.SpillManager("cpu", device_budget=MEBIBYTE).store(keys()).lease())
    gc.collect()
    np.testing.assert_array_equal(array, keys())


def test_threads_share_a_manager_that_is_too_small(manager):
    def work(seed):
        handles = [manager.copy(keys(seed + index)) for index in range(6)]
        return all((values(handle) == keys(seed + index)).all() for index, handle in enumerate(handles))

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(work, range(0, 60, 10)))


def test_a_spill_releases_the_gil(manager):
    handle = manager.copy(np.arange(MEBIBYTE))
    seen = []
    go = threading.Event()
    watcher = threading.Thread(target=lambda: (go.wait(), seen.append(True)))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so the watcher runs only if the GIL is given up
    try:
        watcher.start()
        go.set()
        assert any(handle.spill("disk") or seen for _ in range(100_000))
    finally:
        sys.setswitchinterval(interval)
        watcher.join()


START = "import os, threading, time, zipflow\nmanager = zipflow.SpillManager(device_budget=1 << 26)\n"


def test_exit_with_leases_cycles_and_busy_threads(run_script):
    run_script(
        START
        + """
handle = manager.copy(bytes(1 << 24))
cycle = [manager.copy(bytes(100)).lease().__dlpack__(), manager.allocate(5).lease()]
cycle.append(cycle)
def churn():
    while True:
        handle.spill("disk")
        handle.prefetch()
        handle.lease().close()
for _ in range(2):
    threading.Thread(target=churn, daemon=True).start()
time.sleep(0.05)
"""
    )


def test_a_forked_child_neither_uses_nor_spoils_the_parent_s_buffers(run_script):
    run_script(
        START
        + """
data = os.urandom(1 << 20)
handle = manager.copy(data)
handle.spill("disk")
if os.fork() == 0:
    try:
        handle.lease()
    except zipflow.ArgumentError:
        del handle, manager
        os._exit(0)
    os._exit(1)
assert os.wait()[1] == 0
assert handle.lease().tobytes() == data
""",
        PYTHONWARNINGS="ignore",
    )


COUNT = 32 * MEBIBYTE
SLOW_FILL = """
extern "C" __global__ void fill(long long* values, long long count, long long first) {
  for (const long long start = clock64(); clock64() - start < 100000000;) {}
  for (long long at = blockIdx.x * blockDim.x + threadIdx.x; at < count; at += gridDim.x * blockDim.x)
    values[at] = first + at;
}"""


class TestOnGpu:
    """The streams do not block each other, and a kernel dawdles, so a missing wait shows as wrong values."""

    @pytest.fixture(autouse=True)
    def scene(self, cupy):
        self.cupy = cupy
        self.manager = zipflow.SpillManager("cuda", device_budget=1 << 30)
        self.first, self.second = (cupy.cuda.Stream(non_blocking=True) for _ in range(2))
        self.kernel = cupy.RawKernel(SLOW_FILL, "fill")
        self.kernel.compile()
        self.handle = self.manager.copy(cupy.zeros(COUNT, "int64"))
        # Loading a kernel or taking memory from the driver could wait in place of the code under test.
        self.found = cupy.zeros(COUNT, "int64")
        cupy.cuda.Device().synchronize()

    def fill_slowly(self, array, stream):
        self.kernel((32,), (256,), (array, np.int64(COUNT), np.int64(5)), stream=stream)

    def copies_filled(self, array):
        self.cupy.copyto(self.found, array)
        self.cupy.cuda.Device().synchronize()
        return bool((self.found == self.cupy.arange(5, COUNT + 5)).all())

    @pytest.mark.parametrize("protocol", ["from_dlpack", "asarray"])
    @pytest.mark.parametrize("waits", [True, False])
    def test_a_consumer_on_another_stream_waits_for_the_lease_s(self, protocol, waits):
        with self.handle.lease(self.first) as lease:
            with self.first:
                self.fill_slowly(self.cupy.from_dlpack(lease), self.first)
            if not waits:
                lease._tensor()._stream = self.second.ptr
            with self.second:
                assert self.copies_filled(getattr(self.cupy, protocol)(lease)) == waits

    @pytest.mark.parametrize("tier", ["compressed", "pinned", "pageable", "disk"])
    def test_a_spill_waits_for_a_consumer_on_a_stream_that_it_never_heard_of(self, tier):
        with self.handle.lease(self.first) as lease:
            self.fill_slowly(self.cupy.from_dlpack(lease), self.second)
        self.handle.spill(tier)
        assert self.handle.tier == tier
        with self.handle.lease() as lease, self.first:
            assert self.copies_filled(self.cupy.from_dlpack(lease))

    @pytest.mark.parametrize("call", ["copy", "store"])
    def test_a_copy_waits_for_the_array_s_stream(self, call):
        source = self.cupy.zeros(COUNT, "int64")
        self.cupy.cuda.Device().synchronize()
        with self.first:
            self.fill_slowly(source, self.first)
            handle = getattr(self.manager, call)(source)
            source.fill(0)
        with self.second:
            handle.read(source)
            assert self.copies_filled(source)

    def test_a_consumer_of_the_array_interface_keeps_the_buffer_in_place(self):
        with self.handle.lease() as lease:
            consumer = self.cupy.asarray(lease)
        del lease
        assert self.manager.try_free(1) == 0
        del consumer
        assert self.manager.try_free(1) > 0

    def test_a_lease_may_outlive_its_stream(self):
        with self.handle.lease(self.cupy.cuda.Stream()) as lease:
            consumer = self.cupy.from_dlpack(lease)
        gc.collect()
        self.fill_slowly(consumer, self.first)
        del consumer
        self.handle.spill()
        assert self.copies_filled(self.cupy.from_dlpack(self.handle.lease()))

    def test_pytorch_shares_bfloat16(self, torch):
        tensor = torch.randn(1000, 1000, dtype=torch.bfloat16, device="cuda")
        handle = self.manager.store(tensor, "pinned")
        with torch.cuda.stream(torch.cuda.Stream()), handle.lease() as lease:
            assert torch.equal(torch.from_dlpack(lease), tensor)

    def test_host_memory_is_copied_and_not_stored(self):
        assert self.manager.copy(keys()).lease().tobytes() == keys().tobytes()
        with pytest.raises(ValueError, match="pageable host memory"):
            self.manager.store(keys())
        with pytest.raises(ValueError, match="the manager on cpu"):
            zipflow.SpillManager("cpu", device_budget=MEBIBYTE).copy(self.found)
