"""Trains a small bfloat16 transformer with its saved tensors in PyTorch, in ZipFlow and on the host.

Prints each way's time for a step, its peak of GPU memory, and whether its gradients are those of plain
PyTorch bit for bit. Needs a GPU, PyTorch and the zipflow package.
"""

import argparse
import gc
import hashlib
import os
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Literal, TypeAlias

import torch
import zipflow
from torch import nn
from torch.autograd.graph import save_on_cpu, saved_tensors_hooks
from torch.multiprocessing.reductions import StorageWeakRef
from torch.nn import functional
from zipflow.torch import spill_saved

HEAD_WIDTH = 64
VOCABULARY = 4096
WARM_STEPS = 3
MEGABYTE = 1e6

Saving = Callable[[], AbstractContextManager[object]]


class Block(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.before_attention = nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * width)
        self.projection = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        heads = self.query_key_value(self.before_attention(x)).unflatten(-1, (3, -1, HEAD_WIDTH))
        query, key, value = heads.permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.projection(attended.transpose(1, 2).flatten(2))
        return x + self.feed_forward(x)


class Transformer(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, layers: int, width: int, length: int) -> None:
        super().__init__()
        self.words = nn.Embedding(VOCABULARY, width)
        self.places = nn.Parameter(torch.randn(length, width))
        self.rest = nn.Sequential(
            *(Block(width) for _ in range(layers)), nn.LayerNorm(width), nn.Linear(width, VOCABULARY)
        )

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        """The loss of predicting each next token."""
        logits = self.rest(self.words(tokens[:, :-1]) + self.places)
        return functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())


@dataclass
class Result:
    seconds: list[float]
    torch_bytes: int  # reserved, at its peak
    manager_bytes: int  # the pool and the reserve, which only grow
    driver_bytes: int  # all that the driver had given out at the end, the context included
    gradients: str  # a hash of the last step's, which depend on all the earlier ones

    @property
    def peak_bytes(self) -> int:
        return self.torch_bytes + self.manager_bytes


def train(options: argparse.Namespace, saving: Saving, manager: zipflow.SpillManager | None = None) -> Result:
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = Transformer(options.layers, options.width, options.length).bfloat16()
        batches = torch.randint(VOCABULARY, (WARM_STEPS + options.steps, options.batch, options.length + 1))
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4, fused=True)
    seconds = []
    for tokens in batches:
        torch.cuda.synchronize()
        start = time.perf_counter()
        optimizer.zero_grad()
        with saving():
            loss = model(tokens)
        loss.backward()
        optimizer.step()
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)

    free, total = torch.cuda.mem_get_info()
    manager_bytes = manager.counters().pool_bytes + manager.counters().reserve_bytes if manager else 0
    digest = hashlib.sha256()
    for parameter in model.parameters():
        digest.update(parameter.grad.cpu().view(torch.uint8).numpy())
    reserved = torch.cuda.max_memory_reserved()
    return Result(seconds[WARM_STEPS:], reserved, manager_bytes, total - free, digest.hexdigest())


def train_in_zipflow(options: argparse.Namespace, tier: Literal["compressed", "pinned"]) -> Result:
    manager = zipflow.SpillManager(device="cuda")
    return train(options, lambda: spill_saved(manager, tier), manager)


@dataclass
class Moved:
    on_host: object
    readers: int = 0
    on_gpu: torch.Tensor | None = None


Packed: TypeAlias = tuple[Moved, torch.Size, tuple[int, ...], int] | torch.Tensor


class SomeOnCpu:
    """`save_on_cpu` at its best: for the first activations alone, and once for each storage."""

    def __init__(self, most_bytes: int) -> None:
        self.peer = save_on_cpu(pin_memory=True)
        self.moved: dict[StorageWeakRef, Moved] = {}
        self.room = most_bytes

    def pack(self, tensor: torch.Tensor) -> Packed:
        base = tensor if tensor._base is None else tensor._base
        storage = tensor.untyped_storage()
        key = StorageWeakRef(storage)
        if key not in self.moved:
            if isinstance(base, nn.Parameter) or tensor.nbytes < MEGABYTE or self.room <= 0:
                return tensor.detach()
            self.room -= storage.nbytes()
            # A whole storage is one plain copy, where its views would each be gathered first.
            self.moved[key] = Moved(self.peer.pack_hook(tensor.new_empty(0).set_(storage)))
        self.moved[key].readers += 1
        return self.moved[key], tensor.shape, tensor.stride(), tensor.storage_offset()

    def unpack(self, packed: Packed) -> torch.Tensor:
        if not isinstance(packed, tuple):
            return packed
        moved, *place = packed
        whole = self.peer.unpack_hook(moved.on_host) if moved.on_gpu is None else moved.on_gpu
        moved.readers -= 1
        moved.on_gpu = whole if moved.readers else None
        return whole.as_strided(*place)


def train_with_peer_at(options: argparse.Namespace, plain: Result, peak_bytes: int) -> Result:
    """Moves only as many bytes as that peak saves, which is the fewest that could reach it."""

    def saving() -> saved_tensors_hooks:
        hooks = SomeOnCpu(plain.peak_bytes - peak_bytes)
        return saved_tensors_hooks(hooks.pack, hooks.unpack)

    return train(options, saving)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"layers": 8, "width": 1024, "batch": 16, "length": 1024, "steps": 10}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default: {default}")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    if not torch.cuda.is_available():
        sys.exit("this benchmark needs a GPU")
    # Without these, plain PyTorch does not repeat its own gradients.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, {vars(options)}")
    print("| Saved tensors | Step, ms (range) | Peak, MB | The manager's part | Driver, MB | Gradients |")
    print("|---|---|---|---|---|---|")
    plain = train(options, nullcontext)

    def report(name: str, result: Result) -> Result:
        times = [1e3 * seconds for seconds in result.seconds]
        print(
            f"| {name} | {statistics.median(times):.1f} ({min(times):.1f} to {max(times):.1f})"
            f" | {result.peak_bytes / MEGABYTE:.0f} | {result.manager_bytes / MEGABYTE:.0f}"
            f" | {result.driver_bytes / MEGABYTE:.0f}"
            f" | {'identical' if result.gradients == plain.gradients else 'DIFFERENT'} |",
            flush=True,
        )
        return result

    report("Plain PyTorch", plain)
    ours = []
    for tier in ("compressed", "pinned"):
        ours.append(report(f"ZipFlow, {tier}", train_in_zipflow(options, tier)))
        report("save_on_cpu, as many bytes", train_with_peer_at(options, plain, ours[-1].peak_bytes))
    report("save_on_cpu, everything", train(options, lambda: save_on_cpu(pin_memory=True)))
    return 0 if all(result.gradients == plain.gradients for result in ours) else 1


if __name__ == "__main__":
    sys.exit(main())
