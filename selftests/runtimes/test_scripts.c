// SPDX-License-Identifier: GPL-2.0
/* What all runtimes share, with this process's C library standing in for an interpreter. */
#include <dlfcn.h>
#include <fcntl.h>

#include "lib/harness.h"
#include "record/script_stack.h"
#include "runtime/script_table.h"
#include "sys/procfs.h"
#include "tb7/recording.h"
#include "walk/script_table.h"

#define MARK	"gnu_get_libc_version"
#define STACK	UINT64_C(0x7000000000)

static const char *refusal;
static unsigned int nr_waits, nr_opens, nr_describes;

static bool recognize(const struct exports *exports)
{
	return exports_find(exports, MARK).address;
}

static void *open_made_up(const struct script_target *target, void *layout, char **reason)
{
	nr_opens++;
	if (refusal)
		*reason = xstrdup(refusal);
	if (refusal || nr_opens <= nr_waits)
		return NULL;
	*(uint64_t *)layout = target->bias + exports_find(target->exports, MARK).address;
	return xmalloc(1);
}

/* A frame's object is its name, in this process. */
static bool describe(void *state, void **cache, struct process_memory *memory,
		     const struct sep_script_frame *frame, struct script_names *names)
{
	static char name[16];

	(void)state;
	(void)cache;
	nr_describes++;
	names->count = 1;
	names->functions[0] = (struct script_function){
		name, "/a.py", "/a.py", 1, frame->position
	};
	return memory_text(memory, frame->object, name, sizeof(name));
}

static const struct script_ops made_up = {
	"Made-up", "[made-up]", SEP_RUNTIME_CPYTHON, (const char *const[]){ "libc*", NULL },
	recognize, open_made_up, free, .describe = describe,
};

static const struct runtime_ops runtime = { .scripts = &made_up };
static const struct runtime_ops *const runtimes[] = { &runtime, NULL };

static uint64_t own_key(void)
{
	uint64_t code, end, stack;

	process_start_addresses(getpid(), &code, &end, &stack);
	return SEP_SCRIPT_KEY(stack, code, end);
}

FIXTURE(reading) {
	struct sep_script_table *shared;
	struct scripts *scripts;
	struct recording r;
};

FIXTURE_SETUP(reading)
{
	struct recorder_setup setup = usual_setup();

	self->shared = xcalloc(1, sizeof(*self->shared));
	self->scripts = scripts_new(runtimes, self->shared, NULL);
	setup.scripts = self->scripts;
	begin_with(&self->r, setup);
}

FIXTURE_TEARDOWN(reading)
{
	discard(&self->r);
	scripts_free(self->scripts);
	free(self->shared);
}

static void map_own_code(struct recording *r)
{
	PROC_LINES(lines, "/proc/self/maps");
	struct proc_map map;

	add_task(r, TASK(EXEC, getpid(), getpid(), .comm = "own"));
	r->now = monotonic_ns();
	while (proc_lines_next(&lines)) {
		if (proc_map_parse(&map, lines.line) && map.is_code && map.inode)
			add_map(r, getpid(), MAP(map.start, map.end - map.start,
						 .offset = map.offset, .inode = map.inode,
						 .major = map.major, .minor = map.minor), map.path);
	}
}

static void add_part(struct recording *r, const struct sep_scripts *head,
		     const struct sep_script_frame *frames, size_t copied)
{
	size_t part = sizeof(*head) + head->count * sizeof(*frames);
	size_t size = sizeof(struct sep_sample) + part + sizeof(struct sep_user_stack) + copied;
	struct sep_sample __autofree *sample = xcalloc(1, size);
	struct sep_user_stack *copy = (void *)((char *)sample->frames + part);

	r->now += 1000;
	sample->head = (struct sep_record){
		SEP_RECORD_SAMPLE, SEP_SAMPLE_SCRIPTS | (copied ? SEP_SAMPLE_STACK : 0),
		(uint32_t)size, r->now, getpid(), getpid()
	};
	sample->ip = (uintptr_t)getpid;
	memcpy(mempcpy(sample->frames, head, sizeof(*head)), frames, part - sizeof(*head));
	*copy = (struct sep_user_stack){ .regs[SEP_REG_IP] = sample->ip, .regs[SEP_REG_SP] = STACK,
					 .size = (uint32_t)copied };
	recorder_add(r->recorder, 0, &sample->head);
}

/* Whether a report of the finished file, with all its frames, has @text. */
static bool reports(struct recording *r, const char *kind, const char *text)
{
	char __autofree *report = report_text(r->fd, kind, strcmp(kind, "summary") ? "csv" : "json",
					      &r->err);

	must(report, &r->err);
	return strstr(report, text);
}

static struct sep_script_frame function(const char *name, uint64_t sp)
{
	return (struct sep_script_frame){ .sp = STACK + sp, .object = (uintptr_t)name,
					  .position = 7, .runtime = SEP_RUNTIME_CPYTHON,
					  .flags = SEP_SCRIPT_FUNCTION };
}

TEST_F(reading, a_runtime_is_in_the_table_from_its_start_to_its_last_exit)
{
	const struct sep_script_program *program;

	nr_waits = 2;
	map_own_code(&self->r);
	ASSERT_EQ(NULL, sep_script_find(self->shared, own_key()));
	while (scripts_due(self->scripts) != NEVER)
		scripts_poll(self->scripts, false);
	program = sep_script_find(self->shared, own_key());
	ASSERT_NE(NULL, program);
	EXPECT_EQ((uintptr_t)dlsym(RTLD_DEFAULT, MARK), program->heap_layout[0]);

	add_task(&self->r, TASK(FORK, 1, 1, .parent_pid = getpid(), .parent_tid = getpid()));
	add_task(&self->r, TASK(EXIT, getpid(), getpid(), .head.flags = SEP_TASK_LAST));
	EXPECT_EQ(program, sep_script_find(self->shared, own_key()));
	add_task(&self->r, TASK(EXEC, 1, 1, .comm = "other"));
	EXPECT_EQ(NULL, sep_script_find(self->shared, own_key()));
	EXPECT_EQ(0, self->shared->count);
	EXPECT_EQ(3, nr_opens);
}

TEST_F(reading, a_refusal_is_a_notice_once_the_process_has_samples)
{
	refusal = "it is made up";
	map_own_code(&self->r);
	scripts_find_unread(self->scripts, recorder_machine(self->r.recorder));
	EXPECT_EQ(NULL, scripts_notice(self->scripts, 0));
	add_sample(&self->r, SAMPLE(getpid(), (uintptr_t)getpid));
	scripts_find_unread(self->scripts, recorder_machine(self->r.recorder));
	scripts_find_unread(self->scripts, recorder_machine(self->r.recorder));
	finish(&self->r);
	EXPECT_TRUE(reports(&self->r, "summary", "it is made up"));
	ASSERT_NE(NULL, scripts_notice(self->scripts, 0));
	EXPECT_STREQ("Made-up shows only its native frames, because it is made up.",
		     scripts_notice(self->scripts, 0));
	EXPECT_EQ(NULL, scripts_notice(self->scripts, 1));
	EXPECT_EQ(0, self->shared->count);
}

TEST_F(reading, a_frame_is_read_once_and_wakes_once)
{
	const struct sep_script_frame frame = function("hot", 0);
	struct sep_scripts head = { 5, 0, SEP_SCRIPTS_LEAF, 1 };
	uint64_t bit = SEP_SCRIPT_BIT(head.salt, frame.object, frame.check);

	map_own_code(&self->r);
	head.program = sep_script_find(self->shared, own_key())->id;
	for (int i = 0; i < 10; i++)
		add_part(&self->r, &head, &frame, 0);
	finish(&self->r);
	EXPECT_EQ(1, nr_describes);
	EXPECT_EQ(UINT64_C(1) << bit % 64, self->shared->known[bit / 64]);
	EXPECT_TRUE(reports(&self->r, "hotspots", "a.py,hot"));
}

TEST_F(reading, the_frames_of_another_program_are_not_named)
{
	const struct sep_script_frame frame = function("hot", 0);
	struct sep_scripts head = { 5, 0, SEP_SCRIPTS_LEAF, 1 };

	map_own_code(&self->r);
	head.program = sep_script_find(self->shared, own_key())->id + 1;
	add_part(&self->r, &head, &frame, 0);
	finish(&self->r);
	EXPECT_EQ(0, nr_describes);
	EXPECT_TRUE(reports(&self->r, "hotspots", "getpid"));
}

TEST_F(reading, a_function_without_a_name_keeps_its_place)
{
	const struct sep_script_frame frames[] = {
		function(NULL, 8), function("outer", 8),
		{ .ip = (uintptr_t)getpid | SEP_FRAME_EXACT, .sp = STACK },
	};
	struct sep_scripts head = { .count = ARRAY_SIZE(frames) };

	map_own_code(&self->r);
	head.program = sep_script_find(self->shared, own_key())->id;
	add_part(&self->r, &head, frames, 0);
	finish(&self->r);
	EXPECT_TRUE(reports(&self->r, "hotspots", "[made-up],[unknown],0,0.00,1,"));
	EXPECT_TRUE(reports(&self->r, "hotspots", "a.py,outer"));
}

TEST_F(reading, any_frames_make_a_valid_file)
{
	const uint64_t places[] = { (uintptr_t)getpid, (uintptr_t)map_own_code + 9, (uintptr_t)"f",
				    STACK, STACK + 64, 0, UINT64_MAX };
	struct sep_script_frame frames[24];
	uint64_t seed = 1;

	map_own_code(&self->r);
	for (int round = 0; round < 3000; round++) {
		struct sep_scripts head = {
			.program = sep_script_find(self->shared, own_key())->id,
			.flags = (uint16_t)random_below(&seed, 16),
			.count = (uint16_t)random_below(&seed, ARRAY_SIZE(frames)),
		};

		for (unsigned int i = 0; i < head.count; i++)
			frames[i] = (struct sep_script_frame){
				places[random_below(&seed, ARRAY_SIZE(places))] |
				random_below(&seed, 2) << 63,
				places[random_below(&seed, ARRAY_SIZE(places))],
				places[random_below(&seed, ARRAY_SIZE(places))],
				.position = (uint32_t)random_below(&seed, 3) << 23,
				.kind = (uint16_t)random_below(&seed, 5),
				.runtime = (uint8_t)random_below(&seed, 6),
				.flags = (uint8_t)random_below(&seed, 2),
			};
		add_part(&self->r, &head, frames, 128 * random_below(&seed, 2));
	}
	finish(&self->r);
	EXPECT_TRUE(reports(&self->r, "hotspots", "a.py,f"));
}

TEST(the_table_agrees_with_a_model)
{
	struct script_table *table = xcalloc(1, sizeof(*table));
	static uint32_t ids[3 * SEP_SCRIPT_PROGRAMS];
	uint64_t seed = 1, count = 0, refused = 0;

	table->shared = xcalloc(1, sizeof(*table->shared));
	for (uint32_t round = 1; round < 100000; round++) {
		uint64_t i = random_below(&seed, ARRAY_SIZE(ids));
		uint64_t key = SEP_SCRIPT_KEY(STACK + 16 * i, UINT64_C(0x400000), 0x500000);
		const struct sep_script_program *found = sep_script_find(table->shared, key);
		const struct sep_script_program program = { .id = round };

		ASSERT_EQ(ids[i], found ? found->id : 0);
		ASSERT_EQ(ids[i] ? &ids[i] : NULL, script_table_find(table, key));
		count -= !!ids[i];
		if (random_below(&seed, 2)) {
			script_table_remove(table, key);
			ids[i] = 0;
		} else if (script_table_set(table, key, &ids[i], &program)) {
			ids[i] = round;
		} else {
			ASSERT_EQ(0, ids[i]);
			refused += count < SEP_SCRIPT_PROGRAMS;
		}
		count += !!ids[i];
		ASSERT_EQ(count, table->shared->count);
	}
	/* Only a full bucket refuses before the table is full. */
	EXPECT_LT(refused, 100);
	free(table->shared);
	free(table);
}

TEST(exports_are_where_the_loader_finds_them_by_either_hash_table)
{
	static const char *const names[] = { MARK, "getpid", "stdin", "fclose", "inet_ntop" };
	struct exports exports;
	Dl_info info;

	ASSERT_TRUE(dladdr(dlsym(RTLD_DEFAULT, MARK), &info));
	void *library = dlopen(info.dli_fname, RTLD_NOW | RTLD_NOLOAD);
	int __autoclose fd = open(info.dli_fname, O_RDONLY | O_CLOEXEC);

	ASSERT_TRUE(exports_open(&exports, fd));
	for (int pass = 0; pass < 2; pass++, exports.gnu_hash = 0) {
		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			EXPECT_EQ((uintptr_t)dlsym(library, names[i]) - (uintptr_t)info.dli_fbase,
				  exports_find(&exports, names[i]).address);
		EXPECT_EQ(0, exports_find(&exports, "getpi").address);
		/* It has this one only as a reference to the loader's. */
		EXPECT_EQ(0, exports_find(&exports, "_dl_argv").address);
	}
}

TEST_HARNESS_MAIN
