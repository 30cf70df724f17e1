// SPDX-License-Identifier: GPL-2.0
#include "collect/drain.h"

#include <stdlib.h>

#include "base/util.h"

/* The first record of each stream that has one, in a heap by time. */
struct front {
	uint64_t time;
	const struct sep_record *record;
	unsigned int stream;
};

static void sift_down(struct front *heap, size_t count, size_t at)
{
	struct front moving = heap[at];

	for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
		if (child + 1 < count && heap[child + 1].time < heap[child].time)
			child++;
		if (moving.time <= heap[child].time)
			break;
		heap[at] = heap[child];
	}
	heap[at] = moving;
}

void drain(struct source *source, uint64_t until, record_sink_t *sink, void *data)
{
	struct front *heap = xmalloc(source->nr_streams * sizeof(*heap));
	const struct sep_record *record;
	size_t count = 0;

	for (unsigned int stream = 0; stream < source->nr_streams; stream++) {
		record = source->ops->next(source, stream, until);
		if (record)
			heap[count++] = (struct front){ record->time, record, stream };
	}
	for (size_t at = count / 2; at--;)
		sift_down(heap, count, at);

	while (count) {
		sink(data, heap->stream, heap->record);
		record = source->ops->next(source, heap->stream, until);
		if (record) {
			heap->time = record->time;
			heap->record = record;
		} else {
			*heap = heap[--count];
		}
		if (count > 1)
			sift_down(heap, count, 0);
	}
	free(heap);
}
