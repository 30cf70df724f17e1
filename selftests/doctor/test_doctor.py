#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""sep -doctor without the driver. The suites loader and reservation have it with the driver."""

import re
import subprocess
from pathlib import Path

from doctor.case import AS_STRANGER, PARANOID, Case
from lib import ktap
from lib.diagnosis import DOCTOR
from lib.local import SPLIT
from tb7 import crafted

COLLECT = "sep -start -engine driverless -out r -- true"


def pretend(path, value):
    """Shell text that shows VALUE in a file of the kernel's."""
    return f"echo '{value}' >shown$$; mount --bind shown$$ {path}; rm shown$$;"


class Doctor(Case):
    def test_root_in_a_place_where_nothing_can_be_written(self):
        found = self.doctor('mount -t tmpfs -o ro none "$PWD"; cd "$PWD"; TMPDIR=$PWD')
        self.assertEqual(list(found.all), ["version", "can_sample", "status", "checks", "trial"])
        self.assertEqual(found.trial["engine"], "driverless")
        self.assertGreater(found.trial["named"], 20)
        self.assertLessEqual(found.trial["named"], found.trial["samples"])
        found.expect("trial", "ok", f"{found.trial['samples']} samples")
        found.expect("perf_events", "ok", f"paranoid is {PARANOID}")
        found.expect("bpf", "ok")
        self.assertEqual(found.trial["stack_method"], "bpf")

        page = (ktap.ROOT / "docs/troubleshooting.md").read_text().partition("### The checks")[2]
        documented = re.findall(r"^\| `(\w+)` \|", page.partition("\n#")[0], re.MULTILINE)
        self.assertEqual(documented, list(found.checks))

    def test_text_has_each_check_and_no_file_is_left(self):
        done = self.sh("TMPDIR=$PWD sep -doctor")
        rows = re.findall(r"^(?:ok|note|WARN) +(\w+) ", done.stdout, re.MULTILINE)
        self.assertEqual((rows[0], rows[-1], len(rows)), ("cpu", "trial", 23))
        self.assertIn("\nsep can sample here", done.stdout)
        self.assertEqual((done.stderr, self.files()), ("", []))
        self.assertIn("'csv'", self.sh("sep -doctor -format csv", 2).stderr)

    def test_hypervisor(self):
        if " hypervisor" not in Path("/proc/cpuinfo").read_text():
            self.doctor().expect("hypervisor", "ok", "^none")
            return
        no_pmu = "mount -t tmpfs none /sys/bus/event_source/devices;"
        ec2 = "mount -t tmpfs none /sys/class; mkdir -p /sys/class/dmi/id;"
        vendor = re.search(r"Hypervisor vendor: *(\w+)", self.sh("lscpu").stdout)[1]
        name = {"Microsoft": "Hyper-V|WSL"}.get(vendor, vendor)
        self.doctor(no_pmu + ec2).expect("hypervisor", "warn", name, ".")
        ec2 += "echo Amazon EC2 >/sys/class/dmi/id/sys_vendor;"
        self.doctor(no_pmu + ec2).expect("hypervisor", "warn", "Amazon EC2", r"\.metal")

    def test_no_advice_to_load_a_driver_that_would_not_help(self):
        found = self.doctor("mount -t tmpfs none /sys/bus/event_source/devices;")
        self.assertNotRegex(found.text, "sepreg -i|dkms")
        self.assertEqual(found.at("warn") & {"module", "signature", "device"}, set())

    def test_ordinary_user_and_the_remedy_for_locked_memory(self):
        if PARANOID > 2:
            self.doctor(AS_STRANGER, 5).expect("perf_events", "fail", "nothing", "sysctl")
            return
        found = self.doctor(f"prlimit --memlock=0: {AS_STRANGER}")
        self.assertEqual(found.trial["stack_method"], "copy")
        found.expect("capabilities", "note", "without CAP_PERFMON", "sudo")
        found.expect("bpf", "warn", "not permitted", "sudo")
        if PARANOID == 2:
            found.expect("perf_events", "warn", "only your own.*not the kernel", "paranoid=0")
        if PARANOID >= 0:
            found.expect("locked_memory", "warn", "cuts the stacks", r"ulimit -l \d+")
            remedy = re.search(r"ulimit -l \d+", found.checks["locked_memory"]["remedy"])[0]
            self.doctor(f"{remedy}; {AS_STRANGER}").expect("locked_memory", "ok")

    def test_root_without_capabilities(self):
        found = self.doctor("setpriv --bounding-set -sys_admin,-bpf,-syslog,-sys_ptrace")
        found.expect("capabilities", "note", "without CAP_BPF.*PTRACE.*SYSLOG", "CAP_BPF")
        found.expect("bpf", "warn", "not permitted", "CAP_BPF")
        if PARANOID >= 2:
            found.expect("kernel_symbols", "warn", "no names", "CAP_SYSLOG")

    def test_seccomp(self):
        self.doctor("forbid acct kill").expect("seccomp", "ok", "a filter is in force")
        found = self.doctor("forbid bpf refuse")
        found.expect("seccomp", "warn", "forbids bpf", "bpf")
        self.assertEqual(found.trial["stack_method"], "copy")

        self.sh(f"forbid perf_event_open refuse {COLLECT}", 5)
        for call, how in (("perf_event_open", "refuse"), ("perf_event_open", "kill")):
            found = self.doctor(f"ulimit -c unlimited; forbid {call} {how}", 5)
            found.expect("seccomp", "fail", f"forbids {call}", call)
            self.assertEqual("kills" in found.checks["seccomp"]["text"], how == "kill")
            self.assertNotIn("sysctl", found.text)
            self.assertEqual((found.trial, self.files()), (None, []))

    def test_limits(self):
        self.sh(f"prlimit --nofile=20 {COLLECT}", 1)
        found = self.doctor("prlimit --nofile=20", 1)
        found.expect("open_files", "warn", "^20 ", r"Raise it to \d+")
        found.expect("trial", "fail", "file descriptors", "ulimit -n")
        enough = re.search(r"\d+", found.checks["open_files"]["remedy"])[0]
        self.doctor(f"prlimit --nofile=20:{enough}").expect("open_files", "ok")
        self.doctor("prlimit --fsize=100:", 1).expect("file_size", "warn", " 0 KiB", "ulimit -f")

    def test_processes_memory_and_procfs(self):
        found = self.doctor(f"prlimit --nproc=1: {AS_STRANGER}", 1)
        found.expect("processes", "warn", "^1 ", "ulimit -u")
        if not crafted.SANITIZED:  # which reserves terabytes of address space
            found = self.doctor("prlimit --as=500000000: forbid perf_event_open refuse", 5)
            found.expect("address_space", "warn", "^476 MiB", "ulimit -v")
        self.doctor("unshare --pid --fork", 1).expect("procfs", "fail", "namespace", "mount")

    def test_settings(self):
        found = self.doctor(
            pretend("/proc/sys/kernel/perf_event_max_sample_rate", 250)
            + pretend("/proc/sys/kernel/perf_cpu_time_max_percent", 0)
            + pretend("/proc/sys/kernel/perf_event_max_stack", 8)
            + pretend("/proc/sys/kernel/kptr_restrict", 2)
            + pretend("/proc/kallsyms", "0000000000000000 T _stext")
        )
        found.expect("sample_rate", "warn", "is 250", "percent=25.*sample_rate=100000")
        found.expect("stack_depth", "warn", "is 8", "max_stack=127")
        found.expect("kernel_symbols", "warn", "is 2", "kptr_restrict=1")

    def test_a_wrong_name_fails(self):
        program = (self.programs / "sep").read_bytes()
        (self.folder / "sep").write_bytes(program.replace(b"\0sep_trial_", b"\0SEP_trial_", 1))
        (self.folder / "sep").chmod(0o755)
        self.doctor("PATH=$PWD", 1).expect("trial", "fail", "'SEP_trial_spin'", "bug-report")

    def test_beside_a_collection(self):
        collector = self.start("--", SPLIT, "100s", stdout=subprocess.DEVNULL)
        program = int(Path(f"/proc/{collector.pid}/task/{collector.pid}/children").read_text())
        self.addCleanup(subprocess.run, ["kill", str(program)], check=False)
        holders = self.doctor().checks["holders"]["text"]
        self.assertRegex(holders, f"pid {collector.pid} |lists all")
        self.sep("-stop", "-out", "r")
        summary = self.recording().summary
        self.assertEqual((summary["complete"], summary["end_cause"]), (True, "stop"))

    def test_the_trial_cannot_be_taken_for_a_collection(self):
        """In a network namespace, where no other collection listens."""
        watch = (
            f"{DOCTOR} >/dev/null & while kill -0 $! 2>&-; do cat /proc/net/unix; sleep 0.02; done"
        )
        sockets = self.sh(f"unshare --net sh -c '{watch}'").stdout
        self.assertIn("Inode", sockets)
        self.assertNotIn("@sep", sockets)


ktap.main()
