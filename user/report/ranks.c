// SPDX-License-Identifier: GPL-2.0
/* The report ranks: each rank's time in its own code and in MPI, and who keeps the rest waiting. */
#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "profile/ranks.h"
#include "profile/stack.h"
#include "report/kinds.h"
#include "report/rank_totals.h"
#include "report/table.h"

/* A smaller lead over the mean is not worth a word, however sure it is. */
#define LEAST_EXCESS	0.05
#define NOTABLE_GUESS	5	/* percent */

struct job_report {
	struct rank_totals totals;
	const struct rank_total *straggler;
	const struct spread *cause;	/* the function with most of its lead; or NULL */
	double scale;			/* from an amount to seconds, or to events */
	bool is_time;
	bool has_hosts;
	uint64_t inferred;
};

static double mean_of(const struct job_report *report, const struct spread *spread)
{
	return (double)spread->sum / (double)report->totals.ranks.count;
}

static double excess_of(const struct job_report *report, const struct spread *spread)
{
	return (double)spread->most - mean_of(report, spread);
}

/* Of N equal ranks, the highest count is about sqrt(2 ln N) deviations above the mean by chance. */
static bool is_balanced(const struct job_report *report)
{
	const struct rank_total *last = report->straggler;
	double mean = mean_of(report, &report->totals.own);
	double each = (double)(last->own + last->mpi) / (double)MAX(last->samples, 1);
	double noise = (sqrt(2 * log((double)report->totals.ranks.count)) + 1) * sqrt(mean * each);

	return excess_of(report, &report->totals.own) <= fmax(noise, LEAST_EXCESS * mean);
}

static void judge(struct job_report *report, const struct profile *profile)
{
	const struct tb7_event *event = &profile->events.items[profile->main_event];
	const struct rank_totals *totals = &report->totals;
	double lead = 0;

	report->is_time = event_counts_ns(event);
	report->scale = event_is_weighted(event) ? 1 : (double)event->period;
	report->scale /= counts_running_share(profile, profile->main_event, NULL) ?: 1;
	report->scale /= report->is_time ? 1e9 : 1;
	array_for_each(total, &totals->ranks) {
		if (total->rank == totals->own.most_rank)
			report->straggler = total;
		report->has_hosts |= strcmp(total->host, totals->ranks.items->host) != 0;
		report->inferred += total->inferred;
	}
	array_for_each(spread, &totals->functions) {
		if (spread->in_mpi || spread->most_rank != totals->own.most_rank ||
		    excess_of(report, spread) <= lead)
			continue;
		report->cause = spread;
		lead = excess_of(report, spread);
	}
}

static void put_amount(struct table *table, const char *key, const char *title, double amount)
{
	const struct job_report *report = table->context;

	if (report->is_time)
		table_real(table, key, title, amount * report->scale, table->object ? 6 : 3, " s");
	else
		table_count(table, key, title, count_round(amount * report->scale));
}

static void put_job(struct table *table, const void *row)
{
	const struct job_report *report = table->context;
	const struct rank_totals *totals = &report->totals;
	struct profile *profile = table->view->profile;
	char __autofree *missing = ranges_text(&totals->missing, SIZE_MAX);

	(void)row;
	table_text(table, "job", NULL, totals->job);
	table_json(table, "size", totals->job_size ? json_of_count(totals->job_size) : json_null());
	table_count(table, "ranks", NULL, totals->ranks.count);
	table_text(table, "missing", NULL, missing);
	table_text(table, "event", NULL, profile_event_name(profile));
	table_text(table, "unit", NULL, report->is_time ? "s" : "events");
	table_rank(table, "straggler", NULL, report->straggler->rank);
	table_flag(table, "balanced", is_balanced(report));
	put_amount(table, "excess", NULL, excess_of(report, &totals->own));
	table_json(table, "function", report->cause ?
		   json_of_text(profile_function_name(profile, report->cause->function)) :
		   json_null());
}

static void put_rank(struct table *table, const void *row)
{
	const struct job_report *report = table->context;
	const struct rank_total *total = row;

	table_rank(table, "rank", "Rank", total->rank);
	put_amount(table, "own", "Own code", (double)total->own);
	put_amount(table, "mpi", "MPI", (double)total->mpi);
	put_amount(table, "total", "Total", (double)(total->own + total->mpi));
	table_real(table, "mpi_percent", "In MPI",
		   histogram_percent(total->mpi, total->own + total->mpi), 2, "%");
	put_amount(table, "inferred", NULL, (double)total->inferred);
	table_count(table, "samples", NULL, total->samples);
	table_text(table, "host", report->has_hosts ? "Host" : NULL, total->host ?: "");
}

static void put_spread(struct table *table, const void *row)
{
	const struct spread *spread = row;

	put_amount(table, "min", "Least", (double)spread->least);
	put_amount(table, "mean", "Mean", mean_of(table->context, spread));
	put_amount(table, "max", "Most", (double)spread->most);
	table_rank(table, "min_rank", NULL, spread->least_rank);
	table_rank(table, "max_rank", "In rank", spread->most_rank);
	table_text(table, "side", "Side", spread->in_mpi ? "MPI" : "own");
}

static void put_function(struct table *table, const void *row)
{
	put_spread(table, row);
	table_function(table, ((const struct spread *)row)->function);
}

/* To be freed. */
static char *amount_text(const struct job_report *report, const struct view *view, double amount)
{
	if (report->is_time)
		return xasprintf("%.3f s", amount * report->scale);
	return concat(with_commas(count_round(amount * report->scale)), " ",
		      profile_event_name(view->profile), NULL);
}

static void print_verdict(const struct job_report *report, struct view *view)
{
	const struct rank_totals *totals = &report->totals;
	const struct tb7_event *event = &view->profile->events.items[view->profile->main_event];
	char __autofree *most = amount_text(report, view, (double)totals->own.most);
	char __autofree *mean = amount_text(report, view, mean_of(report, &totals->own));
	char __autofree *text = NULL, *cause = NULL, *lead = NULL;
	uint64_t whole = totals->own.sum + totals->mpi.sum;

	text_append(&text, "", "%s rank%s spent %.1f%% of %s %s%s in MPI.",
		    with_commas(totals->ranks.count), plural(totals->ranks.count),
		    histogram_percent(totals->mpi.sum, whole),
		    totals->ranks.count == 1 ? "its" : "their",
		    (event->flags & (SEP_EVENT_USER | SEP_EVENT_KERNEL)) == SEP_EVENT_USER ?
		    "user-mode " : "", report->is_time ? "CPU time" : event->name);
	if (totals->ranks.count > 1 && is_balanced(report))
		text_append(&text, " ",
			    "There is no clear straggler: rank %u has the most in its own code, %s, and the mean is %s.",
			    report->straggler->rank - 1, most, mean);
	else if (totals->ranks.count > 1)
		text_append(&text, " ",
			    "The straggler is rank %u, on %s: it has %s in its own code, and the mean is %s.",
			    report->straggler->rank - 1, or_unknown(report->straggler->host), most,
			    mean);
	if (report->cause && !is_balanced(report)) {
		cause = function_label(view->profile, report->cause->function);
		lead = amount_text(report, view, excess_of(report, report->cause));
		text_append(&text, " ", "It is %s above the mean in %s.", lead,
			    view_name(view, cause));
	}
	grid_paragraph(view->out, "%s", text);
	putc('\n', view->out);
}

static void warn(const struct job_report *report, struct view *view)
{
	const struct rank_totals *totals = &report->totals;
	double inferred = histogram_percent(report->inferred, totals->own.sum + totals->mpi.sum);
	char __autofree *missing = ranges_text(&totals->missing, RANKS_MOST_LISTED);
	uint64_t count = ranges_count(&totals->missing);

	if (count)
		view_warn(view, "missing_ranks",
			  "%s rank%s of the job %s missing: %s. The figures are of the others.",
			  with_commas(count), plural(count), count == 1 ? "is" : "are", missing);
	if (totals->other_job)
		view_warn(view, "several_jobs",
			  "there are several jobs, and this is the last. '-report hotspots -group-by job' lists them, and '-filter job=%s' chooses one.",
			  totals->other_job[0] ? totals->other_job : "NAME");
	if (inferred >= NOTABLE_GUESS)
		view_warn(view, "inferred_mpi",
			  "%.0f%% of the samples are in libc or the kernel, and whether MPI called that is inferred from the samples around them. Collect with -g to be exact.",
			  inferred);
}

static int compare_own(const void *left, const void *right)
{
	const struct rank_total *a = left, *b = right;

	return compare_u64(b->own, a->own) ?: compare_u64(a->rank, b->rank);
}

static void write_tables(struct job_report *report, struct view *view)
{
	struct rank_totals *totals = &report->totals;
	const struct spread sides[] = { totals->own, totals->mpi };
	size_t size = totals->ranks.count * sizeof(struct rank_total);
	struct rank_total __autofree *ranks = xmemdup(totals->ranks.items, size, size);
	/* On a terminal each table gets this part of the screen. */
	size_t share = totals->calls.count ? 6 : 4;
	size_t lines = totals->ranks.count * (view->max_rows ? 1 : share);
	struct section sections[] = {
		{ "job", NULL, { TABLE_ROW(*totals), .put = put_job, .whole = true } },
		{ "sides", "Over the ranks",
		  { .rows = sides, ARRAY_SIZE(sides), sizeof(*sides), put_spread, .whole = true } },
		{ "ranks", "By rank",
		  { .rows = ranks, totals->ranks.count, sizeof(*ranks), .put = put_rank } },
		{ "functions", "By function",
		  { TABLE_ROWS(totals->functions), .put = put_function } },
		{ "calls", "By call of MPI", { TABLE_ROWS(totals->calls), .put = put_function } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		sections[i].table.context = report;
		sections[i].table.more_lines = share - 1;
	}
	if (table_limit(view, lines) < lines) {
		array_sort(ranks, totals->ranks.count, sizeof(*ranks), compare_own);
		sections[2].title = "By rank, those with the most in their own code first";
	}
	sections_write(view, sections, ARRAY_SIZE(sections));
}

static void job_report_free(struct job_report *report)
{
	rank_totals_free(&report->totals);
}

int ranks_write(struct view *view, struct error *err)
{
	struct job_report __cleanup(job_report_free) report = {};

	if (view->histogram->timed)
		return error_set(err, STATUS_USAGE,
				 "the report ranks is of time on a CPU. For a rank's waits, give '-report waits -rank LIST'.");
	if (rank_totals_find(&report.totals, view, err))
		return -1;
	if (!report.totals.ranks.count && profile_has_ranks(view->profile))
		return error_set(err, STATUS_FAILED, "no rank has samples%s. %s",
				 view->profile->filter ? " that pass the filters" : "",
				 "'sep -report summary' shows what there is.");
	if (!report.totals.ranks.count)
		return error_set(err, STATUS_FAILED,
				 "%s has no ranks. Collect with 'mpirun sep -start -- PROGRAM', or likewise under srun.",
				 quoted(view->path));
	report.totals.mpi.in_mpi = true;
	judge(&report, view->profile);
	if (view->format == VIEW_TEXT)
		print_verdict(&report, view);
	write_tables(&report, view);
	warn(&report, view);
	return 0;
}
