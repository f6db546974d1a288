"""A failure callback for RMM that takes memory from a spill manager. It needs no import of RMM."""

from __future__ import annotations

from collections.abc import Callable

from ._arguments import wrong_type
from ._spill import SpillManager

__all__ = ["failure_callback"]


def failure_callback(
    manager: SpillManager, then: Callable[[int], bool] | None = None
) -> Callable[[int], bool]:
    """Returns a function for `rmm.mr.FailureCallbackResourceAdaptor`, and installs nothing.

    It asks for another try only if the driver got memory back, so the retries end. Once `manager` has no
    more to give, the callback `then` decides.
    """
    if not isinstance(manager, SpillManager):
        raise wrong_type("manager", "a SpillManager", manager)
    if then is not None and not callable(then):
        raise wrong_type("then", "a function", then)

    def on_failure(size: int) -> bool:
        return manager.reclaim(size) or (then is not None and bool(then(size)))

    return on_failure
