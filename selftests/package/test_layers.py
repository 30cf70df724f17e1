#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""scripts/check-layers, on small trees with one fault each."""

import subprocess

from lib import ktap, local

SOUND = {
    "docs/architecture.md": "## Layers\n| `low/` | |\n| `high/` | |\n## More\n| `other/` | |\n",
    "user/low/a.c": '#include "uapi/sepdrv.h"\nint a_get(void)\n{\n\treturn 1; /* c_get() */\n}\n',
    "user/high/b.c": '#include "low/a.h"\nint b_get(void)\n{\n\treturn a_get() + x->c_get;\n}\n',
    "user/high/deep/c.c": '#include "high/b.h"\nint c_get(void)\n{\n\treturn b_get();\n}\n',
}


class Layers(local.Case):
    def faults(self, added):
        for name in SOUND | added:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(SOUND.get(name, "") + added.get(name, ""))
        command = [ktap.ROOT / "scripts/check-layers", self.folder]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual((done.returncode, done.stderr), (bool(done.stdout), ""))
        return done.stdout

    def test_a_sound_tree(self):
        self.assertEqual(self.faults({}), "")

    def test_an_include_that_runs_back(self):
        for header in ("high/b.h", "low/../high/b.h"):
            faults = self.faults({"user/low/a.h": f'#include "{header}"\n'})
            self.assertIn(f"user/low/a.h: includes {header}", faults)

    def test_a_folder_without_a_layer(self):
        self.assertIn("user/other/d.c: its folder", self.faults({"user/other/d.c": "\n"}))

    def test_a_loop_through_three_files(self):
        faults = self.faults({"user/low/a.c": "static void *callback = c_get;\n"})
        self.assertIn("user/low/a.c uses c_get of user/high/deep/c.c", faults)
        self.assertIn("user/high/b.c uses a_get of user/low/a.c", faults)

    def test_a_loop_in_the_kernel(self):
        files = {f"kernel/{a}.c": f"void {a}(void)\n{{\n\t{b}();\n}}\n" for a, b in ("xy", "yx")}
        self.assertIn("kernel/x.c uses y of kernel/y.c", self.faults(files))

    def test_a_loop_through_a_variable(self):
        for variable in ("int *x_set;", "int x_set[2] = {};", "DEFINE_PER_CPU(struct y *, x_set);"):
            files = {
                "kernel/x.c": f"{variable}\nvoid x(void)\n{{\n\ty();\n}}\n",
                "kernel/y.c": "void y(void)\n{\n\tuse(&x_set);\n}\n",
            }
            self.assertIn("kernel/y.c uses x_set of kernel/x.c", self.faults(files))


ktap.main()
