/* SPDX-License-Identifier: GPL-2.0 */
/*
 * sep's commands and options, one row each. The enum, the parser, -help and through that the
 * completion all come from here, and a test holds docs/man/sep.1.scd to it.
 *
 *	CMD_ROW(id, function, names, value, help, ...)
 *	OPT_ROW(id, the commands that it goes with, names, value, help, ...)
 *
 * The rest are members of struct arg_option. Whoever includes this defines the two macros.
 */

CMD_ROW(CMD_START, command_start, { "start" }, NULL,
	"sample the whole system, or a target with its threads and children",
	.heading = "Commands")
CMD_ROW(CMD_COUNT, command_start, { "count" }, NULL,
	"count events without sampling, by CPU and by interval")
CMD_ROW(CMD_TOP, command_start, { "top" }, NULL, "show live hotspots")
CMD_ROW(CMD_STOP, command_control, { "stop" }, NULL, "end a running collection, which -out picks")
CMD_ROW(CMD_PAUSE, command_control, { "pause" }, NULL, "stop its sampling")
CMD_ROW(CMD_RESUME, command_control, { "resume" }, NULL, "restart its sampling")
CMD_ROW(CMD_MARK, command_control, { "mark" }, "[TEXT]",
	"put a marker in its file; as a filter, keep from that marker to the next")
CMD_ROW(CMD_CANCEL, command_control, { "cancel" }, NULL, "end it, and remove its file")
CMD_ROW(CMD_SNAPSHOT, command_control, { "snapshot" }, "[NAME]", "save what it has so far")
CMD_ROW(CMD_RELEASE, command_release, { "release" }, NULL, "take the PMU back from one that hangs")
CMD_ROW(CMD_STATUS, command_status, { "status" }, NULL,
	"say who has the PMU, and how to get it back")
CMD_ROW(CMD_REPORT, command_report, { "report" }, "KIND",
	"report on the newest .tb7 file here, or on those named, merged. A FUNCTION goes before the files; diff takes BEFORE and AFTER",
	.keywords = &report_names, .most_words = SIZE_MAX)
CMD_ROW(CMD_EXPORT, command_export, { "export" }, "FORMAT",
	"write them as the viewer's page, or in another tool's format",
	.keywords = &export_names, .most_words = SIZE_MAX)
CMD_ROW(CMD_IMPORT, command_import, { "import" }, NULL,
	"keep a perf.data FILE as a .tb7 file, which -out names", .most_words = 1)
CMD_ROW(CMD_FINALIZE, command_finalize, { "finalize" }, NULL,
	"add to a FILE the symbols that can be found now", .most_words = 1)
CMD_ROW(CMD_EVENT_LIST, command_event_list, { "el" }, NULL,
	"list this CPU's events, or those that match a PATTERN", .most_words = 1)
CMD_ROW(CMD_ANALYSIS_LIST, command_analysis_list, { "atypelist" }, NULL, "list the analyses")
CMD_ROW(CMD_PLATFORM, command_platform, { "platform-info" }, NULL, "describe the machine")
CMD_ROW(CMD_PMU_TYPES, command_pmu_types, { "pmu-types" }, NULL, "describe its PMUs")
CMD_ROW(CMD_DOCTOR, command_doctor, { "doctor" }, NULL,
	"check that sep can sample here, and say how to mend what it finds")
CMD_ROW(CMD_BUG_REPORT, command_bug_report, { "bug-report" }, NULL,
	"pack that check and the relevant logs into a file, which -out names")
CMD_ROW(CMD_INSTALL, command_install, { "install" }, NULL, "load the driver, as sepreg does")
CMD_ROW(CMD_UNINSTALL, command_uninstall, { "uninstall" }, NULL, "remove the driver")
CMD_ROW(CMD_SERVE, command_serve, { "serve" }, "PROTOCOL", "be the far end of -target-system")
CMD_ROW(CMD_VERSION, command_version, { "version" }, NULL, "print sep's and the driver's version")
CMD_ROW(CMD_HELP, command_help, { "h", "help" }, NULL, "print this")

OPT_ROW(OPT_APP, COLLECTING, { "app" }, "PROGRAM", "launch PROGRAM, as '--' does",
	.heading = "The target of -start, -count and -top (default: the whole system)")
OPT_ROW(OPT_ARGS, COLLECTING, { "args" }, "\"ARG...\"", "its arguments")
OPT_ROW(OPT_RUN_AS, COLLECTING, { "run-as" }, "USER",
	"launch it as USER (default under sudo: the invoking user)")
OPT_ROW(OPT_TARGET_PID, COLLECTING, { "target-pid" }, "PID[,...]", "attach to running processes",
	.repeats = true)
OPT_ROW(OPT_TARGET_PROCESS, COLLECTING, { "target-process" }, "NAME",
	"attach to the process of this name, or the tree of them")
OPT_ROW(OPT_CGROUP, COLLECTING | READING, { "cgroup" }, "PATH",
	"follow the tasks in a cgroup; also a filter")
OPT_ROW(OPT_SYSTEM_WIDE, COLLECTING, { "a", "system-wide" }, NULL,
	"sample everything, although there is a target")
OPT_ROW(OPT_CPU_MASK, COLLECTING, { "cpu-mask" }, "LIST", "only these CPUs, as in 0-3,8")
OPT_ROW(OPT_TARGET_SYSTEM, REMOTE, { "target-system" }, "SYSTEM",
	"collect on ssh:[USER@]HOST[:PORT], into a file here")
OPT_ROW(OPT_REMOTE_SEP, REMOTE, { "remote-sep" }, "PATH", "the sep to run there")

OPT_ROW(OPT_ANALYSIS, RECORDING, { "atype" }, "NAME", "an analysis: it chooses events and stacks",
	.keywords = &analysis_names, .heading = "What to collect")
OPT_ROW(OPT_EVENTS, COLLECTING, { "ec" }, "EVENT[,...]",
	"cycles, instructions, cpu-clock, a raw code (r00c4) or any that -el lists; each with :sa=PERIOD, :USR=YES|NO, :OS=YES|NO, :cmask=N, :inv, :e, :PRECISE=YES, :pdir, :lbr, :jitter=0 (default: cycles,instructions; without a PMU, cpu-clock)",
	.repeats = true)
OPT_ROW(OPT_FREQUENCY, SAMPLING, { "freq" }, "HZ",
	"samples a second on each busy CPU (default: 1000)")
OPT_ROW(OPT_PERIOD_FACTOR, SAMPLING, { "sam" }, "FACTOR", "multiply every period by this")
OPT_ROW(OPT_DWARF, FOR(CMD_START), { "g" }, NULL,
	"call stacks of any program: short for -stacks dwarf")
OPT_ROW(OPT_STACKS, FOR(CMD_START), { "stacks" }, "METHOD",
	"call stacks by frame pointers, or by unwind tables (default: none)",
	.keywords = &(const struct keywords)KEYWORDS("way to take stacks", "none", "fp", "dwarf",
						     "copy"))
OPT_ROW(OPT_STACK_SIZE, FOR(CMD_START), { "stack-size" }, "SIZE", "of a stack copy (default: 64K)")
OPT_ROW(OPT_LBR, FOR(CMD_START), { "lbr" }, "FILTER[:MODE]",
	"record the last branches, as in no_filter:usr or call_stack:usr")
OPT_ROW(OPT_JIT, SAMPLING, { "jit" }, NULL, "read perf maps ten times as often")
OPT_ROW(OPT_ENGINE, COLLECTING, { "engine" }, "NAME", "what takes the samples (default: auto)",
	.keywords = &engine_names)
OPT_ROW(OPT_BUFFER_SIZE, SAMPLING, { "buffer-size" }, "SIZE",
	"of each CPU's buffer (default: 512K; with fp 2M; with dwarf 16M)")

OPT_ROW(OPT_DURATION, COLLECTING, { "d", "duration" }, "SECONDS",
	"stop after this long (default: the target's end, Ctrl-C or -stop)",
	.heading = "When to collect")
OPT_ROW(OPT_START_DELAY, RECORDING, { "sd" }, "SECONDS", "begin sampling after this delay")
OPT_ROW(OPT_START_PAUSED, RECORDING, { "sp", "start-paused" }, NULL, "wait for -resume")
OPT_ROW(OPT_ITT, RECORDING, { "itt" }, NULL,
	"serve a launched program's ITT calls: pause, resume, tasks, frames and thread names")
OPT_ROW(OPT_WAIT, COLLECTING, { "wait" }, "SECONDS", "wait this long for a busy PMU")
OPT_ROW(OPT_BACKGROUND, RECORDING, { "nb" }, NULL, "return once sampling has begun")
OPT_ROW(OPT_RING_BUFFER, FOR(CMD_START), { "ring-buffer" }, "SECONDS",
	"keep only the latest window, for -snapshot and -stop")
OPT_ROW(OPT_DATA_LIMIT, FOR(CMD_START), { "data-limit" }, "SIZE",
	"end at this size; with -ring-buffer, the memory to use")

OPT_ROW(OPT_OUT, RECORDING | CONTROLLING | READING | FOR(CMD_IMPORT) | FOR(CMD_BUG_REPORT),
	{ "out" }, "NAME",
	"write NAME.tb7; %h is the host, %p the pid (default: sepNNN.tb7). Of a report or an export, the path",
	.heading = "Output")
OPT_ROW(OPT_FORMAT, LISTING | FOR(CMD_REPORT) | FOR(CMD_DOCTOR), { "format" }, "FORMAT",
	"of a report, a listing, -status or -doctor (default: text)",
	.keywords = &view_format_names)
OPT_ROW(OPT_INTERVAL, FOR(CMD_COUNT) | FOR(CMD_TOP) | FOR(CMD_REPORT), { "interval" }, "SECONDS",
	"of -count, -top and the reports that go by time", .needs = REPORT_INTERVAL)
OPT_ROW(OPT_LIMIT, FOR(CMD_REPORT) | FOR(CMD_TOP), { "limit" }, "ROWS",
	"how many to show (default: all; on a terminal, a screenful)", .needs = REPORT_LIMIT)
OPT_ROW(OPT_SORT, FOR(CMD_REPORT), { "sort" }, "KEY", "the order of the rows (default: self)",
	.needs = REPORT_SORT,
	.keywords = &(const struct keywords)KEYWORDS("sort order", "self", "total"))
OPT_ROW(OPT_INLINE, READING, { "inline" }, NULL,
	"inlined functions are rows and frames of their own", .needs = REPORT_INLINE)
OPT_ROW(OPT_NATIVE, SAMPLING | READING, { "native" }, NULL,
	"show an interpreter's own functions, not those of its scripts")
OPT_ROW(OPT_PERF_SCRIPT, FOR(CMD_START) | FOR(CMD_EXPORT), { "perf-script" }, "FIELDS",
	"also write NAME.perf.data.script, as in event,ip,brstack", .needs = REPORT_FIELDS)
OPT_ROW(OPT_SEARCH_DIR, SAMPLING | READING | FOR(CMD_FINALIZE) | FOR(CMD_IMPORT), { "search-dir" },
	"DIR", "also look here for binaries and debug files", .repeats = true)
OPT_ROW(OPT_SOURCE_DIR, READING, { "source-dir" }, "DIR", "also look here for sources",
	.repeats = true, .needs = REPORT_SOURCES)
OPT_ROW(OPT_NO_FINALIZE, FOR(CMD_START), { "no-auto-finalize" }, NULL,
	"leave symbolization to -finalize")
OPT_ROW(OPT_QUIET, ANY, { "quiet" }, NULL, "print only errors")
OPT_ROW(OPT_VERBOSE, ANY, { "verbose" }, NULL, "say what sep does, as SEP_LOG_LEVEL=debug does")

OPT_ROW(OPT_PROCESS, READING, { "process" }, "PID|NAME", "only this process", .repeats = true,
	.heading = "Filters of -report and -export, with -cgroup and -mark")
OPT_ROW(OPT_THREAD, READING, { "thread" }, "TID|NAME", "only this thread", .repeats = true)
OPT_ROW(OPT_MODULE, READING, { "module" }, "NAME", "only this program or library", .repeats = true,
	.barred_by = REPORT_NO_MODULE)
OPT_ROW(OPT_TASK, READING, { "task" }, "NAME", "only inside this ITT task", .repeats = true)
OPT_ROW(OPT_CPU, READING, { "cpu" }, "LIST", "only these CPUs")
OPT_ROW(OPT_CORE, READING, { "core" }, "TYPE", "only this type of core, on a hybrid CPU")
OPT_ROW(OPT_EVENT, READING, { "event" }, "NAME", "only this event", .barred_by = REPORT_NO_EVENT)
OPT_ROW(OPT_FROM, READING, { "from" }, "SECONDS", "only from this time on")
OPT_ROW(OPT_TO, READING, { "to" }, "SECONDS", "only up to this time")

OPT_ROW(OPT_VERSUS, FOR(CMD_REPORT), { "vs" }, NULL,
	"stands between several runs before and several after", .needs = REPORT_PAIR,
	.heading = "Comparing runs with -report diff")
OPT_ROW(OPT_FAIL_ABOVE, FOR(CMD_REPORT), { "fail-above" }, "PERCENT",
	"exit 7 if the total grew by more than this", .needs = REPORT_PAIR)
OPT_ROW(OPT_FUNCTION, FOR(CMD_REPORT), { "function" }, "NAME",
	"judge this function in place of the total", .needs = REPORT_PAIR)

OPT_ROW(OPT_DESCRIBE, FOR(CMD_EVENT_LIST), { "desc" }, NULL, "with -el, describe each event",
	.heading = "Listings and the driver")
OPT_ROW(OPT_CPUID, FOR(CMD_EVENT_LIST) | FOR(CMD_ANALYSIS_LIST), { "cpuid" }, "ID",
	"with -el or -atypelist, list another CPU's")
OPT_ROW(OPT_GROUP, FOR(CMD_INSTALL), { "group" }, "GROUP", "with -install, open it to this group")
OPT_ROW(OPT_MODE, FOR(CMD_INSTALL), { "mode" }, "MODE", "with -install, the device's permissions")
OPT_ROW(OPT_FORCE, FOR(CMD_UNINSTALL), { "force" }, NULL,
	"with -uninstall, release running collections first")

/* vtune_translate() replaces these before the parser sees them. */
OPT_ROW(OPT_VTUNE_COLLECT, 0, { "collect" }, "NAME", "as -start -atype",
	.keywords = &analysis_names, .heading = "VTune's spellings")
OPT_ROW(OPT_VTUNE_COMMAND, 0, { "command" }, "VERB", "as that command",
	.keywords = &(const struct keywords)KEYWORDS("command", "stop", "pause", "resume", "status",
						     "mark", "cancel"))
OPT_ROW(OPT_VTUNE_FOLDER, 0, { "r", "result-dir" }, "DIR", "the result is DIR/result.tb7")
OPT_ROW(OPT_VTUNE_PASS_THRU, 0, { "run-pass-thru" }, "--no-altstack", "accepted, and not needed")

#undef CMD_ROW
#undef OPT_ROW
