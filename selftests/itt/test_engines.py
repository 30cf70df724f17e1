#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""ITT calls on each engine, in a guest."""

from itt import ittapi
from itt.case import counts, work
from lib import ktap
from lib.case import ENGINES, Case

LIBRARY = ktap.BUILD / "lib/sep/libsep-itt.so"


@ktap.thorough
class Engines(Case):
    @classmethod
    def setUpClass(cls):
        cls.options = {"add": [ittapi.annotated(), LIBRARY]}
        super().setUpClass()
        folder = '"$(dirname "$(readlink -f "$(command -v sep)")")/../lib/sep"'
        assert not cls.guest.run(f"mkdir -p {folder} && cp {LIBRARY.name} {folder}").status

    def test_edges_are_exact_to_the_sample(self):
        for engine in ENGINES:
            with self.subTest(engine):
                recording = self.collect(f"-engine {engine} -sp -- ./annotated windows 600")
                self.assertEqual(list(work(recording)), ["wanted"])
                recording = self.collect(f"-engine {engine} -itt -- ./annotated nested 600")
                self.assertEqual(counts(recording)["inner"], counts(recording)["outer"])
                inner = work(recording)["in_inner"]
                self.assertEqual(work(recording, "-task", "inner"), {"in_inner": inner})

    def test_tasks_end_with_their_threads_and_programs(self):
        for engine in ENGINES:
            with self.subTest(engine):
                program = "./annotated family 0 ./annotated named_threads"
                recording = self.collect(f"-engine {engine} -itt -- {program}")
                wanted = {"parent": (1, 1), "child": (1, 0), "job": (2, 0)}
                self.assertEqual(counts(recording), wanted)
                self.assertNotIn("wanted", work(recording, "-task", "parent"))


if __name__ == "__main__":
    ktap.main()
