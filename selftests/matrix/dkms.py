# SPDX-License-Identifier: GPL-2.0
"""The driver as DKMS builds it, in a root of the Debian release that has the kernel."""

import shutil
import unittest
from pathlib import Path

from lab import product
from lab.host import ROOT
from lab.kernel import Kernel
from package.root import VERSION, Root

PACKAGE = f"sep/{VERSION}"


def add(root: Root) -> None:
    root.put([ROOT / name for name in ("dkms.conf", "Kbuild", "VERSION", "kernel")], "/srv/sep")
    root.check("dkms add /srv/sep; rm -r /srv/sep")


def installed(root: Root) -> list[Path]:
    return list(root.path.glob(f"lib/modules/{root.kernel.release}/**/sepdrv.ko*"))


def build(case: unittest.TestCase, series: str) -> Path:
    """Adds, builds without a warning, installs and removes. Returns a copy of the module."""
    with Root(Kernel(series)) as root:
        release = root.kernel.release
        root.install_headers()
        add(root)
        log = f"/var/lib/dkms/{PACKAGE}"
        output = root.check(f"""
            KBUILD_EXTRA_WARN=1 dkms build {PACKAGE} -k {release} >&2 ||
                {{ cat {log}/build/make.log; false; }}
            cat {log}/{release}/*/log/make.log
        """)
        case.assertIn("sepdrv.ko", output)
        case.assertEqual([line for line in output.splitlines() if "warning" in line.lower()], [])

        root.check(f"dkms install {PACKAGE} -k {release}; modinfo -k {release} sepdrv")
        (module,) = installed(root)
        copy = product.BUILD / "matrix" / series / module.name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(module, copy)

        root.check(f"dkms remove {PACKAGE} --all")
        case.assertEqual((installed(root), root.check("dkms status")), ([], ""))
    return copy
