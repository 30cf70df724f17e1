#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The pages' links, in the sources and once installed, and the table of notices."""

import os
import re

from lab.host import ROOT, call
from lib import ktap, local


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Docs(local.Case):
    def check_links(self, pages):
        checked = 0
        for page in pages:
            for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / (path or page.name)
                self.assertTrue(target.is_file(), f"{page.name} links to {path}")
                if anchor:
                    self.assertIn(anchor, anchors(target), f"{page.name} links to {path}")
                checked += 1
        self.assertGreater(checked, len(pages))

    def test_links_in_the_sources(self):
        self.check_links([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])

    def test_links_once_installed(self):
        settings = [f"BUILD={os.environ.get('BUILD', 'build')}", "KDIR=/nonexistent"]
        call("make", "install", f"PREFIX={self.folder}", *settings, cwd=ROOT)
        installed = self.folder / "share/doc/sep"
        self.assertIn("](install.md)", (installed / "README.md").read_text())
        self.check_links(list(installed.glob("*.md")))
        for page in ROOT.glob("docs/man/*.scd"):
            for name in re.findall(r"([\w-]+\.md)_", page.read_text()):
                self.assertTrue((installed / name.lstrip("_")).is_file(), f"{page.name}: {name}")

    def test_files_that_the_pages_name_exist(self):
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
            text = page.read_text()
            for name in re.findall(r"`((?:user|kernel|selftests|scripts)/[\w./-]*)", text):
                self.assertTrue(list(ROOT.glob(f"{name}*")), f"{page.name}: {name}")

    def test_the_table_has_exactly_the_notices_of_the_code(self):
        code = "".join(path.read_text() for path in ROOT.glob("user/**/*.c"))
        raised = set(re.findall(r'(?:notice|warn)\([^";{]*"([a-z_]+)",', code))
        listed = re.findall(r"^\| `(\w+)`", (ROOT / "docs/notices.md").read_text(), re.MULTILINE)
        self.assertEqual(raised - set(listed), set())
        self.assertEqual([name for name in listed if f'"{name}"' not in code], [])


ktap.main()
