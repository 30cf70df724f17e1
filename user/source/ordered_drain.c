// SPDX-License-Identifier: GPL-2.0
/* Merges a source's streams, one for each CPU, into one. */
#include "source/source.h"

#define EXHAUSTED	UINT64_MAX
#define MANY_STREAMS	64
#define FINALISTS	8

/* The first record of a stream. */
struct front {
	const struct sep_record *record;	/* NULL when it has no more */
	unsigned int stream;
};

/*
 * A tournament tree of losers finds the earliest front. Of @count fronts, number N
 * is the node @count + N, the parent of a node is its half, and each parent keeps
 * the loser of its match. A new record then plays only those on its way up.
 */
struct player {
	uint64_t time;
	size_t front;
};

static struct player play_all(struct player *losers, const struct front *fronts, size_t count)
{
	struct player __autofree *winners = xmalloc(2 * count * sizeof(*winners));

	for (size_t i = 0; i < count; i++)
		winners[count + i] = (struct player){ fronts[i].record->time, i };
	for (size_t node = count; --node;) {
		bool right = winners[2 * node + 1].time < winners[2 * node].time;

		winners[node] = winners[2 * node + right];
		losers[node] = winners[2 * node + !right];
	}
	return winners[1];
}

/* No predictor could guess who wins, so each match is decided without a branch. */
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
 * Among many streams, a record has left the cache by the time that it wins. These are the next
 * to do so. Were this not inlined, gcc would drop it as having no effect.
 */
static __always_inline void prefetch_finalists(const struct player *losers,
					       const struct front *fronts)
{
	for (size_t node = 1; node < FINALISTS; node++)
		__builtin_prefetch(fronts[losers[node].front].record);
}

void ordered_drain(struct source *source, uint64_t until, record_sink_t *sink, void *data)
{
	struct player __autofree *losers = xmalloc(source->nr_streams * sizeof(*losers));
	struct front __autofree *fronts = xmalloc(source->nr_streams * sizeof(*fronts));
	struct player winner;
	size_t count = 0;

	for (unsigned int stream = 0; stream < source->nr_streams; stream++) {
		fronts[count] = (struct front){ source->ops->next(source, stream, until), stream };
		count += !!fronts[count].record;
	}
	if (!count)
		return;
	winner = play_all(losers, fronts, count);
	for (struct front *front; (front = &fronts[winner.front])->record;) {
		if (count >= MANY_STREAMS)
			prefetch_finalists(losers, fronts);
		sink(data, front->stream, front->record);
		front->record = source->ops->next(source, front->stream, until);
		winner.time = front->record ? front->record->time : EXHAUSTED;
		winner = play_up(losers, count, winner);
	}
}
