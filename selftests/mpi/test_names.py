#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Ranks and the names of their files, with a launcher's variables standing in for it."""

import json
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

from lib import ktap
from lib.local import SPLIT
from mpi.job import Case
from tb7 import spec
from tb7.crafted import Shape

# Naming the kernel's functions would take most of the time.
START = ("-start", "-engine", "driverless", "-ec", "cpu-clock:u")
# Long enough for samples on any machine
BRIEF = ("-freq", "10000", "--", "sh", "-c", "i=0; while [ $i -lt 3000 ]; do i=$((i+1)); done")
BATCH = {"SLURM_JOB_ID": "7", "SLURM_PROCID": "0", "SLURM_NTASKS": "8"}


def srun(rank, size, step=0):
    variables = {"SLURM_PROCID": rank, "SLURM_STEP_NUM_TASKS": size, "SLURM_STEP_ID": step}
    return BATCH | {name: str(value) for name, value in variables.items()}


def advised(said):
    """The arguments of the report that rank 0 suggests."""
    return shlex.split(said.partition("For the whole job: sep -report ranks")[2].split("\n")[0])


class Names(Case):
    def job(self, size, *words, step=0, ranks=None):
        """What each rank has printed. They start at once."""
        runs = [
            self.spawn(ktap.SEP, *START, *words, *BRIEF, env=os.environ | srun(rank, size, step))
            for rank in ranks or range(size)
        ]
        said = [run.communicate()[1] for run in runs]
        self.assertEqual([run.returncode for run in runs], [0] * len(runs), said)
        return said

    def recorded(self, variables):
        words = ("-q", "-no-auto-finalize", "-out", "r.%h.%p", "--", "true")
        self.sep(*START, *words, env=os.environ | variables)
        (path,) = self.folder.iterdir()
        run = spec.File(path.read_bytes()).tables["run"][0]
        path.unlink()
        return (run["rank"] - 1, run["job_size"]) if run["rank"] else None

    def test_the_innermost_launcher_gives_the_rank(self):
        daemon = srun(1, 2) | {"PMIX_RANK": "1", "PMIX_NAMESPACE": "slurm.pmix.7.0"}
        for variables, expected in (
            (BATCH, None),
            (srun(0, 8, 0xFFFFFFFA), None),
            (daemon, (1, 2)),
            (daemon | {"OMPI_COMM_WORLD_RANK": "5", "OMPI_COMM_WORLD_SIZE": "6"}, (5, 6)),
            (daemon | {"PMI_RANK": "3", "PMI_SIZE": "4", "MPI_LOCALRANKID": "0"}, (3, 4)),
            ({"PMI_RANK": "3", "PMI_SIZE": "2"}, (3, 0)),
            ({"PMI_RANK": "../x"}, None),
        ):
            self.assertEqual(self.recorded(variables), expected, variables)

    @ktap.thorough
    def test_the_collector_keeps_nothing_of_an_environment(self):
        """Its confined children, which parse anyone's binaries, get a copy of its memory."""
        mark = os.urandom(16).hex()
        variables = {f"V{i}": mark * 1000 for i in range(3)} | srun(1, 2)
        target = self.spawn("/bin/sh", "-c", "while :; do :; done", env=variables)
        collector = self.spawn(ktap.SEP, *START, "-out", "r", "-target-pid", str(target.pid))
        self.wait_for_control(self.folder / "r.tb7")
        report = (ktap.SEP, "-report", "ranks", self.folder / "r.tb7")
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.wait_for(lambda: not subprocess.call(report, **quiet))
        target.send_signal(signal.SIGSTOP)
        process = Path(f"/proc/{collector.pid}")
        maps = (process / "maps").read_text()
        with (process / "mem").open("rb", buffering=0) as memory:
            for start, end in re.findall(r"^(\w+)-(\w+) .*\[heap]", maps, re.MULTILINE):
                heap = os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16))
                self.assertEqual(heap.count(mark.encode()), 0)

    def check_two_jobs(self, words, named, kept):
        """The second lacks a rank that the first had."""
        self.job(2, *words)
        self.assertEqual(self.ranks(*named), [0, 1])
        self.job(2, *words, step=1, ranks=[0])
        for given in {(), named}:
            done = self.sep("-report", "ranks", *given, "-format", "json")
            (job,) = json.loads(done.stdout)["job"]
            self.assertEqual((job["job"], job["missing"]), ("7.1", "1"))
            self.assertNotIn("several", done.stderr)
        self.assertEqual(len(self.results()), 3)
        self.assertRegex(" ".join(self.results()), kept)

    def test_a_second_job_is_read_alone_without_a_name(self):
        self.check_two_jobs((), (), r"sep\.7\.0\.rank\.1\.tb7")

    def test_a_second_job_is_read_alone_in_a_folder(self):
        self.check_two_jobs(("-r", "dir"), ("-r", "dir"), r"dir/rank\.0\.tb7\.old dir/rank\.1\.tb7")

    def test_a_second_job_is_read_alone_by_a_pattern(self):
        self.check_two_jobs(("-out", "j%r.x"), ("j%r.x",), r"j1\.x\.tb7")

    @ktap.thorough
    def test_a_second_job_is_read_alone_by_a_name(self):
        self.check_two_jobs(("-out", "same"), ("same",), r"same\.rank\.1\.tb7")

    @ktap.thorough
    def test_a_second_job_is_read_alone_in_numbered_folders(self):
        self.check_two_jobs(("-r", "n@@"), ("-r", "n@@"), r"n0[01]/rank\.1\.tb7")

    def test_a_name_that_ends_in_the_rank_is_kept(self):
        self.job(2, "-out", "run1")
        self.assertEqual(self.results(), ["run1.rank.0.tb7", "run1.tb7"])
        self.assertEqual(self.ranks("run1"), [0, 1])
        self.assertEqual(self.ranks("run1.tb7"), [1])
        self.assertIn("give 'run1'", self.sep("-report", "modules", "run1.tb7").stderr)
        for files in self.results(), ["run1.rank.0.tb7"]:
            self.assertNotIn("job of that name", self.sep("-report", "modules", *files).stderr)

    def test_an_older_result_of_the_jobs_name_is_not_taken_for_it(self):
        (self.folder / "run.tb7").write_bytes(Shape().data())
        os.utime(self.folder / "run.tb7", (0, 0))
        self.job(2, "-out", "run.tb7")
        self.assertIn("give 'run'", self.sep("-report", "summary", "run.tb7").stderr)
        self.assertEqual(self.ranks("run"), [0, 1])

    def test_a_job_of_one_has_the_usual_names(self):
        self.job(1)
        self.job(1, "-r", "dir")
        self.assertEqual(self.results(), ["dir/result.tb7", "sep001.tb7"])

    @ktap.thorough
    def test_a_second_collection_in_each_rank_is_kept_apart(self):
        self.job(2)
        self.job(2)
        self.assertEqual(len(self.results()), 4)
        later = self.report("summary", "sep.7.0-1")["samples"]
        self.assertEqual(self.report("summary")["samples"], later)

    def test_rank_0_speaks_for_all(self):
        first, other = self.job(2, "-r", "a/b")
        self.assertEqual(other, "")
        self.assertEqual(self.ranks(*advised(first)), [0, 1])

    def test_the_advised_command_reads_the_whole_job(self):
        (self.folder / "a").mkdir()
        for step, words in enumerate((("-out", "a/run1.tb7"), ("-r", "a/n@@"))):
            first, _ = self.job(2, *words, step=step)
            self.assertEqual(self.ranks(*advised(first)), [0, 1], first)

    @ktap.thorough
    def test_the_advised_command_reads_other_hosts_and_a_scripts_names(self):
        first, _ = self.job(2, "-r", "a/b", "-trace-mpi")
        (path,) = self.folder.glob("a/b.*/rank.1.tb7")
        (self.folder / "a/b.other").mkdir()
        path.rename(self.folder / "a/b.other" / path.name)
        self.assertEqual(self.ranks(*advised(first)), [0, 1], first)
        said = [self.job(2, "-out", f"a/x.{rank}", step=1, ranks=[rank])[0] for rank in (0, 1)]
        self.assertEqual(self.ranks(*advised(said[0])), [0, 1], said)

    def test_percent_r_needs_a_job(self):
        done = self.sep(*START, "-out", "a%r", "--", "true", status=2, env=os.environ | BATCH)
        self.assertIn("no rank of a job", done.stderr)
        self.sep(*START, "-out", "a%%r", "--", "true")
        self.assertEqual(self.results(), ["a%r.tb7"])

    def test_a_job_is_finalized_and_exported_whole(self):
        self.job(2, "-r", "dir", "-no-auto-finalize")
        self.assertEqual(self.sep("-finalize", "-r", "dir").stderr.count("added names"), 2)
        folded = self.sep("-export", "folded", "-r", "dir", "-rank", "1", "-out", "-").stdout
        total = sum(int(line.split()[-1]) for line in folded.splitlines())
        self.assertEqual(total, self.report("summary", "dir/rank.1")["samples"])

    def test_diff_takes_a_job_as_one_run(self):
        for name, count in (("a", 100), ("b", 150)):
            (self.folder / name).mkdir()
            for rank in range(3):
                shape = Shape(rank=rank + 1, job_size=3, job=name.encode(), target_pid=rank + 1)
                shape.sample("work", count * (rank + 1))
                (self.folder / name / f"rank.{rank}.tb7").write_bytes(shape.data())
        said = self.sep("-report", "diff", "-r", "a", "-r", "b").stdout
        self.assertRegex(said, r"0\.60* s.*0\.90* s")

    def test_a_rank_controls_its_own_collection(self):
        variables = [os.environ | srun(rank, 2) for rank in (0, 1)]
        words = (*START, "-r", "dir", "--", "cat")
        runs = [self.spawn(ktap.SEP, *words, env=env, stdin=subprocess.PIPE) for env in variables]
        for rank in (0, 1):
            self.wait_for_control(self.folder / f"dir/rank.{rank}.tb7")
        self.assertIn("rank.1.tb7", self.sep("-stop", "-r", "dir", env=variables[1]).stderr)
        self.assertIn("rank.0.tb7", self.sep("-stop", "-r", "dir").stderr)
        for run in runs:
            run.communicate()

    @ktap.thorough
    def test_a_flight_recorder_keeps_the_rank(self):
        words = (*START, "-ring-buffer", "0.1", "-out", "r", "--", SPLIT, "1s")
        self.sep(*words, env=os.environ | srun(1, 2))
        self.assertEqual({row["rank"] for row in self.report("processes")["rows"]}, {1})

    @ktap.thorough
    def test_64_start_at_once(self):
        for words in ((), ("-r", "a/b"), ("-out", "same")):
            self.setUp()
            self.job(64, *words)
            self.assertEqual(self.ranks(*words[1:]), list(range(64)))


if __name__ == "__main__":
    ktap.main()
