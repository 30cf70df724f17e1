// SPDX-License-Identifier: GPL-2.0
#include "collect/drain.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/util.h"

#define EXHAUSTED	UINT64_MAX
#define MANY_STREAMS	64
#define FINALISTS	8

/* The first record of a stream. */
struct front {
	const struct sep_record *record;	/* NULL when it has no more */
	unsigned int stream;
};

/*
 * The fronts play a tournament for the earliest time. Of @count fronts, number N
 * is the node @count + N, the parent of a node is its half, and each parent keeps
 * the loser of its match. A new record then plays only those on its way up.
 */
struct player {
	uint64_t time;
	size_t front;
};

static struct player play_all(struct player *losers, const struct front *fronts, size_t count)
{
	struct player *winners = xmalloc(2 * count * sizeof(*winners)), first;

	for (size_t i = 0; i < count; i++)
		winners[count + i] = (struct player){ fronts[i].record->time, i };
	for (size_t node = count; --node;) {
		bool right = winners[2 * node + 1].time < winners[2 * node].time;

		winners[node] = winners[2 * node + right];
		losers[node] = winners[2 * node + !right];
	}
	first = winners[1];
	free(winners);
	return first;
}

/* Each match is a toss-up, so it is decided without a branch. */
static struct player play_up(struct player *losers, size_t count, struct player player)
{
	for (size_t node = (count + player.front) / 2; node; node /= 2) {
		struct player *other = &losers[node];
		uint64_t swap = -(uint64_t)(other->time < player.time);
		uint64_t time = (other->time ^ player.time) & swap;
		size_t front = (other->front ^ player.front) & swap;

		other->time ^= time;
		other->front ^= front;
		player.time ^= time;
		player.front ^= front;
	}
	return player;
}

/*
 * Among many streams, a record has left the cache by its turn. These are the next
 * to win. Were this not inlined, gcc would drop it as having no effect.
 */
static __always_inline void prefetch_finalists(const struct player *losers,
					       const struct front *fronts)
{
	for (size_t node = 1; node < FINALISTS; node++)
		__builtin_prefetch(fronts[losers[node].front].record);
}

/* The earliest of the others has lost to the winner, and to no one else. */
static uint64_t runner_up(const struct player *losers, size_t count, size_t winner, uint64_t until)
{
	for (size_t node = (count + winner) / 2; node; node /= 2)
		until = MIN(until, losers[node].time);
	return until;
}

static void merge(struct source *source, struct front *fronts, size_t count, uint64_t until,
		  const struct sink *sink)
{
	struct player *losers = xmalloc(count * sizeof(*losers));
	struct player winner = play_all(losers, fronts, count);

	for (struct front *front, *last = NULL; (front = &fronts[winner.front])->record;) {
		bool is_bare = front->record->size == sizeof(struct sep_sample);

		if (count >= MANY_STREAMS)
			prefetch_finalists(losers, fronts);
		sink->record(sink->data, front->stream, front->record);
		if (front == last && is_bare && source->ops->offer)
			source->ops->offer(source, front->stream,
					   runner_up(losers, count, winner.front, until),
					   sink->streak, sink->data);
		last = front;
		front->record = source->ops->next(source, front->stream, until);
		winner.time = front->record ? front->record->time : EXHAUSTED;
		winner = play_up(losers, count, winner);
	}
	free(losers);
}

void drain(struct source *source, uint64_t until, const struct sink *sink)
{
	struct front *fronts = xmalloc(source->nr_streams * sizeof(*fronts));
	size_t count = 0;

	for (unsigned int stream = 0; stream < source->nr_streams; stream++) {
		fronts[count] = (struct front){ source->ops->next(source, stream, until), stream };
		count += !!fronts[count].record;
	}
	if (count)
		merge(source, fronts, count, until, sink);
	free(fronts);
}
