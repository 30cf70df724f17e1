#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The completion and the man pages against what they describe."""

import re
import unittest

from lab import product
from lab.host import ROOT, call
from lib import ktap

COMPLETE = """
    source "$0"
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
    _sep "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[@]}"
"""


def offered(tool: str, *words: str) -> set[str]:
    product.tools()
    script = ROOT / "scripts/package/completion.bash"
    return set(call("bash", "-c", COMPLETE, script, product.BUILD / "bin" / tool, *words).split())


def options(source: str) -> set[str]:
    """Those that the parser's table has."""
    rows = re.findall(
        r'\{ ("[a-zA-Z-]+"(?:, "[a-zA-Z-]+")?) \}', (ROOT / "user/cli" / source).read_text()
    )
    return {f"-{name}" for names in rows for name in re.findall("[a-zA-Z-]+", names)}


def page(name: str) -> str:
    return (ROOT / f"docs/man/{name}.scd").read_text().replace("\\", "")


class Completion(unittest.TestCase):
    def test_offers_exactly_what_is_parsed(self) -> None:
        self.assertEqual(offered("sep", ""), options("option_rows.h"))
        self.assertEqual(offered("sepreg", ""), options("sepreg.c"))

    def test_prefixes(self) -> None:
        self.assertEqual(offered("sep", "-start", "-target-p"), {"-target-pid", "-target-process"})
        self.assertEqual(offered("sep", "--eng"), {"--engine"})

    def test_values(self) -> None:
        engines = {"auto", "direct", "shared", "timer", "driverless"}
        self.assertEqual(offered("sep", "-start", "--engine", ""), engines)
        self.assertEqual(offered("sep", "-report", "hot"), {"hotspots"})
        self.assertEqual(offered("sep", "-report", "top"), {"top-down"})
        self.assertEqual(offered("sep", "-atype", "mem"), {"memory-access"})
        self.assertEqual(offered("sep", "-ec", "c") & {"cycles", "code"}, {"cycles"})
        self.assertLessEqual({"none", "fp"}, offered("sep", "-stacks", ""))
        self.assertLessEqual({"text", "csv", "json"}, offered("sep", "-format", ""))
        self.assertEqual(offered("sepreg", "-boot", ""), {"on", "off"})
        self.assertIn("root", offered("sepreg", "-i", "-g", "ro"))
        self.assertIn("true", offered("sep", "-start", "--", "tru"))

    def test_leaves_the_rest_to_bash(self) -> None:
        for words in (("-out", ""), ("-d", "-"), ("-report", "summary", ""), ("--", "ls", "-")):
            self.assertEqual(offered("sep", *words), set(), words)


class Pages(unittest.TestCase):
    def test_sep_has_exactly_the_options_of_the_table(self) -> None:
        in_bold = set(re.findall(r"\*(?:sep )?(-[a-zA-Z][a-z-]*)\*", page("sep.1")))
        self.assertEqual(in_bold - {"-opt", "-u"}, options("option_rows.h"))

    def test_sep_has_every_keyword(self) -> None:
        words = set(re.findall("[a-z][a-z-]+", page("sep.1")))
        for option in ("-report", "-export", "-atype", "-stacks", "-engine", "-format", "-sort"):
            self.assertTrue(set() < offered("sep", option, "") <= words, option)

    def test_sepreg_has_every_option(self) -> None:
        self.assertLessEqual(options("sepreg.c"), set(re.findall(r"\*(-\w+)", page("sepreg.8"))))

    def test_sepdrv_has_every_name_in_the_header(self) -> None:
        header = re.sub(r"(?s)/\*.*?\*/", "", (ROOT / "kernel/uapi/sepdrv.h").read_text())
        constants, words = set(re.findall(r"\bSEP_\w+", header)), r"[A-Za-z]\w*[A-Za-z0-9]"
        fields = set(re.findall(r"(\w+)(?:\[\w*\])?;", header))
        structures = set(re.findall(r"struct (\w+)", header))
        names = {name for name in constants | fields | structures if "reserved" not in name}
        self.assertEqual(names - set(re.findall(words, page("sepdrv.4"))), set())
        self.assertEqual(set(re.findall(r"SEP_\w*[A-Z]\b", page("sepdrv.4"))) - constants, set())


if __name__ == "__main__":
    ktap.main()
