sep(1)

; SPDX-License-Identifier: GPL-2.0

# NAME

sep - sample a Linux system or a program, and report where the time went

# SYNOPSIS

*sep -start* | *-count* | *-top* [_OPTION_]... [*--* _PROGRAM_ _ARG_...]++
*sep -stop* | *-pause* | *-resume* | *-mark* [_TEXT_] | *-snapshot* [_NAME_] | *-cancel* | *-release*++
*sep -status* [*-format* text|json]++
*sep -report* [_KIND_] [_FUNCTION_] [_FILE_]... [_OPTION_]...++
*sep -report diff* _BEFORE_... [*-vs*] _AFTER_... [*-fail-above* _PERCENT_] [*-function* _NAME_]++
*sep -export* html|folded|pprof|perf|script [_FILE_]... [*-out* _PATH_]++
*sep -import* [_FILE_] [*-out* _NAME_] [*-search-dir* _DIR_]...++
*sep -finalize* [_FILE_] [*-search-dir* _DIR_]...++
*sep -el* [_PATTERN_] | *-atypelist* | *-platform-info* | *-pmu-types*++
*sep -doctor* [*-format* text|json] | *-bug-report* [*-out* _FILE_]++
*sep -install* [*-group* _GROUP_] [*-mode* _MODE_] | *-uninstall* [*-force*]++
*sep -version* | *-V* | *-help* [vtune|advisor|perf|all] | *-h*

Options take one dash or two, in any order, as *-opt* _value_ or *-opt=*_value_. They
cannot be abbreviated: an unknown one is refused, with the nearest. Letter case counts only
in options of one letter, and not in keywords.

_SECONDS_ may have a unit, from ns, us, ms, s, m, h and d, as in 500ms or 1m30s. _HZ_ may have
Hz or kHz, and _SIZE_ K, M, G or T, which are powers of 1024. A comma is taken as a decimal
point, and refused where it could mark thousands.

The pages named below, such as _events.md_, are in _share/doc/sep_ below the prefix of the
installation.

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
	%h stands for the host's name, %p for the collector's pid, %r for its rank in a parallel job
	and %% for itself. Under *mpirun* or *srun*, a name that ranks could share gets .rank._N_
	added, the default is sep._JOB_.rank._N_.tb7, and only rank 0 prints more than errors: see _mpi.md_.

*-ec* _EVENT_[:_MODIFIER_]...[,...]
	What to sample; see EVENTS. It can be repeated. The default is cycles and instructions,
	or cpu-clock where there is no PMU.

*-atype* _NAME_
	An analysis, which chooses the events and stacks and ends with its findings: hotspots,
	advanced-hotspots, memory-access, uarch-exploration, threading, survey, hpc-performance or
	performance-snapshot. See _analyses.md_.

*-td-level* _N_
	Collect the top-down tree of the analysis only down to level _N_, 1 to 4. Fewer levels need a
	shorter run. The default is 4 for uarch-exploration.

*-all-user*, *-all-kernel*
	Take every event only in user mode, or only in the kernel.

*-no-pmu*
	Sample by the clock, even where there is a PMU.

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

*-app* _PROGRAM_ [*-args* "_ARG_..."] [_ARG_...], *--* _PROGRAM_ _ARG_...
	Launch a target. *-args* is split at spaces, with quotes and backslashes as in a shell,
	and nothing in it is expanded. The program inherits the streams, terminal, environment
	and limits. If sampling ends first, sep finishes the file and waits for the program; a
	signal then ends the wait.

	After *-app* or *-args*, the first word that is none of sep's options begins more arguments,
	which run to the end of the line. Of the single letters, only *-a*, *-d*, *-g*, *-h* and *-r*
	are sep's there, and perf's options are not.

	Descendants that outlive the program are sampled until they end or *-d* runs out; without
	*-d* the collection ends with the program. sep then lists those that still run, with the
	line that attaches to them. To find them it is their subreaper (see *prctl*(2)): an orphan's
	parent is sep, and not init, while sep runs.

*-app-working-dir* _DIR_
	Launch it in this folder. A relative path of the program is tried from here first.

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
	Take no samples until *-resume*. With a launched program it implies *-itt*.

*-itt*
	Serve the launched program's ITT calls: pause, resume, detach, tasks, frames and thread
	names. It sets INTEL_LIBITTNOTIFY64 to a library that only such a program loads. See _itt.md_.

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
	the memory to use, by default 256M. Beside *-collect*, a bare number is megabytes and 0 is no
	limit.

*-no-auto-finalize*
	Leave symbolization to *-finalize*.

*-search-dir* _DIR_
	Also look below _DIR_ for binaries and debug files. It can be repeated.

*-target-system* ssh:[_USER_@]_HOST_[:_PORT_], *-remote-sep* _PATH_
	Collect there through ssh, into a file here. _PATH_ is the sep there, which is run as
	*sep -serve* _PROTOCOL_. *-count*, *-version* and the commands that control and list take
	these too. See _remote.md_.

*-no-summary*
	End with the file's name and any notices, and without the top functions or the findings.

*-return-app-exitcode*
	If the launched program fails, exit with its status, or 128 plus its signal, and not with 6.
	Through *-target-system* the status stays 6.

*-q*, *-quiet*
	Print nothing, unless the collection itself fails. This also hides the progress line,
	which is shown on a terminal that no launched program writes to.

*sep -count* counts the events without sampling them, by CPU and, with *-interval* _SECONDS_,
by interval, into a .tb7 file. Without *-ec* it gives what *perf stat* does: task-clock,
context-switches, cpu-migrations, page-faults and, with a PMU, cycles, instructions, branches and
branch-misses, with their rates and the elapsed, user and system time.

*-metrics* _NAME_[,...]
	With *-count*, these metrics or groups of them, such as TopdownL1, or all; *sep -el metrics*
	lists them. With *-report counts*, other metrics than the collection's. See _metrics.md_.

*sep -top* shows the hotspots of each *-interval* (by default
2 s) in at most *-limit* _ROWS_, and writes no file. Both take the targets, events and engines
above. See _events.md_ and _top.md_.

# EVENTS

*sep -el* lists this CPU's events and metrics, or those whose names match _PATTERN_; *-desc* adds their
descriptions, and *-cpuid* _ID_ lists another CPU's. *-atypelist* lists the analyses,
*-platform-info* describes the machine, and *-pmu-types* its PMUs. Each takes *-format*.

Names ignore case. A collection has up to 255 events (32 with the driver), which are multiplexed if there are too few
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
|  cpu-clock, task-clock
:  need no PMU; in nanoseconds
:  by -freq
|  page-faults, minor-faults, major-faults
:  faults; need no PMU
:  1
|  context-switches, cpu-migrations
:  cs, migrations; need no PMU
:  1
|  syscalls:sys_enter_write
:  any tracepoint, or wildcards
:  1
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
	The mean period: at least 200 hardware events, 1 software event, or 10000 nanoseconds.

*:u*, *:k*, *:p*, *:pp*, *:ppp*, *:P*
	perf's: user mode, the kernel, a level of precision, or the highest that there is. They can
	be joined, as in :upp.

*:USR=*YES|NO, *:OS=*YES|NO
	Count in user mode, or in the kernel. Both are on unless one is named: *:USR=YES* alone,
	like *:OS=NO*, means user mode only.

*:cmask=*_N_, *:inv*, *:e*
	Count the cycles with at least _N_ events; with fewer; or the starts of runs of such cycles.

*:umask=*_N_, *:offcore_rsp=*_N_
	Replace the unit mask; or the extra register of an offcore response event.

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
	The driver's timer on each CPU. Its only event is cpu-clock or task-clock.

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

_FILE_ is a .tb7 file, whose ending can be left out, a folder of *-r*, or a perf.data file. The
default is the newest .tb7 file in the current folder or in a folder of *-r* there, and without
any, perf.data. Several are merged, and a collection that is among them twice counts once. The
*-out* or *-r* of a parallel job, or its newest file by default, stands for all its ranks.
_KIND_ is one of these, by default hotspots; see _reports.md_, and _notices.md_ for what reports
print on stderr.

[[ summary
:[ what was collected and how, and the analysis's findings
|  hotspots, modules, processes, threads, lines
:  samples by each of these
|  callers, callees, annotate
:  of _FUNCTION_; annotate has its source and instructions
|  top-down
:  the call tree
|  callstacks
:  each hot function's stacks
|  ranks
:  each rank's time in its own code and in MPI, and the straggler
|  tasks
:  time by ITT task
|  loops, survey
:  time, vector width and instruction mix by loop; see _survey.md_
|  hw-events
:  every event by function
|  timeline, samples
:  by interval, and one by one
|  diff
:  what changed in cost; see COMPARING RUNS
|  counts, memory, uarch, threading, waits
:  the results of *-count* and of the analyses

*-format* text|csv|json|html, *-out* _PATH_
	The default is text, to stdout. html is the text as a page.

*-csv-delimiter* comma|semicolon|colon|tab|space|_SIGN_
	What separates the cells of CSV. It implies *-format csv*.

*-group-by* _FIELD_[,...]
	In hotspots and hw-events, a row for each combination of these: function, module,
	source-file, source-line, address, process, thread, cgroup, rank, job, cpu and core-type.

*-column*, *-columns* _TEXT_[,...]
	Only the columns of figures whose names hold one of these. *-column '?'* lists the names.

*-s*, *-sort-asc*, *-S*, *-sort-desc* _COLUMN_[,...]
	Sort a ranking by these columns.

*-cumulative-threshold-percent* _PERCENT_
	In hotspots and hw-events, only the top rows that add up to this.

*-bins* _COUNT_, *-no-findings*
	Divide timeline into so many rows; leave the analysis's findings out of summary's text.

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

*-process* _PID_|_NAME_, *-thread* _TID_|_NAME_, *-module* _NAME_, *-cgroup* _PATH_, *-rank* _LIST_, *-cpu* _LIST_, *-core* _TYPE_, *-event* _NAME_, *-task* _NAME_, *-from* _SECONDS_, *-to* _SECONDS_, *-mark* _TEXT_
	Keep only these samples. *-mark* keeps those from that marker to the next, and *-task*
	those inside that ITT task.

*-focus* _FUNCTION_, *-ignore* _FUNCTION_
	Keep, or drop, the samples and waits whose stack has this function; without a stack, those
	that are in it. Each can be repeated: a stack needs one of the functions of *-focus*, and
	none of *-ignore*. Percentages are of what is left. With either, every report and export
	takes *-inline*.

*-reason* _LIST_
	Keep only the waits for these reasons, with commas between them: lock, condition, io, sleep,
	run_queue, other or idle. In any report but summary, threading and waits it implies
	*-event wait*. See _waits.md_.

*-filter* _FIELD_=_NAME_, *-filter* _FIELD_!=_NAME_
	Keep only these samples, or all but these. The fields are those of *-group-by*. It can be
	repeated: a sample needs one of the names of each field.

*sep -export* takes the same files and filters. html is a viewer in one page, and the others
are for flamegraph.pl, pprof, perf and llvm-profgen. *-out -* is stdout. See _exports.md_.

*sep -import* keeps _FILE_, by default perf.data, as a .tb7 file, which *-out* names and which
must not exist yet. Here and in a report, a _FILE_ of - is stdin. See _perf-data.md_.

*sep -finalize* adds to a file the names that can be found now: after *-no-auto-finalize*, after
a killed run, or with better symbols. See _symbols.md_.

# COMPARING RUNS

*sep -report diff* _BEFORE_ _AFTER_ compares costs: the total first, and then each function's own,
or with *-sort total* with its callees. A change that can be noise is called so. See _diff.md_.

*-vs*
	Stands between several runs before and several after, whose spread is then allowed for. Two
	folders of results do the same. Give at least three runs on each side.

*-fail-above* _PERCENT_
	Exit with 7 if the total grew by more than this, as in 5 or 5%, and by more than noise.

*-function* _NAME_
	Judge this function in place of the total.

# DIAGNOSIS

*-doctor*
	Check the CPU, the hypervisor, the driver and its version, signature rules, lockdown,
	permissions, BPF, limits and the PMU's holders, run a short collection, and give a remedy for
	each finding. It exits with 0 if sep can sample here. See _troubleshooting.md_.

*-bug-report* [*-out* _FILE_]
	Pack that check and the relevant logs into one text file, and list what it packed. The file
	holds no samples, and no other user's command line.

*-v*, *-verbose*
	With any command, also print each decision and its cause. See ENVIRONMENT.

# VTUNE'S OPTIONS

sep rewrites these into its own, which *-verbose* shows. See _vtune.md_.

*-c*, *-collect* _ANALYSIS_
	As *-start -atype*; the program needs no *--*. general-exploration is uarch-exploration.
	tripcounts is survey with *-lbr* no\_filter:usr.

*-collect-with* runsa|runss
	As *-start*, on hardware events or by the clock.

*-k*, *-knob* _NAME_=_VALUE_
	sampling-mode, sampling-interval, enable-stack-collection, stack-size, stack-type,
	collection-detail, event-config, event-mode and a few more have meanings. Any other gets a note.

*-command* stop|pause|resume|status|mark|cancel|detach
	As that command; detach is stop.

*-r*, *-result-dir* _DIR_, *-user-data-dir* _DIR_
	The file _DIR_/result.tb7, and the folder that _DIR_ starts from. @@@ in its name counts up,
	and {at} is the analysis; a report takes the highest number. Two of them make hotspots and
	summary a diff.

*-archive*
	As *-finalize*.

*-trace-mpi*
	Each rank writes _DIR_._HOST_/rank._N_.tb7, and a report of *-r* _DIR_ merges them.

*-resume-after* _SECONDS_, *-analyze-system*, *-mrte-mode* native|auto|mixed|managed
	As *-sd* and *-a*; native is *-native*. *-duration* unlimited is 0.

*-finalization-mode* full|fast|deferred|none
	The last two are *-no-auto-finalize*.

*-R* _KIND_, *-report-output* or *-report-out* _PATH_, *-source-search-dir* _DIR_, *-time-filter* _FROM_:_TO_
	As *-report*, *-out*, *-source-dir*, and *-from* with *-to*.

*-source-object* function=_NAME_, *-inline-mode* on|off, *-show-as* values|samples|percent
	As *-report annotate*; on is *-inline*; samples makes hw-events give samples.

*-report-knob* _NAME_=_VALUE_
	show-issues=false is *-no-findings*, and bin-count is *-bins*.

*-summary*, *-auto-finalize*, *-follow-child*, *-no-analyze-system*, *-no-trace-mpi*
	The defaults.

*-call-stack-mode*, *-loop-mode*, *-target-duration-type*, *-allow-multiple-runs*, *-no-allow-multiple-runs*, *-discard-raw-data*, *-no-discard-raw-data*, *-no-return-app-exitcode*, *-slow-frames-threshold*, *-fast-frames-threshold*, *-target-install-dir*, *-target-tmp-dir*, *-custom-collector*, *-report-width*, *-run-pass-thru*=--no-altstack
	No effect; a note says why.

*-no-follow-child*, *-strategy* _LIST_
	Children are always sampled, so the first is refused. notrace for a named process gets a
	note, and for all is refused.

# ADVISOR'S OPTIONS

*-collect* survey and *-report* survey work as VTune's options do. Beside *-collect*, *-interval* is
the milliseconds between samples.

*-project-dir* _DIR_
	As *-r*.

*-static-instruction-mix*, *-no-static-instruction-mix*, *-profile-python*, *-no-profile-python*, *-support-multi-isa-binaries*, *-no-support-multi-isa-binaries*, *-refinalize-survey*
	Accepted. A survey has all that these ask for.

*-stackwalk-mode* _MODE_, *-spill-analysis*, *-no-spill-analysis*, *-flop*
	These have no effect, and get a note that says why.

# PERF'S OPTIONS

*sep record*, *report*, *stat* and *top* are refused, with the line in sep's words. A value may follow
its letter at once, as in -F99. See _perf.md_.

*-p*, *-pid* _PID_[,...], *-G* _PATH_
	As *-target-pid*, or in a report *-process*; and as *-cgroup*. Beside a target, *-- sleep* _N_
	is *-d* _N_.

*-F* _HZ_|max, *-e* _EVENT_[,...], *-c* _PERIOD_
	As *-freq*; as *-ec*, or in a report *-event*; and as *:sa=* on each event.

*-o*, *-output* _NAME_, *-i*, *-input* _FILE_
	As *-out*, and the file to read.

*-C* _LIST_, *-all-cpus*, *-ag*, *-ga*
	As *-a -cpu-mask*, or in a report *-cpu*; as *-a*; and as *-a -g*.

*-call-graph* fp|dwarf[,_SIZE_]|lbr
	As *-stacks* and *-stack-size*, or *-lbr* call_stack:usr.

*-D*, *-delay* _MS_, *-I*, *-interval-print* _MS_
	As *-sd*, or with -1 *-start-paused*; and as *-interval*.

*-M* _NAME_[,...]
	As *-metrics*.

*-children*, *-no-children*, *-stdio*, *-sort* _FIELD_[,...]
	As *-sort total*; the default; the default; and as *-group-by*, with comm, dso and sym too.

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
|  7
:  *-fail-above* was passed

# ENVIRONMENT

*SEP_LOG_LEVEL*, *AMPLXE_LOG_LEVEL*
	error, info or debug, in any letter case: as *-quiet*, the default, and *-verbose*. Those
	options come first, and then the variables in this order.

*TMPDIR*
	A folder for temporary files. A large merge uses it if it is on a disk and has room, and else
	/var/tmp or /tmp.

*INTEL_LIBITTNOTIFY64*
	Set for the launched program by *-itt*.

# EXAMPLES

```
sep -start -d 3
sep -start -g -out build -- make -j8
sep -report callers malloc build && sep -export html build
sep -start -atype threading -target-process postgres -d 10
sep -start -nb -ec branch-misses:sa=20000:USR=YES -target-process nginx
sep -stop && sep -report hotspots -format csv
sep -collect hotspots -knob sampling-mode=sw -r 'r@@@{at}' ./prog
sep -start -F 99 -g -p 1234 -d 30s && sep -report -group-by thread,function
sep -report diff old?.tb7 -vs new?.tb7 -fail-above 5
```

# SEE ALSO

*sepreg*(8), *sepdrv*(4), *sep-tb7*(5)
