#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Each layout agrees with its version's own headers, and any other build gets a reason."""

import re
import struct
import subprocess

from lib import ktap
from runtimes import pythons
from runtimes.fetch import from_debian
from runtimes.pythons import ask, is_script

ALWAYS = {
    "layout.interpreters": "_PyRuntimeState, interpreters.head",
    "layout.interp_next": "PyInterpreterState, next",
    "layout.thread_prev": "PyThreadState, prev",
    "layout.thread_next": "PyThreadState, next",
    "layout.thread_interp": "PyThreadState, interp",
    "layout.thread_id": "PyThreadState, thread_id",
    "layout.code_file": "PyCodeObject, co_filename",
    "layout.code_first_line": "PyCodeObject, co_firstlineno",
    "layout.object_size": "PyVarObject, ob_size",
    "layout.bytes_data": "PyBytesObject, ob_sval",
    "layout.text_length": "PyASCIIObject, length",
    "layout.text_state": "PyASCIIObject, state",
    "layout.text_compact": "PyUnicodeObject, data",
    "layout.text_ascii": "PyCompactUnicodeObject, utf8_length",
    "object_type": "PyObject, ob_type",
    "type_name": "PyTypeObject, tp_name",
    "type_flags": "PyTypeObject, tp_flags",
}
# A member of the layout, the first and the last minor version, and what it is there
MEMBERS = (
    ("holder", 9, 11, "_PyRuntimeState, ceval.gil.last_holder"),
    ("interp_holder", 12, 14, "PyInterpreterState, _gil.last_holder"),
    ("interp_threads", 9, 10, "PyInterpreterState, tstate_head"),
    ("interp_threads", 11, 14, "PyInterpreterState, threads.head"),
    ("thread_frame", 9, 10, "PyThreadState, frame"),
    ("thread_frame", 13, 14, "PyThreadState, current_frame"),
    ("thread_cframe", 10, 12, "PyThreadState, cframe"),
    ("cframe_frame", 11, 12, "_PyCFrame, current_frame"),
    ("cframe_previous", 11, 11, "_PyCFrame, previous"),
    ("frame_previous", 9, 10, "PyFrameObject, f_back"),
    ("frame_previous", 11, 14, "_PyInterpreterFrame, previous"),
    ("frame_code", 9, 10, "PyFrameObject, f_code"),
    ("frame_code", 11, 12, "_PyInterpreterFrame, f_code"),
    ("frame_code", 13, 14, "_PyInterpreterFrame, f_executable"),
    ("frame_instruction", 9, 10, "PyFrameObject, f_lasti"),
    ("frame_instruction", 11, 12, "_PyInterpreterFrame, prev_instr"),
    ("frame_instruction", 13, 14, "_PyInterpreterFrame, instr_ptr"),
    ("frame_generator", 9, 10, "PyFrameObject, f_gen"),
    ("frame_depth", 9, 9, "PyFrameObject, f_stacktop"),
    ("frame_depth", 10, 10, "PyFrameObject, f_stackdepth"),
    ("frame_owner", 12, 14, "_PyInterpreterFrame, owner"),
    ("code_name", 9, 10, "PyCodeObject, co_name"),
    ("code_name", 11, 14, "PyCodeObject, co_qualname"),
    ("code_table", 9, 9, "PyCodeObject, co_lnotab"),
    ("code_table", 10, 14, "PyCodeObject, co_linetable"),
    ("code_instructions", 11, 14, "PyCodeObject, co_code_adaptive"),
)

PROBE = """
#define Py_BUILD_CORE 1
#define NDEBUG
#include <Python.h>
#include <frameobject.h>
#include <pycore_runtime.h>
#include <pycore_interp.h>
#if PY_MINOR_VERSION >= 14
#include <pycore_interpframe_structs.h>
#define ENTRY_OWNER FRAME_OWNED_BY_INTERPRETER
#elif PY_MINOR_VERSION >= 11
#include <pycore_frame.h>
#define ENTRY_OWNER FRAME_OWNED_BY_CSTACK
#endif
#include "runtime/cpython/layout.c"

#define SAME(ours, theirs) \\
    if ((ours) != (theirs)) printf(#ours " is %ld, not %ld\\n", (long)(ours), (long)(theirs))

int main(void)
{
    struct cpython_version v = { PY_MINOR_VERSION };
    PyASCIIObject text = { .state = { .kind = 1, .compact = 1, .ascii = 1 } };
    uint32_t state;

    if (v.minor < CPYTHON_DESCRIBED) {
        SAME(cpython_layout_from_table(&v), CODE_SIZE);
    } else {
        SAME(cpython_layout_from_offsets(&v, (uint64_t[CPYTHON_DEBUG_WORDS]){ WORDS }), 1);
    }
    memcpy(&state, &text.state, sizeof(state));
    SAME((1 | 8 | 16) << v.layout.text_kind_bit, state);
#if PY_MINOR_VERSION >= 12
    SAME(SEP_CPYTHON_OWNED_BY_C, ENTRY_OWNER);
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
    SAME(v.layout.frame_copy, offsetof(_PyInterpreterFrame, tlbc_index));
    SAME(v.layout.code_copies, offsetof(PyCodeObject, co_tlbc));
    SAME(8, offsetof(_PyCodeArray, entries));
#endif
"""


class Headers(pythons.Case):
    def assert_agrees(self, python):
        minor = int(ask(python, "sys.version_info[1]"))
        name = "python" + ask(python, "sysconfig.get_config_var('LDVERSION')")
        runtime = "(ctypes.c_uint64 * 96).in_dll(ctypes.pythonapi, '_PyRuntime')"
        words = ask(python, f"*{runtime}, sep='U,'")
        size = ask(python, "type(compile('', '', 'exec')).__basicsize__")
        members = ALWAYS | {
            f"layout.{ours}": theirs for ours, low, high, theirs in MEMBERS if low <= minor <= high
        }
        checks = "".join(f"SAME(v.{ours}, offsetof({it}));\n" for ours, it in members.items())
        (self.folder / "probe.c").write_text(PROBE + checks + "}\n")
        include = python.parents[1] / "include"
        folders = (include / name, include / name / "internal", ktap.ROOT / "user")
        folders += (ktap.ROOT / "kernel", ktap.ROOT / "kernel/uapi")
        flags = ("-w", f"-DWORDS={words}U", f"-DCODE_SIZE={size}", "-idirafter", include)
        argv = ("gcc", "-O1", *flags, *(f"-I{folder}" for folder in folders), "probe.c")
        subprocess.run(argv, cwd=self.folder, check=True)
        self.assertEqual(subprocess.check_output(self.folder / "a.out", text=True), "", python)

    def test_debian(self):
        for python in pythons.bullseye, pythons.bookworm, pythons.trixie:
            self.assert_agrees(python())

    @ktap.thorough
    def test_the_first_and_the_latest_release_of_each_version(self):
        versions = [f"3.{minor}{patch}" for minor in range(9, 15) for patch in (".0", "")]
        for version in *versions, "3.13t", "3.14t":
            with self.subTest(version):
                self.assert_agrees(pythons.conda(version))


class Refusals(pythons.Case):
    def assert_refused(self, reason, *argv):
        recording = self.sample("-g", "--", *argv, "-c", "sum(range(3000000))")
        notice = recording.notices["script_names"]
        self.assertEqual(notice, f"Python shows only its native frames, because {reason}.")
        stacks = [row["stack"] for row in recording.rows("samples")]
        frames = [frame for stack in stacks for frame in stack]
        self.assertIn("_PyEval_EvalFrameDefault", {frame["function"] for frame in frames})
        self.assertFalse([frame for frame in frames if is_script(frame["module"])])

    def patched(self, python, change):
        """The command for a copy of PYTHON whose bytes have been through CHANGE."""
        copy = self.folder / python.name
        copy.write_bytes(change(python.read_bytes()))
        copy.chmod(0o755)
        return "env", f"PYTHONHOME={python.parents[1]}", copy

    def with_version(self, number):
        python = pythons.bookworm()
        said = subprocess.check_output(("objdump", "-TF", python), text=True)
        address = int(re.search(r"^(\w+) .* Py_Version$", said, re.M)[1], 16)
        at = address - 0x400000  # it is not position-independent

        def change(data):
            self.assertEqual(data[at + 2 : at + 4], bytes((11, 3)))
            return data[:at] + struct.pack("<I", number) + data[at + 4 :]

        return self.patched(python, change)

    def test_a_later_version(self):
        reason = "sep knows Python 3.9 to 3.14, and this is 3.15"
        self.assert_refused(reason, *self.with_version(0x030F00F0))

    def test_a_pre_release(self):
        reason = "sep does not know pre-releases of Python 3.11"
        self.assert_refused(reason, *self.with_version(0x030B00B1))

    def test_one_that_ended_before_the_collector_looked(self):
        unseen = ("sh", "-c", 'kill -STOP $PPID; "$@"; kill -CONT $PPID', "sh")
        reason = "sep knows Python 3.9 to 3.14, and this is 3.15"
        self.assert_refused(reason, *unseen, *self.with_version(0x030F00F0))

    def test_objects_of_another_size(self):
        reason = "this build of Python 3.12 has a layout that sep does not know"
        self.assert_refused(reason, *self.with_version(0x030C00F0))

    def test_no_debug_offsets(self):
        argv = self.patched(pythons.trixie(), lambda data: data.replace(b"xdebugpy", b"whatever"))
        self.assert_refused("this build of Python 3.13 has a layout that sep does not know", *argv)

    @ktap.thorough
    def test_an_earlier_version(self):
        self.assert_refused("sep knows Python 3.9 to 3.14, and this is 3.8", pythons.conda("3.8"))

    @ktap.thorough
    def test_a_debug_build(self):
        python = from_debian("bookworm", "python3.11-dbg") / "usr/bin/python3.11d"
        self.assert_refused("sep does not know debug builds of Python 3.11", python)


if __name__ == "__main__":
    ktap.main()
