// SPDX-License-Identifier: GPL-2.0
#include "collect/top.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "output/terminal.h"

#define DEFAULT_INTERVAL_NS	(2 * NSEC_PER_SEC)
#define FIRST_SCREEN_NS		(500 * NSEC_PER_MSEC)
#define DEFAULT_ROWS		20

static uint64_t interval_of(const struct top *top)
{
	return top->intake->request->interval_ns ?: DEFAULT_INTERVAL_NS;
}

static struct hotlist_style style_of(const struct top *top)
{
	struct hotlist_style style = { .rows = top->intake->request->delivery.most_rows };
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
	struct hotlist_style style = style_of(top);
	char *text = NULL, title[100];
	size_t size;
	FILE *out;

	if (!top->screen.entered)
		return;
	out = open_memstream(&text, &size);
	if (!out)
		xmalloc_failed(0);
	snprintf(title, sizeof(title), "sep -top, with the %s engine. %s ends it.",
		 top->intake->source->engine, top->screen.has_keys ? "q" : "Ctrl-C");
	fprintf(out, "%.*s\n", (int)style.columns, title);
	if (top->list.profile)
		hotlist_write(&top->list, &style, out);
	fclose(out);
	screen_show(text);
	free(text);
}

static int print(struct top *top, struct error *err)
{
	struct hotlist_style style = style_of(top);

	hotlist_write(&top->list, &style, stdout);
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
		screen_enter(&top->screen, !top->intake->request->program);
	draw(top);
}

void top_open(struct top *top, struct intake *intake)
{
	*top = (struct top){
		.intake = intake,
		.start_time = intake->segment.start,
		.on_terminal = screen_is_there(),
	};
	top->due = top->start_time +
		   MIN(interval_of(top), top->on_terminal ? FIRST_SCREEN_NS : UINT64_MAX);
	enter(top);
}

uint64_t top_due(const struct top *top)
{
	return top->child ? UINT64_MAX : top->due;
}

static int read_table(struct top *top, const struct segment *segment, uint64_t lost,
		      struct error *err)
{
	if (hotlist_read(&top->list, segment->fd, err))
		return -1;
	memo_learn(&top->memo, top->list.profile);
	top->list.time = (double)(segment->end - top->start_time) / NSEC_PER_SEC;
	top->list.lost = lost - top->lost_before;
	top->lost_before = lost;
	return 0;
}

/* If the child has failed, the segment is an unfinished file, which can still be read. */
static int take_pending(struct top *top, bool wait, struct error *err)
{
	int result;

	if (!top->child || !waitpid(top->child, NULL, wait ? 0 : WNOHANG))
		return 0;
	top->child = 0;
	result = read_table(top, &top->pending, top->lost_pending, err);
	segment_close(&top->pending);
	if (result)
		return -1;
	draw(top);
	return top->on_terminal ? 0 : print(top, err);
}

static int name_pending(const struct top *top, struct error *err)
{
	bool exact = !top->list.profile || top->intake->request->delivery.most_rows == UINT64_MAX;

	return memo_apply(&top->memo, top->pending.fd, exact, err) ?:
	       intake_finish(top->intake, &top->pending, "snapshot", true, err);
}

int top_tend(struct top *top, struct error *err)
{
	uint64_t now = monotonic_ns();
	pid_t child;

	if (take_pending(top, false, err))
		return -1;
	if (now < top_due(top))
		return 0;
	top->due += ((now - top->due) / interval_of(top) + 1) * interval_of(top);
	if (intake_rotate(top->intake, &top->pending, err))
		return -1;
	top->lost_pending = top->intake->lost_samples;
	child = segment_fork(err);
	if (!child)
		_exit(!!name_pending(top, err));
	top->child = MAX(child, 0);
	return child < 0 ? -1 : 0;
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
	struct intake *intake = top->intake;

	screen_leave(&top->screen);
	if (take_pending(top, true, err))
		return -1;
	/* On a terminal, the last whole interval says more than a part of the next. */
	if (top->list.profile && (top->on_terminal || top->quit))
		return top->on_terminal ? print(top, err) : 0;
	if (intake_finish(intake, &intake->segment, "stop", false, err) ||
	    read_table(top, &intake->segment, intake->lost_samples, err))
		return -1;
	return print(top, err);
}

void top_free(struct top *top)
{
	screen_leave(&top->screen);
	top->on_terminal = false;
	segment_close(&top->pending);
	hotlist_free(&top->list);
	memo_free(&top->memo);
}
