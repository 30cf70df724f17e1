// SPDX-License-Identifier: GPL-2.0
/* Reads the samples twice: to learn which code to examine, and to give its loops their time. */
#include "report/analysis/loops_survey.h"

#include <sys/param.h>

#include "profile/stack.h"
#include "report/analysis/loops_code.h"
#include "report/analysis/loops_trips.h"
#include "sys/host.h"

#define MAX_CODE_BYTES (32U << 20)

struct scan {
	struct survey *survey;
	bool *is_used;		/* by frame */
	uint32_t *looping;	/* by frame: the first from there outwards that is in a loop */
	uint64_t nr_samples;
	bool is_placed;		/* the sample's innermost loop has been found */
};

static void note_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct scan *scan = context;
	struct survey *survey = scan->survey;
	const struct profile *profile = survey->view->profile;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		if (!sample_is_main(profile, sample))
			continue;
		survey->whole += sample_amount(profile, sample);
		survey->spots[sample->location].self += sample_amount(profile, sample);
		survey->spots[sample->location].is_sampled = true;
		for (uint64_t frame = sample->frame; frame && !scan->is_used[frame];
		     frame = profile->frames.items[frame].caller) {
			scan->is_used[frame] = true;
			survey->spots[profile->frames.items[frame].location].is_caller = true;
		}
	}
}

/* Equal for the rows of one build: a file has a row for each address that it was mapped at. */
static int compare_builds(const struct profile *profile, uint32_t left, uint32_t right)
{
	const struct profile_location *x = &profile->locations.items[left];
	const struct profile_location *y = &profile->locations.items[right];
	const struct tb7_module *a = &profile->modules.items[x->module];
	const struct tb7_module *b = &profile->modules.items[y->module];

	if (a == b)
		return 0;
	return compare_u64(profile->functions.items[x->function].object,
			   profile->functions.items[y->function].object) ?:
	       strcmp(a->build_id, b->build_id) ?: compare_u64(a->size, b->size) ?:
	       (a->build_id[0] ? 0 : compare_u64(a->inode, b->inode) ?:
				     compare_u64(a->mtime, b->mtime));
}

static int compare_locations(const void *left, const void *right, void *profile)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return compare_builds(profile, a, b) ?: compare_u64(a, b);
}

/* The locations of one file. */
struct build {
	size_t first, count;
	uint64_t self;
	bool is_wanted;
};

TAGGED_ARRAY(builds, struct build);

static int compare_heat(const void *left, const void *right)
{
	const struct build *a = left, *b = right;

	return compare_u64(b->self, a->self) ?: compare_u64(a->first, b->first);
}

/* The hottest first, in case there is too much code. */
static void add_files(struct survey *survey)
{
	struct profile *profile = survey->view->profile;
	uint32_t __autofree *order = xcalloc(profile->locations.count, sizeof(*order));
	struct builds __autofree builds = {};
	struct build *build = NULL;
	size_t count = 0;

	for (uint32_t i = 1; i < profile->locations.count; i++) {
		uint64_t kind = profile->modules.items[profile->locations.items[i].module].kind;

		if (kind == TB7_MODULE_FILE || kind == TB7_MODULE_VDSO)
			order[count++] = i;
	}
	qsort_r(order, count, sizeof(*order), compare_locations, profile);
	for (size_t i = 0; i < count; i++) {
		const struct survey_spot *spot = &survey->spots[order[i]];

		if (!build || compare_builds(profile, order[i - 1], order[i])) {
			build = array_push(&builds);
			*build = (struct build){ .first = i };
		}
		build->count++;
		build->self += spot->self;
		build->is_wanted |= spot->is_sampled || spot->is_caller;
	}
	array_sort(builds.items, builds.count, sizeof(*build), compare_heat);
	array_for_each(each, &builds) {
		if (each->is_wanted)
			survey_add_file(survey, order + each->first, each->count);
	}
}

/* A sample counts once in a loop, however often recursion has that on its stack. */
static void add_to_totals(struct scan *scan, uint32_t location, uint64_t amount)
{
	struct survey *survey = scan->survey;

	for (uint32_t at = survey->spots[location].part; at != NO_INDEX;) {
		struct survey_part *part = &survey->parts.items[at];
		struct survey_loop *loop = &survey->loops.items[part->loop];

		if (part->last_sample == scan->nr_samples)
			return;
		part->last_sample = scan->nr_samples;
		part->total += amount;
		loop->innermost += scan->is_placed ? 0 : amount;
		scan->is_placed = true;
		if (loop->last_sample != scan->nr_samples)
			loop->total += amount;
		loop->last_sample = scan->nr_samples;
		at = part->parent;
	}
}

static void count_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct scan *scan = context;
	const struct profile *profile = scan->survey->view->profile;
	const struct profile_frame *frames = profile->frames.items;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		uint64_t amount = sample_amount(profile, sample);
		size_t depth = 0;

		scan->nr_samples++;
		if (sample->branch && event_shows_trips(&profile->events.items[sample->event])) {
			scan->survey->has_trips = true;
			trips_count(scan->survey, (uint32_t)sample->branch, scan->nr_samples);
		}
		if (!sample_is_main(profile, sample))
			continue;
		scan->is_placed = false;
		add_to_totals(scan, (uint32_t)sample->location, amount);
		for (uint32_t frame = scan->looping[sample->frame];
		     frame && depth++ < STACK_MAX_DEPTH;
		     frame = scan->looping[frames[frame].caller])
			add_to_totals(scan, frames[frame].location, amount);
	}
}

static int count_totals(struct survey *survey, struct error *err)
{
	struct profile *profile = survey->view->profile;
	uint32_t __autofree *looping = xcalloc(profile->frames.count, sizeof(*looping));

	/* A frame's caller comes before it. */
	for (uint32_t i = 1; i < profile->frames.count; i++) {
		const struct profile_frame *frame = &profile->frames.items[i];

		looping[i] = survey->spots[frame->location].part != NO_INDEX ?
			     i : looping[frame->caller];
	}
	return recorded_each_sample(profile, count_samples,
				    &(struct scan){ .survey = survey, .looping = looping }, err);
}

static void add_up(struct survey *survey)
{
	const struct profile *profile = survey->view->profile;
	double bits = 0;

	array_for_each(part, &survey->parts) {
		survey->loops.items[part->loop].self += part->self;
		survey->in_loops += part->self;
		if (!part->shape.vector_bits || !part->self)
			continue;
		survey->in_vector_loops += part->self;
		survey->widest_vector_bits =
			MAX(survey->widest_vector_bits, part->shape.vector_bits);
		bits += (double)part->self * part->shape.vector_bits;
	}
	if (survey->in_vector_loops)
		survey->mean_vector_bits = bits / (double)survey->in_vector_loops;
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		if (survey->spots[i].is_examined)
			continue;
		survey->unexamined += survey->spots[i].self;
		survey->in_kernel += location_in_kernel(profile, i) ? survey->spots[i].self : 0;
	}
}

static int compare_loops(const void *left, const void *right, void *context)
{
	const struct survey *survey = context;
	uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
	const struct survey_loop *a = &survey->loops.items[i], *b = &survey->loops.items[j];

	return compare_u64(b->self, a->self) ?: compare_u64(b->total, a->total) ?:
	       compare_u64(i, j);
}

static uint32_t depth_of(const struct survey *survey, const struct survey_part *part)
{
	uint32_t depth = 1;

	for (; part->parent != NO_INDEX; part = &survey->parts.items[part->parent])
		depth += survey->parts.items[part->parent].loop != part->loop;
	return depth;
}

static void rank_loops(struct survey *survey)
{
	for (uint32_t i = 0; i < survey->loops.count; i++) {
		struct survey_loop *loop = &survey->loops.items[i];

		loop->depth = depth_of(survey, survey_body(survey, loop));
		if (loop->total)
			*array_push(&survey->ranking) = i;
	}
	if (survey->ranking.count)
		qsort_r(survey->ranking.items, survey->ranking.count, sizeof(uint32_t),
			compare_loops, survey);
	for (uint32_t i = 0; i < survey->ranking.count; i++)
		survey->loops.items[survey->ranking.items[i]].id = i + 1;
}

/* A merge lists those of its files, and the least of them counts. */
static enum isa isa_named(const char *list)
{
	for (enum isa isa = ISA_SSE; isa < NR_ISAS; isa++) {
		for (const char *at = list; *at; at += strspn(at, ", ")) {
			size_t length = strcspn(at, ", ");

			if (length == strlen(isa_name(isa)) && !strncmp(at, isa_name(isa), length))
				return isa;
			at += length;
		}
	}
	return ISA_BASE;
}

/* An old or imported file does not say, but it may be from this very machine. */
static enum isa cpu_isa_of(const struct tb7_run *run)
{
	struct host host;

	if (run->vector_isa[0])
		return isa_named(run->vector_isa);
	host_describe(&host);
	if (run->cpu[0] && !strcmp(run->cpu, host.cpu) && !strcmp(run->host, host.names.nodename))
		return isa_named(host.vector_isa);
	return ISA_BASE;
}

int survey_find(struct survey *survey, struct view *view, struct error *err)
{
	struct profile *profile = view->profile;
	bool __autofree *is_used = xcalloc(profile->frames.count, sizeof(*is_used));
	struct scan scan = { .survey = survey, .is_used = is_used };

	*survey = (struct survey){
		.view = view,
		.spots = xcalloc(profile->locations.count, sizeof(*survey->spots)),
		.remarks = remarks_open(view->search_dirs),
		.budget = (uint64_t)READS_OF_A_FUNCTION * MAX_CODE_BYTES,
		.cpu_isa = cpu_isa_of(&profile->run),
	};
	for (size_t i = 0; i < profile->locations.count; i++)
		survey->spots[i] = (struct survey_spot){ .unit = NO_INDEX, .part = NO_INDEX };
	/* Loops are in machine code, so an interpreter's count and its scripts' do not. */
	if (recorded_each_sample(profile, note_samples, &scan, err))
		return -1;
	add_files(survey);
	survey_add_generated(survey);
	survey_add_kernel(survey);
	if (survey->is_over_budget)
		survey_add_problem(survey, "the coldest functions",
				   "over 32 MiB of code was sampled. Choose some with -module or -process.");
	if (survey->parts.count && count_totals(survey, err))
		return -1;
	add_up(survey);
	rank_loops(survey);
	return 0;
}

void survey_free(struct survey *survey)
{
	array_for_each(unit, &survey->units)
		nest_free(&unit->nest);
	array_for_each(loop, &survey->loops)
		free(loop->parts.items);
	array_for_each(source, &survey->sources)
		source_text_close(source);
	idmap_free(&survey->source_paths);
	free(survey->sources.items);
	free(survey->units.items);
	free(survey->parts.items);
	free(survey->loops.items);
	free(survey->ranking.items);
	free(survey->problems.items);
	free(survey->spots);
	if (survey->remarks)
		remarks_close(survey->remarks);
}
