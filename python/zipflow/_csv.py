"""Reading plain CSV just as the `zipflow` command does, and refusing all that it would have to judge.

The file is read as text, and each column's type is chosen from all of its values before any is converted."""

import codecs
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ._errors import UnsupportedError

_BLOCK_BYTES = 4 << 20
_DELIMITERS = ",;\t|"
_MISSING = pa.array(["", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "\\N"])

_INTEGER = r"-?(0|[1-9]\d*)"
_DATE = r"\d{4}-\d\d-\d\d"
_MOMENT = _DATE + r"[T ]\d\d:\d\d:\d\d(\.\d{1,9})?"
# The first kind that all of a column's values have is its kind.
_KINDS = {
    "integer": _INTEGER,
    "float": _INTEGER + r"(\.\d+)?([eE][-+]?\d{1,3})?|nan|NaN|-?inf",
    "bool": "true|True|TRUE|false|False|FALSE",
    "date": _DATE,
    "timestamp": _MOMENT,
    "zoned": _MOMENT + r"(Z|[-+]\d\d:\d\d)",
}
# One value that the command could not take for any type, or one code, makes a column text.
_MAYBE_TYPED = (
    "(?i:true|false|[-+\u2212]?(nan|inf|infinity|[\\d.,\u00a0\u202f]+(e[-+]?\\d+)?))"
    rf"|(?s:{_DATE}.*|\d\d:\d\d:.*)"
)
_CODE = r"[0+]\d+"
_MAYBE_CODE = _INTEGER + r"[eE]\d+"
_MAYBE_THOUSANDS = r"-?[1-9]\d{0,2}\.\d{3}([eE].*)?"


class _NotPlainError(Exception):
    pass


def _match(values: Any, pattern: str) -> Any:
    return pc.match_substring_regex(values, f"^(?:{pattern})$")


def _values(cells: Any) -> Any:
    """Trimmed, and null where they are missing."""
    trimmed = pc.utf8_trim(cells, " \t")
    return pc.if_else(pc.is_in(trimmed, _MISSING), None, trimmed)


def _significant_digits(numbers: Any) -> Any:
    return pc.utf8_trim(pc.replace_substring_regex(numbers, r"[eE].*|\D", ""), "0")


class _Survey:
    """What the values of one column allow."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.kinds = list(_KINDS)
        self.example: str | None = None  # of a value, as written
        self.is_empty = True
        self.is_text = False
        self.is_whole = True
        self.fraction_digits = 0
        # Of its floats.
        self.has_point = False
        self.has_decimals = False  # a point that cannot be a separator of thousands
        self.may_have_code = False

    def add(self, cells: Any) -> None:
        self.is_empty = self.is_empty and cells.null_count == len(cells)
        values = None if self.is_text else _values(cells)
        if values is None or values.null_count == len(values):
            return
        self.example = self.example or cells.filter(values.is_valid())[0].as_py()
        values = values.drop_null()
        self.kinds = [kind for kind in self.kinds if pc.all(_match(values, _KINDS[kind])).as_py()]
        self.is_whole = self.is_whole and pc.all(_match(values, _INTEGER)).as_py()
        if "integer" in self.kinds and not _converts(values, pa.int64()):
            self.kinds.remove("integer")
        if "float" in self.kinds and not _keeps_digits(values):
            self.kinds.remove("float")
        if "float" in self.kinds:
            pointed = values.filter(pc.match_substring(values, "."))
            self.has_point |= len(pointed) > 0
            self.has_decimals |= _match(pointed, _MAYBE_THOUSANDS).false_count > 0
            self.may_have_code |= _match(values, _MAYBE_CODE).true_count > 0
        if self.kinds in (["timestamp"], ["zoned"]):
            fractions = pc.replace_substring_regex(values, r"^.{19}\.?(\d*).*", r"\1")
            self.fraction_digits = max(self.fraction_digits, pc.max(pc.utf8_length(fractions)).as_py())
        if not self.kinds:
            untyped = pc.or_(pc.invert(_match(values, _MAYBE_TYPED)), _match(values, _CODE))
            self.is_text = pc.any(untyped).as_py()

    def type(self, point_is_decimal: bool) -> Any:
        if self.is_text or self.is_empty:
            return pa.string() if self.is_text else pa.null()
        kind = self.kinds[0] if self.kinds and self.example else None
        # Whole numbers never become floats, 1.234 may have thousands, and 12E3 may be a code.
        is_float = point_is_decimal if self.has_point else not (self.is_whole or self.may_have_code)
        if kind is None or (kind == "float" and not is_float):
            raise _NotPlainError(f"the type of column {self.name!r} is in doubt")
        if kind in ("timestamp", "zoned"):
            unit = ("s", "ms", "us", "ns")[(self.fraction_digits + 2) // 3]
            return pa.timestamp(unit, "UTC" if kind == "zoned" else None)
        return {"integer": pa.int64(), "float": pa.float64(), "bool": pa.bool_(), "date": pa.date32()}[kind]


def _converts(values: Any, kind: Any) -> bool:
    try:
        values.cast(kind)
    except pa.ArrowInvalid:
        return False
    return True


def _keeps_digits(numbers: Any) -> bool:
    printed = numbers.cast(pa.float64()).cast(pa.string())
    return bool(_significant_digits(printed).equals(_significant_digits(numbers)))


def _require_whole_quotes(blocks: Iterator[bytes], delimiter: str) -> None:
    """Each field must be in quotes from end to end, or have none. pyarrow drops other quotes, and takes the
    rows that follow one for a field."""
    ends = re.escape(delimiter) + r"\r\n"
    field = f'(?:(?:"[^"]*")+|[^"{ends}]*)'
    fields = f"^{field}(?:[{ends}]{field})*"
    line, begun = 1, b""  # `begun` stands for the part of a field that earlier blocks had
    for block in blocks:
        text = begun + block
        is_open = text.count(b'"') % 2 == 1
        text += b'"' * is_open
        if b'"' in text and not pc.match_substring_regex(text, fields + "$").as_py():
            rest = pc.replace_substring_regex(text, fields, "", max_replacements=1).as_py()
            line += text.count(b"\n", 0, len(text) - len(rest))
            raise _NotPlainError(f"line {line} has a quote in the middle of a field")
        line += block.count(b"\n")
        begun = b'"' if is_open else b'""' if block.endswith(b'"') else block[-1:].strip(b"\n")
    if begun == b'"':
        raise _NotPlainError("a quote is opened and not closed")


class _Text:
    """A file whose first line names its columns."""

    def __init__(self, name: str) -> None:
        self.path = Path(name)
        with self.path.open("rb") as file:
            self.compression = "gzip" if file.read(2) == b"\x1f\x8b" else None
        with self._open() as stream:
            head = stream.read(_BLOCK_BYTES)
        header = re.split(b"[\r\n]", head, maxsplit=1)[0].decode("utf-8-sig")
        found = [delimiter for delimiter in _DELIMITERS if delimiter in header]
        if len(found) != 1 or ".tbl" in map(str.lower, self.path.suffixes):
            raise _NotPlainError("its first line does not show one delimiter")
        self.delimiter = found[0]
        fields = header.split(self.delimiter)
        self.names = [field[1:-1] if re.fullmatch('".*"', field) else field for field in fields]
        for column in self.names:
            if not re.fullmatch(r'[^-+\u2212.,\d\s"\0]([^"\0]*[^\s"\0])?', column):
                raise _NotPlainError(f"{column!r} in its first line may not be a column's name")
        with self._open() as stream:
            stream.read(len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0)
            _require_whole_quotes(iter(lambda: stream.read(_BLOCK_BYTES), b""), self.delimiter)

    def _open(self) -> Any:
        return pa.input_stream(pa.OSFile(bytes(self.path)), self.compression)

    def batches(self, nulls: Sequence[str] = ("",)) -> Iterator[Any]:
        """All as text. A field is null if it is one of `nulls` and has no quotes."""
        with self._open() as stream:
            yield from pyarrow.csv.open_csv(
                stream,
                pyarrow.csv.ReadOptions(block_size=_BLOCK_BYTES),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(self.names, pa.string()),
                    null_values=nulls,
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                ),
            )


def _survey(text: _Text) -> list[_Survey]:
    surveys = [_Survey(name) for name in text.names]
    for batch in text.batches():
        blank = batch
        for index, survey in enumerate(surveys):
            survey.add(batch.column(index))
            blank = blank.filter(pc.equal(pc.utf8_trim(blank.column(index), " \t"), "").fill_null(True))
        if blank.num_rows:
            raise _NotPlainError("it has rows of empty fields")
    return surveys


def _require_bare_values(text: _Text, surveys: list[_Survey]) -> None:
    """Numbers that are all in quotes may be meant as text."""
    doubtful = {
        k: survey.example for k, survey in enumerate(surveys) if survey.example and not survey.is_text
    }
    for batch in text.batches(nulls=list(doubtful.values())):
        doubtful = {k: example for k, example in doubtful.items() if not batch.column(k).null_count}
        if not doubtful:
            return
    if doubtful:
        raise _NotPlainError(f"the values of column {text.names[min(doubtful)]!r} are in quotes")


def _convert(cells: Any, kind: Any) -> Any:
    if kind == pa.null():
        return pa.nulls(len(cells))
    return cells if kind == pa.string() else _values(cells).cast(kind)


def _refusal(name: str, reason: Exception) -> UnsupportedError:
    cause = str(reason) if isinstance(reason, _NotPlainError) else repr(str(reason)[:200])
    return UnsupportedError(
        f"{name!r} is not Parquet, Arrow IPC, ORC or plain CSV: {cause}. The command `zipflow pack` reads "
        "other CSV files; or pass pyarrow.csv.open_csv() with the types that you want"
    )


def read_csv(name: str) -> tuple[Any, Iterator[Any]]:
    """The schema and the batches."""
    try:
        text = _Text(name)
        surveys = _survey(text)
        floats = [survey for survey in surveys if "float" in survey.kinds]
        point_is_decimal = text.delimiter == "," or any(survey.has_decimals for survey in floats)
        schema = pa.schema((survey.name, survey.type(point_is_decimal)) for survey in surveys)
        _require_bare_values(text, surveys)
    except (_NotPlainError, pa.ArrowInvalid, UnicodeError) as reason:
        raise _refusal(name, reason) from None

    def converted() -> Iterator[Any]:
        try:
            for batch in text.batches():
                yield pa.record_batch(list(map(_convert, batch.columns, schema.types)), schema=schema)
        except pa.ArrowInvalid as reason:  # such as a date that no calendar has
            raise _refusal(name, reason) from None

    return schema, converted()
