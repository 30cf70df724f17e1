# SPDX-License-Identifier: GPL-2.0
"""Parses perf's metric expressions, whose grammar is tools/perf/util/expr.y in Linux."""

from __future__ import annotations

import re
from typing import NamedTuple

TOKEN = re.compile(r"#[\w.\-]+|(?:\d+\.?\d*|\.\d+)e-\d+|(?:\\[-,=]|[\w.:@?])+|[-|^&<>+*/%(),]")
NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)(e-?\d+)?|NaN")

# From the loosest to the tightest. Each binds to the left.
LEVELS = (("|",), ("^",), ("&",), ("<", ">"), ("+", "-"), ("*", "/", "%"))
OF_VALUES = ("min", "max", "d_ratio")
OF_NAMES = ("has_event", "source_count", "aggr_nr", "strcmp_cpuid_str")


class Tree(NamedTuple):
    """The kind is an operator, a function, "if", "number", "literal" or "name"."""

    kind: str
    text: str = ""
    children: tuple[Tree, ...] = ()


class Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        # Like perf, this skips what is no token. Some formulas depend on that.
        self.tokens: list[str] = ["", *reversed(TOKEN.findall(text))]

    def accept(self, *wanted: str) -> str:
        return self.tokens.pop() if self.tokens[-1] in wanted else ""

    def expect(self, wanted: str) -> None:
        if self.tokens.pop() != wanted:
            raise ValueError(f"expected {wanted or 'the end'} in {self.text}")

    def conditional(self) -> Tree:
        value = self.binary()
        if not self.accept("if"):
            return value
        condition = self.binary()
        self.expect("else")
        return Tree("if", children=(condition, value, self.conditional()))

    def binary(self, level: int = 0) -> Tree:
        if level == len(LEVELS):
            return self.primary()
        tree = self.binary(level + 1)
        while operator := self.accept(*LEVELS[level]):
            tree = Tree(operator, children=(tree, self.binary(level + 1)))
        return tree

    def name(self) -> str:
        token = self.tokens.pop()
        if not re.match(r"[\w\\]", token):
            raise ValueError(f"expected a name in {self.text}")
        return token.replace("\\", "")

    def call(self, function: str) -> Tree:
        self.expect("(")
        if function in OF_NAMES:
            tree = Tree(function, self.name())
        else:
            first = self.binary()
            self.expect(",")
            tree = Tree(function, children=(first, self.binary()))
        self.expect(")")
        return tree

    def primary(self) -> Tree:
        if self.accept("-"):
            return Tree("-", children=(Tree("number", "0"), self.primary()))
        if self.accept("("):
            tree = self.conditional()
            self.expect(")")
            return tree
        if function := self.accept(*OF_VALUES, *OF_NAMES):
            return self.call(function)
        if self.tokens[-1].startswith("#"):
            return Tree("literal", self.tokens.pop()[1:].lower())
        if NUMBER.fullmatch(self.tokens[-1]):
            return Tree("number", self.tokens.pop())
        return Tree("name", self.name())


def parse(text: str) -> Tree:
    # Some files leave the "=" of a PMU's term unescaped, which perf's lexer would drop.
    parser = Parser(re.sub(r"(?<!\\)=", r"\\=", text))
    tree = parser.conditional()
    parser.expect("")
    return tree
