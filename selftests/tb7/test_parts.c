// SPDX-License-Identifier: GPL-2.0
/* Samples' data accesses and branches, through the recorder and back. */
#include "lib/harness.h"
#include "tb7/recording.h"

#define PID		7
#define CODE		0x400000
#define DATA		0x800000
#define NR_SAMPLES	400

/* With room for its largest parts. */
union made {
	struct sep_sample sample;
	uint64_t words[128];
};

struct check {
	const struct profile *profile;
	uint64_t start;
	const union made *made;
	size_t seen, wrong, with_access, with_branches;
};

static struct sep_access *access_of(const union made *made)
{
	return (struct sep_access *)made->sample.frames;
}

static struct sep_branches *branches_of(const union made *made)
{
	return (struct sep_branches *)(access_of(made) + 1);
}

/* Few addresses and timings, so that chains share their older rows. */
static void make(union made *made, uint64_t *seed, uint64_t time)
{
	struct sep_branches *list = branches_of(made);

	made->sample = (struct sep_sample){
		.head = { SEP_RECORD_SAMPLE, SEP_SAMPLE_ACCESS | SEP_SAMPLE_BRANCHES, 0, time, PID,
			  PID },
		.ip = CODE,
	};
	access_of(made)->address = DATA + random_below(seed, 0x2000);
	access_of(made)->latency = 1 + random_below(seed, 500);
	access_of(made)->source = random_below(seed, UINT64_MAX);
	list->count = 1 + random_below(seed, SEP_MAX_BRANCHES);
	for (uint64_t i = 0; i < list->count; i++) {
		list->jumps[i].from = CODE + random_below(seed, 2);
		list->jumps[i].to = random_below(seed, 2) ? KERNEL_TEXT : CODE;
		list->jumps[i].flags = 1 + (uint32_t)random_below(seed, 2);
		list->jumps[i].cycles = (uint32_t)random_below(seed, 2);
	}
	made->sample.head.size = (uint32_t)((char *)&list->jumps[list->count] - (char *)made);
}

static bool branches_match(const struct profile *profile, const struct tb7_sample *sample,
			   const struct sep_branches *list)
{
	uint32_t process = profile->threads.items[sample->thread].process;
	uint64_t row = sample->branch;

	for (const struct sep_jump *jump = list->jumps; jump < list->jumps + list->count; jump++) {
		const struct profile_branch *branch = &profile->branches.items[row];

		if (!row || profile_address(profile, process, branch->from) != jump->from ||
		    profile_address(profile, process, branch->to) != jump->to ||
		    branch->flags != jump->flags || branch->cycles != jump->cycles)
			return false;
		row = branch->older;
	}
	return !row;
}

static bool access_matches(const struct profile *profile, const struct tb7_sample *sample,
			   const struct sep_access *access)
{
	bool mapped = access->address < DATA + 0x1000;

	return sample->address == access->address && sample->weight == access->latency &&
	       sample->detail == access->source && mapped == !!sample->link &&
	       (!mapped || !strcmp(profile->regions.items[sample->link].name, "[heap]"));
}

static void compare(void *context, const struct tb7_sample *samples, size_t count)
{
	struct check *check = context;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		const union made *made = &check->made[sample->time - check->start / 1000];

		check->seen++;
		check->with_access += !!sample->weight;
		check->with_branches += !!sample->branch;
		check->wrong += sample->weight &&
				!access_matches(check->profile, sample, access_of(made));
		check->wrong += sample->branch &&
				!branches_match(check->profile, sample, branches_of(made));
	}
}

/* Each record loses its last @cut bytes, or as many as its parts have. */
static struct check round_trip(uint32_t cut)
{
	static const struct recorder_event events[NR_EVENTS] = {
		{ "loads",
		  .event = { SEP_EVENT_RAW, SEP_EVENT_USER | SEP_EVENT_MEMORY, .period = 1000 } },
		{ "unused", .event = { SEP_EVENT_RAW, SEP_EVENT_USER, .period = 1000 } },
	};
	static union made made[NR_SAMPLES];
	struct recorder_setup setup = usual_setup();
	struct sep_map *heap = xcalloc(1, sizeof(*heap) + 8);
	struct check check = { .start = setup.start_time, .made = made };
	struct profile *profile;
	struct recording r;
	uint64_t seed = 1;

	setup.events = events;
	begin_with(&r, setup);
	add_map(&r, PID, MAP(CODE, 0x1000), "/none/program");
	*heap = (struct sep_map){ { SEP_RECORD_MAP, SEP_MAP_DATA, sizeof(*heap) + 8, r.now, PID,
				    PID }, DATA, .length = 0x1000 };
	memcpy(heap->path, "[heap]", sizeof("[heap]"));
	recorder_add(r.recorder, 0, &heap->head);
	free(heap);
	for (size_t i = 0; i < NR_SAMPLES; i++, r.now += 1000) {
		struct sep_record *head = &made[i].sample.head;

		make(&made[i], &seed, r.now);
		head->size = head->size > sizeof(made->sample) + cut ? head->size - cut :
								       sizeof(made->sample);
		recorder_add(r.recorder, 0, head);
	}
	finish(&r);
	profile = profile_open(r.fd, "parts", &r.err);
	must(profile, &r.err);
	check.profile = profile;
	must(!profile_each_sample(profile, compare, &check, &r.err), &r.err);
	profile_free(profile);
	discard(&r);
	return check;
}

TEST(parts_come_back_as_they_went_in)
{
	struct check check = round_trip(0);

	EXPECT_EQ(NR_SAMPLES, check.with_access);
	EXPECT_EQ(NR_SAMPLES, check.with_branches);
	EXPECT_EQ(0, check.wrong);
}

TEST(a_part_that_is_cut_short_is_left_out)
{
	struct check some = round_trip(8), all = round_trip(1000);

	EXPECT_EQ(NR_SAMPLES, some.with_access);
	EXPECT_EQ(0, some.with_branches + some.wrong);
	EXPECT_EQ(NR_SAMPLES, all.seen);
	EXPECT_EQ(0, all.with_access + all.with_branches);
}

TEST_HARNESS_MAIN
