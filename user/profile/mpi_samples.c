// SPDX-License-Identifier: GPL-2.0
/*
 * A sample in libc or the kernel says nothing of its caller, but a thread stays in MPI or out of it
 * for longer than a period. So a run of such samples goes with the samples on its two sides. Where
 * those disagree, each goes where most samples of its function went, which a first pass finds.
 */
#include "profile/mpi_samples.h"

#include "profile/mpi_code.h"
#include "profile/stack.h"

/* A run that stays in one function of CODE_WORK may be the program's work between two calls. */
#define MOST_REPEATS	3
#define LONGEST_RUN	4096

enum side { SIDE_UNKNOWN, SIDE_OWN, SIDE_MPI, NR_SIDES };

/* What a frame and its callers have in them. */
struct callers {
	uint32_t call;		/* the location of the outermost in MPI's libraries, or 0 */
	bool has_own, has_polling;
};

struct thread_state {
	ARRAY(struct mpi_sample) run;
	uint64_t remaining;	/* samples, which the first pass counts */
	uint32_t work;		/* the last function of CODE_WORK in @run */
	uint32_t repeats;	/* how often that was also the one before it */
	enum side before;	/* @run */
	bool has_begun;		/* @before is that of a sample */
	bool calls_mpi;
};

struct deciding {
	const struct profile *profile;
	mpi_sample_fn *visit;		/* NULL in the first pass */
	void *context;
	uint8_t *codes;			/* by function: its enum mpi_code, or 0 */
	uint64_t (*votes)[NR_SIDES];	/* by function: the sides of its runs */
	struct callers *frames;		/* NULL without stacks */
	bool exact_stacks;		/* frame pointers skip the libraries that have none */
	struct thread_state *threads;	/* by first row */

	ARRAY(const struct tb7_sample *) order;
};

static uint32_t function_at(const struct deciding *deciding, uint32_t location)
{
	return deciding->profile->locations.items[location].function;
}

static enum mpi_code code_at(const struct deciding *deciding, uint32_t location)
{
	uint8_t *code = &deciding->codes[function_at(deciding, location)];

	if (!*code)
		*code = (uint8_t)mpi_code_at(deciding->profile, location);
	return *code;
}

static struct callers add_callee(const struct deciding *deciding, struct callers callers,
				 uint32_t location)
{
	enum mpi_code code = code_at(deciding, location);

	if (!callers.call && (code == CODE_MPI || code == CODE_CLOCK))
		callers.call = location;
	callers.has_own |= code == CODE_OWN;
	callers.has_polling |= code == CODE_POLLING;
	return callers;
}

static void read_frames(struct deciding *deciding)
{
	const struct profile *profile = deciding->profile;

	deciding->exact_stacks = !strcmp(profile->run.stacks, "dwarf");
	deciding->frames = xcalloc(profile->frames.count, sizeof(*deciding->frames));
	for (size_t i = 1; i < profile->frames.count; i++)
		deciding->frames[i] =
			add_callee(deciding, deciding->frames[profile->frames.items[i].caller],
				   profile->frames.items[i].location);
}

/* What is seen mostly where a thread changes sides is not taken for MPI's on a few votes. */
static bool is_mostly_mpi(const uint64_t votes[NR_SIDES])
{
	return votes[SIDE_MPI] > votes[SIDE_OWN] + votes[SIDE_UNKNOWN] / 4;
}

static void end_run(struct deciding *deciding, struct thread_state *thread, enum side after)
{
	enum side side = thread->before == after || !thread->has_begun ? after : SIDE_UNKNOWN;

	if (side == SIDE_MPI && thread->repeats > MOST_REPEATS)
		side = SIDE_UNKNOWN;
	array_for_each(sample, &thread->run) {
		uint64_t *votes = deciding->votes[function_at(deciding, sample->location)];

		if (!deciding->visit) {
			votes[side]++;
			continue;
		}
		sample->in_mpi = side ? side == SIDE_MPI :
					thread->calls_mpi && is_mostly_mpi(votes);
		deciding->visit(deciding->context, sample);
	}
	thread->run.count = 0;
	thread->work = 0;
	thread->repeats = 0;
	thread->has_begun = true;
	thread->before = after;
}

static void end_thread(struct deciding *deciding, struct thread_state *thread)
{
	end_run(deciding, thread, thread->before);
	thread->before = SIDE_UNKNOWN;
	thread->has_begun = false;
	free(thread->run.items);
	thread->run = (typeof(thread->run)){};
}

/* The side that @sample shows by itself. It fills in @result->call and @result->inferred. */
static enum side side_of(const struct deciding *deciding, struct thread_state *thread,
			 const struct tb7_sample *sample, struct mpi_sample *result)
{
	bool has_stack = deciding->frames && sample->frame;
	struct callers stack = add_callee(deciding,
					  has_stack ? deciding->frames[sample->frame] :
						      (struct callers){}, result->location);

	if (stack.call && code_at(deciding, stack.call) == CODE_MPI) {
		result->call = has_stack ? function_at(deciding, stack.call) : 0;
		thread->calls_mpi = true;
		return SIDE_MPI;
	}
	if (code_at(deciding, result->location) == CODE_OWN ||
	    (has_stack && deciding->exact_stacks &&
	     (stack.has_own || stack_end_of(sample->flags) == STACK_WHOLE)))
		return SIDE_OWN;
	result->inferred = true;
	return stack.has_polling && thread->calls_mpi ? SIDE_MPI : SIDE_UNKNOWN;
}

static void add_to_run(struct deciding *deciding, struct thread_state *thread,
		       const struct mpi_sample *sample)
{
	uint32_t function = function_at(deciding, sample->location);

	*array_push(&thread->run) = *sample;
	if (code_at(deciding, sample->location) != CODE_SYSTEM) {
		thread->repeats += function == thread->work;
		thread->work = function;
	}
	if (thread->run.count == LONGEST_RUN)
		end_run(deciding, thread, SIDE_UNKNOWN);
}

static void take_sample(struct deciding *deciding, const struct tb7_sample *sample)
{
	const struct profile *profile = deciding->profile;
	struct thread_state *thread =
		&deciding->threads[profile->threads.items[sample->thread].first];
	struct mpi_sample result = {
		sample_amount(profile, sample), (uint32_t)sample->thread,
		.location = (uint32_t)sample->location,
	};
	enum side side = side_of(deciding, thread, sample, &result);

	if (side) {
		end_run(deciding, thread, side);
		result.in_mpi = side == SIDE_MPI;
		if (deciding->visit)
			deciding->visit(deciding->context, &result);
	} else {
		add_to_run(deciding, thread, &result);
	}
	if (!deciding->visit)
		thread->remaining++;
	else if (!--thread->remaining)
		end_thread(deciding, thread);
}

static int compare_times(const void *left, const void *right)
{
	const struct tb7_sample *a = *(const struct tb7_sample *const *)left;
	const struct tb7_sample *b = *(const struct tb7_sample *const *)right;

	return compare_u64(a->time, b->time) ?: (a > b) - (a < b);
}

/* A chunk's samples are by CPU, but the chunks of one collection follow each other in time. */
static void take_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct deciding *deciding = context;
	const struct profile *profile = deciding->profile;

	deciding->order.count = 0;
	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++)
		if (sample_is_main(profile, sample) &&
		    profile_process_of(profile, sample->thread)->rank)
			*array_push(&deciding->order) = sample;
	array_sort(deciding->order.items, deciding->order.count, sizeof(const struct tb7_sample *),
		   compare_times);
	array_for_each(sample, &deciding->order)
		take_sample(deciding, *sample);
}

static int run_pass(struct deciding *deciding, struct profile *profile, struct error *err)
{
	int failed = profile_each_sample(profile, take_samples, deciding, err);

	for (size_t i = 0; i < profile->threads.count; i++)
		end_thread(deciding, &deciding->threads[i]);
	return failed;
}

int mpi_each_sample(struct profile *profile, mpi_sample_fn *visit, void *context,
		    struct error *err)
{
	struct deciding deciding = {
		.profile = profile,
		.context = context,
		.codes = xcalloc(profile->functions.count, sizeof(*deciding.codes)),
		.votes = xcalloc(profile->functions.count, sizeof(*deciding.votes)),
		.threads = xcalloc(profile->threads.count, sizeof(*deciding.threads)),
	};
	int failed;

	if (profile->events.count && profile_event_has_stacks(profile, profile->main_event))
		read_frames(&deciding);
	failed = run_pass(&deciding, profile, err);
	deciding.visit = visit;
	failed = failed ?: run_pass(&deciding, profile, err);
	free(deciding.codes);
	free(deciding.votes);
	free(deciding.frames);
	free(deciding.threads);
	free(deciding.order.items);
	return failed;
}
