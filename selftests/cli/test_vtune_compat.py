#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Command lines written for VTune: collecting, knobs, folders and reports."""

import json
import os
import pwd
import shlex
import shutil

from lib import ktap, local
from lib.local import SPLIT, START
from tb7.crafted import Shape

DRIVERLESS = ("-engine", "driverless")


class Case(local.Case):
    def summary(self, *words):
        return json.loads(self.sep("-report", "summary", *words, "-format", "json").stdout)

    def collect(self, line, *program, **more):
        return self.sep(*DRIVERLESS, *shlex.split(line), *(program or ["true"]), **more)


class VtuneCompat(Case):
    def test_attach_control_and_report(self):
        target = self.spawn(SPLIT, "600s")
        words = ("-collect", "hotspots", "-target-pid", str(target.pid), "-r", "run", *DRIVERLESS)
        collector = self.spawn(ktap.SEP, *words)
        self.wait_for_control(self.folder / "run/result.tb7")
        self.assertIn(f"{collector.pid}", self.sep("-r", "run", "-command", "status").stdout)
        self.wait_for(lambda: self.summary("-r", "run")["samples"])
        for verb in ("pause", "resume"):
            self.sep("-r", "run", "-command", verb)
        self.sep("--command=mark", "half way", "--result-dir=run/")
        self.assertIn("no collection", self.sep("-r", "other", "-command", "stop", status=1).stderr)
        self.sep("-r", "run", "-command", "stop")
        self.assertEqual(collector.wait(), 0)

        self.assertEqual(self.files(), ["run"])
        self.assertEqual(os.listdir(self.folder / "run"), ["result.tb7"])
        text = self.sep("-report", "summary", "-r", "run").stdout
        self.assertEqual(text, self.sep("-report", "summary", "run/result.tb7").stdout)
        self.assertIn("half way", text)
        self.assertIn("seventy", self.sep("-report", "hotspots", "-result-dir", "run").stdout)
        self.assertIn("seventy", self.sep("-export", "folded", "-r", "run", "-out", "-").stdout)
        self.sep("-report", "callers", "seventy", "-r", "run")

    def test_cancel_leaves_nothing(self):
        target = self.spawn("sleep", "600")
        collector = self.spawn(ktap.SEP, *START, "-target-pid", str(target.pid), "-r", "run%h")
        self.wait_for_control(self.folder / "run%h/result.tb7")
        self.sep("-command", "cancel", "-r", "run%h")
        self.assertEqual((collector.wait(), self.files()), (0, []))

    def test_a_program_needs_no_dashes_and_keeps_its_words(self):
        words = ["-r", "x", "-collect", "--", "-command", "-help"]
        done = self.sep("--collect", "hotspots", "-r", "-odd%p", *DRIVERLESS, "echo", *words)
        self.assertEqual(done.stdout.split(), words)
        self.assertEqual(self.files(), ["-odd%p"])
        self.assertTrue(self.summary("-r", "-odd%p")["complete"])

    def test_finalize_later(self):
        words = ("core2_hotspots", "-no-auto-finalize", "-r", "run", *DRIVERLESS, SPLIT, "3000")
        for command in ("-finalize", "-archive"):
            self.sep("--collect", *words)
            self.assertIn("added names", self.sep(command, "-r", "run").stderr)

    def test_collect_is_the_same_as_start(self):
        """With or without a PMU, and so whether or not it can run."""
        rest = ("-no-auto-finalize", "-quiet", *DRIVERLESS)
        theirs = self.spawn(ktap.SEP, "--collect", "core2_memory-access", *rest, "true")
        said = theirs.communicate()[1]
        ours = ("-start", "-atype", "memory-access", *rest, "--", "true")
        self.assertEqual(self.sep(*ours, status=theirs.returncode).stderr, said)
        self.assertNotIn("unknown", said)

    def test_pass_thru(self):
        words = ("-run-pass-thru=--no-altstack", *START, "--", "true")
        self.assertIn("not needed", self.sep(*words).stderr)
        self.assertEqual(self.sep("-quiet", *words).stderr, "")
        said = self.sep("-run-pass-thru=--profiling-signal=11", *words[1:]).stderr
        self.assertIn("=11 is not needed", said)

    def test_our_own_lines_keep_their_meaning(self):
        done = self.sep(*START, "-out", "-r", "-app", "echo", "-args", "-collect")
        self.assertEqual((done.stdout, self.files()), ("-collect\n", ["-r.tb7"]))
        done = self.sep(*START, "-out=-command", "--", "echo", "-r", "x")
        self.assertEqual((done.stdout, self.files()), ("-r x\n", ["-command.tb7", "-r.tb7"]))
        self.assertIn("after '--'", self.sep(*START, "true", status=2).stderr)

    def test_refusals_leave_nothing(self):
        for line, cause in (
            ("-collect", "needs a value"),
            ("-collect gpu-hotspots -r run true", "unknown analysis 'gpu-hotspots'"),
            ("-collect hotspots -collect threading true", "twice"),
            ("-collect hotspots -r run -knob x true", "not a setting"),
            ("-collect hotspots -r run ./missing", "cannot launch"),
            ("-collect hotspots -r run -out name true", "both name"),
            ("-collect hotspots -r a -r b true", "twice"),
            ("-collect hotspots -r /dev/null/b true", "cannot create the folder"),
            ("-collect hotspots -r= true", "not a folder"),
            ("-collect hotspots -command stop", "two commands"),
            ("-collect hotspots -run-pass-thru=-x true", "cannot pass '-x'"),
            ("-command leave", "unknown command 'leave'"),
            ("-r run", "no command"),
            ("-c hotspots -r run -k sampling-mod=sw true", "Did you mean sampling-mode?"),
            ("-c hotspots -r run -k sampling-mode=fast true", "Choose hw or sw"),
            ("-c hotspots -r run -k sampling-interval=0 true", "0.01 to 1000"),
            ("-c advanced-hotspots -r run -k sampling-mode=sw true", "needs the PMU"),
            ("-c hotspots -r a/b/r@@@ -no-follow-child true", "every child"),
            ("-c hotspots -r a/b/r@@@ ./missing", "cannot launch"),
            ("-c hotspots -strategy :trace:notrace true", "every child"),
            ("-c hotspots -app-working-dir nowhere true", "'nowhere'"),
            ("-c hotspots -k event-mode=os -ec cpu-clock:OS=NO true", "neither"),
            ("-R timeline -report-knob column-by=Wait", "would pass for"),
            ("-version -r run", "does not go with"),
        ):
            with self.subTest(line):
                self.assertIn(cause, self.sep(*line.split(), status=2).stderr)
                self.assertEqual(self.files(), [])

    def test_the_folder_belongs_to_the_user_behind_sudo(self):
        nobody = pwd.getpwnam("nobody")
        env = os.environ | {"SUDO_UID": str(nobody.pw_uid), "SUDO_GID": str(nobody.pw_gid)}
        words = (*START, "-r", "run", "--", "/bin/true")
        self.folder.chmod(0o755)
        self.assertIn("cannot create the folder", self.sep(*words, env=env, status=5).stderr)
        self.folder.chmod(0o777)
        self.sep(*words, env=env)
        owners = [(self.folder / name).stat().st_uid for name in ("run", "run/result.tb7")]
        self.assertEqual(owners, [nobody.pw_uid] * 2)


class Collecting(Case):
    def event(self):
        return self.summary()["events"][0]

    def test_the_line_from_the_manual(self):
        shutil.copy(SPLIT, self.folder / f"mine{os.getpid()}")
        target = self.spawn(f"./mine{os.getpid()}", "600s")
        words = ("-collect", "hotspots", "-verbose", "--target-process", f"mine{os.getpid()}")
        said = self.sep(*words, "-d", "10ms").stderr
        self.assertIn("in sep's own words: sep -start -atype hotspots -verbose", said)
        self.assertEqual(self.summary()["target_pid"], target.pid)

    def test_knobs_change_the_collection(self):
        self.collect("-c hotspots -k sampling-mode=SW -knob sampling-interval=2.5")
        self.assertEqual((self.event()["name"], self.event()["period"]), ("cpu-clock", 2500000))
        self.assertEqual(self.summary()["stacks"], "dwarf")
        self.collect("-c hotspots -k enable-stack-collection=False -k event-mode=user")
        self.assertEqual(self.summary()["stacks"], "none")
        self.assertEqual((self.event()["user"], self.event()["kernel"]), (True, False))
        events = "-k event-config=cpu-clock:sa=70000 -k sampling-interval=10"
        self.collect(f"-collect-with runsa {events} -k collection-detail=stack-sampling")
        self.assertEqual((self.event()["period"], self.summary()["stacks"]), (700000, "dwarf"))

    def test_a_knob_without_a_meaning_gets_one_line(self):
        knobs = "-k analyze-openmp=true -k analyze-openmp=true -k novel=1 -loop-mode loop-only"
        said = self.collect(f"-collect-with runss -no-summary {knobs}").stderr.splitlines()
        notes = [line.partition(" has no effect")[0] for line in said if "has no effect" in line]
        wanted = ["sep: the knob 'analyze-openmp'", "sep: the knob 'novel'", "sep: -loop-mode"]
        self.assertEqual(notes, wanted)
        self.assertEqual(self.collect(f"-collect-with runss -q {knobs}").stderr, "")

    def test_analyses_of_other_names(self):
        for typed, ours in (
            ("general-exploration", "uarch-exploration"),
            ("HPC-Performance", "hpc-performance"),
            ("Performance_Snapshot", "performance-snapshot"),
        ):
            self.collect(f"-collect {typed} -r {ours}")
            self.assertEqual(self.summary("-r", ours)["analysis"]["name"], ours)

    def test_a_bare_data_limit_is_megabytes(self):
        for typed, meant in (("20000", ["-data-limit", "20000M"]), ("0", [])):
            self.collect(f"-collect-with runss -data-limit={typed} -duration unlimited")
            command = self.summary()["command"]
            self.assertEqual(
                command[command.index("hotspots") + 1 : command.index("-duration")], meant
            )
        self.assertIn("16K or more", self.collect("-start -data-limit 5 --", status=2).stderr)

    def test_no_summary(self):
        said = self.collect("-c hotspots -no-summary", SPLIT, "3000").stderr
        self.assertIn("wrote sep001.tb7", said)
        self.assertNotIn("seventy", said)
        self.assertIn("seventy", self.sep("-report").stdout)

    def test_working_folder_and_exit_status(self):
        (self.folder / "there").mkdir()
        (self.folder / "where").write_text('#!/bin/sh\npwd -P; echo "$PWD"; exit 9\n')
        (self.folder / "where").chmod(0o755)
        line = "-collect-with runsa -app-working-dir there"
        done = self.collect(f"{line} -return-app-exitcode", "./where", status=9)
        self.assertEqual(done.stdout.split(), [str((self.folder / "there").resolve())] * 2)
        self.collect(line, "./where", status=6)
        self.assertEqual(os.listdir(self.folder / "there"), [])

    def test_app_takes_the_rest_of_the_line(self):
        done = self.sep(*START, "-app", "echo", "-out", "a", "-args", "1 2", "3", "-d", "-out")
        self.assertEqual((done.stdout, self.files()), ("1 2 3 -d -out\n", ["a.tb7"]))
        self.assertEqual(self.sep(*START, "-app", "echo", "-p", "1").stdout, "-p 1\n")


class Folders(Case):
    def test_numbers_count_up_across_analyses(self):
        for line in ("-c hotspots", "-collect-with runsa", "-c hotspots"):
            self.collect(f"{line} -r r@@@{{at}}")
        self.assertEqual(self.files(), ["r000hs", "r001runsa", "r002hs"])
        for words in ((), ("-r", "r@@@{at}")):
            self.assertIn("r002hs/result.tb7", self.summary(*words)["command"])
        os.utime(self.folder / "r000hs/result.tb7", (2**32, 2**32))
        self.assertIn("r000hs/result.tb7", self.summary()["command"])

    def test_runs_that_start_at_once_get_a_folder_each(self):
        words = (*START, "-quiet", "-r", "all/r@@@", "--", "true")
        runs = [self.spawn(ktap.SEP, *words) for _ in range(8)]
        self.assertEqual([run.wait() for run in runs], [0] * 8)
        found = sorted(str(path.relative_to(self.folder)) for path in self.folder.glob("*/*/*"))
        self.assertEqual(found, [f"all/r{number:03}/result.tb7" for number in range(8)])

    def test_ranks_have_a_file_each_and_are_merged(self):
        for rank in ("0", "1"):
            env = os.environ | {"PMI_RANK": rank}
            self.collect("-collect-with runss -trace-mpi -r job", SPLIT, "3000", env=env)
        (folder,) = self.files()
        parts = [self.summary(f"{folder}/rank.{rank}.tb7")["samples"] for rank in (0, 1)]
        for words in ((), ("-r", "job"), ("-r", folder), (folder,)):
            self.assertEqual(self.summary(*words)["samples"], sum(parts), words)
        again = self.collect("-collect-with runss -trace-mpi -r job", env=env, status=2)
        self.assertIn("earlier run", again.stderr)


class Reports(Case):
    def test_each_line_gives_what_our_own_does(self):
        for name, count in (("a", 100), ("b", 300)):
            shape = Shape()
            shape.sample("main solve", count, at=1)
            shape.sample("main parse@libp.so", 50, at=5)
            (self.folder / name).mkdir()
            (self.folder / name / "result.tb7").write_bytes(shape.data())
        for theirs, ours in (
            ("-R hotspots -r a", "-report hotspots a"),
            ("-r a -report Bottom-Up -call-stack-mode all", "-report hotspots a"),
            ("-R hotspots -r a -r b", "-report diff a b"),
            ("-R summary -result-dir=b/ -r a -csv-delimiter comma", "-report diff b a -format csv"),
            ("-R hotspots -r a -group-by module", "-report modules a"),
            ("-R callstacks -r a -group-by callstack", "-report callstacks a"),
            ("-R hotspots -r a -time-filter 2:9", "-report hotspots a -from 2 -to 9"),
            ("-R hotspots -r a -filter module=libp.so", "-report hotspots a -module libp.so"),
            ("-R hotspots -r a -source-object function=solve", "-report annotate solve a"),
            ("-R timeline -r a -report-knob bin-count=5", "-report timeline a -interval 2"),
            ("-R hotspots -user-data-dir a -r . -search-dir all:rp=b", "-report hotspots a"),
        ):
            with self.subTest(theirs):
                self.sep(*theirs.split(), "-report-output", "out")
                wanted = self.sep(*ours.split()).stdout
                self.assertRegex(wanted, "libp.so|parse|solve")
                self.assertEqual((self.folder / "out").read_text(), wanted)

    def test_tasks(self):
        self.collect("-collect hotspots -knob enable-user-tasks=true -resume-after 1ms")
        self.assertIn("-itt", self.summary()["command"])
        wanted = self.sep("-report", "tasks", "-format", "csv").stdout
        self.assertEqual(self.sep("-R", "-group-by", "task", "-format", "csv").stdout, wanted)

    def test_show_issues(self):
        self.collect("-collect hotspots")
        self.assertIn("Analysis:", self.sep("-R", "summary").stdout)
        text = self.sep("-R", "summary", "-report-knob", "show-issues=false").stdout
        self.assertNotIn("Analysis:", text)


if __name__ == "__main__":
    ktap.main()
