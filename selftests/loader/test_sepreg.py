#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""sepreg in one guest, in every state that can be undone without a reboot."""

from lab import product
from lab.host import ROOT, call
from lab.kernel import Kernel
from lib import ktap
from loader import case, modules
from loader.case import AS_ALICE, AS_BOB
from package.root import VERSION

# Notes its arguments, fails where /work/fail names the action, and installs /work/built.ko
DKMS = """#!/bin/sh
echo "$*" >>/work/dkms.calls
[ "$1" != "$(cat /work/fail 2>/dev/null)" ] || exit 10
[ "$1" != install ] || { cp /work/built.ko /lib/modules/$(uname -r)/extra/sepdrv.ko && depmod; }
"""


class Sepreg(case.Case):
    @classmethod
    def setUpClass(cls) -> None:
        cls.guest = cls.enterClassContext(case.new_guest())
        cls.guest.write("/lab/sepdrv.ko", modules.ours())

    def setUp(self) -> None:
        self.guest.run(f"""
            [ ! -e /dev/sepdrv ] || {{ killall -9 sep mapper; sepreg -u -f; }}
            rm -rf /work/* /etc/os-release /etc/udev /etc/modules-load.d /usr/sbin/dkms /usr/src \\
                /var/lib/dkms {self.module_directory}/build
        """)
        self.install(modules.ours())

    def node(self) -> str:
        return self.expect("stat -c '%U:%G %a' /dev/sepdrv").strip()

    def collect(self) -> str:
        """Starts a collection, and returns its process id."""
        self.expect("sep -start -nb -quiet -out r >collector.log 2>&1")
        return self.expect("pidof sep").strip()

    def prepare_dkms(self, sources: str = f"/usr/src/sep-{VERSION}") -> None:
        self.guest.write("/usr/sbin/dkms", DKMS, 0o755)
        self.expect(f"""
            mkdir -p {sources} {self.module_directory}/build
            touch {sources}/dkms.conf {self.module_directory}/build/Makefile
            cp /lab/sepdrv.ko built.ko
        """)

    def test_load_and_unload_repeat(self) -> None:
        self.expect("sepreg -s", 4, "is not loaded.")
        self.expect("sepreg -i", 0, f"Loaded sepdrv {VERSION}")
        self.expect("sepreg --i", 0, "loaded already")
        self.expect("sepreg -s", 0, f"sepdrv {VERSION} is loaded", "Collections: none")
        self.assertEqual(self.node(), "root:root 600")
        self.expect("sepreg -u", 0, "Unloaded")
        self.expect("sepreg -u", 0, "is not loaded")
        self.assertEqual(self.loaded(), "")

    def test_sep_installs_too_and_stdout_stays_free(self) -> None:
        self.assertEqual(self.guest.run("sep -install -group sep")[:2], (0, ""))
        self.assertEqual(self.node(), "root:sep 660")
        self.assertEqual(self.guest.run("sep -uninstall")[:2], (0, ""))
        self.assertEqual(self.loaded(), "")

    def test_somebody_else_loads_it_first(self) -> None:
        self.install(None)
        self.prepare_dkms()
        self.guest.write("/usr/sbin/dkms", DKMS + '[ "$1" != install ] || modprobe sepdrv\n', 0o755)
        self.expect("sepreg -i", 0, "Loaded sepdrv")

    def test_bad_command_lines(self) -> None:
        for words, phrase in {
            "": "no command",
            "-x": "'-x'",
            "-i extra": "'extra'",
            "-i -u": "'-i' and '-u'",
            "-i -f": "'-f'",
            "-u -g sep": "'-g'",
            "-i -g": "'-g'",
            "-i -g nobodies": "'nobodies'",
            "-i -g 4294967295": "'4294967295'",
            "-i -p 4660": "'4660'",
            "-i -p 660x": "'660x'",
            "-i -p=": "''",
            "-boot maybe": "'maybe'",
            "-boot on -g nobodies": "'nobodies'",
        }.items():
            with self.subTest(words):
                self.expect(f"sepreg {words}", 2, phrase)
        self.assertEqual(self.loaded(), "")

    def test_group_and_mode(self) -> None:
        opens = "sh -c ': <>/dev/sepdrv'"
        self.expect("sepreg -i -g sep", 0, "addresses of every process")
        self.expect(f"{AS_ALICE} {opens} && ! {AS_BOB} {opens}")
        self.expect(f"{AS_BOB} sepreg -s", 0, "group 'sep'", "cannot be listed")
        self.expect(f"{AS_ALICE} sepreg -i -g alice", 5, "as root")
        for options, node in {
            "": "root:sep 660",
            "-p=0666": "root:sep 666",
            "-p 600 -g 1001": "root:bob 600",
            "-g root": "root:root 600",
        }.items():
            self.expect(f"sepreg -i {options}")
            self.assertEqual(self.node(), node)

    def test_unload_names_a_collection(self) -> None:
        self.expect("sepreg -i")
        pid = self.collect()
        self.expect("sepreg -s", 0, f"direct collection by pid {pid} ")
        self.expect("sepreg -u", 3, f"pid {pid} ('sep -start", "sepreg -u -f")
        self.expect("sepreg -u -f", 0, f"Released the collection of pid {pid} ", "Unloaded")
        self.expect("sep -report summary r.tb7 -format json", 0, '"complete": true')

    def test_forced_unload_names_what_pins(self) -> None:
        helper = product.BUILD / "selftests/loader/guest_mapper"
        call("make", f"BUILD={product.BUILD.relative_to(ROOT)}", helper.relative_to(ROOT), cwd=ROOT)
        self.guest.write("mapper", helper.read_bytes(), 0o755)
        self.expect("sepreg -i && mkfifo ready && { ./mapper >ready 2>&1 & read _ <ready; }")
        pid = self.collect()
        self.expect(f"kill -STOP {pid}")
        output = self.expect("sepreg -u -f", 3, "Released", "'./mapper'")
        self.assertRegex(output, rf"still open in:(\n.*)*pid {pid} .*stopped")
        self.expect(f"kill -CONT {pid}; killall mapper; sepreg -u -f")

    def test_compressed(self) -> None:
        for program, suffix in (("xz", "xz"), ("zstd", "zst")):
            self.install(modules.compressed(program), f"updates/dkms/sepdrv.ko.{suffix}")
            self.expect("sepreg -i && sepreg -u", 0, f"sepdrv.ko.{suffix}")

    def test_wherever_depmod_found_it(self) -> None:
        self.install(modules.ours(), "kernel/odd/sepdrv.ko")
        self.expect("depmod && sepreg -i", 0, "kernel/odd/sepdrv.ko")

    def test_build_tree_comes_first_if_it_fits(self) -> None:
        self.expect("mkdir -p build/bin build/kernel && cp /bin/sepreg build/bin")
        self.guest.write("build/kernel/sepdrv.ko", modules.other_driver("5.10"))
        self.expect("build/bin/sepreg -i && sepreg -u", 0, "extra/sepdrv.ko")
        self.expect("cp /lab/sepdrv.ko build/kernel")
        self.expect("build/bin/sepreg -i", 0, "/work/build/kernel/sepdrv.ko")

    def test_replaces_an_older_version_when_idle(self) -> None:
        self.guest.write("old.ko", modules.versioned(modules.OLDER))
        self.expect("insmod old.ko && chgrp sep /dev/sepdrv && chmod 660 /dev/sepdrv")
        pid = self.collect()
        self.expect("sepreg -i", 3, f"'{modules.OLDER}' with '{VERSION}'", f"pid {pid} ")
        self.assertEqual(self.loaded(), modules.OLDER)
        self.expect("sep -stop && sepreg -i")
        self.assertEqual((self.loaded(), self.node()), (VERSION, "root:sep 660"))

    def test_replaces_another_build_but_no_newer_version(self) -> None:
        self.guest.write("edited.ko", modules.rebuilt())
        self.expect("insmod edited.ko && sepreg -i && sepreg -u", 0, "to replace it")
        self.guest.write("new.ko", modules.versioned(modules.NEWER))
        self.expect("insmod new.ko && sepreg -i", 0, "loaded already")
        self.assertEqual(self.loaded(), modules.NEWER)

    def test_driver_too_old(self) -> None:
        self.install(modules.other_driver())
        for command in ("sepreg -i", "sepreg -s", "sepreg -c", "sep -start -d 1 -engine timer"):
            self.expect(command, 4, VERSION, "'0.0.1'", "Update the driver")
        self.install(modules.ours())
        self.expect("sepreg -i")
        self.assertEqual(self.loaded(), VERSION)

    def test_driver_too_new(self) -> None:
        self.guest.write("new.ko", modules.other_driver().replace(b"0.0.1\0", b"999.0\0"))
        self.expect("insmod new.ko abi=99")
        for command in ("sepreg -i", "sepreg -s", "sep -start -d 1 -engine timer"):
            self.expect(command, 4, VERSION, "'999.0'", "Update the tools")
        self.expect("sepreg -u")

    def test_not_root(self) -> None:
        self.refused(5, "not root", "sudo", through=AS_ALICE)
        self.expect(f"{AS_ALICE} sepreg -boot on", 5, "not root")
        self.expect(f"sepreg -i; {AS_ALICE} sepreg -u", 5, "not root")

    def test_container(self) -> None:
        self.refused(5, "container", "on the host", through="unshare --map-root-user")
        docker = "unshare --pid --fork setpriv --bounding-set -sys_module"
        self.refused(5, "container", "on the host", through=docker)
        self.expect("unshare --pid --fork sepreg -i")

    def test_root_without_the_capability(self) -> None:
        self.refused(5, "CAP_SYS_MODULE", through="setpriv --bounding-set -sys_module")

    def test_no_headers(self) -> None:
        self.install(None)
        release = self.guest.kernel.release
        self.refused(4, f"apt install linux-headers-{release}", "apt install dkms", "sep-dkms")
        self.guest.write("/etc/os-release", 'ID="rocky"\nID_LIKE="rhel centos fedora"\n')
        self.refused(4, f"dnf install kernel-devel-{release}")

    def test_another_kernel(self) -> None:
        self.install(modules.other_driver("5.10"))
        self.refused(4, "another kernel", Kernel("5.10").release, "apt install linux-headers")

    def test_other_headers(self) -> None:
        self.install(modules.with_other_headers())
        self.expect("sepreg -i", 4, "not this kernel's", "module_layout", "rebuild")

    def test_damaged_file(self) -> None:
        for data in (b"", b"text\n" * 100, modules.ours()[:5000]):
            self.install(data)
            self.refused(4, "damaged")

    def test_asks_dkms_when_there_is_none(self) -> None:
        self.install(None)
        self.prepare_dkms()
        self.expect("sepreg -c && [ ! -e dkms.calls ]", 0, "will build")
        self.expect("sepreg -i")
        target = f"--force sep/{VERSION} -k {self.guest.kernel.release}"
        calls = f"add sep/{VERSION}\nbuild {target}\ninstall {target}\n"
        self.assertEqual(self.expect("cat dkms.calls"), calls)

    def test_has_dkms_forget_a_build_that_is_of_no_use(self) -> None:
        self.install(None)
        self.prepare_dkms()
        release = self.guest.kernel.release
        self.expect(f"mkdir -p /var/lib/dkms/sep/{VERSION}/{release} && sepreg -i")
        self.assertEqual(self.expect("head -1 dkms.calls"), f"remove sep/{VERSION} -k {release}\n")

    def test_asks_dkms_when_it_is_old_or_foreign(self) -> None:
        self.prepare_dkms(f"/work/prefix/src/sep-{VERSION}")
        self.expect("mkdir prefix/bin && cp /bin/sepreg prefix/bin")
        for module in (modules.other_driver(), modules.other_driver("5.10")):
            self.install(module)
            self.expect("prefix/bin/sepreg -i && sepreg -u", 0, f"Loaded sepdrv {VERSION}")
        self.expect("cat dkms.calls", 0, f"add /work/prefix/src/sep-{VERSION}")

    def test_dkms_fails(self) -> None:
        self.install(None)
        self.prepare_dkms()
        log = f"/var/lib/dkms/sep/{VERSION}/build/make.log"
        for action, phrase in (("add", "not accept"), ("build", log), ("install", "not install")):
            self.expect(f"echo {action} >fail; sepreg -i", 4, phrase)
        self.expect(f"mkdir -p $(dirname {log}); echo log for kernel 4.0 x >{log}; sepreg -c")
        self.expect(f"echo log for kernel $(uname -r) x >{log}; sepreg -c", 4, "build failed", log)

    def test_doctor(self) -> None:
        self.guest.write("forbid", (ktap.WORKLOADS / "forbid").read_bytes(), 0o755)
        # The findings are the same without a trial, which would take seconds here.
        quick = "./forbid perf_event_open refuse"
        self.install(modules.other_driver("5.10"))
        self.doctor(quick, 5).expect("module", "warn", "another kernel", "install linux-headers")

        self.install(None)
        self.prepare_dkms()
        log = f"/var/lib/dkms/sep/{VERSION}/build/make.log"
        self.expect(f"mkdir -p $(dirname {log}); echo log for kernel $(uname -r) x >{log}")
        self.doctor(quick, 5).expect("module", "warn", "no driver.*DKMS has failed", log)
        self.expect("[ ! -e dkms.calls ]")

        self.install(modules.ours())
        self.guest.write("old.ko", modules.versioned(modules.OLDER))
        self.expect("insmod old.ko")
        self.doctor().expect("driver", "warn", f"{modules.OLDER}.*older.*{VERSION}", "sepreg -i")
        self.guest.write("other.ko", modules.other_driver())
        self.expect("sepreg -u && insmod other.ko")
        self.doctor(quick, 5).expect("driver", "warn", "'0.0.1'", "Update the driver")
        self.expect("sepreg -i")

    def test_boot(self) -> None:
        self.expect("depmod && sepreg -boot on -g sep")
        self.assertEqual(self.loaded(), "")
        self.expect("sepreg -s", 4, "It is loaded at boot, open to the group 'sep'")
        self.expect("sepreg -i")
        self.assertEqual(self.node(), "root:sep 660")
        self.expect(f"{AS_ALICE} sepreg -boot off", 5, "sudo")
        self.expect("sepreg -boot off && sepreg -boot off")
        self.assertEqual(self.expect("find /etc/udev /etc/modules-load.d -type f"), "")

    def test_boot_needs_a_module_that_modprobe_finds(self) -> None:
        self.install(None)
        self.expect("mkdir bin kernel && cp /bin/sepreg bin && cp /lab/sepdrv.ko kernel")
        self.expect("bin/sepreg -boot on", 4, "/lib/modules", "dkms")
        self.expect("[ ! -e /etc/modules-load.d ]")


if __name__ == "__main__":
    ktap.main()
