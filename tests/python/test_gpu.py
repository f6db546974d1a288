"""Trading arrays with CuPy and PyTorch on a real GPU, and the order of streams at both ends."""

import contextlib
import gc

import numpy as np
import pyarrow as pa
import pytest
import zipflow

ROWS = 1 << 21
# About a quarter of a second: ages beside the work that it holds back.
DELAY_CYCLES = 500_000_000


def numbers(seed):
    """Each seed gives other values with the same plan, so that stale memory never holds the right ones."""
    return np.random.default_rng(seed).integers(1, 1000, ROWS)


def table_of(values):
    return zipflow.open(zipflow.pack_to_bytes(pa.table({"x": values}), plans={"x": "bitpack"})).upload()


class Cupy:
    """Its streams do not wait for the default one, and nor does that for them."""

    def __init__(self, request):
        self.cupy = cupy = request.getfixturevalue("cupy")
        source = 'extern "C" __global__ void spin(long long n) { for (n += clock64(); clock64() < n;); }'
        self.spin = cupy.RawKernel(source, "spin")
        self.array, self.take, self.to_numpy = cupy.array, cupy.from_dlpack, cupy.asnumpy
        self.synchronize = cupy.cuda.Device().synchronize

    def stream(self):
        return self.cupy.cuda.Stream(non_blocking=True)

    def on(self, stream):
        return stream

    def delay(self, cycles):
        self.spin((1,), (1,), (np.int64(cycles),))

    def give(self, array):
        return array


class Interface(Cupy):
    """Speaks only __cuda_array_interface__."""

    def __init__(self, request):
        super().__init__(request)
        self.take = self.cupy.asarray

    def give(self, array):
        return type(
            "Bare", (), {"__cuda_array_interface__": array.__cuda_array_interface__, "owner": array}
        )()


class Torch:
    def __init__(self, request):
        torch = request.getfixturevalue("torch")
        self.array = lambda values: torch.tensor(values, device="cuda")
        self.to_numpy = lambda tensor: tensor.cpu().numpy()
        self.take, self.give = torch.from_dlpack, lambda tensor: tensor
        self.stream, self.on = torch.cuda.Stream, torch.cuda.stream
        self.delay, self.synchronize = torch.cuda._sleep, torch.cuda.synchronize


@pytest.fixture(params=[Cupy, Interface, Torch])
def library(request):
    return request.param(request)


@contextlib.contextmanager
def held_back(library, stream, cycles):
    """What the body queues on `stream` runs only after a delay."""
    library.synchronize()
    with library.on(stream):
        library.delay(cycles)
        yield
    library.synchronize()


# The first round loads every kernel, which waits for the whole device and would hide a missing wait.
ROUNDS = [(1, 0), (2, DELAY_CYCLES)]


def test_a_consumer_on_another_stream_sees_a_finished_load(library):
    # Several, since streams share the card's queues, and one may wait for the load by chance.
    loading, consumers = library.stream(), [(library.stream(), library.array(numbers(0))) for _ in range(8)]
    for seed, cycles in ROUNDS:
        table = table_of(numbers(seed))
        with held_back(library, loading, cycles):
            column = table.load(stream=loading, tune=False)["x"]
            for consuming, seen in consumers:
                with library.on(consuming):
                    seen[:] = library.take(column)
        assert all(np.array_equal(library.to_numpy(seen), numbers(seed)) for _, seen in consumers)


def test_memory_is_not_reused_while_a_consumer_reads_it(library):
    consuming, seen, other = library.stream(), library.array(numbers(0)), table_of(numbers(0))
    for seed, cycles in ROUNDS:
        column = table_of(numbers(seed)).load(tune=False)["x"]
        with held_back(library, consuming, cycles):
            seen[:] = library.take(column)
            del column
            successors = [other.load(tune=False) for _ in range(4)]
        assert np.array_equal(library.to_numpy(seen), numbers(seed))
        del successors


@pytest.mark.parametrize(
    "read", [zipflow.to_host, lambda a: zipflow.decompress(zipflow.compress(a), device="cpu")]
)
def test_an_input_is_read_after_its_producer_has_written_it(library, read):
    producing, written = library.stream(), library.array(numbers(0))
    for seed, cycles in ROUNDS:
        values = library.array(numbers(seed))
        with held_back(library, producing, cycles):
            written[:] = values
            result = read(library.give(written))
        assert np.array_equal(np.asarray(result), numbers(seed))


def test_a_scan_reads_columns_and_keys_after_their_producer_has_written_them(library):
    producing, column, keys = library.stream(), library.array(numbers(0)), library.array(numbers(0)[:100])
    for seed, cycles in ROUNDS:
        values, table = library.array(numbers(seed)), table_of(numbers(seed))
        query = {"select": "count(*)", "where": "x IN $k", "tune": False}
        with held_back(library, producing, cycles):
            keys[:] = values[:100]
            packed = table.scan(**query, keys={"k": library.give(keys)})
        with held_back(library, producing, cycles):
            column[:] = values
            unpacked = zipflow.scan({"x": library.give(column)}, **query, keys={"k": numbers(seed)[:100]})
        expected = np.isin(numbers(seed), numbers(seed)[:100]).sum()
        assert np.asarray(packed[0])[0] == np.asarray(unpacked[0])[0] == expected


def test_out_is_written_after_its_owner_has_read_it(library):
    reading, seen, compressed = library.stream(), library.array(numbers(0)), zipflow.compress(numbers(0))
    for seed, cycles in ROUNDS:
        out = library.array(numbers(seed))
        with held_back(library, reading, cycles):
            seen[:] = out
            zipflow.decompress(compressed, out=library.give(out))
        assert np.array_equal(library.to_numpy(seen), numbers(seed))
        assert np.array_equal(library.to_numpy(out), numbers(0))


def test_columns_are_shared_and_not_copied(packed, trips, cupy, torch):
    batch = packed.load()
    column = batch["fare"]
    tensor, array = torch.from_dlpack(column), cupy.asarray(column)
    interface = column.__cuda_array_interface__
    assert (interface["version"], interface["stream"]) == (3, None)
    assert {tensor.data_ptr(), array.data.ptr, cupy.from_dlpack(column).data.ptr} == {interface["data"][0]}
    for export in cupy.asarray, torch.from_dlpack:
        with pytest.raises(BufferError, match="string"):
            export(batch["zone"])
    for read_on_host, source in (pa.table, batch), (np.asarray, column):
        with pytest.raises((ValueError, BufferError), match="cuda:0"):
            read_on_host(source)
    del batch, column, array, source
    packed.close()
    gc.collect()
    assert np.array_equal(tensor.cpu(), trips["fare"])


def test_a_column_keeps_only_its_own_memory(cupy):
    runtime = cupy.cuda.runtime

    def used():
        runtime.deviceSynchronize()
        return runtime.memPoolGetAttribute(
            runtime.deviceGetDefaultMemPool(0), runtime.cudaMemPoolAttrUsedMemCurrent
        )

    table = zipflow.open(zipflow.pack_to_bytes(pa.table({"x": numbers(1), "y": numbers(2)})))
    gc.collect()
    before = used()
    array = cupy.asarray(table.load()["x"])
    assert array.nbytes <= used() - before < 1.5 * array.nbytes
    del array
    assert used() == before


def test_results_outlive_their_stream(packed, trips, cupy):
    stream = cupy.cuda.Stream(non_blocking=True)
    reader = packed.batches(stream=stream)
    handle = cupy.cuda.runtime.streamCreateWithFlags(cupy.cuda.runtime.streamNonBlocking)
    batch = packed.load(stream=handle)
    cupy.cuda.runtime.streamDestroy(handle)
    del stream
    assert pa.table(batch.to_cpu()).equals(trips)
    assert pa.table(zipflow.to_host(reader)).equals(trips)


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "bool", "complex64", "int16"])
@pytest.mark.parametrize("place", ["cuda", "cpu", "pinned"])
def test_tensors_come_back(torch, dtype, place):
    tensor = torch.randn(7, 3000).to(getattr(torch, dtype))
    tensor = tensor.pin_memory() if place == "pinned" else tensor.to(place)
    compressed = zipflow.compress(tensor)
    for result in (
        zipflow.decompress(compressed),
        zipflow.decompress(compressed, out=torch.empty_like(tensor)),
    ):
        result = torch.from_dlpack(result)
        assert (result.dtype, result.device) == (tensor.dtype, tensor.device)
        assert torch.equal(result.view(torch.uint8), tensor.view(torch.uint8))


def test_tensors_that_would_change_are_refused(torch):
    tensor = torch.ones(3, 4, dtype=torch.complex64, device="cuda")
    for source in tensor.T, tensor.conj(), tensor[0, :1].conj().imag, tensor.to("meta"):
        with pytest.raises((zipflow.Error, BufferError, RuntimeError, ValueError)):
            zipflow.compress(source)
    with pytest.raises(ValueError, match="cuda:0"):
        zipflow.to_device(tensor)


def test_transfers_fill_a_frameworks_arrays(library):
    on_device = library.array(numbers(0))
    zipflow.to_device(numbers(1), out=library.give(on_device))
    assert np.array_equal(library.to_numpy(on_device), numbers(1))
    assert library.to_numpy(library.take(zipflow.to_device(np.zeros((0, 3))))).shape == (0, 3)


def test_tuning_reports_and_changes_no_value(trips, gpu, run_script, packed, tmp_path, is_small):
    if is_small:
        pytest.skip("it loads hundreds of gigabytes; FullPassOnACard is its small form")
    script = """
        import pyarrow, zipflow
        table = zipflow.open("trips.zf")
        report = zipflow.tune(table, ["id"])
        packed = zipflow.open(zipflow.pack_to_bytes(table, target="measured"))
        print(report.device, report.link_bytes_per_second > 0, {type(s).__name__ for s in report.settings})
        print(pyarrow.table(packed.load().to_cpu()).equals(pyarrow.table(table)))
    """
    # It takes minutes under a sanitizer.
    output = run_script(script, timeout=900, ZIPFLOW_CACHE_DIR=str(tmp_path / "cache"))
    assert output.splitlines() == ["cuda:0 True {'TunedSetting'}", "True"]


def test_a_forked_child_is_refused_the_gpu_and_may_use_the_cpu(packed, gpu, run_script):
    script = """
        import os, zipflow
        table = zipflow.open("trips.zf")
        batch = table.load()
        if os.fork() == 0:
            try:
                table.load(device="cuda")
            except zipflow.DeviceError:
                del batch
                print(table.load(device="cpu").rows, flush=True)
            os._exit(0)
        print(os.wait()[1], batch.to_cpu().rows)
    """
    assert run_script(script, "-Wignore").split() == ["5000", "0", "5000"]
