sep(1)

; SPDX-License-Identifier: GPL-2.0

# NAME

sep - sample a Linux system or a program, and report where the time went

# SYNOPSIS

*sep -start* | *-count* | *-top* [_OPTION_]... [*--* _PROGRAM_ _ARG_...]++
*sep -stop* | *-pause* | *-resume* | *-mark* [_TEXT_] | *-snapshot* [_NAME_] | *-cancel* | *-release*++
*sep -status* [*-format* text|json]++
*sep -report* _KIND_ [_FUNCTION_] [_FILE_]... [_OPTION_]...++
*sep -export* html|folded|pprof|perf|script [_FILE_]... [*-out* _PATH_]++
*sep -finalize* [_FILE_] [*-search-dir* _DIR_]...++
*sep -el* [_PATTERN_] | *-atypelist* | *-platform-info* | *-pmu-types*++
*sep -install* [*-group* _GROUP_] [*-mode* _MODE_] | *-uninstall* [*-force*]++
*sep -version* | *-help* | *-h*

Options take one dash or two, in any order, as *-opt* _value_ or *-opt=*_value_. They
cannot be abbreviated. The pages named below, such as _events.md_, are in _share/doc/sep_
below the prefix of the installation.

# COLLECTING

*sep -start* samples into a .tb7 file, and ends by printing the file's name and the top
functions. It prints to stderr alone. With no target it covers the whole system; with one,
that process, its threads and its children. Nothing is injected into a target, and sep never
signals it. A bad option, event, CPU list, program or output path is refused before anything
is reserved.

*-d*, *-duration* _SECONDS_
	Stop after this long; fractions are allowed. Without it, or with 0, a collection lasts
	until its target ends, *-stop*, Ctrl-C, SIGTERM or SIGHUP. All of these finish the file.
	The counters stop on time even if sep itself is stopped.

*-out* _NAME_
	Write _NAME_.tb7, unless _NAME_ ends so already. The default is the first free
	sepNNN.tb7. The file has mode 0600, and one that was there gets .old added to its name. An
	earlier .old file is removed only once the run has succeeded with samples. A file that is
	removed is written again, and on a full disk the samples wait in memory: see _results.md_.
	%h stands for the host's name, %p for the collector's pid and %% for itself.

*-ec* _EVENT_[:_MODIFIER_]...[,...]
	What to sample; see EVENTS. It can be repeated. The default is cycles and instructions,
	or cpu-clock where there is no PMU.

*-atype* _NAME_
	An analysis, which chooses the events and stacks and ends with its findings: hotspots,
	advanced-hotspots, memory-access, uarch-exploration or threading. See _analyses.md_.

*-freq* _HZ_
	Samples a second on a busy CPU, from 1 to 100000. The default is 1000.

*-sam* _FACTOR_
	Multiply every period by this, from 0.001 to 1000.

*-stacks* none|fp|dwarf|copy, *-g*
	Record kernel and user stacks. fp follows frame pointers, to a depth of 256 (driverless,
	kernel.perf_event_max_stack if that is less). dwarf, or *-g*, works for any program: it
	follows the unwind tables at the sample, in the driver or in BPF, and copies a stack only
	until it has the rules for that code. copy, and dwarf where BPF is not permitted, unwinds a
	copy of every stack. Only the frames are stored. See _stacks.md_.

*-stack-size* _SIZE_
	The most that *-g* copies, from 1K to 512K; driverless, at most 65528 bytes. The
	default is 64K.

*-jit*
	Read perf maps every 50 ms, with or without a program. It sets no switches, and Python,
	Java and Node.js do not need it. See _runtimes.md_ and _jit.md_.

*-lbr* _FILTER_[:_MODE_]
	Record the last branches with each sample, as in no_filter:usr, or take stacks from them
	with call_stack:usr. See _events.md_.

*-perf-script* _FIELDS_
	Also write _NAME_.perf.data.script with these fields of *perf-script*(1), such as
	event,ip,brstack for llvm-profgen.

*-engine* auto|direct|shared|timer|driverless
	See ENGINES.

*-cpu-mask* _LIST_
	Sample only these CPUs, as in 0-3,8.

*-app* _PROGRAM_ [*-args* "_ARG_..."], *--* _PROGRAM_ _ARG_...
	Launch a target. *-args* is split at spaces, with quotes and backslashes as in a shell,
	and nothing in it is expanded. The program inherits the streams, terminal, environment
	and limits. If sampling ends first, sep finishes the file and waits for the program; a
	signal then ends the wait.

	Descendants that outlive the program are sampled until they end or *-d* runs out; without
	*-d* the collection ends with the program. sep then lists those that still run, with the
	line that attaches to them. To find them it is their subreaper (see *prctl*(2)): an orphan's
	parent is sep, and not init, while sep runs.

*-run-as* _USER_
	Launch it as this user. See SUDO.

*-target-pid* _PID_[,...]
	Attach to up to 4096 running processes, until all have ended. Commas or white space
	separate them, and the option can be repeated.

*-target-process* _NAME_
	Attach to the process of this name, or of a title that begins with "_NAME_:". If several
	match and one is the ancestor of the rest, that tree is taken. Unrelated ones are refused
	and listed. The commands that started sep match only if nothing else does.

*-cgroup* _PATH_
	Follow the tasks in a cgroup of version 2 and below it, until the last has gone.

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
	Each CPU's buffer: a power of two from 16K to 64M, and with *-g* at least four times
	*-stack-size*. The default is 512K, and 2M with stacks. With *-g* it grows with *-freq*
	up to 16M, which it also is with a period of your own, for threading, and where every stack
	is copied. The driver lowers a default when many collections share its memory. Raise it if
	samples are lost.

*-ring-buffer* _SECONDS_
	Keep only the last _SECONDS_, for *-snapshot* and for the end. The file has it too, in case
	the collector is killed. See _flight.md_.

*-data-limit* _SIZE_
	End the collection when its file has this size, at least 16K. With *-ring-buffer* it is
	the memory to use, by default 256M.

*-no-auto-finalize*
	Leave symbolization to *-finalize*.

*-search-dir* _DIR_
	Also look below _DIR_ for binaries and debug files. It can be repeated.

*-target-system* ssh:[_USER_@]_HOST_[:_PORT_], *-remote-sep* _PATH_
	Collect there through ssh, into a file here. _PATH_ is the sep there, which is run as
	*sep -serve* _PROTOCOL_. *-count*, *-version* and the commands that control and list take
	these too. See _remote.md_.

*-quiet*
	Print nothing, unless the collection itself fails. This also hides the progress line,
	which is shown on a terminal that no launched program writes to.

*sep -count* counts the events without sampling them, by CPU and, with *-interval* _SECONDS_,
by interval, into a .tb7 file. *sep -top* shows the hotspots of each *-interval* (by default
2 s) in at most *-limit* _ROWS_, and writes no file. Both take the targets, events and engines
above. See _events.md_ and _top.md_.

# EVENTS

*sep -el* lists this CPU's events, or those whose names match _PATTERN_; *-desc* adds their
descriptions, and *-cpuid* _ID_ lists another CPU's. *-atypelist* lists the analyses,
*-platform-info* describes the machine, and *-pmu-types* its PMUs. Each takes *-format*.

Names ignore case. A collection has up to 32 events, which are multiplexed if there are too few
counters. These names are known on every CPU, though AMD's lack bus-cycles and, before Zen 4,
ref-cycles; _events.md_ has the rest.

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

*:cmask=*_N_, *:inv*, *:e*
	Count the cycles with at least _N_ events; with fewer; or the starts of runs of such cycles.

*:PRECISE=YES*, *:pdir*
	Sample the very instruction (PEBS); and do so with an even distribution.

*:lbr*
	This event's samples get the branches of *-lbr*.

*:jitter=0*
	Do not vary the period. By default it varies, so that no loop or timer keeps step with the
	sampler; see _engines.md_.

# ENGINES

*direct*
	The driver programs the PMU. It is the cheapest, and while it runs no other program can
	open hardware perf events and the NMI watchdog is paused. It has run only under emulation.

*shared*
	The kernel's perf counters, into the driver's buffers, beside other users.

*timer*
	The driver's timer on each CPU. Its only event is cpu-clock.

*driverless*
	perf_event_open(2), as far as kernel.perf_event_paranoid allows. If SEP_BPF_LOG is set
	in the environment, libbpf says on stderr why the BPF program for stacks does not load.

*auto* takes the first of these that works, and says on stderr and in the file which, and why
not direct. With a target, *-top* or *-ring-buffer* it passes over direct. An engine or a
hardware event that was named is never swapped for another.

# CONTROL

These act on the only running collection that is yours (for root: anyone's), or with *-out* on
the one that writes that file. *-quiet* silences them. Only its owner or root can control a
collection, from the same network namespace.

*-stop*
	End it. Returns once the file is complete. If that cannot be written, it fails and the
	collection keeps the result: make room and stop it again, or use *-snapshot*.

*-pause*, *-resume*
	Stop and restart sampling. The PMU stays reserved.

*-mark* [_TEXT_]
	Put a marker in the file, with up to 1024 bytes of text.

*-snapshot* [_NAME_]
	Save what it has as _NAME_.tb7, and let it go on.

*-cancel*
	End it, remove its file, and give earlier results their names back.

*-release*
	Take the PMU back from a collection that is stopped or hung. When it next runs, it
	finishes its file and says who released it.

*-status*
	Say who has the PMU, how certain that is, how to get it back, and what you may not see.

# REPORTS AND EXPORTS

_FILE_ defaults to the newest .tb7 file in the current folder, and its ending can be left out.
Several are merged, and a collection that is among them twice counts once. _KIND_ is one of
these; see _reports.md_, and _notices.md_ for what reports print on stderr.

[[ summary
:[ what was collected and how, and the analysis's findings
|  hotspots, modules, processes, threads, lines
:  samples by each of these
|  callers, callees, annotate
:  of _FUNCTION_; annotate has its source and instructions
|  top-down
:  the call tree
|  hw-events
:  every event by function
|  timeline, samples
:  by interval, and one by one
|  diff
:  two files, with changes set apart from noise
|  counts, memory, uarch, threading, waits
:  the results of *-count* and of the analyses

*-format* text|csv|json, *-out* _PATH_
	The default is text, to stdout.

*-limit* _ROWS_, *-sort* self|total, *-interval* _SECONDS_
	How many rows, in what order, and the length of an interval in timeline, counts and
	threading.

*-inline*
	Make inlined functions rows and frames of their own.

*-native*
	Show an interpreter's own functions. By default their time is that of the Python, Java or
	JavaScript function that they run. It also goes with *-top* and *-start*, and changes what
	is shown, never the file. See _runtimes.md_.

*-source-dir* _DIR_, *-search-dir* _DIR_
	Also look here for sources, and for binaries and debug files.

*-process* _PID_|_NAME_, *-thread* _TID_|_NAME_, *-module* _NAME_, *-cgroup* _PATH_, *-cpu* _LIST_, *-core* _TYPE_, *-event* _NAME_, *-from* _SECONDS_, *-to* _SECONDS_, *-mark* _TEXT_
	Keep only these samples. *-mark* keeps those from that marker to the next.

*sep -export* takes the same files and filters. html is a viewer in one page, and the others
are for flamegraph.pl, pprof, perf and llvm-profgen. *-out -* is stdout. See _exports.md_.

*sep -finalize* adds to a file the names that can be found now: after *-no-auto-finalize*, after
a killed run, or with better symbols. See _symbols.md_.

# OTHER SPELLINGS

VTune's *-collect* _ANALYSIS_, *-command* _VERB_ and *-r* or *-result-dir* _DIR_ are taken as
*-start -atype*, as that command, and as the file _DIR_/result.tb7. *-run-pass-thru*=--no-altstack
is accepted, and is not needed. See _vtune.md_.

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
sep -start -g -out build -- make -j8
sep -report callers malloc build && sep -export html build
sep -start -atype threading -target-process postgres -d 10
sep -start -nb -ec branch-misses:sa=20000:USR=YES -target-process nginx
sep -stop && sep -report hotspots -format csv
```

# SEE ALSO

*sepreg*(8), *sepdrv*(4), *sep-tb7*(5)
