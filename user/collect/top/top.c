// SPDX-License-Identifier: GPL-2.0
#include "collect/top/top.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/terminal.h"

#define DEFAULT_INTERVAL_NS	(2 * NSEC_PER_SEC)
#define FIRST_SCREEN_NS		(500 * NSEC_PER_MSEC)
#define DEFAULT_ROWS		20
/* Rows that a table keeps for a terminal, which may be made taller before the next. */
#define TALLEST_ROWS		150
/* A recorder holds each sampled binary open, and so keeps a deleted one on the disk. */
#define MAX_RECORDER_AGE_NS	(300 * NSEC_PER_SEC)

static struct top_style style_of(const struct top *top)
{
	struct top_style style = { .rows = top->pipeline->request->delivery.most_rows };
	struct terminal terminal = terminal_of(stdout);

	if (top->on_terminal) {
		style.columns = terminal.columns;
		style.lines = top->screen.entered ? MAX(terminal.lines, 2) - 1 : 0;
		style.bold = terminal.colour;
	}
	if (!style.rows)
		style.rows = style.lines ?: DEFAULT_ROWS;
	return style;
}

static void draw(const struct top *top)
{
	struct top_style style = style_of(top);
	char *text = NULL, title[100];
	size_t size;
	FILE *out;

	if (!top->screen.entered)
		return;
	out = open_memstream(&text, &size);
	if (!out)
		xmalloc_failed(0);
	snprintf(title, sizeof(title), "sep -top, with the %s engine. %s ends it.",
		 top->pipeline->source->engine, top->screen.has_keys ? "q" : "Ctrl-C");
	fprintf(out, "%.*s\n", (int)style.columns, title);
	if (top->has_table)
		top_table_write(&top->table, top->histogram->profile, &style, out);
	fclose(out);
	screen_show(text);
	free(text);
}

static int print(struct top *top, struct error *err)
{
	struct top_style style = style_of(top);

	top_table_write(&top->table, top->histogram->profile, &style, stdout);
	putchar('\n');
	if (!fflush(stdout))
		return 0;
	if (errno != EPIPE && errno != EIO)
		return error_set(err, STATUS_FAILED, "cannot write the output: %s.",
				 strerror(errno));
	clearerr(stdout);
	top->quit = true;
	return 0;
}

/* A launched program keeps the keyboard. */
static void enter(struct top *top)
{
	if (top->on_terminal)
		screen_enter(&top->screen, !top->pipeline->request->program);
	draw(top);
}

static struct top_histogram *new_histogram(struct pipeline *pipeline)
{
	return top_histogram_new(&pipeline->segment.sink, pipeline->request->delivery.native);
}

int top_open(struct top *top, struct pipeline *pipeline, uint64_t start_time, struct error *err)
{
	*top = (struct top){
		.pipeline = pipeline,
		.start_time = start_time,
		.interval_ns = pipeline->request->interval_ns ?: DEFAULT_INTERVAL_NS,
		.interval_start = start_time,
		.on_terminal = screen_is_there(),
	};
	top->due = start_time + MIN(top->interval_ns, top->on_terminal ? FIRST_SCREEN_NS : NEVER);
	top->histogram = new_histogram(pipeline);
	if (pipeline_open(pipeline, -1, start_time, err))
		return -1;
	enter(top);
	return 0;
}

uint64_t top_due(const struct top *top)
{
	return top->pending ? NEVER : top->due;
}

/* @segment has been flushed into @histogram. */
static int end_interval(struct top *top, struct top_histogram *histogram, struct segment *segment,
			struct error *err)
{
	bool all = top->interval_start == segment->start ||
		   top->pipeline->request->delivery.most_rows == UINT64_MAX;

	top->interval = (struct top_interval){
		.end = (double)(segment->end - top->start_time) / NSEC_PER_SEC,
		.length = (double)(segment->end - top->interval_start) / NSEC_PER_SEC,
		.lost = top->pipeline->lost_samples - top->lost_before,
	};
	top->interval_start = segment->end;
	top->lost_before = top->pipeline->lost_samples;
	top->pending = histogram;
	recorder_check_runtimes(segment->recorder);
	top_histogram_end_interval(histogram);
	top_histogram_group(histogram);
	return symbol_cache_request(&top->symbols, histogram, segment, all, err);
}

/* Now and then the recorder and the histogram are replaced, which bounds their memory. */
static int next_interval(struct top *top, uint64_t now, struct error *err)
{
	struct top_histogram *histogram = top->histogram;
	struct pipeline *pipeline = top->pipeline;
	struct segment old = {};
	int result;

	if (!top_histogram_is_full(histogram) &&
	    now < pipeline->segment.start + MAX_RECORDER_AGE_NS)
		return pipeline_flush(pipeline, err) ?:
		       end_interval(top, histogram, &pipeline->segment, err);
	top->histogram = new_histogram(pipeline);
	result = pipeline_rotate(pipeline, &old, err);
	if (!old.recorder) {
		top_histogram_free(top->histogram);
		top->histogram = histogram;
		return -1;
	}
	result = end_interval(top, histogram, &old, err) ?: result;
	segment_close(&old);
	return result;
}

/* False if no table is ready. */
static bool make_table(struct top *top, bool wait)
{
	size_t rows = style_of(top).rows;

	if (!top->pending || !symbol_cache_poll(&top->symbols, top->pending, wait))
		return false;
	top_table_free(&top->table);
	top_table_fill(&top->table, top->pending,
		       top->on_terminal ? MAX(rows, TALLEST_ROWS) : rows);
	top->table.interval = top->interval;
	top->has_table = true;
	if (top->pending != top->histogram)
		top_histogram_free(top->pending);
	top->pending = NULL;
	return true;
}

static int show_pending(struct top *top, bool wait, struct error *err)
{
	if (!make_table(top, wait))
		return 0;
	draw(top);
	return top->on_terminal ? 0 : print(top, err);
}

int top_poll(struct top *top, struct error *err)
{
	uint64_t now = monotonic_ns();

	if (now >= top_due(top)) {
		top->due += ((now - top->due) / top->interval_ns + 1) * top->interval_ns;
		if (next_interval(top, now, err))
			return -1;
	}
	return show_pending(top, false, err);
}

void top_take_keys(struct top *top)
{
	char keys[64];
	ssize_t count = read(STDIN_FILENO, keys, sizeof(keys));

	if (count <= 0)
		top->quit |= !count || errno != EAGAIN;
	else if (memchr(keys, 'q', (size_t)count) || memchr(keys, 'Q', (size_t)count))
		top->quit = true;
	else
		draw(top);
}

void top_take_signal(struct top *top, int signal)
{
	if (signal == SIGTSTP) {
		screen_leave(&top->screen);
		raise(SIGSTOP);
	}
	enter(top);
}

int top_finish(struct top *top, struct error *err)
{
	struct segment *segment = &top->pipeline->segment;

	screen_leave(&top->screen);
	if (show_pending(top, true, err))
		return -1;
	/* On a terminal, the last whole interval says more than a part of the next. */
	if (top->has_table && (top->on_terminal || top->quit))
		return top->on_terminal ? print(top, err) : 0;
	if (recorder_flush(segment->recorder, segment->end, err) ||
	    end_interval(top, top->histogram, segment, err))
		return -1;
	make_table(top, true);
	return print(top, err);
}

void top_free(struct top *top)
{
	screen_leave(&top->screen);
	if (top->pending != top->histogram)
		top_histogram_free(top->pending);
	top_histogram_free(top->histogram);
	symbol_cache_free(&top->symbols);
	top_table_free(&top->table);
	*top = (struct top){ .pipeline = top->pipeline };
}
