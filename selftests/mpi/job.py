# SPDX-License-Identifier: GPL-2.0
"""What the suites that collect ranks share."""

import json
from typing import Any

from lib import local


class Case(local.Case):
    def report(self, *words: str) -> Any:
        return json.loads(self.sep("-report", *words, "-format", "json").stdout)

    def ranks(self, *words: str) -> list[int]:
        return [row["rank"] for row in self.report("ranks", *words)["ranks"]]

    def results(self) -> list[str]:
        return sorted(str(path.relative_to(self.folder)) for path in self.folder.rglob("*.tb7*"))
