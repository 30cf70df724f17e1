#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""A program of known imbalance under Debian's Open MPI, MPICH and Slurm."""

import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from lab import debian
from lib import ktap
from lib.local import START
from mpi import openmpi
from mpi.job import Case
from tb7 import crafted

LIBRARIES = "usr/lib/x86_64-linux-gnu"
ROUNDS = 5
SEP = (str(ktap.SEP), *START)


class Launcher(Case):
    packages = ()

    @classmethod
    def setUpClass(cls):
        cls.root = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        if cls.packages:
            with debian.archive() as archive:
                archive.unpack(list(cls.packages), cls.root)
        cls.addClassCleanup(openmpi.rejoin, openmpi.isolate())
        libraries = cls.root / LIBRARIES
        cls.env = os.environ | openmpi.VARIABLES | {"TMPDIR": str(cls.root)}
        cls.env["PATH"] += f":{cls.root}/usr/bin"
        cls.env["LD_LIBRARY_PATH"] = f"{libraries}:{libraries}/slurm-wlm"
        openmpi.build(cls.root / "open-mpi", "-l:libmpi.so.40")
        if "libmpich12" in cls.packages:
            openmpi.build(cls.root / "mpich", "-DMPICH", f"-L{libraries}", "-l:libmpich.so.12")

    def program(self, name="open-mpi", microseconds=40000):
        return (str(self.root / name), str(ROUNDS), str(microseconds), "1")

    def launch(self, *argv):
        """By rank: its pid, and its own count of its CPU time outside MPI."""
        done = subprocess.run(
            argv,
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        self.said = done.stderr
        rows = re.findall(r"^(\d+) (\d+) (\d+\.\d+) ", done.stdout, re.MULTILINE)
        return {int(row[0]): (int(row[1]), float(row[2])) for row in rows}

    def check(self, truth, *words):
        found = self.report("ranks", *words)
        (job,) = found["job"]
        self.assertEqual((job["size"], job["missing"]), (len(truth), ""))
        self.assertEqual((job["straggler"], job["function"], job["balanced"]), (1, "extra", False))
        for row in found["ranks"]:
            # A virtual CPU that stalls has no samples, and MPI's start can pass for the program's.
            own = truth[row["rank"]][1]
            self.assertTrue(own / 3 < row["own"] < own + 0.2, (row, own))
        rows = self.report("processes", *words)["rows"]
        pids = {row["rank"]: row["pid"] for row in rows if row["comm"] in ("open-mpi", "mpich")}
        self.assertEqual(pids, {rank: pid for rank, (pid, _) in truth.items()})


class OpenMpi(Launcher):
    def test_a_collection_in_each_rank(self):
        self.check(self.launch("mpirun.openmpi", "-n", "3", *SEP, "--", *self.program()))
        self.assertEqual(len(self.results()), 3)
        self.assertEqual(self.said.count("wrote"), 1)

    def test_one_collection_of_mpirun_with_stacks(self):
        words = ("-g", "-out", "r", "--", "mpirun.openmpi", "-n", "2", *self.program())
        self.check(self.launch(*SEP, *words))
        self.assertIn("sep -report ranks r.tb7", self.said)
        data = (self.folder / "r.tb7").read_bytes()
        exact = crafted.report(data, "ranks")["ranks"]
        inferred = crafted.report(openmpi.without_stacks(data), "ranks")["ranks"]
        for row, guess in zip(exact, inferred, strict=True):
            words = ("-rank", str(row["rank"]))
            totals = {r["function"]: r["total"] for r in self.report("hotspots", *words)["rows"]}
            called = sum(total for name, total in totals.items() if name.startswith("PMPI_Bar"))
            self.assertGreaterEqual(round(1000 * row["mpi"]), called)
            self.assertGreaterEqual(round(1000 * row["own"]), totals["common"])
            self.assertAlmostEqual(guess["mpi"], row["mpi"], delta=0.15 + row["mpi"] / 10)

    @ktap.thorough
    def test_brief_ranks_and_two_jobs_in_one_collection(self):
        busy = "i=0; while [ $i -lt 9000 ]; do i=$((i+1)); done"
        mpirun = shlex.join(("mpirun.openmpi", "-n", "6", "sh", "-c", busy))
        self.launch(*SEP, "--", "sh", "-c", f"{mpirun}; {mpirun}")
        self.assertEqual(self.ranks(), list(range(6)))
        self.assertIn("several jobs", self.sep("-report", "ranks").stderr)

    @ktap.thorough
    def test_trace_mpi(self):
        words = ("-trace-mpi", "-r", "job", "--", *self.program())
        self.check(self.launch("mpirun.openmpi", "-n", "2", *SEP, *words), "-r", "job")


@ktap.thorough
class Mpich(Launcher):
    packages = ("mpich", "libmpich12", "libslurm38")
    MPIEXEC = ("mpiexec.hydra", "-launcher", "fork", "-iface", "lo", "-localhost", "127.0.0.1")

    def test_two_jobs_with_a_proxy_for_each_of_two_hosts(self):
        hosts = ("-hosts", "127.0.0.1,127.0.0.2")
        for size in ("3", "2"):
            words = (*hosts, "-n", size, *SEP, "--", *self.program("mpich"))
            self.check(self.launch(*self.MPIEXEC, *words))
        self.assertEqual(len({name.split(".")[1] for name in self.results()}), 2)
        self.assertEqual(len(self.results()), 5)

    def test_one_collection_of_mpiexec(self):
        self.check(self.launch(*SEP, "--", *self.MPIEXEC, "-n", "2", *self.program("mpich")))


@ktap.thorough
class Slurm(Launcher):
    packages = (*Mpich.packages, "slurm-client", "slurm-wlm-basic-plugins", "slurmctld", "slurmd")

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        root = cls.root
        (root / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (root / "slurm.conf").write_text(
            f"""
            ClusterName=test
            SlurmctldHost=localhost(127.0.0.1)
            AuthType=auth/none
            CredType=cred/none
            PluginDir={root}/{LIBRARIES}/slurm-wlm
            StateSaveLocation={root}/state
            SlurmdSpoolDir={root}/spool
            SlurmctldPidFile={root}/slurmctld.pid
            SlurmdPidFile={root}/slurmd.pid
            ProctrackType=proctrack/linuxproc
            TaskPlugin=task/none
            MailProg=/bin/true
            SlurmdParameters=config_overrides
            NodeName=localhost NodeAddr=127.0.0.1 CPUs=8
            PartitionName=all Nodes=localhost Default=YES State=UP
            """
        )
        cls.env["SLURM_CONF"] = str(root / "slurm.conf")
        stepd = root / "usr/sbin/slurmstepd-wlm"
        for name, *words in (("slurmctld-wlm",), ("slurmd-wlm", "-N", "localhost", "-d", stepd)):
            argv = (root / "usr/sbin" / name, "-D", *words)
            daemon = subprocess.Popen(argv, env=cls.env, cwd=root, stderr=subprocess.DEVNULL)
            cls.addClassCleanup(daemon.wait)
            cls.addClassCleanup(daemon.terminate)

    def batch(self, *argv):
        self.launch("sbatch", "--wait", "-n", "4", "-o", "log", "--wrap", shlex.join(argv))
        return self.launch("cat", "log")

    def test_srun(self):
        self.check(self.launch("srun", "--mpi=pmix", "-n", "3", *SEP, "--", *self.program()))
        job = self.report("ranks")["job"][0]["job"]
        self.assertRegex(job, r"^\d+\.0$")
        self.assertEqual(self.results(), [f"sep.{job}.rank.{rank}.tb7" for rank in range(3)])
        for mpi in ("none", "pmi2"):
            words = (*SEP, "-r", "a", "--", str(ktap.WORKLOADS / "split"), "3000")
            self.launch("srun", f"--mpi={mpi}", "-n", "2", *words)
            self.assertEqual(self.ranks("-r", "a"), [0, 1])
            self.assertRegex(self.report("ranks")["job"][0]["job"], r"^\d+\.0$")

    def test_a_batch_script_and_a_shell_are_no_ranks(self):
        self.batch(*SEP, "--", "true")
        shell = shlex.join(("srun", "-n", "2", "--pty", *SEP, "--", "true"))
        self.launch("script", "-qec", shell, "/dev/null")
        # Only the first task has the terminal.
        self.assertRegex(" ".join(self.results()), r"^\S+\.rank\.1\.tb7 sep001.tb7 sep002.tb7$")

    def test_mpirun_in_a_batch_job(self):
        self.check(self.batch("mpirun.openmpi", "-n", "3", *SEP, "--", *self.program()))

    def test_hydra_whose_proxy_srun_starts(self):
        words = ("-iface", "lo", "-n", "2", *SEP, "--", *self.program("mpich"))
        self.check(self.batch("mpiexec.hydra", "-launcher", "slurm", *words))


if __name__ == "__main__":
    ktap.main()
