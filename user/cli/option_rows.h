/* SPDX-License-Identifier: GPL-2.0 */
/*
 * sep's commands and options, one row each. The enum, the parser, -help and through that the
 * completion all come from here, and a test holds docs/man/sep.1.scd to it.
 *
 *	CMD_ROW(id, function, names, value, help, ...)
 *	OPT_ROW(id, the commands that it goes with, names, value, help, ...)
 *	FOREIGN_ROW(id, the commands, the function that rewrites it, names, value, help, ...)
 *
 * The rest are members of struct arg_option. Whoever includes this defines the first two macros.
 */
#ifndef FOREIGN_ROW
#define FOREIGN_ROW(id, goes_with, rewrite, ...) \
	OPT_ROW(id, goes_with, __VA_ARGS__, .foreign = true)
#endif

CMD_ROW(CMD_START, command_start, { "start" }, NULL,
	"sample the whole system, or a target with its threads and children",
	.heading = "Commands")
CMD_ROW(CMD_COUNT, command_start, { "count" }, NULL,
	"count events without sampling; by default, those of perf stat")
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
CMD_ROW(CMD_REPORT, command_report, { "report" }, "[KIND]",
	"report on the newest result here, or on those named, merged (default: hotspots). A FUNCTION goes before the files; diff takes BEFORE and AFTER",
	.keywords = &report_names, .most_words = SIZE_MAX)
CMD_ROW(CMD_EXPORT, command_export, { "export" }, "FORMAT",
	"write them as the viewer's page, or in another tool's format",
	.keywords = &export_names, .most_words = SIZE_MAX)
CMD_ROW(CMD_IMPORT, command_import, { "import" }, NULL,
	"keep a perf.data FILE as a .tb7 file, which -out names", .most_words = 1)
CMD_ROW(CMD_FINALIZE, command_finalize, { "finalize" }, NULL,
	"add to each FILE the symbols that can be found now", .most_words = SIZE_MAX)
CMD_ROW(CMD_EVENT_LIST, command_event_list, { "el" }, NULL,
	"list this CPU's events and metrics, or those that match a PATTERN", .most_words = 1)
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
CMD_ROW(CMD_VERSION, command_version, { "V", "version" }, NULL,
	"print sep's and the driver's version")
CMD_ROW(CMD_HELP, command_help, { "h", "help" }, "[TOPIC]", "print this, or other tools' options",
	.keywords = &(const struct keywords)KEYWORDS("topic", "vtune", "advisor", "perf", "all"))

OPT_ROW(OPT_APP, COLLECTING, { "app" }, "PROGRAM",
	"launch PROGRAM, as '--' does; its arguments may follow",
	.heading = "The target of -start, -count and -top (default: the whole system)")
OPT_ROW(OPT_ARGS, COLLECTING, { "args" }, "\"ARG...\"", "its arguments")
OPT_ROW(OPT_WORKING_DIR, COLLECTING, { "app-working-dir" }, "DIR", "launch it in DIR")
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
OPT_ROW(OPT_TMA_LEVEL, RECORDING, { "td-level" }, "N",
	"collect the top-down tree only down to this level, 1 to 4")
OPT_ROW(OPT_EVENTS, COLLECTING, { "ec" }, "EVENT[,...]",
	"cycles, instructions, cpu-clock, page-faults, context-switches, a tracepoint (syscalls:sys_enter_write), a raw code (r00c4) or any that -el lists; each with :u, :k, :pp, :sa=PERIOD, :USR=YES|NO, :OS=YES|NO, :cmask=N, :inv, :e, :PRECISE=YES, :pdir, :lbr, :jitter=0 (default: cycles,instructions; without a PMU, cpu-clock)",
	.repeats = true)
OPT_ROW(OPT_METRICS, FOR(CMD_COUNT) | FOR(CMD_REPORT), { "metrics" }, "NAME[,...]",
	"with -count or -report counts, metrics or groups that -el lists, as in TopdownL1",
	.repeats = true, .needs = REPORT_METRICS)
OPT_ROW(OPT_ALL_USER, COLLECTING, { "all-user" }, NULL, "take every event in user mode only")
OPT_ROW(OPT_ALL_KERNEL, COLLECTING, { "all-kernel" }, NULL, "or in the kernel only")
OPT_ROW(OPT_NO_PMU, SAMPLING, { "no-pmu" }, NULL, "sample by the clock, even where there is a PMU")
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
	"write NAME.tb7; %h is the host, %p the pid, %r the rank (default: sepNNN.tb7). Of a report or an export, the path",
	.heading = "Output")
OPT_ROW(OPT_FORMAT, LISTING | FOR(CMD_REPORT) | FOR(CMD_DOCTOR), { "format" }, "FORMAT",
	"of a report, a listing, -status or -doctor (default: text); html is for reports",
	.keywords = &(const struct keywords)KEYWORDS("format", "text", "csv", "json", "html"))
OPT_ROW(OPT_INTERVAL, FOR(CMD_COUNT) | FOR(CMD_TOP) | FOR(CMD_REPORT), { "interval" }, "SECONDS",
	"of -count, -top and the reports that go by time", .needs = REPORT_INTERVAL)
OPT_ROW(OPT_LIMIT, FOR(CMD_REPORT) | FOR(CMD_TOP), { "limit" }, "ROWS",
	"how many to show (default: all; on a terminal, a screenful)", .needs = REPORT_LIMIT)
OPT_ROW(OPT_SORT, FOR(CMD_REPORT), { "sort" }, "KEY", "the order of the rows (default: self)",
	.needs = REPORT_SORT,
	.keywords = &(const struct keywords)KEYWORDS("sort order", "self", "total"))
OPT_ROW(OPT_GROUP_BY, FOR(CMD_REPORT), { "group-by" }, "FIELD[,...]",
	"a row of hotspots or hw-events for each combination of these", .keywords = &field_names,
	.needs = REPORT_GROUPS, .repeats = true)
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
OPT_ROW(OPT_QUIET, ANY, { "q", "quiet" }, NULL, "print only errors")
OPT_ROW(OPT_VERBOSE, ANY, { "v", "verbose" }, NULL,
	"say what sep does, as SEP_LOG_LEVEL=debug does")

OPT_ROW(OPT_PROCESS, READING, { "process" }, "PID|NAME", "only this process", .repeats = true,
	.heading = "Filters of -report and -export, with -cgroup and -mark")
OPT_ROW(OPT_THREAD, READING, { "thread" }, "TID|NAME", "only this thread", .repeats = true)
OPT_ROW(OPT_MODULE, READING, { "module" }, "NAME", "only this program or library", .repeats = true,
	.barred_by = REPORT_NO_MODULE)
OPT_ROW(OPT_FOCUS, READING, { "focus" }, "FUNCTION", "only stacks that have this function",
	.repeats = true)
OPT_ROW(OPT_IGNORE, READING, { "ignore" }, "FUNCTION", "only stacks that lack this function",
	.repeats = true)
OPT_ROW(OPT_TASK, READING, { "task" }, "NAME", "only inside this ITT task", .repeats = true)
OPT_ROW(OPT_RANK, READING, { "rank" }, "LIST", "only these ranks of a parallel job, as in 0-3,8",
	.repeats = true)
OPT_ROW(OPT_CPU, READING, { "cpu" }, "LIST", "only these CPUs")
OPT_ROW(OPT_CORE, READING, { "core" }, "TYPE", "only this type of core, on a hybrid CPU")
OPT_ROW(OPT_EVENT, READING, { "event" }, "NAME", "only this event", .barred_by = REPORT_NO_EVENT)
OPT_ROW(OPT_REASON, READING, { "reason" }, "LIST",
	"only waits for lock, condition, io, sleep, run_queue, other or idle", .repeats = true)
OPT_ROW(OPT_FROM, READING, { "from" }, "SECONDS", "only from this time on")
OPT_ROW(OPT_TO, READING, { "to" }, "SECONDS", "only up to this time")
OPT_ROW(OPT_FILTER, READING, { "filter" }, "FIELD[!]=NAME",
	"only this, or all but this, as in module!=libc.so.6; the fields are those of -group-by",
	.repeats = true)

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

/* Those that are not a FOREIGN_ROW are sep's own, and have VTune's names. */
FOREIGN_ROW(OPT_VTUNE_COLLECT, RECORDING, vtune_collect, { "c", "collect" }, "NAME",
	    "as -start -atype; the program needs no '--', and a bare -data-limit is in megabytes",
	    .keywords = &vtune_analysis_names, .heading = "VTune's options for collecting",
	    .topic = "vtune")
FOREIGN_ROW(OPT_VTUNE_COLLECTOR, RECORDING, vtune_collect_with, { "collect-with" }, "NAME",
	    "as -start, on hardware events or by the clock",
	    .keywords = &(const struct keywords)KEYWORDS("collector", "runsa", "runss"))
FOREIGN_ROW(OPT_VTUNE_KNOB, COLLECTING, vtune_knob, { "k", "knob" }, "NAME=VALUE",
	    "sampling-mode, sampling-interval, enable-stack-collection, stack-size, stack-type, collection-detail, event-config, event-mode and more; one without a meaning here gets a note",
	    .repeats = true)
FOREIGN_ROW(OPT_VTUNE_COMMAND, ANY, vtune_command, { "command" }, "VERB", "as that command",
	    .keywords = &vtune_command_names)
FOREIGN_ROW(OPT_VTUNE_ARCHIVE, ANY, rewrite_as_alias, { "archive" }, NULL,
	    "as -finalize, after which the file has its names wherever it goes",
	    .means = "-finalize")
FOREIGN_ROW(OPT_VTUNE_FOLDER, RECORDING | CONTROLLING | READING | FOR(CMD_FINALIZE) |
	    FOR(CMD_STATUS) | FOR(CMD_IMPORT), result_folder_name, { "r", "result-dir" }, "DIR",
	    "the result is DIR/result.tb7; @@@ counts up, and {at} is the analysis. A report compares two",
	    .repeats = true)
FOREIGN_ROW(OPT_VTUNE_BASE, ANY, rewrite_as_nothing, { "user-data-dir" }, "DIR",
	    "the folder that -r starts from")
FOREIGN_ROW(OPT_VTUNE_MPI, RECORDING, rewrite_as_nothing, { "trace-mpi" }, NULL,
	    "each rank writes DIR.HOST/rank.N.tb7, and a report of -r DIR merges them")
FOREIGN_ROW(OPT_VTUNE_RESUME, RECORDING, rewrite_as_alias, { "resume-after" }, "SECONDS", "as -sd",
	    .means = "-sd")
FOREIGN_ROW(OPT_VTUNE_SYSTEM, COLLECTING, rewrite_as_alias, { "analyze-system" }, NULL, "as -a",
	    .means = "-a")
FOREIGN_ROW(OPT_VTUNE_FINALIZATION, RECORDING | FOR(CMD_FINALIZE) | FOR(CMD_IMPORT),
	    vtune_finalization, { "finalization-mode" }, "MODE",
	    "the last two are -no-auto-finalize",
	    .keywords = &(const struct keywords)KEYWORDS("finalization mode", "full", "fast",
							 "deferred", "none"))
FOREIGN_ROW(OPT_VTUNE_RUNTIME, RECORDING, vtune_runtime_mode, { "mrte-mode" }, "MODE",
	    "native is -native",
	    .keywords = &(const struct keywords)KEYWORDS("mode", "native", "auto", "mixed",
							 "managed"))
OPT_ROW(OPT_NO_SUMMARY, RECORDING, { "no-summary" }, NULL, "end without the top functions")
OPT_ROW(OPT_PROGRAM_STATUS, RECORDING, { "return-app-exitcode" }, NULL,
	"if the program fails, exit with its status and not with 6")

FOREIGN_ROW(OPT_VTUNE_REPORT, FOR(CMD_REPORT), rewrite_as_nothing, { "R" }, "[KIND]", "as -report",
	    .keywords = &report_names, .heading = "VTune's options for reports")
FOREIGN_ROW(OPT_VTUNE_OUTPUT, READING, rewrite_as_alias, { "report-output", "report-out" }, "PATH",
	    "as -out", .means = "-out")
OPT_ROW(OPT_CSV_DELIMITER, FOR(CMD_REPORT), { "csv-delimiter" }, "TEXT",
	"comma, semicolon, colon, tab or a sign such as '|'; it implies -format csv")
OPT_ROW(OPT_COLUMN, FOR(CMD_REPORT), { "column", "columns" }, "TEXT[,...]",
	"only the columns of figures whose names hold one of these; ? lists them", .repeats = true,
	.needs = REPORT_COLUMNS)
OPT_ROW(OPT_SORT_UP, FOR(CMD_REPORT), { "s", "sort-asc" }, "COLUMN[,...]",
	"sort the rows by these columns, ascending", .repeats = true, .needs = REPORT_ORDER)
OPT_ROW(OPT_SORT_DOWN, FOR(CMD_REPORT), { "S", "sort-desc" }, "COLUMN[,...]", "or descending",
	.repeats = true, .needs = REPORT_ORDER)
OPT_ROW(OPT_CUMULATIVE, FOR(CMD_REPORT), { "cumulative-threshold-percent" }, "PERCENT",
	"only the top rows that add up to this", .needs = REPORT_GROUPS)
FOREIGN_ROW(OPT_VTUNE_TIME, READING, vtune_time_filter, { "time-filter" }, "FROM:TO",
	    "as -from and -to")
FOREIGN_ROW(OPT_VTUNE_SOURCE, FOR(CMD_REPORT), rewrite_as_nothing, { "source-object" },
	    "function=NAME", "as -report annotate NAME")
FOREIGN_ROW(OPT_VTUNE_SOURCE_DIR, ANY, vtune_source_dir, { "source-search-dir" }, "DIR",
	    "as -source-dir")
FOREIGN_ROW(OPT_VTUNE_INLINE, ANY, vtune_inline_mode, { "inline-mode" }, "MODE", "on is -inline",
	    .keywords = &(const struct keywords)KEYWORDS("inline mode", "off", "on"))
FOREIGN_ROW(OPT_VTUNE_SHOW, FOR(CMD_REPORT), vtune_show_as, { "show-as" }, "UNIT",
	    "with samples, hw-events gives each event's samples and not its count",
	    .keywords = &(const struct keywords)KEYWORDS("unit", "values", "samples", "percent"))
FOREIGN_ROW(OPT_VTUNE_REPORT_KNOB, FOR(CMD_REPORT), vtune_report_knob, { "report-knob" },
	    "NAME=VALUE", "show-issues=false is -no-findings, and bin-count=N is -bins N")
OPT_ROW(OPT_NO_FINDINGS, FOR(CMD_REPORT), { "no-findings" }, NULL,
	"leave the analysis's findings out of the summary's text")
OPT_ROW(OPT_BINS, FOR(CMD_REPORT), { "bins" }, "COUNT", "divide a timeline into so many rows",
	.needs = REPORT_BINS)

/* The help of each is also the note that it gets. */
FOREIGN_ROW(OPT_VTUNE_PASS_THRU, ANY, vtune_pass_thru, { "run-pass-thru" }, "--no-altstack",
	    "sep gives the program no signal handler or stack",
	    .heading = "VTune's options that have no effect, and why")
FOREIGN_ROW(OPT_VTUNE_STACK_MODE, ANY, rewrite_as_note, { "call-stack-mode" }, "MODE",
	    "stacks have every frame, the system's too")
FOREIGN_ROW(OPT_VTUNE_LOOPS, ANY, rewrite_as_note, { "loop-mode" }, "MODE",
	    "rows are functions, and -report loops has the loops")
FOREIGN_ROW(OPT_VTUNE_LENGTH, RECORDING, rewrite_as_note, { "target-duration-type" }, "TYPE",
	    "the rate is that of -freq, however long the run")
FOREIGN_ROW(OPT_VTUNE_RUNS, RECORDING, rewrite_as_note,
	    { "allow-multiple-runs", "no-allow-multiple-runs" }, NULL,
	    "the program runs once, and events that do not fit are multiplexed")
FOREIGN_ROW(OPT_VTUNE_RAW, ANY, rewrite_as_note, { "discard-raw-data", "no-discard-raw-data" },
	    NULL, "a result has no raw data beside its samples")
FOREIGN_ROW(OPT_VTUNE_EXIT, RECORDING, rewrite_as_note, { "no-return-app-exitcode" }, NULL,
	    "sep exits 6 if the program fails, and its summary has the program's status")
FOREIGN_ROW(OPT_VTUNE_FRAMES, ANY, rewrite_as_note,
	    { "slow-frames-threshold", "fast-frames-threshold" }, "RATE",
	    "frames are not graded as slow or fast")
FOREIGN_ROW(OPT_VTUNE_REMOTE, ANY, rewrite_as_note, { "target-install-dir", "target-tmp-dir" },
	    "DIR", "nothing is stored on the target, and -remote-sep names the sep there")
FOREIGN_ROW(OPT_VTUNE_CUSTOM, RECORDING, rewrite_as_note, { "custom-collector" }, "COMMAND",
	    "sep runs no other collector")
FOREIGN_ROW(OPT_VTUNE_WIDTH, FOR(CMD_REPORT), rewrite_as_note, { "report-width" }, "COLUMNS",
	    "text is fitted only to a terminal")
FOREIGN_ROW(OPT_VTUNE_DEFAULT, ANY, rewrite_as_nothing, { "summary", "auto-finalize" }, NULL,
	    "the default")
FOREIGN_ROW(OPT_VTUNE_TARGET_ONLY, ANY, rewrite_as_nothing,
	    { "no-analyze-system", "no-trace-mpi" }, NULL, "the default")
FOREIGN_ROW(OPT_VTUNE_CHILDREN, COLLECTING, vtune_children, { "follow-child", "no-follow-child" },
	    NULL, "children are always sampled, so the second is refused")
FOREIGN_ROW(OPT_VTUNE_STRATEGY, COLLECTING, vtune_strategy, { "strategy" }, "LIST",
	    "likewise, so notrace for a name gets a note, and for all is refused")

FOREIGN_ROW(OPT_ADVISOR_PROJECT, ANY, rewrite_as_nothing, { "project-dir" }, "DIR", "as -r",
	    .heading = "Advisor's options, besides -collect survey, -report survey and -interval MS",
	    .topic = "advisor")
FOREIGN_ROW(OPT_ADVISOR_MIX, ANY, rewrite_as_nothing,
	    { "static-instruction-mix", "no-static-instruction-mix" }, NULL,
	    "each loop has its static mix anyway")
FOREIGN_ROW(OPT_ADVISOR_PYTHON, RECORDING, rewrite_as_nothing,
	    { "profile-python", "no-profile-python" }, NULL,
	    "the file has Python's frames and the native ones anyway")
FOREIGN_ROW(OPT_ADVISOR_ISAS, ANY, rewrite_as_nothing,
	    { "support-multi-isa-binaries", "no-support-multi-isa-binaries" }, NULL,
	    "a survey is of the code that ran")
FOREIGN_ROW(OPT_ADVISOR_REFINALIZE, FOR(CMD_REPORT), rewrite_as_nothing, { "refinalize-survey" },
	    NULL, "each report reads the binaries afresh")
FOREIGN_ROW(OPT_ADVISOR_WALK, RECORDING, rewrite_as_note, { "stackwalk-mode" }, "MODE",
	    "stacks are unwound at the sample")
FOREIGN_ROW(OPT_ADVISOR_SPILLS, ANY, rewrite_as_note, { "spill-analysis", "no-spill-analysis" },
	    NULL, "spills count among a loop's loads and stores")
FOREIGN_ROW(OPT_ADVISOR_FLOP, RECORDING, rewrite_as_note, { "flop" }, NULL,
	    "sep does not instrument a program, so it counts no operations by loop")

FOREIGN_ROW(OPT_PERF_PID, COLLECTING | READING, perf_pid, { "p", "pid" }, "PID[,...]",
	    "as -target-pid, and then '-- sleep 9' is -d 9; in a report, -process", .attached = "[0-9]*",
	    .heading = "perf's options, besides -a, -g, -q, -v, --freq and --cgroup",
	    .topic = "perf")
FOREIGN_ROW(OPT_PERF_FREQUENCY, SAMPLING, perf_frequency, { "F" }, "HZ", "as -freq",
	    .attached = "@([0-9]*|max)")
FOREIGN_ROW(OPT_PERF_EVENT, COLLECTING | READING, perf_event, { "e" }, "EVENT[,...]",
	    "as -ec, and so is --event; in a report, -event",
	    .attached = "@(*[:,.]*|cycles|instructions|branches|*-@(clock|misses|faults|switches))")
FOREIGN_ROW(OPT_PERF_OUTPUT, ANY, rewrite_as_alias, { "o", "output" }, "NAME", "as -out",
	    .means = "-out", .attached = "*([!=])[./]*")
FOREIGN_ROW(OPT_PERF_INPUT, READING | FOR(CMD_IMPORT) | FOR(CMD_FINALIZE), perf_input,
	    { "i", "input" }, "FILE", "the file to read", .attached = "*([!=])[./]*")
FOREIGN_ROW(OPT_PERF_CPUS, COLLECTING | READING, perf_cpus, { "C" }, "LIST",
	    "as -a -cpu-mask, and so is --cpu; in a report, -cpu", .attached = "[0-9]*")
FOREIGN_ROW(OPT_PERF_ALL, COLLECTING, rewrite_as_alias, { "all-cpus" }, NULL, "as -a",
	    .means = "-a")
FOREIGN_ROW(OPT_PERF_ALL_STACKS, FOR(CMD_START), perf_all_stacks, { "ag", "ga" }, NULL, "as -a -g")
FOREIGN_ROW(OPT_PERF_STACKS, FOR(CMD_START), perf_call_graph, { "call-graph" }, "METHOD[,SIZE]",
	    "as -stacks and -stack-size, or -lbr call_stack:usr",
	    .keywords = &(const struct keywords)KEYWORDS("way to take stacks", "fp", "dwarf",
							 "lbr"))
FOREIGN_ROW(OPT_PERF_DELAY, RECORDING, perf_delay, { "D", "delay" }, "MS",
	    "as -sd; -1 is -start-paused", .attached = "[0-9]*")
FOREIGN_ROW(OPT_PERF_INTERVAL, FOR(CMD_COUNT), perf_interval, { "I", "interval-print" }, "MS",
	    "as -interval", .attached = "[0-9]*")
FOREIGN_ROW(OPT_PERF_METRICS, FOR(CMD_COUNT) | FOR(CMD_REPORT), rewrite_as_alias, { "M" },
	    "NAME[,...]", "as -metrics", .means = "-metrics", .attached = "@(Topdown|tma_)*")
FOREIGN_ROW(OPT_PERF_CGROUP, COLLECTING, rewrite_as_alias, { "G" }, "PATH", "as -cgroup",
	    .means = "-cgroup")
FOREIGN_ROW(OPT_PERF_CHILDREN, FOR(CMD_REPORT), perf_children, { "children", "no-children" }, NULL,
	    "as -sort total, and -sort self")
FOREIGN_ROW(OPT_PERF_STDIO, FOR(CMD_REPORT) | FOR(CMD_TOP), rewrite_as_nothing, { "stdio" }, NULL,
	    "the default")

#undef FOREIGN_ROW
#undef CMD_ROW
#undef OPT_ROW
