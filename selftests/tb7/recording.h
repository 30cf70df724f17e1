/* SPDX-License-Identifier: GPL-2.0 */
/* Feeds a recorder made-up records, and reads back what it wrote. */
#ifndef SEP_SELFTESTS_TB7_RECORDING_H
#define SEP_SELFTESTS_TB7_RECORDING_H

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collect/local_host.h"
#include "format/json.h"
#include "machine/threads.h"
#include "profile/symbolize.h"
#include "report/kinds.h"

/* kselftest_harness.h defines a fixture's functions without declaring them. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define KERNEL_TEXT	UINT64_C(0xffffffff81000000)
#define NR_SAMPLED		3
#define NR_EVENTS	2

struct recording {
	int fd;
	struct recorder *recorder;
	uint64_t start, now;
	struct error err;
};

static inline void must(bool condition, const struct error *err)
{
	if (!condition) {
		error_print(err);
		abort();
	}
}

/* splitmix64: the same numbers on every machine. */
static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	uint64_t bits = *seed += UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return (bits ^ bits >> 31) % limit;
}

/* A kernel of functions 256 bytes long, named for their number. Odd megabytes are a module's. */
static inline bool made_up_symbol(void *context __attribute__((unused)), struct sep_symbol *symbol)
{
	uint64_t offset = symbol->address - KERNEL_TEXT;

	symbol->start = symbol->address & ~UINT64_C(0xff);
	symbol->size = 0x100;
	snprintf(symbol->name, sizeof(symbol->name), "k%u", (unsigned int)(offset >> 8));
	snprintf(symbol->module, sizeof(symbol->module), "%s", offset >> 20 & 1 ? "extra" : "");
	return symbol->address >= KERNEL_TEXT;
}

static inline struct recorder_setup usual_setup(void)
{
	static const struct recorder_event events[NR_EVENTS] = {
		{ "cycles", .event = { SEP_EVENT_GENERIC, SEP_EVENT_USER | SEP_EVENT_KERNEL,
				       .period = 2000 } },
		{ "instructions",
		  .event = { SEP_EVENT_GENERIC, SEP_EVENT_USER, 1, .period = 3000 } },
	};
	static const struct tb7_cpu cpus[NR_SAMPLED] = { { .cpu = 0 }, { .cpu = 1 }, { .cpu = 2 } };
	static char *const command[] = { "sep", "-start", NULL };

	return (struct recorder_setup){
		.run = { .engine = "direct", .stacks = "fp" },
		.events = events,
		.nr_events = NR_EVENTS,
		.cpus = cpus,
		.nr_cpus = NR_SAMPLED,
		.command = command,
		.start_time = monotonic_ns() / 1000 * 1000,
		.kernel_symbol = made_up_symbol,
	};
}

static inline void begin_with(struct recording *r, struct recorder_setup setup)
{
	r->fd = memfd_create("tb7", MFD_CLOEXEC);
	r->start = setup.start_time;
	r->now = r->start;
	r->recorder = local_recorder_open(r->fd, setup, &r->err);
	must(r->recorder, &r->err);
}

static inline void begin(struct recording *r)
{
	begin_with(r, usual_setup());
}

static inline void flush(struct recording *r)
{
	must(!recorder_flush(r->recorder, r->now, &r->err), &r->err);
}

static inline int held_file(void *context, uint32_t module)
{
	return dsos_held(&recorder_machine(context)->dsos, module);
}

static inline int symbolize_recording(void *context, struct tb7_writer *writer, struct error *err)
{
	const struct recording *r = context;
	struct symbolizer symbolizer = {
		.held_file = held_file, .kernel_symbol = made_up_symbol, .context = r->recorder,
	};

	return symbolize_append(r->fd, writer, &symbolizer, err);
}

static inline void finish(struct recording *r)
{
	struct recorder_end end = { r->now, "duration", .symbolize = symbolize_recording,
				    .context = r };

	must(!recorder_finish(r->recorder, &end, &r->err), &r->err);
}

static inline void discard(struct recording *r)
{
	recorder_free(r->recorder);
	close(r->fd);
}

static inline void add_task(struct recording *r, struct sep_task task)
{
	task.head.size = sizeof(task);
	task.head.time = r->now;
	recorder_add(r->recorder, 0, &task.head);
}

#define TASK(kind, process, thread, ...)						\
	((struct sep_task){ .head.type = SEP_RECORD_##kind, .head.pid = (process),	\
			    .head.tid = (thread), __VA_ARGS__ })

static inline void add_map(struct recording *r, uint32_t pid, const struct sep_map *head,
			   const char *path)
{
	size_t size = (sizeof(*head) + strlen(path) + 8) / 8 * 8;
	struct sep_map *map = xmemdup(head, sizeof(*head), size);

	map->head = (struct sep_record){ SEP_RECORD_MAP, 0, (uint32_t)size, r->now, pid, pid };
	memcpy(map->path, path, strlen(path) + 1);
	recorder_add(r->recorder, 0, &map->head);
	free(map);
}

#define MAP(from, size, ...) (&(struct sep_map){ .start = (from), .length = (size), __VA_ARGS__ })

struct made_sample {
	uint32_t pid, tid;
	uint64_t ip;
	unsigned int cpu;
	uint16_t event, flags, nr_kernel, nr_user;
	const uint64_t *frames;
};

/* A microsecond after the last. A @tid of 0 means the @pid. */
static inline void add_sample(struct recording *r, struct made_sample made)
{
	size_t frames = ((size_t)made.nr_kernel + made.nr_user) * sizeof(uint64_t);
	struct sep_sample *sample = xcalloc(1, sizeof(*sample) + frames);

	r->now += 1000;
	sample->head = (struct sep_record){
		SEP_RECORD_SAMPLE, made.flags | (made.ip >> 63 ? SEP_SAMPLE_KERNEL : 0),
		(uint32_t)(sizeof(*sample) + frames), r->now, made.pid, made.tid ?: made.pid,
	};
	sample->ip = made.ip;
	sample->event = made.event;
	sample->nr_kernel = made.nr_kernel;
	sample->nr_user = made.nr_user;
	if (frames)
		memcpy(sample->frames, made.frames, frames);
	recorder_add(r->recorder, made.cpu, &sample->head);
	free(sample);
}

#define SAMPLE(process, address, ...) \
	((struct made_sample){ .pid = (process), .ip = (address), __VA_ARGS__ })

/* The text of a report, to be freed, or NULL if it is refused. Its warnings are dropped. */
static inline char *report_text(int fd, const char *kind, const char *format, struct error *err)
{
	struct view view = { .profile = profile_open(fd, "r.tb7", err), .path = "r.tb7" };
	FILE *real_stderr = stderr;
	char *text;
	size_t size;
	int failed;

	if (!view.profile)
		return NULL;
	view.out = open_memstream(&text, &size);
	stderr = fopen("/dev/null", "we");
	failed = report_find_format(format, &view.format, err) ?:
		 report_write(report_find_kind(kind, err), &view, err);
	fclose(stderr);
	stderr = real_stderr;
	fclose(view.out);
	profile_free(view.profile);
	if (!failed)
		return text;
	free(text);
	return NULL;
}

static inline json_t *report(int fd, const char *kind)
{
	struct error err;
	char *text = report_text(fd, kind, "json", &err);
	json_t *json;

	must(text, &err);
	json = json_loads(text, 0, NULL);
	free(text);
	if (!json)
		abort();
	return json;
}

static inline json_t *item(const json_t *object, const char *key, size_t index)
{
	return json_array_get(json_object_get(object, key), index);
}

static inline size_t length(const json_t *object, const char *key)
{
	return json_array_size(json_object_get(object, key));
}

static inline const char *text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "(absent)";
}

static inline long long number(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_integer(value) ? json_integer_value(value) : -1;
}

static inline bool is_true(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

/* The text of the summary's notice of this @code, or "". */
static inline const char *notice(const json_t *summary, const char *code)
{
	for (size_t i = 0; i < length(summary, "notices"); i++) {
		if (!strcmp(text(item(summary, "notices", i), "code"), code))
			return text(item(summary, "notices", i), "text");
	}
	return "";
}

#endif
