// SPDX-License-Identifier: GPL-2.0
/* Random histories of a machine, told to the recorder and to a model that keeps every page. */
#include <inttypes.h>

#include "lib/harness.h"

#include <math.h>

#include "tb7/recording.h"

#define NR_PIDS		5
#define NR_TIDS		3	/* of each process: pid, pid + 1, ... */
#define NR_PAGES	24
#define PAGE		UINT64_C(4096)
#define USER_TEXT	UINT64_C(0x7f0000000000)
#define MAX_DEPTH	6

static const char *const paths[] = { "/none/a", "/none/b.so", "/none/c (deleted)", "", "[vdso]" };
static const char *const modules[] = { "a", "b.so", "c", "[anon]", "[vdso]" };

struct model_process {
	bool alive;
	bool running[NR_TIDS];
	char names[NR_TIDS][SEP_COMM_LEN];
	const char *pages[NR_PAGES];
};

struct model {
	struct recording recording;
	uint64_t seed;
	struct model_process processes[NR_PIDS];
	json_t *expected;
	long long idle;
};

static unsigned int pick(struct model *model, unsigned int limit)
{
	return (unsigned int)random_below(&model->seed, limit);
}

static uint32_t id_of(unsigned int process, unsigned int thread)
{
	return 100 + 10 * process + thread;
}

static void tell(struct model *model, uint16_t type, unsigned int process, unsigned int thread,
		 uint32_t parent)
{
	struct sep_task task = TASK(NAME, id_of(process, 0), id_of(process, thread),
				    .parent_pid = parent, .parent_tid = parent);
	char *name = model->processes[process].names[thread];

	task.head.type = type;
	if (type != SEP_RECORD_EXIT)
		snprintf(name, SEP_COMM_LEN, "name%u", pick(model, 1000));
	memcpy(task.comm, name, SEP_COMM_LEN);
	add_task(&model->recording, task);
	model->processes[process].running[thread] = type != SEP_RECORD_EXIT;
}

static void map_pages(struct model *model, unsigned int process)
{
	unsigned int first = pick(model, NR_PAGES), count = 1 + pick(model, NR_PAGES - first);
	unsigned int file = pick(model, ARRAY_SIZE(paths));

	add_map(&model->recording, id_of(process, 0),
		MAP(USER_TEXT + first * PAGE, count * PAGE, .offset = pick(model, 4) * PAGE,
		    .inode = file), paths[file]);
	while (count--)
		model->processes[process].pages[first + count] = modules[file];
}

static uint64_t some_address(struct model *model, bool kernel)
{
	if (kernel)
		return KERNEL_TEXT + 1 + pick(model, 3) * UINT64_C(0x80000) + pick(model, 0x400);
	/* Often the first byte of a page, whose return address belongs to the page before. */
	return USER_TEXT + (1 + pick(model, NR_PAGES - 1)) * PAGE + pick(model, 3);
}

static json_t *expect_location(const struct model_process *process, uint64_t address, bool exact)
{
	struct sep_symbol symbol = { .address = address - !exact };
	const char *module;
	char hex[32];

	snprintf(hex, sizeof(hex), "0x%" PRIx64, address);
	if (made_up_symbol(NULL, &symbol))
		return json_pack("{s:s,s:s,s:s}", "function", symbol.name, "address", hex,
				 "module", symbol.module[0] ? "[extra]" : "[kernel]");
	module = process->pages[(symbol.address - USER_TEXT) / PAGE];
	return json_pack("{s:s,s:s}", "address", hex, "module", module ?: "[unknown]");
}

static void take_sample(struct model *model, unsigned int index, unsigned int thread, bool kernel)
{
	const struct model_process *process = &model->processes[index];
	struct made_sample made = { .pid = id_of(index, 0), .tid = id_of(index, thread) };
	uint64_t frames[2 * MAX_DEPTH], elapsed;
	json_t *stack = json_array();
	bool astray = false, cut;

	made.ip = some_address(model, kernel);
	made.cpu = pick(model, NR_SAMPLED);
	made.event = (uint16_t)pick(model, NR_EVENTS);
	made.flags = pick(model, 4) ? 0 : SEP_SAMPLE_CUT;
	made.nr_kernel = (uint16_t)(kernel ? pick(model, MAX_DEPTH) : 0);
	made.nr_user = (uint16_t)pick(model, MAX_DEPTH);
	made.frames = frames;
	json_array_append_new(stack, expect_location(process, made.ip, true));
	for (int i = 0; i < made.nr_kernel + made.nr_user; i++) {
		bool exact = kernel && i == made.nr_kernel;
		json_t *location;

		frames[i] = some_address(model, i < made.nr_kernel);
		location = expect_location(process, frames[i], exact);
		astray |= !exact && !strcmp(text(location, "module"), "[unknown]");
		if (!astray)
			json_array_append(stack, location);
		json_decref(location);
	}
	/* These files do not exist, so no user stack is known to reach its outermost frame. */
	cut = made.flags || !kernel || made.nr_user;
	add_sample(&model->recording, made);
	elapsed = model->recording.now - model->recording.start;
	json_array_append_new(model->expected,
			      json_pack("{s:f,s:i,s:i,s:i,s:s,s:s,s:b,s:o}", "time",
					(double)elapsed / 1e9,
					"cpu", made.cpu, "pid", made.pid, "tid", made.tid,
					"comm", process->names[thread],
					"event", made.event ? "instructions" : "cycles",
					"cut", cut, "stack", stack));
}

static void end_thread(struct model *model, unsigned int index, unsigned int thread)
{
	struct model_process *process = &model->processes[index];

	tell(model, SEP_RECORD_EXIT, index, thread, 0);
	take_sample(model, index, thread, true);
	process->alive = memchr(process->running, true, NR_TIDS);
}

static void begin_process(struct model *model, unsigned int index)
{
	unsigned int parent = pick(model, NR_PIDS);
	struct model_process *process = &model->processes[index];

	*process = (struct model_process){};
	if (model->processes[parent].alive) {
		memcpy(process->pages, model->processes[parent].pages, sizeof(process->pages));
		tell(model, SEP_RECORD_FORK, index, 0, id_of(parent, 0));
	} else {
		tell(model, SEP_RECORD_NAME, index, 0, 1);
	}
	process->alive = true;
}

static void step(struct model *model)
{
	unsigned int index = pick(model, NR_PIDS), thread = pick(model, NR_TIDS);
	struct model_process *process = &model->processes[index];
	unsigned int choice = pick(model, 100);

	if (!process->alive) {
		begin_process(model, index);
	} else if (!process->running[thread]) {
		if (thread && choice < 20)
			tell(model, SEP_RECORD_FORK, index, thread, id_of(index, 0));
	} else if (choice < 8) {
		end_thread(model, index, thread);
	} else if (choice < 10) {
		*process = (struct model_process){ .alive = true };
		tell(model, SEP_RECORD_EXEC, index, 0, 0);
	} else if (choice < 13) {
		tell(model, SEP_RECORD_NAME, index, thread, 0);
	} else if (choice < 30) {
		map_pages(model, index);
	} else if (choice < 33) {
		model->recording.now += pick(model, 3) * NSEC_PER_SEC;
		flush(&model->recording);
	} else if (choice < 38) {
		add_sample(&model->recording, SAMPLE(0, KERNEL_TEXT, .flags = SEP_SAMPLE_IDLE));
		model->idle++;
	} else {
		take_sample(model, index, thread, choice < 55);
	}
}

/* Whether @actual has all that @expected has. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool agrees(json_t *expected, json_t *actual)
{
	const char *key;
	json_t *member;
	size_t i;

	if (json_is_real(expected))
		return fabs(json_real_value(expected) - json_real_value(actual)) < 1e-7;
	if (!json_is_object(expected) && !json_is_array(expected))
		return json_equal(expected, actual);
	json_object_foreach(expected, key, member) {
		if (!agrees(member, json_object_get(actual, key)))
			return false;
	}
	json_array_foreach(expected, i, member) {
		if (!agrees(member, json_array_get(actual, i)))
			return false;
	}
	return json_array_size(expected) == json_array_size(actual);
}

static long long sum_of_rows(int fd, const char *kind)
{
	json_t *ranking = report(fd, kind);
	long long sum = 0;

	for (size_t i = 0; i < length(ranking, "rows"); i++)
		sum += number(item(ranking, "rows", i), "samples");
	json_decref(ranking);
	return sum;
}

TEST(every_sample_comes_back)
{
	static const char *const rankings[] = { "hotspots", "modules", "processes", "threads" };

	for (uint64_t seed = 0; seed < 30; seed++) {
		struct model model = { .seed = seed, .expected = json_array() };
		json_t *samples, *summary, *expected;
		long long cycles = 0;
		size_t i;

		begin(&model.recording);
		for (i = 0; i < 1500; i++)
			step(&model);
		finish(&model.recording);

		samples = report(model.recording.fd, "samples");
		ASSERT_EQ(json_array_size(model.expected), length(samples, "rows"));
		json_array_foreach(model.expected, i, expected) {
			ASSERT_TRUE(agrees(expected, item(samples, "rows", i)))
				TH_LOG("seed %" PRIu64 ": expected %s, got %s", seed,
				       json_dumps(expected, 0),
				       json_dumps(item(samples, "rows", i), 0));
			cycles += !strcmp(text(expected, "event"), "cycles");
		}
		summary = report(model.recording.fd, "summary");
		EXPECT_EQ((long long)json_array_size(model.expected), number(summary, "samples"));
		EXPECT_EQ(model.idle, number(summary, "idle"));
		EXPECT_EQ(cycles, number(item(summary, "events", 0), "samples"));
		for (i = 0; i < ARRAY_SIZE(rankings); i++)
			EXPECT_EQ(cycles, sum_of_rows(model.recording.fd, rankings[i]));
		json_decref(samples);
		json_decref(summary);
		json_decref(model.expected);
		discard(&model.recording);
	}
}

TEST_HARNESS_MAIN
