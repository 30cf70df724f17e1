// SPDX-License-Identifier: GPL-2.0
/* sep -report waits: time off the CPU, by the stack that waited. */
#include <math.h>

#include "report/analysis/analysis.h"
#include "report/analysis/offcpu_totals.h"
#include "report/kinds.h"
#include "report/table.h"

#define TERMINAL_CALLERS 2

struct listing {
	struct offcpu_totals totals;
	struct stack stack;
};

static void put_thread(struct table *table, const char *const keys[2], const char *title,
		       uint32_t row)
{
	const struct profile_thread *thread = &table->view->profile->threads.items[row];
	char __autofree *label = thread_label(table->view->profile, row);

	table_number(table, keys[0], NULL, thread->tid);
	table_text(table, keys[1], NULL, thread->last_name);
	table_text(table, NULL, title, row ? label : "");
}

static const struct profile_line *line_of(const struct offcpu_site *site)
{
	const struct profile_line *line = site->own.line;

	return site->verdict.reason != REASON_RUN_QUEUE && line && line->number ? line : NULL;
}

/* Expands the site's stack into the listing. Returns the index of the program's own code in it. */
static size_t expand_site(struct table *table, const struct offcpu_site *site)
{
	struct stack *stack = &((struct listing *)table->context)->stack;
	size_t own = 0;

	stack_expand(stack, table->view->profile, site->location, site->frame);
	while (own + 1 < stack->entries.count &&
	       stack->entries.items[own].location != site->own.location)
		own++;
	return own;
}

/* To be freed. */
static char *describe_site(struct profile *profile, const struct offcpu_site *site)
{
	const struct profile_function *function = &profile->functions.items[site->own.function];
	char __autofree *name = function_label(profile, site->own.function);
	const struct profile_line *line = line_of(site);

	if (!line)
		return xstrdup(name);
	return xasprintf("%s (%s:%u)", function->is_script ? function->symbol ?: name : name,
			 lbasename(line->file), line->number);
}

/* Innermost first. Text skips the kernel and library frames, which the reason sums up. */
static void put_stack(struct table *table, const struct offcpu_site *site)
{
	struct stack *stack = &((struct listing *)table->context)->stack;
	struct profile *profile = table->view->profile;
	bool text = table->view->format == VIEW_TEXT;
	size_t own = expand_site(table, site), size;
	size_t first = text || site->verdict.reason == REASON_RUN_QUEUE ? own : 0;
	char __autofree *where = describe_site(profile, site), *joined = NULL;
	json_t *names = json_array();
	FILE *out = open_memstream(&joined, &size);

	if (!out)
		xmalloc_failed(0);
	for (size_t i = first; i < stack->entries.count; i++) {
		const char *name = profile_function_name(profile, stack->entries.items[i].function);

		fprintf(out, "%s%s", i == first ? "" : " < ", text && i == first ? where : name);
		json_array_append_new(names, json_of_text(name));
	}
	if (fclose(out))
		xmalloc_failed(0);
	table_text(table, "stack", "Stack", joined);
	table_json(table, "stack", names);
}

/* In text a guess has a question mark. That a thread of an unknown pool is idle is one too. */
static void put_reason(struct table *table, const struct offcpu_site *site)
{
	const struct wait_verdict *verdict = &site->verdict;
	const char *key = reason_names[verdict->reason].key;
	bool rests = site->is_idle && verdict->reason != REASON_IDLE;
	char __autofree *text = concat(key, verdict->is_guess ? "?" : "", rests ? ", idle?" : "",
				       NULL);

	table_text(table, "reason", NULL, key);
	table_text(table, NULL, "Reason", text);
	table_flag(table, "guess", verdict->is_guess);
	table_flag(table, "idle", site->is_idle);
	table_text(table, "decided_by", NULL, verdict->has_decider ?
		   profile_function_name(table->view->profile, verdict->decider) : "");
}

static void put_amounts(struct table *table, const struct offcpu_site *site)
{
	const struct listing *listing = table->context;
	const struct thread_time *all = &listing->totals.all;

	table_percent(table, "percent", NULL, histogram_percent(site->time, all->lifetime));
	table_percent(table, "active_percent", "Percent",
		      site->is_idle ? NAN : histogram_percent(site->time, thread_time_active(all)));
	table_seconds(table, "seconds", "Time", site->time);
	if (listing->totals.queue_known || site->verdict.reason == REASON_RUN_QUEUE)
		table_seconds(table, "run_queue", NULL, site->queued);
	else
		table_real(table, "run_queue", NULL, NAN, 0, "");
	table_count(table, "waits", "Waits", site->nr_intervals);
	put_reason(table, site);
}

static void put_site(struct table *table, const void *row)
{
	struct profile *profile = table->view->profile;
	const struct offcpu_site *site = row;
	const struct profile_line *line = line_of(site);
	uint32_t process = profile->threads.items[site->thread.member].process;

	put_amounts(table, site);
	table_number(table, "pid", NULL, profile->processes.items[process].pid);
	table_number(table, "processes", NULL, site->nr_processes);
	table_number(table, "threads", "Threads", site->thread.nr_members);
	put_thread(table, (const char *const[]){ "tid", "comm" }, "Thread", site->thread.member);
	put_thread(table, (const char *const[]){ "waker_tid", "waker" }, "Woken by",
		   site->waker.member);
	table_real(table, "waker_percent", NULL, histogram_percent(site->waker.amount, site->time),
		   2, "");
	table_text(table, "module", NULL, profile_function_module(profile, site->own.function));
	table_text(table, "function", NULL, profile_function_name(profile, site->own.function));
	table_text(table, "file", NULL, line ? line->file : "");
	table_number(table, "line", NULL, line ? line->number : 0);
	put_stack(table, site);
}

/* Adds a line to the row, with only the last column filled. It consumes @text. */
static void put_below(struct table *table, char *text, enum text_kind kind)
{
	size_t last = table->grid.column - 1;

	grid_end_row(&table->grid);
	while (table->grid.column < last)
		grid_text(&table->grid, "");
	if (kind == TEXT_PLAIN)
		table_text(table, NULL, "", text);
	else
		table_name(table, NULL, "", text, kind == TEXT_SCRIPT_FUNCTION);
	free(text);
}

static void put_threads_below(struct table *table, const struct offcpu_site *site)
{
	char __autofree *waiter = thread_label(table->view->profile, site->thread.member);
	char __autofree *waker = thread_label(table->view->profile, site->waker.member);

	if (site->nr_processes > 1)
		put_below(table, xasprintf("%u processes, most of all %s", site->nr_processes,
					   waiter), TEXT_PLAIN);
	else if (site->thread.nr_members > 1)
		put_below(table, xasprintf("%u threads, most of all %s", site->thread.nr_members,
					   waiter), TEXT_PLAIN);
	else
		put_below(table, concat("thread ", waiter, NULL), TEXT_PLAIN);
	if (site->waker.member)
		put_below(table, concat("woken by ", waker, NULL), TEXT_PLAIN);
}

/* A terminal has no room for a stack beside the rest, so a row is a few short lines. */
static void put_site_in_lines(struct table *table, const void *row)
{
	struct profile *profile = table->view->profile;
	const struct offcpu_site *site = row;
	const struct stack *stack = &((struct listing *)table->context)->stack;
	size_t own = expand_site(table, site);
	char __autofree *where = describe_site(profile, site);

	put_amounts(table, site);
	table_name(table, NULL, "Where", where, profile_is_script(profile, site->own.function));
	if (table->titles)
		return;
	for (size_t i = own + 1; i < stack->entries.count && i <= own + TERMINAL_CALLERS; i++) {
		uint32_t caller = stack->entries.items[i].function;
		bool is_script = profile_is_script(profile, caller);
		char *name = function_label(profile, caller);

		put_below(table, reconcat(name, "< ", name, NULL),
			  is_script ? TEXT_SCRIPT_FUNCTION : TEXT_FUNCTION);
	}
	put_threads_below(table, site);
}

static void explain_marks(const struct view *view, const struct offcpu_totals *totals)
{
	bool has_guess = false, has_idle = false;

	array_for_each(site, &totals->sites) {
		has_guess |= site->verdict.is_guess ||
			     (site->is_idle && site->verdict.reason != REASON_IDLE);
		has_idle |= site->is_idle;
	}
	if (has_guess || has_idle)
		fputc('\n', view->out);
	if (has_idle)
		fputs("Idle waits come last, and are no part of the percentages.\n", view->out);
	if (has_guess)
		fputs("A reason with ? is a guess: no function in its stack tells for sure.\n",
		      view->out);
}

int offcpu_write(struct view *view, struct error *err)
{
	bool narrow = view->format == VIEW_TEXT && view_terminal(view).columns;
	struct listing listing = {};
	int failed;

	if (!offcpu_recorded(view->profile))
		return findings_refuse(view, "waits", "threading", err);
	failed = offcpu_totals_find(&listing.totals, view->profile, err);
	if (!failed)
		table_write(&(struct table){
			.view = view, TABLE_ROWS(listing.totals.sites), .context = &listing,
			.put = narrow ? put_site_in_lines : put_site,
			.more_lines = TERMINAL_CALLERS + 2,
		});
	if (!failed && view->format == VIEW_TEXT)
		explain_marks(view, &listing.totals);
	offcpu_totals_free(&listing.totals);
	free(listing.stack.entries.items);
	return failed;
}
