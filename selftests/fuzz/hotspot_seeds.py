# SPDX-License-Identifier: GPL-2.0
"""The memory of a tiny JVM of each kind of layout, with one frame of each kind on its stack."""

import struct
from collections.abc import Iterator

# Each field has a word of its own. The types of one string are parts of one object.
FIELDS = (
    "CodeHeap _log2_segment_size _memory _ _segmap",
    "VirtualSpace _low _high",
    "GrowableArrayBase _len GrowableArray<int> _data",
    "HeapBlock::Header _used",
    "StubQueue _stub_buffer _buffer_limit",
    "CodeBlob _name _size _header_size _frame_size _frame_complete_offset _code_offset"
    " _mutable_data _relocation_size nmethod _method _compile_id _orig_pc_offset _stub_offset"
    " _verified_entry_point _deopt_handler_offset _deopt_mh_handler_offset _metadata_offset"
    " _scopes_data_offset _scopes_pcs_offset _dependencies_offset _immutable_data"
    " _immutable_data_size",
    "PcDesc _pc_offset _scope_decode_offset",
    "Method _constMethod _code",
    "ConstMethod _constants _code_size _ _constMethod_size _flags",
    "ConstantPool _pool_holder _length _source_file_name_index",
    "Klass _name _layout_helper InstanceKlass _constants _fieldinfo_stream _methods",
    "Array<int> _length Array<u1> _data",
    "Array<Method*> _ _data",
    "JavaCallWrapper _anchor",
    "JavaFrameAnchor _last_Java_sp _last_Java_pc _last_Java_fp",
    "JavaThread _osthread _thread_state _next _entry _anchor",
    "OSThread _pthread_id",
    "JVMFlag _name _addr",
)
SIZES = {"HeapBlock": 8, "nmethod": 168, "PcDesc": 16, "ConstMethod": 40, "ConstantPool": 24}
SIZES["JVMFlag"] = 16
KNOWN_CLASS = "vmClasses::_klasses[static_cast<int>(vmClassID::%s_klass_knum)]"
SEGMENT, BLOCK, CODE = 64, 512, 168
FRAME = 48
NATIVE = 1 << 40


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


class Jvm:
    def __init__(self, version: int) -> None:
        self.version = version
        self.image = bytearray(320)
        self.offsets = {"Symbol::_refcount": 0, "Symbol::_length": 4, "Symbol::_body": 6}
        self.offsets["ConstMethod::_name_index"] = 10
        self.statics: dict[str, int] = {}
        self.texts: dict[str, int] = {}
        for group in FIELDS:
            owner, offset = "", 0
            for word in group.split():
                if word.startswith("_"):
                    self.offsets[f"{owner}::{word}"] = offset
                    offset += 8
                else:
                    owner = word
        if version < 25:
            del self.offsets["nmethod::_immutable_data"]
        self.heap = self.add(bytes(5 * BLOCK))
        self.blobs = (self.heap + i * BLOCK + 8 for i in range(5))

    def add(self, data: bytes) -> int:
        self.image += bytes(-len(self.image) % 16)
        self.image += data
        return len(self.image) - len(data)

    def put(self, address: int, data: bytes) -> None:
        self.image[address : address + len(data)] = data

    def text(self, text: str) -> int:
        if text not in self.texts:
            self.texts[text] = self.add(text.encode() + b"\0")
        return self.texts[text]

    def pack(self, owners: str, **values: int) -> bytes:
        data = bytearray()
        for name, offset in self.offsets.items():
            owner, _, field = name.rpartition("::_")
            if owner in owners.split() and field in values:
                data += bytes(max(0, offset + 8 - len(data)))
                data[offset : offset + 8] = words(values[field])
        return bytes(data)

    def static(self, name: str, value: int) -> None:
        self.statics[name] = self.add(words(value))

    def numbers(self, *values: int) -> bytes:
        return bytes(value + (self.version >= 20) for value in values)

    def symbol(self, text: str) -> int:
        return self.add(struct.pack("<3H", 1, 77, len(text)) + text.encode())

    def klass(self, name: str, *fields: str, method: str = "run") -> tuple[int, int]:
        """It, and its one method."""
        klass = self.add(bytes(40))
        head = self.pack("ConstantPool", pool_holder=klass, length=9, source_file_name_index=2)
        pool = self.add(head + words(0, *map(self.symbol, (method, "A.java", *fields))))
        sizes = {"code_size": 1 << 16 | 8, "constMethod_size": 7}
        body = self.pack("ConstMethod", constants=pool, flags=1, **sizes)
        lines = b"\xff" + self.numbers(0, 20) + b"\x11\0"
        made = self.add(words(self.add(body + bytes(8) + lines), 0))
        stream = self.numbers(len(fields), 0)
        for i in range(len(fields)):
            stream += self.numbers(3 + i, 0, 4 + 4 * i, 0, 4, 0)
        arrays = self.add(words(len(stream)) + stream), self.add(words(1, made))
        self.put(klass, words(self.symbol(name), 24, pool, *arrays))
        return klass, made

    def blob(self, code: bytes, header_size: int = 64, **values: int) -> int:
        """The address of its code."""
        blob = next(self.blobs)
        values |= {"name": self.text("stub"), "size": BLOCK - 8, "header_size": header_size}
        self.put(blob - 8, words(1) + self.pack("CodeBlob nmethod", code_offset=CODE, **values))
        self.put(blob + CODE, code)
        return blob + CODE

    def nmethod(self, outer: int, inner: int, callee: int) -> int:
        """Its call returns 10 bytes into its code."""
        code = b"\x55\x48\x83\xec\x20\xe8....\x48\x83\xc4\x20\x5d\x49\x3b\x67\x28\xc3"
        start = self.blob(b"", CODE)
        blob = start - CODE
        parts = {"metadata_offset": 200, "scopes_pcs_offset": 232, "dependencies_offset": 248}
        parts["scopes_data_offset"] = 216 if self.version < 25 else 248
        parts |= {"mutable_data": blob + 200, "immutable_data": blob, "immutable_data_size": 264}
        parts |= {"size": BLOCK - 8, "header_size": CODE, "code_offset": CODE, "stub_offset": 200}
        parts |= {"frame_size": FRAME // 8, "frame_complete_offset": 5, "compile_id": blob}
        self.put(
            blob, self.pack("CodeBlob nmethod", method=outer, verified_entry_point=start, **parts)
        )
        self.put(start, code.replace(b"....", struct.pack("<i", callee - start - 10)))
        scopes = self.numbers(0, 0, 1, 1, 1, 2, 3).ljust(16)
        self.put(blob + 200, words(outer, inner) + scopes + words(10, 4) + scopes)
        return start

    def describe_code(self, interpreter: int) -> None:
        segmap = self.add(bytes(range(BLOCK // SEGMENT)) * 5)
        heap = self.add(words(6, self.heap, self.heap + 5 * BLOCK, segmap))
        if self.version == 8:
            self.static("CodeCache::_heap", heap)
        else:
            self.static("CodeCache::_heaps", self.add(words(1, self.add(words(heap)))))
        self.static("AbstractInterpreter::_code", self.add(words(interpreter, 64)))
        version = 25 if self.version == 8 else self.version
        self.static("Abstract_VM_Version::_vm_major_version", version)

    def describe_continuations(self, enter: int) -> None:
        continuation, method = self.klass(
            "jdk/internal/vm/Continuation", "tail", method="enterSpecial"
        )
        self.put(method + 8, words(enter - CODE))
        chunk, _ = self.klass("jdk/internal/vm/StackChunk", "parent", "size", "sp", "bottom")
        classes = self.add(words(continuation, chunk, chunk))
        self.statics |= {
            KNOWN_CLASS % "Object": classes,
            KNOWN_CLASS % "MethodHandle": classes + 16,
        }
        self.static(
            "JVMFlag::flags", self.add(words(self.text("UseCompressedOops"), self.text("1")))
        )
        self.static("JVMFlag::numFlags", 2)
        self.static("CompressedOops::_base", 0)
        self.static("CompressedOops::_shift", 0)

    def finish(self, tls: int, ip: int, sp: int) -> bytes:
        fields = b""
        for name, place in (self.offsets | self.statics).items():
            owner, _, field = name.partition("::")
            fields += words(self.text(owner), self.text(field), name in self.statics, place)
        types = b"".join(words(self.text(name), size) for name, size in SIZES.items())
        tables = words(self.add(types + bytes(16)), 16, 0, 0, 0, 0, 0, 0, 8)
        tables += words(self.add(fields + bytes(32)), 32, 0, 8, 8, 16, 24, 24, 0)
        self.put(0, tables + words(tls, *[0] * 7, sp, *[0] * 8, ip))
        return bytes(self.image + bytes(-len(self.image) % 512))


def memory(version: int, start: str) -> bytes:
    jvm = Jvm(version)
    _, outer = jvm.klass("a/b/C")
    _, inner = jvm.klass("D$$Lambda$1+0x0ab")
    interpreter = jvm.blob(b"\x41\x5d")
    stub = jvm.blob(b"\x49\x8b\xa7\x18\0\0\0")  # the barrier, and after it the call stub
    compiled = jvm.nmethod(outer, inner, stub)
    jvm.describe_code(interpreter)
    jvm.static("StubRoutines::_call_stub_return_address", stub + 16)

    # A stub, a compiled frame, an interpreted one, enterSpecial() and the call stub.
    sp = jvm.add(bytes(320))
    bp, entry, last_bp = sp + 128, sp + 144, sp + 256
    bcp = struct.unpack_from("<Q", jvm.image, outer)[0] + SIZES["ConstMethod"] + 2
    jvm.put(sp, words(compiled + 10, 0, 0, 0, 0, bp, interpreter + 8))
    jvm.put(bp - 64, words(bcp, bcp, 0, 0, 0, outer, 0, entry, last_bp, stub + 16))
    jvm.put(last_bp + 8, words(NATIVE))
    if version == 25:
        jvm.describe_continuations(compiled)
        frozen = words(0, compiled + 10, *[0] * 6)
        chunk = jvm.add(struct.pack("<6I", 0, 0, 8, 2, 8, 0) + frozen)
        jvm.put(bp + 8, words(stub))
        jvm.put(entry + FRAME - 16, words(last_bp, stub + 16))
        jvm.put(entry + 16, words(jvm.add(words(chunk << 32))))
    tls = jvm.add(bytes(16))
    thread = jvm.add(words(jvm.add(words(tls)), 8, 0, entry, sp + 8, 0, 0))
    jvm.put(tls + 8, words(thread))
    jvm.static("Threads::_thread_list", thread)
    ip, below = {"stub": (stub + 8, 0), "native": (NATIVE, 0), "compiled": (compiled + 5, 8)}[start]
    return jvm.finish(tls, ip, sp + below)


def memories() -> Iterator[bytes]:
    for version in (8, 17, 25):
        for start in ("stub", "native", "compiled"):
            yield memory(version, start)
