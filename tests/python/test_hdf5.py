"""read_array gives what h5py does."""

import ctypes
import io
import itertools
import struct
import zlib

import numpy as np
import pytest
import zipflow
from chunked_arrays import SELECTIONS, TYPES, assert_reads, decoders_of, values_of

h5py = pytest.importorskip("h5py")

USUAL = {"chunks": (4, 8, 5), "shuffle": True, "compression": "gzip"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.h5"


@pytest.fixture
def file(path):
    with h5py.File(path, "w") as opened:
        yield opened


def create(file, values, chunks, *steps):
    """For what create_dataset does not offer. Each step sets up the creation's properties."""
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_chunk(chunks)
    for step in steps:
        step(creation)
    kind, space = h5py.h5t.py_create(values.dtype), h5py.h5s.create_simple(values.shape)
    return h5py.Dataset(h5py.h5d.create(file.id, f"d{len(file)}".encode(), kind, space, creation))


@pytest.mark.parametrize("dtype", TYPES)
def test_types(file, device, dtype):
    values = values_of(dtype)
    assert_reads(file.create_dataset("usual", data=values, fletcher32=True, **USUAL), device)
    assert_reads(file.create_dataset("plain", data=values, chunks=(4, 8, 5)), device)
    sparse = file.create_dataset("sparse", values.shape, dtype, fillvalue=np.array(7).astype(dtype), **USUAL)
    assert_reads(sparse, device)
    sparse[3:6, 9] = values[3:6, 9]
    assert_reads(sparse, device)


@pytest.mark.parametrize("chunks", [(4, 8, 5), (1, 2, 2), (11, 23, 17), None])
def test_selections(file, device, chunks):
    options = USUAL | {"chunks": chunks} if chunks else {}
    dataset = file.create_dataset("a", data=values_of(">f4"), **options)
    for selection in SELECTIONS:
        assert_reads(dataset, device, selection)


def test_filters_in_every_order(file, device):
    """netCDF puts the checksum first."""
    steps = [lambda p: p.set_shuffle(), lambda p: p.set_deflate(1), lambda p: p.set_fletcher32()]
    values = values_of("f8")
    for order in itertools.chain(*(itertools.permutations(steps, count) for count in (1, 2, 3))):
        dataset = create(file, values, (4, 8, 5), *order)
        dataset[...] = values
        assert_reads(dataset, device)


def test_filter_masks(file, device):
    values = values_of("f4", (4, 100))
    dataset = file.create_dataset("a", values.shape, "f4", **USUAL | {"chunks": (1, 100)})
    for mask, row in enumerate(values):
        content = row.tobytes() if mask & 1 else row.view("u1").reshape(-1, 4).T.tobytes()
        dataset.id.write_direct_chunk((mask, 0), content if mask & 2 else zlib.compress(content), mask)
    assert zipflow.read_array(dataset, device=device).tobytes() == values.tobytes()
    for row in range(4):
        assert zipflow.read_array(dataset, row, device=device).tobytes() == values[row].tobytes()


def test_zstd_needs_no_plugin(file, device):
    values = values_of("f4", (3, 100))
    dataset = create(file, values, (1, 100), lambda p: p.set_filter(32015, h5py.h5z.FLAG_OPTIONAL, (3,)))
    for row in range(3):
        dataset.id.write_direct_chunk((row, 0), bytes(zipflow.encode(values[row].tobytes(), "zstd")))
    assert zipflow.read_array(dataset, device=device).tobytes() == values.tobytes()


@pytest.mark.parametrize("driver", [None, "core"])
def test_edge_chunks_that_skip_the_filters_with_no_mask(path, device, driver):
    def leave_edges(creation):
        assert ctypes.CDLL(h5py.h5p.__file__).H5Pset_chunk_opts(ctypes.c_int64(creation.id), 2) == 0

    values = values_of("i4")
    with h5py.File(path, "w", libver="latest", driver=driver) as file:
        for step in (lambda p: p.set_shuffle(), lambda p: p.set_deflate(1)):
            dataset = create(file, values, (4, 8, 5), step, leave_edges)
            dataset[...] = values
            assert_reads(dataset, device)
            assert_reads(dataset, device, np.s_[6:, :9])


@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize("driver", [None, "core"])
@pytest.mark.parametrize("unlimited", [(), (0,), (1,), (2,), (0, 2)])
def test_every_kind_of_index(path, device, driver, libver, unlimited):
    values = values_of("i4")
    most = [None if axis in unlimited else 30 for axis in range(3)]
    with h5py.File(path, "w", libver=libver) as file:
        file.create_dataset("a", data=values, maxshape=tuple(most), **USUAL)
        file.create_dataset("shrunk", data=values, maxshape=tuple(most), **USUAL).resize((6, 9, 11))
        grown = file.create_dataset("grown", data=values, maxshape=tuple(most), fillvalue=5, **USUAL)
        grown.resize((14, 30, 21))
        file.create_dataset("one", data=values, **USUAL | {"chunks": values.shape})
        file.create_dataset("none", values.shape, "i4", maxshape=tuple(most), fillvalue=3, **USUAL)
    with h5py.File(path, driver=driver) as file:
        for dataset in file.values():
            assert_reads(dataset, device)


def test_a_fill_value_that_is_never_written(file, device):
    dataset = file.create_dataset("a", (10,), "f4", chunks=(2,), fillvalue=3, fill_time="never")
    dataset[4:6] = 1
    assert_reads(dataset, device)


def test_what_has_no_chunks_or_odd_items(file, device):
    file["scalar"] = np.array(2.5, ">f4")
    file["empty"] = np.zeros((0, 3))
    file["whole"] = values_of(">i2")
    layout = h5py.VirtualLayout((11, 23, 17), ">i2")
    layout[:5] = h5py.VirtualSource(file["whole"])[6:]
    file.create_virtual_dataset("virtual", layout, fillvalue=9)
    narrow = h5py.h5t.STD_I16LE.copy()
    narrow.set_precision(12)
    narrow.set_offset(2)
    file.create_dataset("narrow", (9,), h5py.Datatype(narrow), chunks=(4,))[...] = np.arange(-4, 5)
    for dataset in file.values():
        assert_reads(dataset, device)


def test_files_that_are_not_plainly_at_their_path(tmp_path, monkeypatch, device):
    def write(target, values, **options):
        with h5py.File(target, "w", **options) as file:
            file.create_dataset("a", data=values, chunks=(4, 8, 5))
        return target

    values = values_of("f4")
    for target in (write(io.BytesIO(), values), write(tmp_path / "block.h5", values, userblock_size=1024)):
        with h5py.File(target) as file:
            assert_reads(file["a"], device)
    with h5py.File(write(tmp_path / "swmr.h5", values, libver="latest"), swmr=True) as file:
        assert_reads(file["a"], device)

    monkeypatch.chdir(tmp_path)
    with h5py.File(write("é 1.h5", values)) as file, h5py.File("links.h5", "w") as links:
        links["b"] = h5py.ExternalLink("block.h5", "a")
        assert_reads(links["b"], device)
        assert_reads(file["a"], device)
        write(tmp_path / "other.h5", values[::-1]).replace("é 1.h5")
        assert_reads(file["a"], device)
        monkeypatch.chdir("/")
        assert_reads(file["a"], device)


def test_sees_what_is_not_flushed(file, device):
    dataset = file.create_dataset("a", data=values_of("f4"), **USUAL)
    file.flush()
    dataset[2, 3, 4] = 42
    assert (
        np.frombuffer(zipflow.read_array(dataset, device=device).tobytes(), "f4")[2 * 23 * 17 + 3 * 17 + 4]
        == 42
    )


def test_refusals_name_their_cause(file):
    values = values_of("i4")
    refused = {
        "32000 .*lzf": file.create_dataset("a", data=values, compression="lzf"),
        "6 .*scaleoffset": file.create_dataset("b", data=values, scaleoffset=0),
        "filter 32001": create(
            file, values, (4, 8, 5), lambda p: p.set_filter(32001, h5py.h5z.FLAG_OPTIONAL)
        ),
        "type object": file.create_dataset("c", data=["text"]),
        "type .*'x'": file.create_dataset("e", (3,), [("x", "f4")]),
        "no shape": file.create_dataset("f", data=h5py.Empty("f4")),
    }
    for words, dataset in refused.items():
        with pytest.raises(zipflow.UnsupportedError, match=f"'{dataset.name}': .*{words}"):
            zipflow.read_array(dataset)


def test_arguments_are_checked(file):
    dataset = file.create_dataset("a", data=values_of("f4"), **USUAL)
    for error, selection in [
        (IndexError, 11),
        (IndexError, (0, 0, 0, 0)),
        (IndexError, (..., ...)),
        (zipflow.ArgumentError, np.s_[::-1]),
        *((TypeError, index) for index in ([1, 2], np.array([1]), True, None, 1.0, "x")),
    ]:
        with pytest.raises(error):
            zipflow.read_array(dataset, selection)
    for error, options in [
        (zipflow.TooSmallError, {"out": np.empty(3, "f4")}),
        (zipflow.ArgumentError, {"out": np.empty(dataset.shape, "i4")}),
        (zipflow.ArgumentError, {"decoder": "gpu", "device": "cpu"}),
        (zipflow.ArgumentError, {"decoder": "fast"}),
        (zipflow.OutOfMemoryError, {"memory_limit": 100}),
    ]:
        with pytest.raises(error):
            zipflow.read_array(dataset, **options)
    with pytest.raises(TypeError, match="not File"):
        zipflow.read_array(file)


@pytest.mark.parametrize("options", [USUAL, {}])
def test_out_on_the_host(file, options):
    dataset = file.create_dataset("a", data=values_of("f4"), **options)
    out = np.ones((2, 23, 17), "f4")
    row = out[1]
    assert zipflow.read_array(dataset, 4, out=row, trace=zipflow.Trace()) is row
    assert (out[0] == 1).all()
    assert row.tobytes() == dataset[4].tobytes()
    assert zipflow.read_array(dataset, 4, out=bytearray(row.nbytes)) == row.tobytes()


def test_out_on_a_gpu_in_many_waves(file, cupy, is_small):
    shape, tight_limit = ((4, 300, 600), 1 << 20) if is_small else ((40, 700, 900), 4 << 20)
    values = np.random.default_rng(1).integers(0, 999, shape).astype("f4")
    dataset = file.create_dataset("a", data=values, chunks=(1, 128, 256), shuffle=True, compression=1)
    for decoder, limit in itertools.product(["auto", "gpu", "cpu"], [None, tight_limit]):
        with cupy.cuda.Stream(non_blocking=True) as stream:
            out = cupy.full(values.shape, -1, "f4")
            zipflow.read_array(dataset, out=out, decoder=decoder, memory_limit=limit, stream=stream)
            assert np.array_equal(out.get(), values)


def test_damage_and_lies(path, device):
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("a", data=values_of("f4"), fletcher32=True, **USUAL)
        chunk = dataset.id.get_chunk_info_by_coord((4, 8, 10))
    intact = path.read_bytes()
    # Its entry in the B-tree, which has no checksum.
    entry = intact.index(struct.pack("<II5Q", chunk.size, 0, *chunk.chunk_offset, 0, chunk.byte_offset))
    for place, content in [
        (chunk.byte_offset + 20, b"junk"),
        (entry, struct.pack("<I", 2**32 - 1)),
        (entry, struct.pack("<I", chunk.size - 1)),
        (entry + 4, struct.pack("<I", 2)),
        (entry + 8, struct.pack("<Q", 400)),
        (entry + 24, struct.pack("<Q", 5)),
        (entry + 40, struct.pack("<Q", 2**62)),
        (entry + 40, struct.pack("<Q", chunk.byte_offset + 1)),
    ]:
        path.write_bytes(intact[:place] + content + intact[place + len(content) :])
        for decoder in decoders_of(device):
            with h5py.File(path) as file, pytest.raises(zipflow.CorruptError, match=r"a\.h5': .*chunk"):
                zipflow.read_array(file["a"], device=device, decoder=decoder, memory_limit=1 << 20)
