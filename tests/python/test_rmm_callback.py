"""zipflow.rmm, with a stand-in for the loop of RMM's FailureCallbackResourceAdaptor."""

import pytest
import zipflow
from zipflow.rmm import failure_callback

MEBIBYTE = 1 << 20
CARD_BYTES = 16 * MEBIBYTE


@pytest.fixture
def manager():
    return zipflow.SpillManager("cpu", device_budget=8 * MEBIBYTE)


def allocate(manager, size, callback):
    while size + manager.counters().pool_bytes > CARD_BYTES:
        if not callback(size):
            raise MemoryError


def test_the_manager_makes_room_before_the_next_callback_is_asked(manager):
    data = bytes(range(256)) * (8 * MEBIBYTE // 256)
    handle = manager.copy(data)
    allocate(manager, 12 * MEBIBYTE, failure_callback(manager, then=pytest.fail))
    assert handle.tier != "device"
    with handle.lease() as lease:
        assert bytes(lease) == data


def test_the_retries_end_when_nothing_can_be_spilled(manager):
    with manager.allocate(8 * MEBIBYTE).lease(), pytest.raises(MemoryError):
        allocate(manager, 12 * MEBIBYTE, failure_callback(manager))


def test_the_next_callback_decides_once_the_manager_has_nothing(manager):
    asked = []

    def twice(size):
        asked.append(size)
        return len(asked) < 3

    with pytest.raises(MemoryError):
        allocate(manager, 20 * MEBIBYTE, failure_callback(manager, twice))
    assert asked == [20 * MEBIBYTE] * 3


def test_wrong_arguments(manager):
    with pytest.raises(TypeError, match="SpillManager"):
        failure_callback(None)
    with pytest.raises(TypeError, match="function"):
        failure_callback(manager, 5)


def test_importing_zipflow_tries_no_framework(run_script):
    run_script("""
import sys
class Spy:
    def find_spec(name, *rest):
        assert name not in ("torch", "cupy", "rmm", "cudf"), name
sys.meta_path.insert(0, Spy)
import zipflow, zipflow.rmm
""")
