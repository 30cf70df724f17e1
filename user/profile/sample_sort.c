// SPDX-License-Identifier: GPL-2.0
#include "profile/sample_sort.h"

#include <sys/param.h>
#include <unistd.h>

#include "sys/scratch.h"
#include "tb7/writer.h"

#define CHUNK_ROWS	1024	/* the merge holds one chunk of each run */
#define SAMPLE_BYTES	16	/* about as many as one takes in the file */

struct run {
	uint64_t offset;	/* of its next chunk */
	size_t unread;

	ARRAY(struct tb7_sample) held;
	size_t next;		/* in @held */
};

struct sample_sort {
	int fd;
	struct tb7_writer *writer;
	struct tb7_reader *reader;

	ARRAY(struct run) runs;
	ARRAY(struct run *) heap;	/* of those that are not used up, the earliest first */
};

struct sample_sort *sample_sort_new(uint64_t count, struct error *err)
{
	int fd = scratch_open(count * SAMPLE_BYTES, err);
	struct sample_sort *sort;

	if (fd < 0)
		return NULL;
	sort = xcalloc(1, sizeof(*sort));
	*sort = (struct sample_sort){ fd, .writer = tb7_writer_new(fd) };
	tb7_writer_hurry(sort->writer);
	return sort;
}

void sample_sort_free(struct sample_sort *sort)
{
	if (!sort)
		return;
	array_for_each(run, &sort->runs)
		free(run->held.items);
	free(sort->runs.items);
	free(sort->heap.items);
	tb7_writer_free(sort->writer);
	if (sort->reader)
		tb7_reader_free(sort->reader);
	close(sort->fd);
	free(sort);
}

void sample_sort_add_run(struct sample_sort *sort, const struct tb7_sample *samples, size_t count)
{
	*array_push(&sort->runs) = (struct run){ file_size(sort->fd), .unread = count };
	for (size_t at = 0; at < count; at += CHUNK_ROWS)
		tb7_write(sort->writer, samples + at, MIN(count - at, CHUNK_ROWS));
}

static const char *hold(void *context, const struct tb7_table *table)
{
	struct run *run = context;

	memcpy(array_reserve(&run->held, table->nr_rows), table->rows,
	       table->nr_rows * sizeof(struct tb7_sample));
	run->held.count += table->nr_rows;
	run->unread -= table->nr_rows;
	return NULL;
}

/* Leaves nothing held if the run is used up. */
static int refill(struct sample_sort *sort, struct run *run, struct error *err)
{
	int got = 1;

	run->held.count = 0;
	run->next = 0;
	if (run->unread)
		got = tb7_scan_next(sort->reader, TB7_CHUNK_SAMPLES, &run->offset, hold, run, err);
	if (!got)
		return error_set(err, STATUS_FAILED, "a temporary file was damaged. Try again.");
	return got < 0 ? -1 : 0;
}

static bool is_before(const struct run *a, const struct run *b)
{
	int order = compare_sample_times(&a->held.items[a->next], &b->held.items[b->next]);

	return order ? order < 0 : a < b;
}

static void sift_down(struct sample_sort *sort, size_t at)
{
	struct run **heap = sort->heap.items, *run = heap[at];

	for (size_t child; (child = 2 * at + 1) < sort->heap.count; at = child) {
		child += child + 1 < sort->heap.count && is_before(heap[child + 1], heap[child]);
		if (!is_before(heap[child], run))
			break;
		heap[at] = heap[child];
	}
	heap[at] = run;
}

static int begin_reading(struct sample_sort *sort, struct error *err)
{
	if (tb7_writer_errno(sort->writer))
		return scratch_failed(tb7_writer_errno(sort->writer), err);
	sort->reader = tb7_reader_open(sort->fd, "a temporary file", err);
	if (!sort->reader)
		return -1;
	array_for_each(run, &sort->runs) {
		if (refill(sort, run, err))
			return -1;
		if (run->held.count)
			*array_push(&sort->heap) = run;
	}
	for (size_t i = sort->heap.count / 2; i--;)
		sift_down(sort, i);
	return 0;
}

int sample_sort_finish(struct sample_sort *sort, profile_samples_fn *visit, void *context,
		       struct error *err)
{
	struct tb7_sample __autofree *batch = xcalloc(CHUNK_ROWS, sizeof(*batch));
	size_t count = 0;

	if (begin_reading(sort, err))
		return -1;
	while (sort->heap.count) {
		struct run *run = sort->heap.items[0];

		batch[count++] = run->held.items[run->next++];
		if (run->next == run->held.count && refill(sort, run, err))
			return -1;
		if (!run->held.count)
			sort->heap.items[0] = sort->heap.items[--sort->heap.count];
		sift_down(sort, 0);
		if (count == CHUNK_ROWS || !sort->heap.count) {
			visit(context, batch, count);
			count = 0;
		}
	}
	return 0;
}
