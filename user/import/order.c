// SPDX-License-Identifier: GPL-2.0
#include "import/order.h"

#include <sys/param.h>

#include "import/fields.h"
#include "import/stream.h"

/* Past this much memory the oldest records go on, though an older one may still come. */
#define MAX_HELD (UINT64_C(1) << 30)

struct held_batch {
	void *memory;
	size_t size, nr_runs;

	ARRAY(struct perfdata_timed) records;
};

struct run {
	const struct perfdata_timed *next, *end;
	struct held_batch *batch;
	uint64_t number;	/* records of one time keep their order in the file */
};

struct reader {
	struct perfdata_stream stream;
	const uint64_t *horizon;	/* no record that is still to be read is older */
};

struct queue {
	ARRAY(struct run) heap;
	uint64_t nr_runs, held;
	perfdata_visit_fn *visit;
	void *context;
};

static bool precedes(const struct run *a, const struct run *b)
{
	return a->next->time < b->next->time ||
	       (a->next->time == b->next->time && a->number < b->number);
}

static void add_run(struct queue *queue, struct run run)
{
	size_t at = queue->heap.count;
	struct run *heap;

	array_push(&queue->heap);
	heap = queue->heap.items;
	for (; at && precedes(&run, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = run;
	run.batch->nr_runs++;
}

static void sift_down(struct queue *queue)
{
	struct run *heap = queue->heap.items, moved;

	for (size_t at = 0, child = 1; child < queue->heap.count; at = child, child = 2 * at + 1) {
		child += child + 1 < queue->heap.count && precedes(&heap[child + 1], &heap[child]);
		if (precedes(&heap[at], &heap[child]))
			break;
		moved = heap[at];
		heap[at] = heap[child];
		heap[child] = moved;
	}
}

static void put_batch(struct queue *queue, struct held_batch *batch)
{
	if (--batch->nr_runs)
		return;
	queue->held -= batch->size;
	free(batch->memory);
	free(batch->records.items);
	free(batch);
}

static void hold(struct queue *queue, const struct perfdata_events *events,
		 struct perfdata_batch batch)
{
	struct held_batch *held = xcalloc(1, sizeof(*held));
	const struct perfdata_timed *start;

	held->memory = batch.memory;
	held->size = batch.memory ? batch.records.left : 0;
	held->nr_runs = 1;
	for (;;) {
		struct perfdata_timed *timed = array_reserve(&held->records, 1);

		if (!take_record(&batch.records, &timed->record))
			break;
		if (!perfdata_is_ordered(timed->record.type))
			continue;
		timed->event = perfdata_event_of(events, &timed->record);
		if (!timed->event)
			continue;
		timed->time = perfdata_time_of(&timed->record, timed->event);
		held->records.count++;
	}
	held->size += held->records.capacity * sizeof(*start);
	queue->held += held->size;
	start = held->records.items;
	array_for_each(timed, &held->records) {
		if (timed + 1 < held->records.items + held->records.count &&
		    timed[1].time >= timed->time)
			continue;
		add_run(queue, (struct run){ start, timed + 1, held, queue->nr_runs++ });
		start = timed + 1;
	}
	put_batch(queue, held);
}

static void release(struct queue *queue, uint64_t horizon)
{
	struct run *top = queue->heap.items;

	while (queue->heap.count && (top->next->time <= horizon || queue->held > MAX_HELD)) {
		queue->visit(queue->context, top->next);
		if (++top->next == top->end) {
			put_batch(queue, top->batch);
			*top = top[--queue->heap.count];
		}
		sift_down(queue);
	}
}

static struct reader begin_reading(struct perfdata_part *part)
{
	*array_push(&part->earliest) = NEVER;
	for (size_t i = part->earliest.count - 1; i--;)
		part->earliest.items[i] = MIN(part->earliest.items[i], part->earliest.items[i + 1]);
	return (struct reader){ { .rest = part->records }, part->earliest.items };
}

/* The one that holds the others up, or NULL if all are at their ends. */
static struct reader *furthest_behind(struct reader *readers, const struct perfdata_parts *parts)
{
	struct reader *found = NULL;

	for (size_t i = 0; i < parts->count; i++) {
		const struct perfdata_part *part = &parts->items[i];

		if (readers[i].horizon < &part->earliest.items[part->earliest.count - 1] &&
		    (!found || *readers[i].horizon < *found->horizon))
			found = &readers[i];
	}
	return found;
}

void perfdata_in_order(struct perfdata_parts *parts, const struct perfdata_events *events,
		       perfdata_visit_fn *visit, void *context)
{
	struct reader __autofree *readers = xcalloc(parts->count, sizeof(*readers));
	struct queue queue = { .visit = visit, .context = context };
	struct perfdata_batch batch;
	struct reader *reader;

	for (size_t i = 0; i < parts->count; i++)
		readers[i] = begin_reading(&parts->items[i]);
	while ((reader = furthest_behind(readers, parts))) {
		release(&queue, *reader->horizon++);
		if (perfdata_stream_read(&reader->stream, &batch))
			hold(&queue, events, batch);
	}
	release(&queue, NEVER);
	for (size_t i = 0; i < parts->count; i++)
		perfdata_stream_free(&readers[i].stream);
	free(queue.heap.items);
}
