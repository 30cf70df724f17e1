#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""-target-system, through a real ssh and sshd on this machine."""

import json
import os
import pty
import re
import shlex
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest import mock

from collect.results import Results
from lib import ktap
from lib.local import SPLIT, START
from lib.reports import check_split
from remote import sshd

TARGET = ("-target-system", "ssh:target")
VERSION = (ktap.ROOT / "VERSION").read_text().strip()
GREETING = f"\nsep-serve 1 {VERSION}\n".encode()


def frame(kind, body=b""):
    return kind.encode() + struct.pack("<I", len(body)) + body


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def is_alive(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


class Remote(Results):
    where = TARGET

    @classmethod
    def setUpClass(cls):
        cls.keys = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.port = cls.enterClassContext(sshd.running(cls.keys, f"{ktap.SEP.parent}:/usr/bin:/bin"))
        path = f"{cls.keys}:{os.environ['PATH']}"
        cls.enterClassContext(mock.patch.dict(os.environ, PATH=path))

    def remote_program(self, script):
        path = self.keys / "home/far it's $(sep)"
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return "-remote-sep", f"~/{path.name}"

    def remote_sends(self, data):
        (self.keys / "home/said").write_bytes(data)
        return self.remote_program("cat said; cat >/dev/null")

    def begin(self, *words, name="r", **more):
        """Returns the local sep and the remote collector's pid, once there are samples here."""
        far = self.remote_program(f'echo $$ >{name}.pid; exec sep "$@"')
        process = self.spawn(ktap.SEP, *TARGET, *far, *START, "-out", name, *words, **more)
        path = self.folder / f"{name}.tb7"
        self.wait_for(lambda: path.exists() and path.stat().st_size > 100)
        (collector,) = children(int((self.keys / f"home/{name}.pid").read_text()))
        return process, collector

    def test_collects_there_and_streams_here(self):
        script = f"echo out; echo err >&2; pwd; {SPLIT} 25000; exit 7"
        words = ("-out", "r.%h", "-perf-script", "comm,sym", "--", "sh", "-c", script)
        done = self.sep(*TARGET, *START, *words, status=6)
        recording = self.recording("r.target")

        self.assertEqual(done.stdout, f"out\n{self.keys}/home\n")
        self.assertIn("err\n", done.stderr)
        self.assertIn("wrote r.target.tb7", done.stderr)
        self.assertIn("on target: 'sh' exited with status 7", done.stderr)
        self.assertTrue(recording.summary["complete"])
        check_split(self, recording)
        self.assertIn("status 7", self.sep("-report", "summary", "r.target").stdout)
        self.assertEqual((self.folder / "r.target.tb7").stat().st_mode & 0o777, 0o600)
        listing = (self.folder / "r.target.perf.data.script").read_text()
        self.assertEqual(listing.count("seventy"), recording.functions["seventy"])
        self.assertEqual(list((self.keys / "home").glob("*.tb7")), [])

    def test_generated_code_comes_along(self):
        script = f"cd {self.folder} && exec {ktap.WORKLOADS}/generator dump load=one run=60"
        self.sep(*TARGET, *START, "-out", "r", "--", "sh", "-c", script)
        next(self.folder.glob("jit-*.dump")).unlink()
        self.assertIn("mov eax, 0x656e6f\n", self.sep("-report", "annotate", "one", "r").stdout)

    def test_arguments_arrive_verbatim(self):
        words = ["", "a b", "'\"", "$(touch x)`id`;*", "\n\\", "-out", "\udcff\x1b~.", "x" * 131071]
        target = f"ssh:root@127.0.0.1:{self.port}"
        done = self.sep("-target-system", target, *START, "--", "printf", r"%s\0", *words)
        self.assertEqual(done.stdout.split("\0")[:-1], words)

    def test_much_output_and_a_reader_that_leaves(self):
        done = self.sep(*TARGET, *START, "-quiet", "--", "seq", "300000")
        self.assertEqual(done.stdout.split(), [str(n) for n in range(1, 300001)])
        self.assertEqual(done.stderr, "")
        process = self.spawn(ktap.SEP, *TARGET, *START, "--", "yes", stdout=subprocess.PIPE)
        process.stdout.readline()
        process.stdout.close()
        self.assertIn("killed by signal 13", process.stderr.read())

    def test_listings_and_login_noise(self):
        far = self.remote_program('echo Welcome; printf "sep-serve \\0no newline"; exec sep "$@"')
        done = self.sep(*TARGET, *far, "-status", "-format", "json")
        self.assertIn("holders", json.loads(done.stdout))
        for command in ("-version", "-atypelist"):
            self.assertEqual(self.sep(*TARGET, command).stdout, self.sep(command).stdout)

    def test_doctor_and_the_level_of_the_log(self):
        words = (*TARGET, "-doctor", "-format", "json")
        for more, variables in ((["-verbose"], {}), ([], {"AMPLXE_LOG_LEVEL": "TRACE"})):
            done = self.sep(*words, *more, env=os.environ | variables)
            self.assertTrue(json.loads(done.stdout)["can_sample"])
            self.assertRegex(done.stderr, r"\] trial: ")
        far = self.remote_program(f'exec {ktap.WORKLOADS}/forbid perf_event_open refuse sep "$@"')
        self.assertFalse(json.loads(self.sep(*words, *far, status=5).stdout)["can_sample"])

    def test_control(self):
        (self.folder / "r.tb7").write_text("older")
        for words in (("-out", "r"), ("-ring-buffer", "50", "-out", "ring")):
            said = self.sep(*TARGET, *START, "-freq", "100", "-nb", "-d", "100", *words).stderr
            pid = int(re.search(r"in the background, as pid (\d+)", said)[1])
            self.addCleanup(lambda pid=pid: is_alive(pid) and os.kill(pid, signal.SIGKILL))
        self.assertIn("-out NAME", self.sep(*TARGET, "-pause", status=2).stderr)
        self.sep(*TARGET, "-cancel", "-out", "r")
        self.sep(*TARGET, "-mark", "a 'b'", "-out", "./ring.tb7")
        self.sep(*TARGET, "-snapshot", "snap", "-out", "ring")
        self.assertIn("wrote ring.tb7", self.sep(*TARGET, "-stop", "-out", "ring").stderr)
        for name, cause in (("ring", "stop"), ("snap", "snapshot")):
            summary = self.recording(name).summary
            self.assertEqual((summary["complete"], summary["end_cause"]), (True, cause))
            self.assertEqual([mark["text"] for mark in summary["marks"]], ["a 'b'"])
        self.assertEqual(self.files(), ["r.tb7", "ring.tb7", "snap.tb7"])
        self.assertEqual((self.folder / "r.tb7").read_text(), "older")

    def test_the_line_that_attaches_names_the_target(self):
        far = self.remote_program('exec sep "$@"')
        done = self.sep(*TARGET, *far, *START, "--", "sh", "-c", "sleep 100 >&- 2>&- & echo $!")
        self.addCleanup(os.kill, int(done.stdout), signal.SIGKILL)
        self.assertEqual(
            shlex.split(done.stderr.rpartition("To attach to it: ")[2]),
            ["sep", *TARGET, *far, "-start", "-target-pid", done.stdout.strip()],
        )

    def test_ctrl_c_finishes_the_file_and_reaches_the_program(self):
        pid, terminal = pty.fork()
        if not pid:
            os.chdir(self.folder)
            program = ["sh", "-c", "echo ready; exec sleep 100"]
            os.execv(ktap.SEP, ["sep", *TARGET, *START, "-out", "r", "--", *program])
        self.addCleanup(os.close, terminal)
        shown = b""
        while b"ready" not in shown:
            shown += os.read(terminal, 1000)
        os.write(terminal, b"\x03")
        self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), 6)
        with suppress(OSError):  # the terminal's end
            while True:
                shown += os.read(terminal, 1000)
        self.assertIn(b"killed by signal 2", shown)
        self.assertTrue(self.recording().summary["complete"])

    def test_lost_links(self):
        """All at once, since a timeout takes long. The last link only has a slow reader."""
        signals = {"dropped": signal.SIGKILL, "silent": signal.SIGSTOP}
        runs = {name: self.begin("-freq", "100", name=name) for name in signals}
        ring, ring_collector = self.begin("-freq", "100", "-ring-buffer", "9", name="ring")
        stopped, stopped_collector = self.begin("-freq", "100", name="stopped")
        # Output that nobody reads holds the file back too, so it waits until that has begun.
        flood = "until [ -e flood ]; do sleep 0.05; done; seq 1000000"
        slow, _ = self.begin("--", "sh", "-c", flood, name="slow", stdout=subprocess.PIPE)
        (self.keys / "home/flood").touch()
        self.wait_for(lambda: self.recording("silent").summary["duration"] > 1)
        self.wait_for(lambda: self.recording("ring").produced)
        ring.kill()
        stopped.send_signal(signal.SIGSTOP)
        for name, (process, _) in runs.items():
            os.kill(children(process.pid)[0], signals[name])

        for name, (process, collector) in runs.items():
            self.assertRegex(process.stderr.read(), f"link to target .*{name}.*'{name}.tb7' holds")
            self.assertEqual(process.wait(), 1)
            self.wait_for(lambda pid=collector: not is_alive(pid))
            self.assertFalse(self.recording(name).summary["complete"])
            self.assertGreater(self.recording(name).produced, 0)
        self.wait_for(lambda: not is_alive(ring_collector) and not is_alive(stopped_collector))
        stopped.send_signal(signal.SIGCONT)
        self.assertEqual(stopped.wait(), 1)
        self.assertGreater(self.recording("ring").produced, 0)
        self.assertTrue(slow.communicate()[0].endswith("\n1000000\n"))
        self.assertEqual(slow.returncode, 0)

    def test_each_failure_has_its_message(self):
        (self.folder / "r.tb7").write_text("older")
        closed = self.enterContext(socket.socket())
        closed.bind(("127.0.0.1", 0))

        def fails(status, words, *options, target="ssh:target", **more):
            command = ("-target-system", target, *options, *START, "-out", "r")
            self.assertRegex(self.sep(*command, status=status, **more).stderr, words)
            self.assertEqual(self.files(), ["r.tb7"])

        fails(1, "there is no sep on target", "-remote-sep", "/absent/sep")
        fails(4, f"'9.9'.* 2, .*'{VERSION}'.* 1", *self.remote_sends(b"\nsep-serve 2 9.9\n"))
        fails(4, "did not answer as sep", *self.remote_program("exit 2"))
        fails(1, "no greeting", *self.remote_program("yes"))
        fails(5, "(?s)Permission denied.*login to target failed", target="ssh:stranger@target")
        fails(1, "(?s)refused.*cannot reach", target=f"ssh:target:{closed.getsockname()[1]}")
        fails(1, "cannot run ssh", env={"PATH": "/absent"})
        fails(2, "on target: cannot launch 'absent'", "-app", "absent")
        fails(2, "on target: bad frequency", "-freq", "0")
        fails(2, "on target: the field brstack", "-perf-script", "ip,brstack")
        for bad in ("target", "ssh:", "ssh:-oProxyCommand=x", "ssh:-l@target", "ssh:a b"):
            fails(2, "bad target", target=bad)
        self.assertIn("-target-system", self.sep("-remote-sep", "x", "-stop", status=2).stderr)
        self.sep(*TARGET, *START, "-out", "absent/r", status=2)

    def test_unknown_host_key_is_a_failed_login(self):
        known = self.keys / "known_hosts"
        self.addCleanup(shutil.move, shutil.move(known, f"{known}.away"), known)
        self.assertIn("login to target failed", self.sep(*TARGET, "-status", status=5).stderr)

    def test_server_names_its_version_to_any_client(self):
        done = self.sep("-serve", "2", status=4, input="")
        self.assertEqual(done.stdout, GREETING.decode())

    def test_remote_end_gets_one_file_and_no_terminal(self):
        begun, finished = frame("N", b"B"), frame("N", b"F")
        for words, data, files in (
            (["-status"], begun + frame("F", b"x"), []),
            (["-stop", "-out", "r"], begun, []),
            (["-start"], frame("F", b"x"), []),
            (["-start"], frame("X", b"\0"), []),
            (["-start"], frame("X", b"\x63"), []),
            (["-start"], b"1\xff\xff\xff\xff", []),
            (["-start"], begun + finished + begun, ["sep001.tb7"]),
        ):
            done = self.sep(*TARGET, *self.remote_sends(GREETING + data), *words, status=1)
            self.assertIn("protocol does not allow", done.stderr)
            self.assertEqual(self.files(), files)
        far = self.remote_sends(GREETING + frame("X", b"\3\x1b]0;title\a"))
        self.assertIn(r"on target: \x1b]0", self.sep(*TARGET, *far, "-status", status=3).stderr)


del Results
ktap.main()
