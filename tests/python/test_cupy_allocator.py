"""zipflow.cupy: with a stand-in for CuPy's documented calls, and with the real one where there is a GPU."""

import importlib
import sys
from types import SimpleNamespace

import pytest
import zipflow

MEBIBYTE = 1 << 20
CARD_BYTES = 256 * MEBIBYTE


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        self.status = status


class OnTheCard(zipflow.SpillManager):
    """A real manager, whose host memory counts as the stand-in's GPU."""

    device = "cuda:0"


class Card:
    def __init__(self):
        self.manager = OnTheCard("cpu", device_budget=128 * MEBIBYTE)
        self.handles = [self.manager.copy(bytes([index]) * (32 * MEBIBYTE)) for index in range(4)]
        self.error = MemoryError()
        self.index = 0
        self.limit = CARD_BYTES

    def free_bytes(self):
        return CARD_BYTES - self.manager.counters().pool_bytes

    def malloc(self, size):
        if size > min(self.free_bytes(), self.limit):
            raise self.error
        return SimpleNamespace(size=size)

    def tiers(self):
        return [handle.tier for handle in self.handles]


@pytest.fixture
def card():
    return Card()


@pytest.fixture
def allocator(card, monkeypatch):
    runtime = SimpleNamespace(
        CUDARuntimeError=CUDARuntimeError,
        getDevice=lambda: card.index,
        memGetInfo=lambda: (card.free_bytes(), CARD_BYTES),
    )
    stand_in = SimpleNamespace(cuda=SimpleNamespace(runtime=runtime, get_allocator=lambda: card.malloc))
    monkeypatch.setitem(sys.modules, "cupy", stand_in)
    monkeypatch.delitem(sys.modules, "zipflow.cupy", raising=False)
    yield importlib.import_module("zipflow.cupy").allocator
    del sys.modules["zipflow.cupy"], zipflow.cupy


@pytest.mark.parametrize("error", [MemoryError(), CUDARuntimeError(2)], ids=["pool", "driver"])
def test_it_spills_about_what_is_lacking_and_tries_again(card, allocator, error):
    card.error = error
    allocate = allocator(card.manager)
    assert allocate(128 * MEBIBYTE).size == 128 * MEBIBYTE
    assert card.tiers() == ["device"] * 4
    assert allocate(144 * MEBIBYTE).size == 144 * MEBIBYTE
    assert card.tiers() == ["compressed", "compressed", "device", "device"]


def test_it_gives_up_with_cupy_s_own_error(card, allocator):
    leases = [handle.lease() for handle in card.handles[1:]]
    with pytest.raises(MemoryError) as raised:
        allocator(card.manager)(200 * MEBIBYTE)
    assert raised.value is card.error
    assert card.tiers()[1:] == ["device"] * len(leases)


@pytest.mark.parametrize(
    ("change", "size"),
    [
        ({"index": 1}, 144 * MEBIBYTE),
        ({"limit": MEBIBYTE}, 2 * MEBIBYTE),
        ({"error": CUDARuntimeError(700)}, 144 * MEBIBYTE),
        ({}, CARD_BYTES + 1),
    ],
    ids=["another GPU", "the pool's limit", "another error", "more than the card"],
)
def test_it_spills_nothing_in_vain(card, allocator, change, size):
    vars(card).update(change)
    with pytest.raises(type(card.error)):
        allocator(card.manager)(size)
    assert card.tiers() == ["device"] * 4


def test_it_takes_another_allocator_and_only_a_manager(card, allocator):
    assert allocator(card.manager, lambda size: -size)(3) == -3
    with pytest.raises(TypeError, match="SpillManager"):
        allocator(None)


@pytest.mark.parametrize("pooled", [True, False])
def test_real_cupy_gets_the_manager_s_memory(cupy, pooled, is_small):
    from zipflow.cupy import allocator

    count = (16 if is_small else 256) * MEBIBYTE
    manager = zipflow.SpillManager("cuda")
    handle = manager.copy(cupy.arange(count, dtype="int64"))
    cupy.get_default_memory_pool().free_all_blocks()
    size = cupy.cuda.runtime.memGetInfo()[0] + handle.nbytes // 2
    with pytest.raises(MemoryError):
        cupy.empty(size, "uint8")
    upstream = None if pooled else lambda size: cupy.cuda.MemoryPointer(cupy.cuda.Memory(size), 0)
    with cupy.cuda.using_allocator(allocator(manager, upstream)):
        assert cupy.empty(size, "uint8").size == size
    assert handle.tier == "compressed"
    cupy.get_default_memory_pool().free_all_blocks()
    with handle.lease() as lease:
        assert (cupy.asarray(lease) == cupy.arange(count)).all()
