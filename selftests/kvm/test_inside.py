#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Every engine inside a KVM guest, on Linux's virtual PMU, with phases of different IPC.

KVM delays the interrupt of a counter that is rewritten while it runs. One event can then be
sampled only at the other's interrupts, which gives both the same shares.
"""

from collections import Counter

from kvm.case import Case
from lib import ktap
from lib.chance import Periodic

ROUNDS = 3_000_000
RUN = f"./shapes {ROUNDS} straight jumping jumping jumping jumping"
KNOWN = {
    "cycles": {"straight": 40 * ROUNDS, "jumping": 4 * 28 * ROUNDS},
    "instructions": {"straight": 38 * ROUNDS, "jumping": 4 * 10 * ROUNDS},
}
PERIOD = 2_000_003
EVENTS = ",".join(f"{event}:sa={PERIOD}" for event in KNOWN)
SCOPES = ("", "-system-wide")


def percent_straight(amounts):
    return 100 * amounts["straight"] / (amounts["straight"] + amounts["jumping"])


@ktap.thorough
class Inside(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.counted, cls.sampled = {}, {event: Counter() for event in KNOWN}
        for row in cls.perf(f"stat -x, --log-fd 1 -e cycles,instructions,task-clock {RUN}"):
            count, _, event, *_ = row.split(",")
            cls.counted[event] = float(count)
        # With kernel code counted, perf's own samples can suffer from that delay.
        events = f"-e cycles:u,instructions:u -c {PERIOD}"
        cls.perf(f"record -o perf.data -qBN --no-bpf-event {events} {RUN}")
        for row in cls.perf("script -i perf.data -F event,ip,sym"):
            event, _, function = row.split()
            cls.sampled[event.partition(":")[0]][function] += 1

    @classmethod
    def perf(cls, arguments):
        # It would spend most of its time reading the kernel's symbols.
        hide = "head /proc/kallsyms >few; mount --bind few /proc/kallsyms"
        result = cls.guest.run(f"unshare -m sh -c '{hide}; perf {arguments}'", 300)
        assert result.status == 0, result.stderr
        return result.stdout.splitlines()

    def sample(self, engine, arguments):
        self.sh(f"sep -start -out r -engine {engine} {arguments} -- {RUN}", timeout=300)
        recording = self.recording()
        self.assertEqual(recording.summary["engine"], engine)
        self.assertEqual(recording.summary["throttles"], 0)
        # An interrupt can be on its way for each event when sampling stops.
        self.assertLessEqual(recording.summary["lost"], len(KNOWN))
        return recording

    def assert_near(self, value, expected, share, what):
        self.assertAlmostEqual(value, expected, delta=share * expected, msg=what)

    def assert_same_share(self, samples, reference, what):
        straight, total = samples["straight"], samples["straight"] + samples["jumping"]
        self.assert_share(straight, total, percent_straight(reference), 4, 2, edges=2, msg=what)

    def check_events(self, engine):
        for scope in SCOPES:
            with self.subTest(scope=scope):
                recording = self.sample(engine, f"{scope} -ec {EVENTS}")
                rows = {row["function"]: row["by_event"] for row in recording.rows("hotspots")}
                for index, (event, known) in enumerate(KNOWN.items()):
                    samples = {function: rows[function][index] for function in known}
                    for reference in (known, self.sampled[event]):
                        self.assert_same_share(samples, reference, (event, rows))
                    for function, count in known.items():
                        model = Periodic(count / PERIOD)
                        self.assert_count(samples[function], model, 0.1 * model.mean, 3, rows)
                    row = recording.summary["events"][index]
                    for count in (row["count"], row["samples"] * row["period"]):
                        self.assert_near(count, self.counted[event], 0.15, row)

    def check_clock(self, engine):
        for scope in SCOPES:
            with self.subTest(scope=scope):
                recording = self.sample(engine, f"{scope} -ec cpu-clock")
                samples = recording.functions
                self.assert_same_share(samples, KNOWN["instructions"], samples)
                nanoseconds = recording.summary["events"][0]["period"]
                nanoseconds *= samples["straight"] + samples["jumping"]
                self.assert_near(nanoseconds / 1e6, self.counted["task-clock"], 0.15, samples)

    def test_perf_finds_the_known_shape(self):
        for event, known in KNOWN.items():
            self.assert_near(self.counted[event], sum(known.values()), 0.05, event)
            for function, count in known.items():
                self.assert_near(self.sampled[event][function] * PERIOD, count, 0.05, event)

    def test_direct(self):
        self.check_events("direct")

    def test_shared(self):
        self.check_events("shared")

    def test_driverless(self):
        self.check_events("driverless")

    def test_timer(self):
        self.check_clock("timer")

    def test_auto_takes_the_pmu(self):
        summary = self.collect("-system-wide -- ./shapes 300000 straight").summary
        self.assertEqual(summary["engine"], "direct")
        self.assertEqual([row["name"] for row in summary["events"]], list(KNOWN))


ktap.main()
