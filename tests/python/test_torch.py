"""zipflow.torch with the real PyTorch: on the CPU, and on the GPU where there is one."""

import gc
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest
import zipflow

torch = pytest.importorskip("torch")

from torch.multiprocessing.reductions import StorageWeakRef  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402
from zipflow.torch import spill_saved  # noqa: E402

SIDE = 128
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def shared_manager(request):
    return zipflow.SpillManager(request.param, device_budget=1 << 30)


@pytest.fixture
def manager(shared_manager):
    """Also makes its device the default one, and checks that the graphs took their copies with them."""
    torch.manual_seed(0)
    torch.set_default_device(shared_manager.device)
    yield shared_manager
    torch.set_default_device(None)
    assert held(shared_manager) == 0 or (gc.collect() and held(shared_manager) == 0)


def held(manager):
    now = manager.counters()
    return sum(tier.raw_bytes for tier in (now.device, now.compressed, now.pinned, now.pageable, now.disk))


def leaf(dtype=torch.float32):
    return torch.randn(SIDE, SIDE, dtype=dtype, requires_grad=True)


def same_bits(left, right):
    def bits(tensor):
        return tensor.detach().flatten().clone().view(torch.uint8)

    return left.dtype == right.dtype and left.shape == right.shape and torch.equal(bits(left), bits(right))


class Keep(torch.autograd.Function):
    """Saves any tensors, which `grad_fn.saved_tensors` then unpacks."""

    @staticmethod
    def forward(context, anchor, *tensors):
        context.save_for_backward(*tensors)
        return anchor.clone()


def keep(manager, *tensors, tier="compressed", min_bytes=1):
    with spill_saved(manager, tier, min_bytes=min_bytes):
        return Keep.apply(torch.zeros(1, requires_grad=True), *tensors)


def require_same_gradients(manager, gradients, tier="compressed"):
    """`gradients` takes the context to run its forward pass in."""
    torch.manual_seed(1)
    expected = gradients(nullcontext())
    torch.manual_seed(1)
    before = manager.counters()
    found = gradients(spill_saved(manager, tier, min_bytes=1))
    assert getattr(manager.counters(), tier).arrivals > getattr(before, tier).arrivals
    assert all(same_bits(*pair) for pair in zip(found, expected, strict=True))


@pytest.mark.parametrize("tier", ["device", "compressed", "pinned", "pageable", "disk"])
def test_training_a_transformer_gives_the_same_gradients(manager, tier):
    if getattr(manager.counters(), tier).budget == 0:
        pytest.skip("the CPU has no such tier")

    def gradients(saving):
        layer = torch.nn.TransformerEncoderLayer(64, 2, 128, batch_first=True, dtype=torch.bfloat16)
        with saving:
            loss = layer(layer(torch.randn(4, 32, 64, dtype=torch.bfloat16))).square().mean()
        return torch.autograd.grad(loss, list(layer.parameters()))

    require_same_gradients(manager, gradients, tier)


def test_the_memory_is_let_go_and_comes_back_with_no_collection(manager):
    hidden = leaf(torch.bfloat16) * 2
    storage = StorageWeakRef(hidden.untyped_storage())
    with spill_saved(manager, min_bytes=1):
        loss = hidden.sin().sum()
    size = hidden.nbytes
    del hidden
    assert storage.expired()
    assert manager.counters().compressed.raw_bytes == size
    assert manager.counters().compressed.bytes < 0.85 * size
    loss.backward()
    assert held(manager) == 0


@pytest.mark.parametrize("min_bytes", [1, 1 << 30])
def test_a_graph_that_saves_its_result_is_no_cycle(manager, min_bytes):
    with spill_saved(manager, min_bytes=min_bytes):
        result = leaf().exp()
    storage = StorageWeakRef(result.untyped_storage())
    del result
    assert storage.expired()
    assert held(manager) == 0


VIEWS = {
    "transposed": lambda base: base.t(),
    "rows": lambda base: base[3:20],
    "odd start": lambda base: base.flatten()[1001:3000],
    "every other": lambda base: base[:, ::2],
    "broadcast": lambda base: base[5].expand(300, SIDE),
    "overlapping": lambda base: base.flatten()[7:].unfold(0, 100, 30),
    "other type": lambda base: base.view(torch.int16)[1:, 1:],
    "scalar": lambda base: base[9, 9].expand(SIDE),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_a_view_keeps_its_strides_and_alignment(manager, view):
    original = view(torch.randn(SIDE, SIDE))
    result = keep(manager, original)
    (restored,) = result.grad_fn.saved_tensors
    assert 0 < held(manager) <= SIDE * SIDE * 4
    assert restored.data_ptr() != original.data_ptr()
    assert restored.stride() == original.stride()
    assert restored.data_ptr() % 64 == original.data_ptr() % 64
    assert torch.equal(restored, original)


@pytest.mark.parametrize(
    "name", ["bool", "uint8", "int64", "float16", "float8_e4m3fn", "float64", "complex64", "complex128"]
)
def test_any_bits_of_any_type_come_back(manager, name):
    noise = torch.randint(2 if name == "bool" else 256, (8195,), dtype=torch.uint8)
    original = noise[:8192].view(getattr(torch, name))
    result = keep(manager, original)
    assert held(manager) == noise.nbytes
    assert same_bits(result.grad_fn.saved_tensors[0], original)


def test_a_storage_is_kept_and_read_once_for_all_its_views(manager):
    base = torch.randn(SIDE, 3, SIDE)
    originals = (base, base, *base.unbind(1))
    result = keep(manager, *originals)
    assert held(manager) == base.nbytes
    restored = result.grad_fn.saved_tensors
    assert len({tensor.untyped_storage().data_ptr() for tensor in restored}) == 1
    assert all(torch.equal(*pair) for pair in zip(restored, originals, strict=True))


def test_a_batch_of_a_large_data_set_is_kept_alone(manager):
    batch = torch.randn(100, SIDE, 16)[40]
    result = keep(manager, batch)
    assert held(manager) == batch.nbytes
    assert torch.equal(result.grad_fn.saved_tensors[0], batch)


def test_a_storage_at_a_reused_address_is_another(manager):
    with spill_saved(manager, min_bytes=1):
        results = [Keep.apply(leaf(), torch.full((SIDE, SIDE), float(index))) for index in range(20)]
    assert [result.grad_fn.saved_tensors[0][0, 0].item() for result in results] == list(range(20))


class Subclass(torch.Tensor):
    pass


LEFT_ALONE = {
    "parameter": lambda: torch.nn.Parameter(torch.randn(SIDE, SIDE)),
    "view of a frozen parameter": lambda: torch.nn.Parameter(torch.randn(SIDE, SIDE), False).t(),
    "view of a leaf": lambda: leaf().t(),
    "tiny": lambda: torch.randn(8),
    "tiny and broadcast": lambda: torch.randn(1).expand(SIDE, SIDE),
    "empty": lambda: torch.randn(0, SIDE),
    "one column of many": lambda: torch.randn(1024, SIDE)[:, 0],
    "sparse": lambda: torch.randn(SIDE, SIDE).to_sparse(),
    "subclass": lambda: torch.randn(SIDE, SIDE).as_subclass(Subclass),
    "conjugate": lambda: torch.randn(SIDE, SIDE, dtype=torch.complex64).conj(),
    "negative": lambda: torch.randn(SIDE, SIDE, dtype=torch.complex64).conj().imag,
}


@pytest.mark.parametrize("make", LEFT_ALONE.values(), ids=LEFT_ALONE)
def test_what_is_left_alone(manager, make):
    original = make()
    result = keep(manager, original, min_bytes=1024)
    assert held(manager) == 0
    assert torch.equal(result.grad_fn.saved_tensors[0].to_dense(), original.to_dense())


def test_other_devices_and_nested_tensors_are_left_alone(manager):
    elsewhere = torch.ones(SIDE, SIDE, device="meta" if manager.device == "cpu" else "cpu")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        nested = torch.nested.nested_tensor([torch.ones(SIDE, 2), torch.ones(SIDE, 3)], requires_grad=True)
    result = keep(manager, elsewhere)
    with spill_saved(manager, min_bytes=1):
        nested = nested.relu()
    assert held(manager) == 0
    assert result.grad_fn.saved_tensors[0].device == elsewhere.device
    assert nested.grad_fn._saved_result.is_nested


@pytest.mark.parametrize("make", [lambda: leaf() * 2, leaf], ids=["kept", "left alone"])
def test_a_change_after_saving_is_an_error_as_in_pytorch(manager, make):
    saved = make()
    with spill_saved(manager, min_bytes=1):
        loss = saved.sin().sum()
    with torch.no_grad():
        saved[0].add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_tensor_that_is_changed_and_saved_again_is_kept_again(manager):
    with spill_saved(manager, min_bytes=1):
        tensor = torch.zeros(SIDE, SIDE)
        results = [Keep.apply(leaf(), tensor), Keep.apply(leaf(), tensor.add_(1))]
    assert results[1].grad_fn.saved_tensors[0].eq(1).all()


def test_a_backward_pass_that_overwrites_its_tensor_spoils_no_other(manager):
    result = keep(manager, torch.ones(SIDE, SIDE))
    result.grad_fn.saved_tensors[0].zero_()
    assert result.grad_fn.saved_tensors[0].eq(1).all()


def test_a_retained_graph_stays_compressed(manager):
    start = hidden = leaf()
    with spill_saved(manager, min_bytes=1):
        for _ in range(6):
            hidden = hidden.sin().relu_().add(0.1)
    before = manager.counters().compressed.raw_bytes
    first, second = (torch.autograd.grad(hidden.sum(), start, retain_graph=True)[0] for _ in range(2))
    assert same_bits(first, second)
    assert manager.counters().compressed.raw_bytes == before > 0


def test_double_backward(manager):
    def gradients(saving):
        start = leaf()
        with saving:
            (first,) = torch.autograd.grad((start @ start).tanh().sum(), start, create_graph=True)
            return first, *torch.autograd.grad(first.square().sum(), start)

    require_same_gradients(manager, gradients)


def test_checkpoints_and_autocast(manager):
    def gradients(saving):
        start = leaf()
        with saving, torch.autocast(start.device.type, torch.bfloat16):
            loss = checkpoint(lambda x: (x @ x).sin(), (start @ start).cos(), use_reentrant=False).sum()
        return torch.autograd.grad(loss, start)

    require_same_gradients(manager, gradients)


def test_threads_share_a_manager_and_run_each_other_s_backward_passes(manager):
    starts = [leaf() for _ in range(8)]

    def forward(start):
        with spill_saved(manager, min_bytes=1):
            return (start * 2).sin().sum()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(torch.Tensor.backward, list(pool.map(forward, starts))[::-1]))
    assert all(same_bits(start.grad, (start * 2).cos() * 2) for start in starts)


def test_a_small_budget_spills_further(manager):
    small = zipflow.SpillManager(manager.device, device_budget=4 << 20)
    originals = [torch.randn(1 << 18) for _ in range(8)]
    result = keep(small, *originals)
    assert small.counters().compressed.raw_bytes < held(small) == 8 << 20
    assert all(torch.equal(*pair) for pair in zip(result.grad_fn.saved_tensors, originals, strict=True))


def test_running_out_of_room_is_an_error_in_the_forward_pass(manager):
    budgets = {"pinned_budget": 0, "pageable_budget": 0, "disk_budget": 0}
    small = zipflow.SpillManager(manager.device, device_budget=2 << 20, **budgets)
    with pytest.raises(zipflow.OutOfMemoryError, match="no room"):
        keep(small, *(torch.randn(1 << 18) for _ in range(8)))


def test_wrong_arguments(manager):
    with pytest.raises(TypeError, match="SpillManager"), spill_saved("cuda"):
        pass
    with pytest.raises(ValueError, match="tier"), spill_saved(manager, "host"):
        pass


def test_a_graph_may_outlive_its_manager_and_the_interpreter(shared_manager, run_script):
    run_script(f"""
import torch, zipflow, zipflow.torch
start = torch.ones(1 << 20, device="{shared_manager.device}", requires_grad=True)
with zipflow.torch.spill_saved(zipflow.SpillManager("{shared_manager.device}", device_budget=1 << 26)):
    loss = (start * 2).square().sum()
loss.backward(retain_graph=True)
torch.leaked = loss
assert start.grad.eq(8).all()
""")


@needs_gpu
@pytest.mark.parametrize("tier", ["device", "compressed", "pinned"])
def test_slow_work_on_several_streams(manager, tier, is_small):
    if manager.device == "cpu":
        pytest.skip("the CPU has no streams")

    def gradients(saving):
        start = torch.randn(1 << (18 if is_small else 24), dtype=torch.bfloat16, requires_grad=True)
        hidden = start
        with saving:
            for stream in [torch.cuda.Stream(), torch.cuda.Stream()] * 8:
                stream.wait_stream(torch.cuda.current_stream())
                with torch.cuda.stream(stream):
                    torch.cuda._sleep(2_000_000)
                    hidden.record_stream(stream)
                    hidden = (hidden * 1.5).sin()
                torch.cuda.current_stream().wait_stream(stream)
        return torch.autograd.grad(hidden.sum(), start)

    require_same_gradients(manager, gradients, tier)
