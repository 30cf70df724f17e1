# SPDX-License-Identifier: GPL-2.0
"""A tiny Node.js of the oldest and the newest kind: the source of its file, and its heap.

Its stack has a native call from optimized code with an inlined function, which baseline code has
called, and that the interpreter.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

HEAP = 0x10000000
BUILTIN = 0x100000
LINK = ("-Wl,--section-start=.far=0x200000", "-fasynchronous-unwind-tables")
TYPES = {
    "SharedFunctionInfo__SHARED_FUNCTION_INFO": (SHARED := 200),
    "Script__SCRIPT": (SCRIPT := 201),
    "DebugInfo__DEBUG_INFO": 202,
    "BytecodeArray__BYTECODE_ARRAY": (BYTECODE := 203),
    "Code__CODE": (CODE := 204),
    "ScopeInfo__SCOPE_INFO": (SCOPE := 205),
    "InterpreterData__INTERPRETER_DATA": 206,
    "WeakArrayList__WEAK_ARRAY_LIST": (LIST := 207),
    "InstructionStream__INSTRUCTION_STREAM": (INSTRUCTIONS := 208),
    "ByteArray__BYTE_ARRAY": (BYTES := 209),
}
OTHER, NARROW, WIDE, CONS, EXTERNAL, SLICED = 210, 8, 0, 1, 10, 3
CONSTANTS = {f"type_{name}_TYPE": value for name, value in TYPES.items()} | {
    "frametype_EntryFrame": 1,
    "frametype_WasmFrame": 4,
    "frametype_InterpretedFrame": 12,
    "class_JSFunction__shared__SharedFunctionInfo": 8,
    "class_BytecodeArray__data__uintptr_t": 40,
    "TaggedSize": 8,
}
SOURCE = r"""
int _ZN2v88internal7Version6major_E = %(major)d, _ZN2v88internal7Version6minor_E = %(minor)d;
const char *_ZN2v88internal7Version15version_string_E = "1.2.3-node";
int _ZN2v88internal7Isolate12isolate_key_E = 1, _ZN2v88internal7Isolate20isolate_key_created_E = 1;
void _ZN2v87Isolate13TryGetCurrentEv(void) { asm("mov %%fs:-8, %%rax"); }
void _ZN2v87Isolate9InContextEv(void) { asm("cmpq $0, 280(%%rdi)"); }
void node_module_register(void) { asm(".skip 64"); }
__attribute__((section(".far"))) void _ZN2v82V810GetVersionEv(void) {}
"""


class Version(NamedTuple):
    major: int
    minor: int
    isolate: tuple[int, int, int]  # the offsets of itself, its thread's id and its exit frame
    tls: int
    by_maglev: bool = False


VERSIONS = (
    Version(10, 2, (272, 288, 384), 0x328),
    Version(13, 6, (416, 424, 320), -8),
    Version(13, 6, (416, 424, 320), -8, by_maglev=True),
)


def smi(value: int) -> int:
    return value << 32


def positions(*marks: tuple[int, int, int]) -> bytes:
    """Each has an offset, a position and the number of an inlined call, from 1."""
    table, last = bytearray(), (-1, 0)
    for offset, position, inlining in marks:
        now = (offset, (position + 1) << 1 | inlining << 31)
        for step in now[0] - last[0], now[1] - last[1]:
            number = step << 1 ^ step >> 63
            while number > 127:
                table.append(number & 127 | 128)
                number >>= 7
            table.append(number)
        last = now
    return bytes(table)


class Heap:
    def __init__(self, is_new: bool) -> None:
        self.data, self.is_new = bytearray(160), is_new
        self.maps = {
            kind: self.add(kind << 32) - 7
            for kind in (*TYPES.values(), OTHER, NARROW, WIDE, CONS, EXTERNAL, SLICED)
        }

    def add(self, *parts: int | bytes) -> int:
        start = HEAP + len(self.data)
        for part in parts:
            self.data += struct.pack("<Q", part) if isinstance(part, int) else part
            self.data += bytes(-len(self.data) % 8)
        return start

    def set(self, address: int, *words: int) -> None:
        struct.pack_into(f"<{len(words)}Q", self.data, address - HEAP, *words)

    def new(self, kind: int, *parts: int | bytes) -> int:
        return self.add(self.maps[kind], *parts) + 1

    def array(self, *items: int) -> int:
        return self.new(OTHER, smi(len(items)), *items)

    def table(self, data: bytes) -> int:
        return self.new(BYTES, smi(len(data)), data)

    def text(self, text: str) -> int:
        if text.isascii():
            return self.new(NARROW, smi(len(text)), text.encode())
        data = text.encode("utf-16-le")
        return self.new(WIDE, smi(len(data) // 2), data)

    def shared(self, script: int, number: int, name: str, data: int) -> int:
        names = (self.text(name), 0, self.text("inferred"))
        if self.is_new:
            scope = self.new(SCOPE, 0x7004, 0, 0, 0, smi(8), *names)
            return self.new(SHARED, data, 0, scope, 0, script, 0, smi(number))
        scope = self.new(SCOPE, smi(0x7002), 0, 0, *names, 0, smi(8))
        return self.new(SHARED, data, scope, 0, script, 0, smi(number))

    def code(self, kind: int, data: int, table: bytes) -> tuple[int, int]:
        """Returns the Code, and the start of its 128 bytes of instructions.

        For Maglev it has a check, and a call that returns to offset 100, with their exit at 120.
        """
        marks = self.table(table)
        if self.is_new:
            code = self.new(CODE, data, marks, 0, 0, 0, smi(kind), smi(21) | 128)
            body = struct.pack("<2sI122x4I5B", b"\x0f\x80", 114, 0, 1, 0x93, 0, 100, 1, 121, 0, 0)
            self.add(bytes(-(len(self.data) + 32) % 64))
            start = self.new(INSTRUCTIONS, code, 0, 0, body) + 31
            self.set(code + 31, start - 31, start)
            return code, start
        self.add(bytes(-len(self.data) % 64))
        code = self.new(CODE, 0, data, marks, 0, 128, kind + 1, bytes(72 + 128))
        return code, code + 127


def add_script(heap: Heap) -> int:
    source = heap.new(EXTERNAL, smi(8), 0, heap.add(b"a\nb\r\nc\nd"))
    tail = heap.new(SLICED, smi(9), heap.text("../é%20𝒳.js"), smi(2))
    name = heap.new(CONS, smi(16), heap.text("file://"), tail)
    return heap.new(SCRIPT, source, name, bytes(40), smi(7), bytes(48))


def add_frames(heap: Heap, script: int, by_maglev: bool) -> list[tuple[int, int]]:
    """Returns the IP and the function of each, from the innermost."""
    marks = heap.table(positions((0, 2, 0), (1, 5, 0)))
    # Each bytecode 4 has no operand.
    bytecode = heap.new(BYTECODE, smi(2), 0, marks, marks, b"\4\4")
    baseline, baseline_start = heap.code(10, bytecode, bytes((8, 8, 8)))
    parts = (("outer", bytecode), ("", baseline), ("größe", bytecode), ("inlined", bytecode))
    shared = [heap.shared(script, number, *part) for number, part in enumerate(parts)]
    heap.set(script + 87, heap.array(*(item | 2 for item in shared)))
    literals, calls = (
        heap.array(shared[3] | 2, shared[2] | 2),
        heap.table(struct.pack("<QQ", 3 << 1, 0)),
    )
    if heap.is_new:
        # The second translation repeats the outer frame of the first.
        basis = (14, 0, 2, 2, 1, 0, 2, 0, 0)
        translations = heap.table(bytes((*basis, 14, len(basis), 4, 4, 46, 1, 2, 0, 0, 0)))
        head = (translations, 0, 0, literals, 0, 0, smi(9), heap.new(OTHER, shared[2]), calls)
        data = heap.array(*head, 0, 0, 0, 0, smi(len(basis)), smi(120))
    else:
        data = heap.array(0, 0, literals, 0, 0, smi(9), shared[2], calls)
    table = b"" if by_maglev else positions((0, 2, 0), (70, 5, 1))
    _, start = heap.code(12 - by_maglev, data, table)
    ips = (start + 100, baseline_start + 20, BUILTIN)
    return [(ip, heap.new(OTHER, item)) for ip, item in zip(ips, shared[2::-1], strict=True)]


def make_heap(version: Version) -> bytes:
    heap = Heap(version.major > 10)
    script = add_script(heap)
    frames = add_frames(heap, script, version.by_maglev)
    isolate = heap.add(0, heap.new(LIST, smi(2), smi(2), 3, script | 2), bytes(416))
    slot = heap.add(isolate, 0)
    sp = heap.add(0, BUILTIN)
    exit_frame = heap.add(sp + 16, 6) + 16
    for ip, function in frames:
        here = HEAP + len(heap.data)
        heap.add(here + 56, ip, smi(40), 0, 0, function, function)
    heap.add(0, 0)
    for offset, value in zip(version.isolate, (isolate, 1, exit_frame), strict=True):
        heap.set(isolate + offset, value)
    heap.set(HEAP, 64, sp, 0, slot - version.tls)
    return struct.pack("<H", len(heap.data)) + heap.data


def programs() -> Iterator[tuple[bytes, str]]:
    constants = "".join(f"int v8dbg_{name} = {value};\n" for name, value in CONSTANTS.items())
    for version in VERSIONS:
        yield make_heap(version), constants + SOURCE % version._asdict()
