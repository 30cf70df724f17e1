sepreg(8) "sep"

; SPDX-License-Identifier: GPL-2.0

# NAME

sepreg - load and unload the driver of the sep profiler

# SYNOPSIS

*sepreg -i* [*-g* _GROUP_] [*-p* _MODE_]++
*sepreg -u* [*-f*]++
*sepreg -s* | *-c*++
*sepreg -boot on* [*-g* _GROUP_] [*-p* _MODE_] | *-boot off*

# DESCRIPTION

*sepreg* manages *sepdrv*(4), the kernel module through which *sep*(1) samples.
Loading it does not touch the PMU. Without it *sep* runs driverless.

Options take one dash or two, and _-opt value_ or _-opt=value_. *-s* and *-c*
print to standard output, and the other commands only to standard error.

# COMMANDS

*-i*
	Load the driver. If there is none for the running kernel, or only one
	that is older than *sepreg* or lacks a needed signature, DKMS builds it
	first.

	A loaded driver stays, unless the file is of a later version or is another
	build of the same one. Then it is replaced if it is idle, and the device
	keeps its group and mode.

*-u*
	Unload the driver, if it is loaded. During a collection this is refused,
	and the collection's process is named.

*-s*
	Show whether the driver is loaded now and at boot, who may open it, and its
	collections. The exit status is 4 if it is not loaded or does not work with
	these tools.

*-c*
	Check each thing that *-i* needs, and change nothing. The exit status is
	that of the first one missing. Only loading shows whether the kernel trusts
	a signature's key, or accepts the module's symbol versions.

*-boot on*, *-boot off*
	Have the driver loaded at every boot, or not. Neither loads or unloads it
	now. The group and mode default to the device's present ones. At boot only
	_/lib/modules_ is searched, so DKMS builds the driver if it is not there.

*-h*, *-help*, *-version*
	Print a summary, or the version.

# OPTIONS

*-g* _GROUP_
	Open the device to this group, by name or number. *-g root* closes it
	again. Without *-g* and *-p* the device stays as it is, or becomes what
	*-boot on* recorded, or else is for root alone.

	Whoever can open the device can sample the whole machine, whatever
	_perf_event_paranoid_ is. That reveals the names, mapped files and code
	addresses of every process, and the kernel's addresses. It also lets them
	take the PMU and pause the NMI watchdog. They get user stacks only of their
	own processes.

*-p* _MODE_
	600 for root alone, 660 for the group too (the default with *-g*), or 666
	for everyone.

*-f*
	Release every collection first. Each collector then finishes its file and
	exits, for which it has two minutes. Any other process that still has
	the device open or mapped after ten seconds is named, and the driver
	stays. No process is signalled.

*-verbose*
	Say on stderr which files were considered, and what was run.

# ENVIRONMENT

_SEP_LOG_LEVEL_, _AMPLXE_LOG_LEVEL_
	_debug_ or _trace_, in any letter case, does what *-verbose* does. See
	*sep*(1).

# FILES

The module is _sepdrv.ko_, _sepdrv.ko.xz_ or _sepdrv.ko.zst_. The first one that
suits the running kernel is taken from these places, where _PREFIX_ is the
directory above *sepreg*'s own:

. _PREFIX/kernel_, in a build tree
. _PREFIX/lib/sep/RELEASE_, from *make install*
. wherever *depmod*(8) has found it
. _updates/dkms_, _updates_ and _extra_ in _/lib/modules/RELEASE_

_/usr/src/sep-VERSION_, _PREFIX/src/sep-VERSION_
	The sources for DKMS.

_/var/lib/dkms/sep/VERSION/build/make.log_
	The compiler's messages, after a build has failed.

_/etc/modules-load.d/sepdrv.conf_, _/etc/udev/rules.d/70-sepdrv.rules_
	What *-boot on* writes. The rule sets the group and mode with _/bin/chgrp_
	and _/bin/chmod_ too, since systemd 258 and 259 accept only system groups.

# EXIT STATUS

*0*
	Done, or it was so already.

*1*
	Any other failure.

*2*
	A bad command line.

*3*
	The driver is in use.

*4*
	The driver is absent, cannot be built, is for another kernel, or does not
	work with these tools.

*5*
	Not permitted: not root, in a container, modules disabled, no trusted
	signature, lockdown, or a security policy.

# SEE ALSO

*sep*(1), *sepdrv*(4), *dkms*(8), *mokutil*(1)

_share/doc/sep/install.md_, below the prefix of the installation, lists each
refusal with its remedy.
