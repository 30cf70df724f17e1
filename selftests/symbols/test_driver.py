#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The scenarios of test_changes.py, from the driver's own records of processes and mappings."""

import tempfile
from pathlib import Path

from lib import case, ktap
from lib.reports import Recording
from symbols import scenarios
from symbols.lookup import build
from tb7 import spec
from tb7.crafted import metadata, samples

CONFIGURE = "for i in 1 2 3 4; do for p in alpha omega; do cp $p job; ./job 8; rm job; done; done"


class Driver(case.Case):
    @classmethod
    def setUpClass(cls) -> None:
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        programs = [scenarios.spinner(folder, name, "-static") for name in ("alpha", "omega")]
        programs.append(build(folder / "init", scenarios.INIT, "-static"))
        programs += scenarios.mover(folder)
        # Without icount, a busy host can take all of a scenario's 40 ms.
        cls.options = {"add": programs, "icount": True}
        super().setUpClass()

    def play(self, script: str, options: str = "") -> Recording:
        self.guest.write("scenario", script)
        recording = self.collect(f"-engine timer {options} -- sh -e scenario")
        self.assertEqual(recording.summary["engine"], "timer")
        counts = scenarios.spun(recording, "alpha", "omega")
        self.assertEqual(set(counts), {("alpha", "alpha"), ("omega", "omega")})
        return recording

    def unnamed(self, recording: Recording) -> list[dict[str, str]]:
        rows = recording.samples_in("[unknown]")
        return [row for row in rows if row["comm"] in ("alpha", "omega") and scenarios.is_user(row)]

    def test_container(self) -> None:
        self.play(scenarios.CONTAINER)

    def test_removed_as_soon_as_they_have_run(self) -> None:
        self.assertEqual(self.unnamed(self.play(CONFIGURE)), [])

    @ktap.thorough
    def test_the_same_system_wide(self) -> None:
        self.assertEqual(self.unnamed(self.play(CONFIGURE, "-a")), [])

    def test_run_twice_and_written_over(self) -> None:
        script = "cp alpha job; ./job 20; ./job 20; cat omega >job; ./job 20; cat alpha >job"
        self.assertEqual(self.unnamed(self.play(script)), [])

    def test_moved_text_of_a_program_that_ends_at_once(self) -> None:
        self.assertEqual(self.unnamed(self.play("./mover same true true; ./omega 20")), [])

    def test_deleted(self) -> None:
        self.play(scenarios.DELETED)

    @ktap.thorough
    def test_ambiguous_kernel_symbols_with_and_without_addresses(self) -> None:
        # The whole list takes an emulator so long that sep would do without it.
        self.sh("grep -w -C 8 s_show /proc/kallsyms >shown", timeout=300)
        self.sh("sed 's/^[0-9a-f]* /0000000000000000 /' shown >hidden; mkdir -p whole")
        self.sh("mount -t proc none whole")
        labels = []
        for listing in ("shown", "hidden"):
            self.sh(f"mount --bind {listing} /proc/kallsyms")
            recording = self.collect("-engine timer -stacks fp -- head -c 500000 whole/kallsyms")
            self.sh("umount /proc/kallsyms")
            names = [row["function"] for row in recording.rows("hotspots")]
            labels += [name for name in names if name.startswith("s_show")]
        self.assertEqual(len(labels), 2)
        self.assertEqual(labels[0], labels[1])
        self.assertRegex(labels[0], r"^s_show \(after \w+")

    @ktap.thorough
    def test_a_kernel_modules_function_gains_its_other_names(self) -> None:
        self.sh("grep -F '[sepdrv]' /proc/kallsyms | grep -w device_ioctl >shown", timeout=300)
        self.sh("sed s/device_ioctl/the_same/ shown >more; cat more >>shown")
        data = self.guest.run("cat shown").stdout
        self.assertEqual(len(data.splitlines()), 2)
        start = int(data.split()[0], 16)
        boot_id = self.sh("cat /proc/sys/kernel/random/boot_id").stdout.strip().encode()
        symbol = {
            "module": 1,
            "start": start,
            "size": 8,
            "name": b"device_ioctl",
            "owner": b"sepdrv",
        }
        self.guest.write(
            "made.tb7",
            spec.HEAD
            + metadata("run", {"boot_id": boot_id})
            + metadata("events", {})
            + metadata("modules", {"kind": 7, "path": b"[sepdrv]"})
            + metadata("locations", {"module": 1, "offset": start})
            + metadata("symbols", symbol)
            + samples({"location": 1}),
        )
        script = "mount --bind shown /proc/kallsyms; sep -report hotspots made"
        self.assertIn("device_ioctl | the_same", self.sh(f"unshare -m sh -c '{script}'").stdout)

    def test_short_lived_children(self) -> None:
        self.assertGreaterEqual(
            scenarios.share_with_module(self.play(scenarios.children(10)))[1], 0.99
        )


ktap.main()
