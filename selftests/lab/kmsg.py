# SPDX-License-Identifier: GPL-2.0
"""Reads the kernel's log, and knows which lines mean trouble."""

import re

OVERRUN = "lab: the kernel's log overflowed, and lines of it were lost"

# The first line of each kind of report
_TROUBLE = re.compile(
    "|".join(
        [
            r"^(watchdog: |\[ )?(WARNING|BUG|Oops|UBSAN): ",
            r"^kernel BUG at ",
            r"^Kernel panic",
            r"^unchecked MSR access error",
            r"NMI received for unknown reason",
            r"^NMI: (PCI system|IOCK) error",
            r"Watchdog detected hard LOCKUP",
            r"^rcu: INFO: .* stall",
            r"^INFO: task .* blocked for more than",
            r"^kmemleak: \d+ new suspected",
            re.escape(OVERRUN),
        ]
    )
)


def lines(records: bytes) -> list[str]:
    """The text of /dev/kmsg's records, without their stamps and properties."""
    texts = re.findall(rb"^\d+,[^;]*;(.*\n)", records, re.MULTILINE)
    text = re.sub(rb"\\x(..)", lambda code: bytes([int(code[1], 16)]), b"".join(texts))
    return text.decode(errors="surrogateescape").split("\n")[:-1]


def _is_fair_server(report: list[str]) -> bool:
    """Linux 6.12 takes its own fair server for a task that was left on a dying CPU."""
    tasks = re.findall(r"^\tpid: \d+, name: (\w+)", "\n".join(report), re.MULTILINE)
    return " sched_cpu_dying+" in report[0] and tasks == ["migration"]


def trouble(log: list[str], allow: str | re.Pattern[str] | None) -> str | None:
    """The first report whose first line ALLOW does not match, with the lines around it."""
    for number, line in enumerate(log):
        if not _TROUBLE.search(line) or (allow and re.search(allow, line)):
            continue
        if not _is_fair_server(log[number : number + 80]):
            return "\n".join(log[max(0, number - 3) : number + 80])
    return None
