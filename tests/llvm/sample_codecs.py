"""Codecs, each with its pattern and the cause that decides it. `// <-` marks the line that must be named."""

from dataclasses import dataclass

PRELUDE = """
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
typedef uint8_t u8;
typedef uint32_t u32;
#define BUFFERS const u32* __restrict in, u32* __restrict out, size_t n
#define EACH for (size_t i = 0; i < n; i++)
"""
CPP_PRELUDE = "#include <algorithm>\n#include <numeric>\n"


@dataclass(frozen=True)
class Sample:
    name: str
    pattern: str
    cause: str
    code: str
    suffix: str


SAMPLES = []


def add(pattern, cause, name, body, parameters="BUFFERS", before="", suffix="c"):
    code = f"{before}\nvoid {name}({parameters}) {{\n{body}\n}}\n"
    SAMPLES.append(Sample(name, pattern, cause, code, suffix))


def parallel(name, body, **rest):
    add("parallel", "independent", name, body, **rest)


def grouped(cause, name, body, **rest):
    add("grouped", cause, name, body, **rest)


def serial(cause, name, body, **rest):
    add("serial", cause, name, body, **rest)


parallel("scale_and_offset", "EACH out[i] = in[i] * 3 + 7; // <-")
parallel("pointers", "for (const u32* end = in + n; in != end;) *out++ = *in++ + 1;")
parallel("count_down", "while (n--) *out++ = ~*in++;")
parallel("backwards", "for (size_t i = n; i > 0; i--) out[i - 1] = in[n - i];")
parallel("do_while", "size_t i = 0; do out[i] = in[i] + 1; while (++i < n);")
parallel("int_index", "for (int i = 0; i < (int)n; i++) out[2 * i] = in[i], out[2 * i + 1] = 0;")
parallel("unsigned_index", "for (u32 i = 0; i < (u32)n; i++) out[i] = in[i];")
parallel("in_place", "EACH data[i] ^= 0x5a;", parameters="u8* data, size_t n")
parallel("dictionary", "EACH out[i] = words[in[i]];", parameters="BUFFERS, const u32* words")
parallel(
    "constant_table",
    "EACH data[i] = table[data[i] & 3];",
    parameters="u8* data, size_t n",
    before="static const u8 table[4] = {3, 1, 4, 2};",
)
parallel(
    "helper",
    "EACH out[i] = unzigzag(in[i]);",
    before="static u32 unzigzag(u32 x) { return (x >> 1) ^ -(x & 1); }",
)
parallel(
    "bit_unpack",
    """EACH {
      uint64_t word;
      memcpy(&word, (const u8*)in + i * width / 8, 8);
      out[i] = (word >> (i * width % 8)) & ((1u << width) - 1);
    }""",
    parameters="BUFFERS, int width",
)
parallel("nibbles", "EACH for (int j = 0; j < 8; j++) out[i * 8 + j] = in[i] >> 4 * j & 15;")
parallel(
    "rows", "EACH for (size_t j = 0; j < w; j++) out[i * w + j] = in[j];", parameters="BUFFERS, size_t w"
)
parallel(
    "gather", "EACH { u32 v = 0; for (u32 j = in[i]; j < in[i + 1]; j++) v = v * 31 + in[j]; out[i] = v; }"
)
parallel("int_blocks", "for (int i = 0; i < (int)n; i++) for (int j = 0; j < 8; j++) out[i * 8 + j] = in[j];")
parallel("pairs", "for (int i = 0; i + 1 < (int)n; i += 2) out[i] = in[i + 1], out[i + 1] = in[i];")
parallel(
    "with_tail",
    "size_t i = 0; for (; i + 2 <= n; i += 2) out[i] = 1, out[i + 1] = *in; for (; i < n; i++) out[i] = 2;",
)
parallel("triples", "for (size_t i = 0; i < n; i += 3) out[i] = in[i], out[i + 2] = in[i + 1];")
parallel("conditional", "EACH if (in[i]) out[i] = in[i];")
parallel("to_float", "EACH f[i] = in[i] * 0.01f + 1;", parameters="BUFFERS, float* restrict f")
parallel("planes", "EACH out[i] = in[i] & 255, out[n + i] = in[i] >> 8;")
parallel(
    "two_buffers", "EACH out[i] = in[i];\nEACH more[i] = -in[i];", parameters="BUFFERS, u32* restrict more"
)
parallel("delta_encoder", "out[0] = in[0]; for (size_t i = 1; i < n; i++) out[i] = in[i] - in[i - 1];")
parallel("transform", "std::transform(in, in + n, out, [](u32 x) { return x + 1; }); // <-", suffix="cpp")
parallel(
    "method",
    "const Frame<u32> frame{5}; EACH out[i] = frame(in[i]);",
    before="template <class T> struct Frame { T base; T operator()(T x) const { return base + x; } };",
    suffix="cpp",
)

grouped("scan", "delta", "u32 sum = 0; EACH {\nsum += in[i]; // <-\nout[i] = sum; }")
grouped("scan", "xor_previous", "u32 last = 0; while (n--) *out++ = last ^= *in++;")
grouped("scan", "maximum", "u32 top = 0; EACH { if (in[i] > top) top = in[i]; out[i] = top; }")
grouped("scan", "minimum", "int low = 99; EACH out[i] = low = (int)in[i] < low ? (int)in[i] : low;")
grouped("scan", "bytes", "u8 sum = 0; EACH { sum += in[i]; out[i] = sum; }")
grouped("scan", "shorts", "int16_t sum = 0; EACH { sum += in[i]; out[i] = sum; }")
grouped("scan", "masked", "u32 sum = 0; EACH out[i] = sum = (sum + in[i]) & 1023;")
grouped("scan", "int_previous", "for (int i = 1; i < (int)n; i++) out[i] = out[i - 1] ^ in[i];")
grouped("scan", "delta_of_delta", "u32 step = 0, sum = 0; EACH { step += in[i]; out[i] = sum += step; }")
grouped(
    "scan", "previous_output", "out[0] = in[0]; for (size_t i = 1; i < n; i++) out[i] = out[i - 1] + in[i];"
)
grouped("scan", "delta_in_place", "u8 s = 0; EACH data[i] = s += data[i];", parameters="u8* data, size_t n")
grouped(
    "scan", "nulls", "size_t k = 0; EACH out[i] = set[i] ? in[k++] : 0;", parameters="BUFFERS, const u8* set"
)
grouped(
    "scan",
    "blocks",
    "EACH { u32 s = 0; for (int j = 0; j < 64; j++) out[i * 64 + j] = s += in[i * 64 + j]; }",
)
grouped("scan", "partial_sum", "std::partial_sum(in, in + n, out); // <-", suffix="cpp")
grouped(
    "position", "runs", "size_t p = 0; EACH for (u32 j = 0; j < in[2 * i]; j++) out[p++] = in[2 * i + 1];"
)
grouped(
    "position",
    "runs_by_pointer",
    "EACH { u32 count = *in++, value = *in++; while (count--) *out++ = value; }",
)
grouped(
    "position",
    "runs_by_offset",
    "size_t p = 0; EACH { for (u32 j = 0; j < in[i]; j++) out[p + j] = i;\np += in[i]; // <-\n}",
)
grouped("position", "runs_reloading", "EACH for (u32 j = 0; j < in[2 * i]; j++) *out++ = in[2 * i + 1];")
grouped("position", "runs_of_int", "int p = 0; EACH for (int j = 0; j < (int)in[i]; j++) out[p++] = i;")
grouped(
    "position",
    "strings",
    "EACH { memcpy(text, in + i, sizes[i]); text += sizes[i]; }",
    parameters="BUFFERS, u8* restrict text, const size_t* sizes",
)
grouped("position", "fills", "size_t p = 0; EACH { memset((u8*)out + p, i, in[i]); p += in[i]; }")
grouped("position", "gaps", "size_t p = 0; EACH { p += in[2 * i]; out[p++] = in[2 * i + 1]; }")
grouped(
    "position",
    "runs_after_gaps",
    "size_t p = 0; EACH { p += in[2 * i]; for (u32 j = 0; j < in[2 * i + 1]; j++) out[p++] = i; }",
)
grouped("position", "compaction", "size_t p = 0; EACH if (in[i]) out[p++] = in[i];")
grouped("position", "fill_n", "EACH out = std::fill_n(out, in[2 * i], in[2 * i + 1]);", suffix="cpp")

serial("aliasing", "no_restrict", "EACH b[i] = a[i] + 1; // <-", parameters="const u32* a, u32* b, size_t n")
serial("aliasing", "other_type", "EACH b[i] = a[i];", parameters="const short* a, float* b, size_t n")
serial(
    "aliasing",
    "global_table",
    "EACH b[i] = codes[b[i]];",
    parameters="u8* b, size_t n",
    before="u8 codes[256];",
)
serial(
    "aliasing",
    "swapped",
    "EACH (i & 1 ? a : out)[i] = (i & 1 ? out : a)[i + 1];",
    parameters="BUFFERS, u32* restrict a",
)
serial(
    "aliasing",
    "restrict_for_one_call",
    "EACH copy_one(a + i, b + i);",
    parameters="const u32* a, u32* b, size_t n",
    before="static void copy_one(const u32* restrict from, u32* restrict to) { *to = *from; }",
)
serial("early-exit", "sentinel", "EACH {\nif (in[i] == 0) break; // <-\nout[i] = in[i]; }")
serial("early-exit", "terminated", "while (*in) *out++ = *in++;")
serial("early-exit", "limit", "u32 sum = 0; EACH { sum += in[i]; if (sum > 99) return; out[i] = sum; }")
serial(
    "early-exit",
    "inner_exit",
    "EACH for (int j = 0; j < 8; j++) { if (!in[j + i]) return; out[i * 8 + j] = 1; }",
)
serial("floating-point", "float_sum", "float sum = 0; EACH {\nsum += in[i]; // <-\nout[i] = sum; }")
serial("back-reference", "match", "EACH\nout[i] = out[i - in[i]]; // <-")
serial("back-reference", "two_back", "for (size_t i = 2; i < n; i++) out[i] = out[i - 2] + in[i];")
serial("back-reference", "read_ahead", "EACH out[i] = out[i + 1];")
serial("back-reference", "sometimes_stored", "EACH if (in[i]) out[i + 1] = out[i] + in[i];")
serial("back-reference", "lz", "EACH { memmove(out, out - in[i], 4 * (size_t)in[n + i]); out += in[n + i]; }")
serial("back-reference", "histogram", "EACH out[in[i]]++;")
serial("same-place", "scatter", "EACH\nout[in[i]] = i; // <-")
serial("same-place", "halves", "EACH out[i / 2] = in[i];")
serial("same-place", "overlap", "EACH out[i] = in[i], out[i + 1] = 0;")
serial("same-place", "wide_store", "EACH memcpy((u8*)out + 3 * i, in + i, 4);")
serial("same-place", "any_stride", "EACH out[i * stride] = in[i];", parameters="BUFFERS, size_t stride")
serial("same-place", "wrapping_index", "u8 p = 0; EACH out[p++] = in[i];")
serial("same-place", "long_rows", "EACH for (int j = 0; j < 9; j++) out[i * 8 + j] = in[i];")
serial("same-place", "global_result", "EACH if (in[i]) latest = in[i];", before="u32 latest;")
serial("same-place", "branchless", "size_t p = 0; EACH { out[p] = in[i]; p += in[i] != 0; }")
serial("same-place", "long_runs", "EACH { for (size_t j = 0; j <= in[i]; j++) out[j] = i; out += in[i]; }")
serial(
    "same-place", "signed_count", "EACH { int c = in[i]; for (int j = 0; j < c; j++) out[j] = i; out += c; }"
)
serial("same-place", "steps_back", "EACH if (in[i]) *out++ = i; else out--;")
serial(
    "same-place", "huge_count", "EACH { size_t c = (int)in[i]; if (c < 9) memset(out, i, 4 * c); out += c; }"
)
serial("same-place", "gaps_of_zero", "size_t p = 0; EACH { p += in[i]; out[p] = i; }")
serial("same-place", "gaps_not_kept", "size_t p = 0; EACH { out[p + in[2 * i]] = i; p += in[2 * i + 1] + 1ull; }")
serial("same-place", "signed_gaps", "size_t p = 0; EACH { p += (int)in[i]; out[p++] = i; }")
serial("same-place", "wrapping_position", "u32 p = 0; EACH if (in[i]) out[p++] = i;")
serial("recurrence", "predictor", "u32 state = 0; EACH\nout[i] = state = state * 31 + in[i]; // <-")
serial("recurrence", "mixed", "u32 state = 0; EACH out[i] = state = (state + in[i]) ^ in[n + i];")
serial("recurrence", "alternating", "u32 state = 0; EACH out[i] = state = in[i] - state;")
serial("recurrence", "table_state", "u32 state = 0; EACH out[i] = state += in[state & 255];")
serial("recurrence", "own_condition", "u32 s = 0; EACH { if (s & 1) s += in[i]; out[i] = s; }")
serial("recurrence", "holed_mask", "u32 s = 0; EACH out[i] = s = (s + in[i]) & 0xf0f;")
serial("recurrence", "saturating", "u32 s = 0; EACH { s += in[i] & 7; out[i] = s = s > 99 ? 99 : s; }")
serial("recurrence", "reset", "u32 s = 0; EACH out[i] = s = in[i] ? s + in[i] : 0;")
serial("recurrence", "cycle", "u32 a = 0, b = 1; EACH { a += b; b ^= a + in[i]; out[i] = a; }")
serial("recurrence", "narrowed", "u32 s = 0; EACH { out[i] = s; s = (int8_t)s + in[i]; }")
serial(
    "recurrence", "own_trip_count", "u32 s = 1; EACH { for (u32 j = s; j; j /= 2) s += in[i]; out[i] = s; }"
)
serial(
    "recurrence",
    "through_memory",
    "u32 s = 0; EACH { out[2 * i] = s; if (in[i]) out[2 * i + 1] = s * s; s += out[2 * i + 1]; }",
)
serial(
    "recurrence",
    "varints",
    "EACH { u32 v = 0, s = 0; do v |= (*in & 127) << s, s += 7; while (*in++ & 128); out[i] = v; }",
)
serial(
    "recurrence",
    "chunks",
    "EACH { u32 s = 1; for (int j = 0; j < 64; j++) out[i * 64 + j] = s = s * s + in[j]; }",
)
serial(
    "last-value", "keeps_last", "size_t i = 0; u32 v; do v = in[i], out[i] = v; while (++i < n); out[n] = v;"
)
serial("several-loops", "two_passes", "EACH out[i] = in[i];\nEACH out[i] += out[n + i]; // <-")
serial(
    "several-loops",
    "needs_output",
    "EACH out[i] = in[i] * 3; u32 middle = out[n / 2]; EACH more[i] = middle;",
    parameters="BUFFERS, u32* restrict more",
)
serial("several-loops", "needs_total", "u32 total = 0; EACH total += in[i]; EACH out[i] = in[i] - total;")
serial(
    "control-flow",
    "jump_in",
    "size_t i = 0; if (*in) goto odd; while (i < n) { out[i++] = 0; odd: out[i++] = 1; }",
)
serial("control-flow", "endless", "for (size_t i = 0;; i++) out[i] = in[i];")
serial("ordered-access", "port", "EACH\nout[i] = *(volatile const u32*)in; // <-")
serial("ordered-access", "atomic", "EACH __atomic_fetch_add(out + i, in[i], __ATOMIC_RELAXED);")
serial("call", "unknown", "EACH\nout[i] = elsewhere(in[i]); // <-", before="u32 elsewhere(u32);")
serial("call", "prints", 'EACH\nprintf("%u", in[i]); // <-')
serial("call", "allocates", "EACH\nall[i] = malloc(in[i]); // <-", parameters="BUFFERS, void** restrict all")
serial("call", "callback", "EACH out[i] = step(in[i]);", parameters="BUFFERS, u32 (*step)(u32)")
serial("call", "assembly", 'EACH { __asm__ volatile("" ::: "memory"); out[i] = in[i]; }')
serial("call", "weak", "EACH out[i] = hook(i);", before="__attribute__((weak)) u32 hook(u32 x) { return x; }")
serial(
    "call",
    "recursive",
    "EACH out[i] = ping(in[i]);",
    before="static u32 pong(u32); static u32 ping(u32 x) { return x ? pong(x / 2) + pong(x / 3) : 1; }\n"
    "static u32 pong(u32 x) { return ping(x - 1); }",
)
serial("call", "throws", "EACH { if (!in[i]) throw 1; out[i] = in[i]; }", suffix="cpp")
serial("allocation", "scratch", "u32 copy[n]; // <-\nEACH copy[i] = in[i]; *out = copy[*in];")
serial(
    "library-call",
    "lz4_chunks",
    "EACH\nLZ4_decompress_safe((const char*)in + i * 99, (char*)out + i * 999, 99, 999); // <-",
    before="int LZ4_decompress_safe(const char*, char*, int, int);",
)


def source(suffix):
    """One file holds all the samples in a language, so that Clang starts once."""
    prelude = PRELUDE + (CPP_PRELUDE if suffix == "cpp" else "")
    return prelude + "".join(sample.code for sample in SAMPLES if sample.suffix == suffix)


def marked_line(sample):
    if "// <-" not in sample.code:
        return None
    text = source(sample.suffix)
    return text.count("\n", 0, text.index("// <-", text.index(sample.code))) + 1
