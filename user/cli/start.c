// SPDX-License-Identifier: GPL-2.0
/* sep -start: from options to a checked request. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "base/util.h"
#include "cli/commands.h"
#include "cli/events.h"
#include "collect/attach.h"
#include "collect/session.h"
#include "symbols/search_dirs.h"
#include "sys/cgroupfs.h"
#include "sys/paths.h"

#define DEFAULT_FREQUENCY	1000
/* The keywords of -stacks before this one are numbered as enum stacks. */
#define KEYWORD_COPY		(STACKS_DWARF + 1)
#define MAX_FREQUENCY		100000
#define DEFAULT_STACK_SIZE	(64U << 10)
#define MIN_STACK_SIZE		1024U
#define MIN_DATA_LIMIT		(16U << 10)
#define DEFAULT_RING_MEMORY	(256U << 20)
#define MIN_RING_NS		(100 * NSEC_PER_MSEC)
#define MIN_TOP_NS		(100 * NSEC_PER_MSEC)
#define MIN_READING_NS		NSEC_PER_MSEC
#define PLAIN_IN_A_SHELL	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@:./_-"

static int read_at_least(const struct options *options, enum option id, uint64_t least,
			 uint64_t *ns, struct error *err)
{
	if (options_seconds(options, id, ns, err))
		return -1;
	if (!options->values[id] || *ns >= least)
		return 0;
	return error_set(err, STATUS_USAGE, "-%s %s is too short. The least is %g seconds.",
			 options->names[id], quoted(options->values[id]),
			 (double)least / NSEC_PER_SEC);
}

static int read_delivery(const struct options *options, struct request *request, struct error *err)
{
	const char *size = options->values[OPT_DATA_LIMIT], *rows = options->values[OPT_LIMIT];
	struct delivery *delivery = &request->delivery;

	delivery->live = options->command == CMD_TOP;
	delivery->no_summary = options->names[OPT_NO_SUMMARY];
	delivery->native = options->names[OPT_NATIVE];
	if (read_at_least(options, OPT_RING_BUFFER, MIN_RING_NS, &delivery->ring_ns, err) ||
	    read_at_least(options, OPT_INTERVAL, delivery->live ? MIN_TOP_NS : MIN_READING_NS,
			  &request->interval_ns, err))
		return -1;
	delivery->open_ended = delivery->live || delivery->ring_ns;
	delivery->data_limit = delivery->ring_ns ? DEFAULT_RING_MEMORY : 0;
	if (size && (!parse_size(size, &delivery->data_limit) ||
		     delivery->data_limit < MIN_DATA_LIMIT))
		return error_set(err, STATUS_USAGE,
				 "bad size %s. -data-limit takes %uK or more, as in 100M.",
				 quoted(size), MIN_DATA_LIMIT >> 10);
	if (rows && !parse_u64(rows, &delivery->most_rows))
		return error_set(err, STATUS_USAGE, "bad number %s. -limit takes a number of rows, or 0 for all.",
				 quoted(rows));
	if (rows && !delivery->most_rows)
		delivery->most_rows = UINT64_MAX;
	return 0;
}

static int read_engine(const struct options *options, struct request *request, struct error *err)
{
	request->engine = options_keyword(options, OPT_ENGINE, err);
	if (request->engine < 0)
		return -1;
	if (request->engine != SEP_ENGINE_TIMER || request->fallback.count)
		return 0;
	return error_set(err, STATUS_USAGE,
			 "the timer engine cannot count %s. Use '-ec cpu-clock', or another engine.",
			 quoted(events_first_hardware(&request->events)->name));
}

static int read_frequency(const char *text, struct request *request, struct error *err)
{
	uint64_t frequency = DEFAULT_FREQUENCY;

	if (text && (!parse_rate(text, &frequency) || !frequency || frequency > MAX_FREQUENCY))
		return error_set(err, STATUS_USAGE,
				 "bad frequency %s. -freq takes samples a second, a whole number from 1 to %d, as in 99 or 1kHz.",
				 quoted(text), MAX_FREQUENCY);
	request->frequency = (unsigned int)frequency;
	return 0;
}

static int read_stacks(const struct options *options, struct request *request, struct error *err)
{
	int named = options_keyword(options, OPT_STACKS, err);

	if (named < 0)
		return -1;
	request->always_copies = named == KEYWORD_COPY;
	if (request->always_copies)
		named = STACKS_DWARF;
	if (options->values[OPT_STACKS] && options->names[OPT_DWARF] && named != STACKS_DWARF)
		return error_set(err, STATUS_USAGE, "'-g' means '-stacks dwarf', not %s. Give one of them.",
				 quoted(options->values[OPT_STACKS]));
	if (options->values[OPT_STACKS] || options->names[OPT_DWARF])
		request->stacks = options->names[OPT_DWARF] ? STACKS_DWARF : (enum stacks)named;
	return 0;
}

static int read_stack_size(const char *text, struct request *request, struct error *err)
{
	uint64_t size = DEFAULT_STACK_SIZE;

	if (text && (!parse_size(text, &size) || size < MIN_STACK_SIZE ||
		     size > SEP_MAX_STACK_SIZE))
		return error_set(err, STATUS_USAGE, "bad size %s. -stack-size takes %uK to %uK.",
				 quoted(text), MIN_STACK_SIZE >> 10, SEP_MAX_STACK_SIZE >> 10);
	if (text && request->stacks != STACKS_DWARF)
		return error_set(err, STATUS_USAGE, "-stack-size %s is for stacks that are copied. Add -g.",
				 quoted(text));
	request->stack_size = request->stacks == STACKS_DWARF ? (uint32_t)size & ~7U : 0;
	return 0;
}

static int read_ring_size(const char *text, struct request *request, struct error *err)
{
	uint64_t size;

	if (!text)
		return 0;
	if (!parse_size(text, &size) || size < SEP_MIN_RING_SIZE || size > SEP_MAX_RING_SIZE ||
	    size & (size - 1))
		return error_set(err, STATUS_USAGE,
				 "bad size %s. -buffer-size takes a power of two from %uK to %uM.",
				 quoted(text), SEP_MIN_RING_SIZE >> 10, SEP_MAX_RING_SIZE >> 20);
	if (size < 4 * (uint64_t)request->stack_size)
		return error_set(err, STATUS_USAGE,
				 "a buffer of %s is too small for stacks of %uK. Make -buffer-size four times -stack-size.",
				 quoted(text), request->stack_size >> 10);
	request->ring_size = (uint32_t)size;
	return 0;
}

/* -args is split as a shell would split it, and nothing in it is expanded. */
static char **split_program(const char *app, const char *args)
{
	char **words = args && args[strspn(args, " \t\r\n")] ? buildargv(args) : NULL;
	size_t count = words ? (size_t)countargv(words) : 0;
	char **program = xcalloc(count + 2, sizeof(*program));

	program[0] = xstrdup(app);
	for (size_t i = 0; i < count; i++)
		program[i + 1] = words[i];
	free(words);
	return program;
}

/* A program that is named from here is still found, once it is launched from another folder. */
static int read_working_dir(struct request *request, struct error *err)
{
	char **program = request->program;
	int fd = open(request->working_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return error_set(err, STATUS_USAGE,
				 "cannot use -app-working-dir %s: %s. Name a folder.",
				 quoted(request->working_dir), strerror(errno));
	close(fd);
	if (!program) {
		log_info("-app-working-dir has no effect: no program is launched.");
	} else if (strchr(program[0], '/') && path_is_file(program[0])) {
		char __autofree *named = program[0];

		program[0] = path_absolute(named);
	}
	return 0;
}

static int read_target(const struct options *options, struct request *request, struct error *err)
{
	const char *const *values = options->values;

	if (!!options->program + !!values[OPT_APP] + !!values[OPT_TARGET_PID] +
	    !!values[OPT_TARGET_PROCESS] + !!values[OPT_CGROUP] > 1)
		return error_set(err, STATUS_USAGE,
				 "there is more than one target. Give one of -app, '--', -target-pid, -target-process and -cgroup.");
	if (values[OPT_ARGS] && !values[OPT_APP])
		return error_set(err, STATUS_USAGE, "-args %s needs a program. Name it with -app.",
				 quoted(values[OPT_ARGS]));
	if (options->program && !options->program[0])
		return error_set(err, STATUS_USAGE, "no program follows '--'. Name one, or leave it out.");
	if (values[OPT_RUN_AS] && !options->program && !values[OPT_APP])
		return error_set(err, STATUS_USAGE, "-run-as %s needs a program to launch. Name it after '--'.",
				 quoted(values[OPT_RUN_AS]));
	if (request->itt && !options->program && !values[OPT_APP])
		return error_set(err, STATUS_USAGE,
				 "-itt needs a program to launch, since only its environment can load the library. Name it after '--'.");
	if (values[OPT_CGROUP] && request->system_wide)
		return error_set(err, STATUS_USAGE, "-cgroup and -%s contradict each other. Give one.",
				 options->names[OPT_SYSTEM_WIDE]);

	if (values[OPT_CGROUP]) {
		request->cgroup = cgroup_find(values[OPT_CGROUP], err);
		return request->cgroup ? 0 : -1;
	}
	if (values[OPT_TARGET_PID])
		return attach_to_pids(request, options->lists[OPT_TARGET_PID].items, err);
	if (values[OPT_TARGET_PROCESS])
		return attach_to_name(request, values[OPT_TARGET_PROCESS], err);
	if (values[OPT_APP])
		request->program = split_program(values[OPT_APP], values[OPT_ARGS]);
	else
		request->program = dupargv(options->program);
	return 0;
}

/* Appends @name and @value, which is quoted for a shell if it needs that. */
static void add_option(char **text, const char *name, const char *value)
{
	char __autofree *word = value ? text_for_shell(value) : NULL;

	if (value)
		text_append(text, " ", "-%s %s", name,
			    value[strspn(value, PLAIN_IN_A_SHELL)] ? word : value);
}

static char *invocation_of(const struct options *options)
{
	char *text = xstrdup(!options->remote && !geteuid() && getenv("SUDO_UID") ? "sudo sep" :
										    "sep");

	add_option(&text, "target-system", options->values[OPT_TARGET_SYSTEM]);
	add_option(&text, "remote-sep", options->values[OPT_REMOTE_SEP]);
	return text;
}

static int read_request(const struct options *options, struct request *request, struct error *err)
{
	const char *const *values = options->values, *cpus = values[OPT_CPU_MASK];

	*request = (struct request){
		.start_paused = options->names[OPT_START_PAUSED],
		.system_wide = options->names[OPT_SYSTEM_WIDE],
		.background = options->names[OPT_BACKGROUND] && !options->remote,
		.unattended = options->names[OPT_BACKGROUND],
		.counting = options->command == CMD_COUNT,
		.jit = options->names[OPT_JIT],
		.itt = options->names[OPT_ITT],
		.unnamed = options->names[OPT_NO_FINALIZE],
		.search_dirs = options->lists[OPT_SEARCH_DIR].items,
		/* The client writes it. */
		.perf_script = options->remote ? NULL : values[OPT_PERF_SCRIPT],
		.run_as = values[OPT_RUN_AS],
		.working_dir = values[OPT_WORKING_DIR],
		.out = values[OPT_OUT],
		.folder = options->folder,
		.remote = options->remote,
		.command = options->argv,
		.invocation = invocation_of(options),
	};
	if (request->start_paused && values[OPT_START_DELAY])
		return error_set(err, STATUS_USAGE,
				 "'-%s' waits for -resume and '-sd' for a time. Give one of them.",
				 options->names[OPT_START_PAUSED]);
	if (!cpus)
		cpumask_read(&request->cpus, "present");
	else if (cpumask_choose(&request->cpus, cpus, err))
		return -1;
	return read_events(options, request, err) || read_delivery(options, request, err) ||
	       read_engine(options, request, err) ||
	       read_frequency(values[OPT_FREQUENCY], request, err) ||
	       read_stacks(options, request, err) ||
	       read_stack_size(values[OPT_STACK_SIZE], request, err) ||
	       read_ring_size(values[OPT_BUFFER_SIZE], request, err) ||
	       options_seconds(options, OPT_DURATION, &request->duration_ns, err) ||
	       options_seconds(options, OPT_START_DELAY, &request->delay_ns, err) ||
	       options_seconds(options, OPT_WAIT, &request->wait_ns, err) ||
	       search_dirs_check(request->search_dirs, err) ||
	       read_target(options, request, err) ||
	       (request->working_dir && read_working_dir(request, err)) ? -1 : 0;
}

int command_start(const struct options *options, struct error *err)
{
	/* Not on the stack: see collect_run(). */
	struct request __autofree *request = xcalloc(1, sizeof(*request));
	int result;

	result = read_request(options, request, err) ?: collect_run(request, err);
	freeargv(request->program);
	metric_choice_free(&request->metrics);
	free(request->cgroup);
	free(request->attached.items);
	free(request->awaited.items);
	free(request->invocation);
	return result;
}
