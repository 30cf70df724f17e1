// SPDX-License-Identifier: GPL-2.0
/* sep -report waits: time off the CPU, by the stack that waited. */
#include "analysis/analysis.h"
#include "analysis/findings.h"
#include "analysis/sections.h"
#include "analysis/stretches.h"

struct listing {
	struct stretches stretches;
	struct stack stack;
};

static void put_thread(struct table *table, const char *const keys[2], const char *title,
		       uint32_t row)
{
	const struct profile_thread *thread = &table->view->profile->threads.items[row];
	char *label = thread_label(table->view->profile, row);

	table_number(table, keys[0], NULL, thread->tid);
	table_text(table, keys[1], NULL, thread->last_name);
	table_text(table, NULL, title, row ? label : "");
	free(label);
}

static const struct profile_line *line_of(const struct wait_site *site)
{
	const struct profile_line *line = site->own.line;

	return site->reason != REASON_RUN_QUEUE && line && line->number ? line : NULL;
}

/* Innermost first. Text begins at the program's own code: the reason stands for the rest. */
static void put_stack(struct table *table, const struct wait_site *site)
{
	struct stack *stack = &((struct listing *)table->context)->stack;
	struct profile *profile = table->view->profile;
	bool text = table->view->format == VIEW_TEXT;
	bool from_own = text || site->reason == REASON_RUN_QUEUE;
	json_t *names = json_array();
	size_t first = 0, size;
	char *joined;
	FILE *out = open_memstream(&joined, &size);

	if (!out)
		xmalloc_failed(0);
	stack_expand(stack, profile, site->location, site->frame);
	while (from_own && stack->entries.items[first].location != site->own.location &&
	       first + 1 < stack->entries.count)
		first++;
	for (size_t i = first; i < stack->entries.count; i++) {
		const char *name = profile_function_name(profile, stack->entries.items[i].function);

		fprintf(out, "%s%s", i == first ? "" : " < ", name);
		if (text && i == first && line_of(site))
			fprintf(out, " (%s:%u)", lbasename(line_of(site)->file),
				line_of(site)->number);
		json_array_append_new(names, json_of_text(name));
	}
	if (fclose(out))
		xmalloc_failed(0);
	table_text(table, "stack", "Stack", joined);
	table_json(table, "stack", names);
	free(joined);
}

static void put_site(struct table *table, const void *row)
{
	const struct listing *listing = table->context;
	struct profile *profile = table->view->profile;
	const struct wait_site *site = row;
	const struct profile_line *line = line_of(site);

	table_percent(table, "percent", "Percent",
		      tally_percent(site->time, listing->stretches.all.life));
	table_seconds(table, "seconds", "Time", site->time);
	table_seconds(table, "run_queue", NULL, site->queued);
	table_count(table, "waits", "Waits", site->waits);
	table_text(table, "reason", "Reason", reason_names[site->reason].key);
	table_number(table, "pid", NULL, profile->processes.items[site->process].pid);
	table_number(table, "threads", "Threads", site->thread.nr_members);
	put_thread(table, (const char *const[]){ "tid", "comm" }, "Thread", site->thread.member);
	put_thread(table, (const char *const[]){ "waker_tid", "waker" }, "Woken by",
		   site->waker.member);
	table_real(table, "waker_percent", NULL, tally_percent(site->waker.amount, site->time), 2,
		   "");
	table_text(table, "module", NULL, profile_function_module(profile, site->own.function));
	table_text(table, "function", NULL, profile_function_name(profile, site->own.function));
	table_text(table, "file", NULL, line ? line->file : "");
	table_number(table, "line", NULL, line ? line->number : 0);
	put_stack(table, site);
}

int waits_write(struct view *view, struct error *err)
{
	struct listing listing = {};

	if (!stretches_exist(view->profile))
		return findings_refuse(view, "waits", "threading", err);
	if (stretches_find(&listing.stretches, view->profile, err))
		return -1;
	table_write(&(struct table){
		.view = view, TABLE_ROWS(listing.stretches.sites), .put = put_site,
		.context = &listing, .sheet.wrap = true,
	});
	stretches_free(&listing.stretches);
	free(listing.stack.entries.items);
	return 0;
}
