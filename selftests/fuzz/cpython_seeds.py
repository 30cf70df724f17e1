# SPDX-License-Identifier: GPL-2.0
"""A tiny CPython of each kind of layout: the source of its file, and its memory."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

THREAD_POINTER = 0x7000
INTERP, THREAD, CFRAME, FRAME, CODE, NAME, FILE, TABLE, TYPES = range(0x40, 0x940, 0x100)

SOURCE = r"""
long _Py_NoneStruct[2], PyCode_Type[5] = { [4] = %(size)d };
long _PyRuntime[96] = { %(offsets)s };
%(version)s
const char *Py_GetVersion(void) { return "3.%(minor)d.1"; }
void PyEval_EvalFrameEx(void) {}
void _PyEval_EvalFrameDefault(void) { asm(".rept 9; %%{disp32%%} jz %%P0; .endr" :: "i"(cold)); }
void last(void) {}
"""
COLD = "static void cold(void) {}"


class Layout(NamedTuple):
    size: int
    interpreters: int
    threads: int
    thread_id: int
    thread_frame: int
    frame_code: int
    instruction: int
    name: int
    file: int
    first_line: int
    table: int
    ascii: int


LAYOUTS = {
    9: Layout(176, 32, 8, 176, 24, 32, 104, 112, 104, 40, 120, 48),
    10: Layout(176, 32, 8, 176, 24, 32, 96, 112, 104, 40, 120, 48),
    11: Layout(184, 40, 16, 152, 56, 32, 56, 128, 112, 72, 136, 48),
    14: Layout(208, 40, 72, 152, 72, 0, 56, 128, 112, 68, 136, 40),
}


def debug_offsets(at: Layout) -> str:
    """As 3.14 has them. Each group begins with its size."""
    groups = {
        0: (int.from_bytes(b"xdebugpy", "little"), 0x030E01F0),
        3: (256, 0, at.interpreters),
        6: (256, 0, 0, at.threads),
        22: (256, 0, 8, 16, at.thread_frame, at.thread_id),
        31: (256, 8, at.frame_code, at.instruction, 0, 74),
        39: (256, at.file, 0, at.name, at.table, at.first_line, 0, 0, 0, at.size),
        50: (16, 8),
        52: (256, 24, 0, 168),
        74: (40, 16, 32),
        77: (64, 32, 16, at.ascii),
    }
    return ", ".join(f"[{start}] = {str(words)[1:-1]}" for start, words in groups.items())


def memory(minor: int, at: Layout) -> bytes:
    words = {
        at.interpreters: INTERP,
        INTERP + at.threads: THREAD,
        THREAD + 16: INTERP,
        THREAD + at.thread_id: THREAD_POINTER,
        THREAD + at.thread_frame: CFRAME if minor == 11 else FRAME,
        CFRAME + 8: FRAME,
        FRAME + at.frame_code: CODE,
        FRAME + at.instruction: 2 if minor < 11 else CODE + at.size + 2,
        CODE + at.name: NAME,
        CODE + at.file: FILE,
        CODE + at.first_line: 7,
        CODE + at.table: TABLE,
        TABLE + 16: 4,
        TABLE + 32: 0x0104_0102 if minor < 11 else 0x02E9_0080,
    }
    for text, state in (NAME, 0x64), (FILE, 0x28):
        words |= {text + 8: TYPES, text + 16: 3, text + 32: state, text + at.ascii: 0x636261}
    words[TYPES + 168] = 1 << 28
    for item, kind, name in (CODE, TYPES + 32, b"code"), (TABLE, TYPES + 64, b"bytes"):
        words |= {item + 8: kind, kind + 24: kind, kind: int.from_bytes(name, "little")}
    image = bytearray(0xA00)
    for address, word in words.items():
        struct.pack_into("<Q", image, address, word)
    return struct.pack("<H", len(image)) + image


def programs() -> Iterator[tuple[bytes, str]]:
    for minor, at in LAYOUTS.items():
        version = f"const long Py_Version = 0x03{minor:02x}01f0;" if minor >= 11 else ""
        offsets = debug_offsets(at) if minor >= 13 else "1"
        values = {"size": at.size, "minor": minor, "version": version, "offsets": offsets}
        yield memory(minor, at), COLD + SOURCE % values
