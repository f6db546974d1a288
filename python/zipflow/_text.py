"""Text for people: sizes, counts, and the names and types of columns."""

from collections.abc import Sequence

from . import _core

_MOST_COLUMNS = 20
_LONGEST_NAME = 40
_LONGEST_TYPE = 70

_PLAIN_TYPES = {
    "n": "null",
    "b": "bool",
    "c": "int8",
    "C": "uint8",
    "s": "int16",
    "S": "uint16",
    "i": "int32",
    "I": "uint32",
    "l": "int64",
    "L": "uint64",
    "e": "float16",
    "f": "float32",
    "g": "float64",
    "z": "binary",
    "Z": "large_binary",
    "vz": "binary_view",
    "u": "string",
    "U": "large_string",
    "vu": "string_view",
    "tdD": "date32",
    "tdm": "date64",
}
_TIMED_TYPES = {"tt": "time", "ts": "timestamp", "tD": "duration"}
_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
_NESTED_TYPES = {"+l": "list", "+L": "large_list", "+w": "fixed_size_list", "+m": "map", "+s": "struct"}


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(bytes_: int) -> str:
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if bytes_ >= scale:
            return f"{bytes_ / scale:.1f} {unit}"
    return plural(bytes_, "byte")


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def shown(name: str) -> str:
    """Quoted unless it is a plain word, so that no name can pass for layout or steer a terminal."""
    return name if name.replace("/", "_").isidentifier() and name.isprintable() else repr(name)


def type_name(schema: _core.Schema) -> str:
    code, _, detail = schema.format.partition(":")
    if schema.dictionary is not None:
        return f"dictionary<{type_name(schema.dictionary)}>"
    if code in _PLAIN_TYPES:
        return _PLAIN_TYPES[code]
    if code == "d":
        precision, scale, bits = (detail + ",128").split(",")[:3]
        return f"decimal{bits}({precision}, {scale})"
    if code == "w":
        return f"fixed_size_binary[{detail}]"
    if code[:2] in _TIMED_TYPES and code[2:] in _UNITS:
        return f"{_TIMED_TYPES[code[:2]]}[{_UNITS[code[2:]]}{', ' + shown(detail) if detail else ''}]"
    if code in _NESTED_TYPES:
        fields = schema.children[0].children if code == "+m" else schema.children
        inner = (f"{shown(f.name)}: {type_name(f)}" if code == "+s" else type_name(f) for f in fields)
        return f"{_NESTED_TYPES[code]}<{', '.join(inner)}>{f'[{detail}]' if detail else ''}"
    return repr(schema.format)


def with_columns(heading: str, fields: Sequence[_core.Schema]) -> str:
    """A heading, and a line for each of the first columns."""
    names = [_shortened(shown(field.name), _LONGEST_NAME) for field in fields[:_MOST_COLUMNS]]
    width = max(map(len, names), default=0)
    lines = [
        f"  {name:{width}}  {_shortened(type_name(field), _LONGEST_TYPE)}"
        for name, field in zip(names, fields, strict=False)
    ]
    if len(fields) > len(names):
        lines.append(f"  ... and {len(fields) - len(names):,} more")
    return "\n".join([heading, *lines])
