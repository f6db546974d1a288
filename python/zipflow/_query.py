"""The clauses and the keys of a scan, as the extension takes them."""

import re
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from . import _core
from ._arguments import listed, naming, text, wrong_type
from ._errors import ArgumentError
from ._keys import key_set

Clause: TypeAlias = str | Iterable[str] | None
Keys: TypeAlias = Mapping[str, object] | None

# Whatever is in quotes or in a comment, or else what opens one of those, or a bracket.
_ENCLOSING = re.compile(r"""'[^']*'|"[^"]*"|--[^\n\r]*|/\*.*?\*/|/\*|['"()]""", re.DOTALL)
_OPENERS = {"'": "quote", '"': "quote", "/*": "comment"}


def _require_whole(item: str) -> None:
    """An item that leaves a quote, a comment or a bracket open would take in the next."""
    if not item.strip():
        raise ArgumentError("it is empty")
    opened: list[int] = []
    for match in _ENCLOSING.finditer(item):
        if match[0] in _OPENERS:
            raise ArgumentError(f"the {_OPENERS[match[0]]} at position {match.start() + 1} is not closed")
        if match[0] == "(":
            opened.append(match.end())
        elif match[0] == ")":
            if not opened:
                raise ArgumentError(f"the bracket at position {match.end()} closes nothing")
            opened.pop()
    if opened:
        raise ArgumentError(f"the bracket at position {opened[-1]} is not closed")


def _joined(name: str, clause: Clause) -> str:
    if clause is None or isinstance(clause, str):
        return clause or ""
    if isinstance(clause, bytes) or not isinstance(clause, Iterable):
        raise wrong_type(name, "a str or a list of them", clause)
    items = [text(f"an item of {name}", item) for item in listed(name, clause)]
    if not items and name == "select":
        raise ArgumentError("select is an empty list; None selects every column")
    for place, item in enumerate(items):
        with naming(f"{name}[{place}]"):
            _require_whole(item)
    return ", ".join(item + "\n" if "--" in item else item for item in items)


def make_query(
    select: Clause, where: str | None, group_by: Clause, keys: Keys, device: str, stream: int
) -> _core.Query:
    """For a scan on `device`. Work that is queued on `stream` afterwards sees the keys."""
    condition = "" if where is None else text("where", where)
    query = _core.query(_joined("select", select), condition, _joined("group_by", group_by))
    if keys is not None and not isinstance(keys, Mapping):
        raise wrong_type("keys", "a dict of names and arrays", keys)
    for name, values in (keys or {}).items():
        with naming(f"keys[{text('a name of keys', name)!r}]"):
            form, memory, count = key_set(values, stream)
            if memory.device not in ("cpu", device):
                raise ArgumentError(f"they are on {memory.device}, and the scan runs on {device}")
        query.add_keys(name, form, memory, count)
    return query
