#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""A running collection: its terminal, its control socket, and its losses."""

import json
import os
import pty
import re
import resource
import signal
import socket
import subprocess
import time
from pathlib import Path

from lib import ktap
from lib.local import SPLIT, START, Case


class Running(Case):
    def test_progress_on_a_terminal_and_ctrl_c(self):
        pid, terminal = pty.fork()
        if not pid:
            os.chdir(self.folder)
            os.execv(ktap.SEP, ["sep", *START, "-out", "r"])
        self.addCleanup(os.close, terminal)
        shown = b""
        while len(re.findall(rb"\r[\d.]+ s, \d+ samples, 0 lost", shown)) < 2:
            shown += os.read(terminal, 1000)
        os.write(terminal, b"\x03")
        self.assertEqual(os.waitpid(pid, 0)[1], 0)
        self.assertEqual(self.recording().summary["end_cause"], "signal")
        self.assertNotIn("Ctrl-C", self.sep(*START, "-d", "0.7").stderr)

    def test_cpus_with_a_gap_in_their_numbers(self):
        last = max(os.sched_getaffinity(0))
        (self.folder / "cpus").write_text(f"{last}\n")
        script = (
            "for list in present online; do mount --bind cpus /sys/devices/system/cpu/$list; done; "
            'exec "$@" -d 0.1 -quiet -out r'
        )
        command = ["unshare", "--mount", "sh", "-ec", script, "sh", ktap.SEP, *START]
        subprocess.run(command, cwd=self.folder, check=True)
        self.assertEqual([cpu["cpu"] for cpu in self.recording().summary["cpus"]], [last])

    def test_background_lets_go_of_its_streams(self):
        said = self.sep(*START, "-nb", "-d", "100", "-out", "r").stderr
        self.assertIn("in the background", said)
        self.sep("-mark", "half; way\n", "-out", "r")
        self.sep("-mark", "x" * 1025, "-out", "r", status=2)
        self.assertIn("wrote r.tb7", self.sep("-stop", "-out", "r").stderr)
        summary = self.recording().summary
        self.assertTrue(summary["complete"])
        self.assertEqual([mark["text"] for mark in summary["marks"]], ["half; way\n"])
        self.assertIn("'r.tb7'", self.sep("-stop", "-out", "r", status=1).stderr)

    def test_background_failure_is_the_exit_status(self):
        self.assertIn("'absent'", self.sep(*START, "-nb", "--", "absent", status=2).stderr)

    def test_summary_has_the_collectors_own_time(self):
        process = self.spawn(ktap.SEP, *START, "-a", "-d", "1", "-out", "r")
        usage = os.wait4(process.pid, 0)[2]
        seconds = self.recording().summary["collector"]["seconds"]
        self.assertTrue(0 < seconds < usage.ru_utime + usage.ru_stime, seconds)
        self.assertRegex(self.sep("-report", "summary", "r").stdout, r"Overhead +\d.* in sep")

    def test_start_delay(self):
        self.sep(*START, "-sd", "0.5", "-d", "0.5", "-out", "r", "--", SPLIT, "1.5s")
        recording = self.recording()
        self.assertGreaterEqual(recording.summary["duration"], 1)
        self.assertGreaterEqual(recording.rows("samples")[0]["time"], 0.5)

    def test_stopped_past_its_duration(self):
        load = self.spawn(SPLIT, "100s")
        process = self.start("-d", "1.5", "-target-pid", str(load.pid))
        process.send_signal(signal.SIGSTOP)
        time.sleep(2)
        load.kill()
        process.send_signal(signal.SIGCONT)
        self.assertEqual(process.wait(60), 0)
        recording = self.recording()
        summary = recording.summary
        self.assertEqual((summary["end_cause"], summary["duration"]), ("duration", 1.5))
        self.assertTrue(1 < recording.rows("samples")[-1]["time"] <= 1.5)

    def test_nohup_is_honoured(self):
        process = self.start(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
        process.send_signal(signal.SIGHUP)
        self.sep("-stop", "-out", "r")
        self.assertEqual(self.recording().summary["end_cause"], "stop")

    def test_collection_checks_its_caller_itself(self):
        """sep -stop refuses another user's collection before it asks, so ask without it."""
        process = self.start()
        inode = (self.folder / "r.tb7").stat().st_ino
        sockets = Path("/proc/net/unix").read_text(errors="replace")
        name = re.search(rf"@(sep\.1/\w+/\w+/{inode:x}/\S+)", sockets)[1]
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
            os.seteuid(65534)
            try:
                client.connect(f"\0{name}")
            finally:
                os.seteuid(0)
            self.assertRegex(client.recv(200), b"^5only a collection's owner")
        self.assertIsNone(process.poll())

    def test_status_lists_it(self):
        process = self.start()
        holders = json.loads(self.sep("-status", "-format", "json").stdout)["holders"]
        (ours,) = [holder for holder in holders if holder.get("pid") == process.pid]
        self.assertEqual((ours["engine"], ours["events"]), ("driverless", "cpu-clock"))
        self.assertEqual(ours["parents"][0]["pid"], os.getpid())

    def test_loss_is_counted_and_reported(self):
        script = f"read go; {SPLIT} 60000; echo done; read go"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = self.start(
            "-freq", "4000", "-buffer-size", "16K", "--", "sh", "-c", script, **pipes
        )
        process.send_signal(signal.SIGSTOP)
        print(file=process.stdin, flush=True)
        process.stdout.readline()
        process.send_signal(signal.SIGCONT)
        _, said = process.communicate("\n")
        recording = self.recording()
        (event,) = recording.summary["events"]

        self.assertGreater(recording.summary["lost"], 500)
        self.assertIn("lost", said)
        # A virtual CPU that is kept waiting skips ticks.
        self.assertTrue(0.5 < recording.produced * event["period"] / event["count"] < 1.01)

    def test_file_size_limit(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

        self.spawn(SPLIT, "100s")
        failed = self.sep(*START, "-freq", "5000", "-out", "r", status=1, preexec_fn=limit)
        self.assertIn("too large", failed.stderr)
        self.assertFalse(self.recording().summary["complete"])


ktap.main()
