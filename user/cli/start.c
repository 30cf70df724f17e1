// SPDX-License-Identifier: GPL-2.0
/* sep -start: from options to a checked request. */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "base/util.h"
#include "cli/commands.h"
#include "cli/start.h"
#include "cli/values.h"
#include "collect/attach.h"
#include "collect/cgroup.h"
#include "collect/collection.h"
#include "collect/say.h"
#include "collect/uplink.h"
#include "symbols/catalog.h"

#define DEFAULT_FREQUENCY	1000
#define MAX_FREQUENCY		100000
#define DEFAULT_STACK_SIZE	(64U << 10)
#define MIN_STACK_SIZE		1024U
#define PLAIN_IN_A_SHELL	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@:./_-"

int read_seconds(const struct options *options, enum option id, uint64_t *ns, struct error *err)
{
	if (!options->values[id] || parse_seconds(options->values[id], ns))
		return 0;
	return error_set(err, STATUS_USAGE, "bad time %s for -%s. Give seconds, as in 3 or 0.5.",
			 quoted(options->values[id]), options->names[id]);
}

static int read_engine(const char *name, struct request *request, struct error *err)
{
	static const struct {
		const char *name;
		int engine;
	} engines[] = {
		{ "auto", ENGINE_AUTO },
		{ "direct", SEP_ENGINE_DIRECT },
		{ "shared", SEP_ENGINE_SHARED },
		{ "timer", SEP_ENGINE_TIMER },
		{ "driverless", ENGINE_DRIVERLESS },
	};
	const struct event *hardware = events_first_hardware(&request->events);

	for (size_t i = 0; name && i < ARRAY_SIZE(engines); i++) {
		if (strcasecmp(name, engines[i].name) != 0)
			continue;
		request->engine = engines[i].engine;
		if (request->engine != SEP_ENGINE_TIMER || request->fallback.count)
			return 0;
		return error_set(err, STATUS_USAGE,
				 "the timer engine cannot count %s. Use '-ec cpu-clock', or another engine.",
				 quoted(hardware->name));
	}
	return !name ? 0 : error_set(err, STATUS_USAGE,
				     "unknown engine %s. The engines are auto, direct, shared, timer and driverless.",
				     quoted(name));
}

static int read_frequency(const char *text, struct request *request, struct error *err)
{
	uint64_t frequency = DEFAULT_FREQUENCY;

	if (text && (!parse_u64(text, &frequency) || !frequency || frequency > MAX_FREQUENCY))
		return error_set(err, STATUS_USAGE,
				 "bad frequency %s. -freq takes samples a second, from 1 to %d.",
				 quoted(text), MAX_FREQUENCY);
	request->frequency = (unsigned int)frequency;
	return 0;
}

static int read_stacks(const struct options *options, struct request *request, struct error *err)
{
	const char *text = options->values[OPT_STACKS];

	if (text && options->names[OPT_DWARF] && strcasecmp(text, "dwarf") != 0)
		return error_set(err, STATUS_USAGE, "'-g' means '-stacks dwarf', not %s. Give one of them.",
				 quoted(text));
	if (options->names[OPT_DWARF])
		text = "dwarf";
	for (enum stacks stacks = STACKS_NONE; text && stacks <= STACKS_DWARF; stacks++) {
		request->stacks = stacks;
		if (!strcasecmp(text, stacks_name(stacks)))
			return 0;
	}
	return !text ? 0 : error_set(err, STATUS_USAGE,
				     "cannot take stacks by %s. -stacks takes none, fp or dwarf.",
				     quoted(text));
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
	uint64_t size = default_ring_size(request->stacks);

	if (text && (!parse_size(text, &size) || size < SEP_MIN_RING_SIZE ||
		     size > SEP_MAX_RING_SIZE || size & (size - 1)))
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

static int read_cpus(const char *text, struct request *request, struct error *err)
{
	if (text)
		return cpus_choose(&request->cpus, text, err);
	cpus_read(&request->cpus, "present");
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
static void write_option(FILE *out, const char *name, const char *value)
{
	bool plain = value && !value[strspn(value, PLAIN_IN_A_SHELL)];

	if (!value)
		return;
	fprintf(out, " -%s %s", name, plain ? "" : "'");
	for (; *value; value++) {
		if (*value == '\'')
			fputs("'\\'", out);
		putc(*value, out);
	}
	fputs(plain ? "" : "'", out);
}

static char *invocation_of(const struct options *options)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		xmalloc_failed(0);
	fputs(!uplink && !geteuid() && getenv("SUDO_UID") ? "sudo sep" : "sep", out);
	write_option(out, "target-system", options->values[OPT_TARGET_SYSTEM]);
	write_option(out, "remote-sep", options->values[OPT_REMOTE_SEP]);
	fclose(out);
	return text;
}

static int read_request(const struct options *options, struct request *request, struct error *err)
{
	const char *const *values = options->values;

	*request = (struct request){
		.start_paused = options->names[OPT_START_PAUSED],
		.system_wide = options->names[OPT_SYSTEM_WIDE],
		.background = options->names[OPT_BACKGROUND] && !uplink,
		.unattended = options->names[OPT_BACKGROUND],
		.counting = options->command == CMD_COUNT,
		.jit = options->names[OPT_JIT],
		.unnamed = options->names[OPT_NO_FINALIZE],
		.search_dirs = options->lists[OPT_SEARCH_DIR].items,
		.perf_script = uplink ? NULL : values[OPT_PERF_SCRIPT],	/* the client writes it */
		.run_as = values[OPT_RUN_AS],
		.out = values[OPT_OUT],
		.command = options->argv,
		.invocation = invocation_of(options),
	};
	if (request->start_paused && values[OPT_START_DELAY])
		return error_set(err, STATUS_USAGE,
				 "'-%s' waits for -resume and '-sd' for a time. Give one of them.",
				 options->names[OPT_START_PAUSED]);
	return read_events(options, request, err) || read_delivery(options, request, err) ||
	       read_engine(values[OPT_ENGINE], request, err) ||
	       read_frequency(values[OPT_FREQUENCY], request, err) ||
	       read_stacks(options, request, err) ||
	       read_stack_size(values[OPT_STACK_SIZE], request, err) ||
	       read_ring_size(values[OPT_BUFFER_SIZE], request, err) ||
	       read_cpus(values[OPT_CPU_MASK], request, err) ||
	       read_seconds(options, OPT_DURATION, &request->duration_ns, err) ||
	       read_seconds(options, OPT_START_DELAY, &request->delay_ns, err) ||
	       read_seconds(options, OPT_WAIT, &request->wait_ns, err) ||
	       catalog_check(request->search_dirs, err) ||
	       read_target(options, request, err) ? -1 : 0;
}

int command_start(const struct options *options, struct error *err)
{
	struct request request;
	int result;

	say_set_quiet(options->names[OPT_QUIET]);
	result = read_request(options, &request, err) ?: collection_run(&request, err);
	freeargv(request.program);
	free(request.cgroup);
	free(request.attached.items);
	free(request.awaited.items);
	free(request.invocation);
	return result;
}
