sep(1)

; SPDX-License-Identifier: GPL-2.0

# NAME

sep - sample a Linux system or a program, and report where the time went

# SYNOPSIS

*sep -start* [_OPTION_]... [*--* _PROGRAM_ _ARG_...]++
*sep -stop* | *-pause* | *-resume* | *-mark* [_TEXT_] | *-cancel* | *-release* [*-out* _NAME_]++
*sep -status* [*-format* text|json]++
*sep -report* _KIND_ [_FILE_] [*-format* text|csv|json]++
*sep -install* [*-group* _GROUP_] [*-mode* _MODE_] | *-uninstall* [*-force*]++
*sep -version* | *-help* | *-h*

Options take one dash or two, in any order, as *-opt* _value_ or *-opt=*_value_. They
cannot be abbreviated.

# COLLECTING

*sep -start* samples into a .tb7 file, and ends by printing the file's name and the top
functions. It prints to stderr alone. With no target it covers the whole system; with one,
that process, its threads and its children. Nothing is injected into a target, and sep never
signals it. A bad option, event, CPU list, program or output path is refused before anything
is reserved.

*-d*, *-duration* _SECONDS_
	Stop after this long; fractions are allowed. Without it, or with 0, a collection lasts
	until its target ends, *-stop*, Ctrl-C, SIGTERM or SIGHUP. All of these finish the file.

*-out* _NAME_
	Write _NAME_.tb7, unless _NAME_ ends so already. The default is the first free
	sepNNN.tb7. The file has mode 0600, and one that was there gets .old added to its name.

*-ec* _EVENT_[:_MODIFIER_]...[,...]
	What to sample; see EVENTS. It can be repeated. The default is cycles and instructions,
	or cpu-clock where there is no PMU.

*-freq* _HZ_
	Samples a second on a busy CPU, from 1 to 100000. The default is 1000.

*-stacks* none|fp
	With fp, record kernel stacks, and user stacks by frame pointers, to a depth of 256
	frames (driverless: kernel.perf_event_max_stack).

*-engine* auto|direct|shared|timer|driverless
	See ENGINES.

*-cpu-mask* _LIST_
	Sample only these CPUs, as in 0-3,8.

*-app* _PROGRAM_ [*-args* "_ARG_..."], *--* _PROGRAM_ _ARG_...
	Launch a target. *-args* is split at spaces, with quotes and backslashes as in a shell,
	and nothing in it is expanded. The program inherits the streams, terminal, environment
	and limits. If sampling ends first, sep finishes the file and waits for the program; a
	signal then ends the wait.

*-run-as* _USER_
	Launch it as this user. See SUDO.

*-target-pid* _PID_, *-target-process* _NAME_
	Attach to a running process. A name that several have is refused, and they are listed.

*-a*, *-system-wide*
	Sample everything, for as long as the target runs.

*-nb*
	Return once sampling has begun, and go on in the background.

*-sp*, *-start-paused*
	Take no samples until *-resume*.

*-sd* _SECONDS_
	Take no samples for this long. *-d* counts from then.

*-wait* _SECONDS_
	If the PMU is in use, wait up to this long for it before falling back or failing.
	Several that wait get it in no particular order.

*-buffer-size* _SIZE_
	Each CPU's buffer: a power of two from 16K to 64M. The default is 512K, or 2M with
	stacks. Raise it if samples are lost.

*-quiet*
	Print nothing, unless the collection itself fails. This also hides the progress line,
	which is shown on a terminal that no launched program writes to.

# EVENTS

Names ignore case. A collection has up to 32 events.

[[ *Name*
:[ *Also*
:[ *Default period*
|  cycles
:  cpu-cycles, CPU_CLK_UNHALTED.THREAD, CPU_CLK_UNHALTED.CORE
:  by -freq
|  instructions
:  INST_RETIRED.ANY
:  by -freq
|  ref-cycles
:  CPU_CLK_UNHALTED.REF_TSC
:  by -freq
|  cpu-clock
:  needs no PMU; in nanoseconds
:  by -freq
|  bus-cycles
:  CPU_CLK_UNHALTED.REF_XCLK
:  25003
|  cache-references
:  LONGEST_LAT_CACHE.REFERENCE
:  100003
|  cache-misses
:  LONGEST_LAT_CACHE.MISS
:  100003
|  branches
:  branch-instructions, BR_INST_RETIRED.ALL_BRANCHES
:  400009
|  branch-misses
:  BR_MISP_RETIRED.ALL_BRANCHES
:  100003
|  r00c4, 0x00c4
:  a raw code: event, unit mask, edge, invert and counter mask
:  200003

A period by *-freq* is the CPU's nominal speed divided by it, and does not change during a run.

*:sa=*_N_
	The mean period: at least 200 events, or 10000 nanoseconds.

*:USR=*YES|NO, *:OS=*YES|NO
	Count in user mode, or in the kernel. Both are on unless one is named: *:USR=YES* alone,
	like *:OS=NO*, means user mode only.

*:jitter=0*
	Do not vary the period. The direct and timer engines vary it by up to an eighth, so that
	a loop cannot fall in step with the sampler. The others never do.

# ENGINES

*direct*
	The driver programs the PMU. It is the cheapest, and while it runs no other program can
	open hardware perf events and the NMI watchdog is paused. It has run only under emulation.

*shared*
	The kernel's perf counters, into the driver's buffers, beside other users.

*timer*
	The driver's timer on each CPU. Its only event is cpu-clock.

*driverless*
	perf_event_open(2), as far as kernel.perf_event_paranoid allows.

*auto* takes the first of these that works, and says on stderr and in the file which, and why
not direct. An engine or a hardware event that was named is never swapped for another.

# CONTROL

These act on the only running collection that is yours (for root: anyone's), or with *-out* on
the one that writes that file. *-quiet* silences them. Only its owner or root can control a
collection, from the same network namespace.

*-stop*
	End it. Returns once the file is complete.

*-pause*, *-resume*
	Stop and restart sampling. The PMU stays reserved.

*-mark* [_TEXT_]
	Note the moment in the file, with up to 1024 bytes of text.

*-cancel*
	End it, remove its file, and put back the one that it replaced.

*-release*
	Take the PMU back from a collection that is stopped or hung. When it next runs, it
	finishes its file and says who released it.

*-status*
	Say who has the PMU, how certain that is, how to get it back, and what you may not see.

# REPORTS

_KIND_ is summary, hotspots, modules, processes, threads or samples. _FILE_ defaults to the
newest .tb7 file in the current folder, and its ending can be left out.

# THE DRIVER

*-install* and *-uninstall* are *sepreg -i* and *-u*; see *sepreg*(8). *-version* also gives
the loaded driver's version.

# SUDO

Under sudo a launched program runs as the invoking user, and the file is created with that
user's rights. *-run-as* changes only the first. Since *-run-as root* runs any program, a
sudoers rule for sep gives all of root: use *sepreg -i -g* _GROUP_ instead. A program launched
as another user shares your terminal.

# EXIT STATUS

[[ 0
:[ done; also a report of an incomplete file
|  1
:  any other failure
|  2
:  bad command line, or a program that cannot be launched
|  3
:  the PMU is in use
|  4
:  the driver is needed, and is absent or incompatible
|  5
:  not permitted
|  6
:  the collection is good, but the launched program failed

# EXAMPLES

```
sep -start -d 3
sep -start -stacks fp -out build -- make -j8
sep -start -nb -ec branch-misses:sa=20000:USR=YES -target-process nginx
sep -stop && sep -report hotspots -format csv
```

# SEE ALSO

*sepreg*(8), *sepdrv*(4), *sep-tb7*(5)
