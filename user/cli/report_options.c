// SPDX-License-Identifier: GPL-2.0
#include "cli/report_options.h"

#include "base/text.h"
#include "profile/fields.h"

#define MOST_BINS		100000
#define MOST_COLUMNS		256
#define LONGEST_DELIMITER	16

/* The words of every use of the option @id, which commas separate. For freeargv(); or NULL. */
static char **split_words(const struct options *options, enum option id)
{
	struct word_list words = {};

	array_for_each(value, &options->lists[id]) {
		for (const char *at = *value; *(at += strspn(at, ", \t"));) {
			size_t length = strcspn(at, ",");

			while (strchr(" \t", at[length - 1]))
				length--;
			word_list_add(&words, xstrndup(at, length));
			at += length;
		}
	}
	return (char **)words.items;
}

static int read_words(char ***words, const struct options *options, enum option id,
		      struct error *err)
{
	if (!options->names[id])
		return 0;
	*words = split_words(options, id);
	if (*words && countargv(*words) <= MOST_COLUMNS)
		return 0;
	return error_set(err, STATUS_USAGE, "-%s takes 1 to %d names, with commas between them.",
			 options->names[id], MOST_COLUMNS);
}

static int read_groups(struct report_options *report, const struct options *options,
		       struct error *err)
{
	/* These have reports of their own, with more columns. */
	static const struct {
		enum field field;
		enum histogram_key key;
	} plain[] = {
		{ FIELD_FUNCTION, HISTOGRAM_FUNCTION }, { FIELD_MODULE, HISTOGRAM_OBJECT },
		{ FIELD_PROCESS, HISTOGRAM_PROCESS }, { FIELD_THREAD, HISTOGRAM_THREAD },
	};
	char **names = NULL;
	int field = read_words(&names, options, OPT_GROUP_BY, err);

	for (char **name = names; name && *name && field >= 0; name++) {
		field = field_find(*name, err);
		report->group_fields |= field < 0 ? 0 : fields_implied(FIELD_BIT(field));
	}
	freeargv(names);
	if (field < 0 || !report->group_fields)
		return field;
	report->kind.key = HISTOGRAM_GROUP;
	for (size_t i = 0; i < ARRAY_SIZE(plain); i++)
		if (report->group_fields == fields_implied(FIELD_BIT(plain[i].field)))
			report->kind.key = plain[i].key;
	return 0;
}

static int read_order(struct report_options *report, struct view *view,
		      const struct options *options, struct error *err)
{
	int sort = options_keyword(options, OPT_SORT, err);
	enum histogram_key key = report->kind.key;

	if (sort < 0)
		return error_set(err, STATUS_USAGE,
				 "cannot sort by %s. Choose self or total, or name a column with -sort-desc.",
				 quoted(options->values[OPT_SORT]));
	if (sort && key != HISTOGRAM_FUNCTION && key != HISTOGRAM_OBJECT)
		return error_set(err, STATUS_USAGE,
				 "only functions and modules have totals. Leave out -sort total, or -group-by.");
	if (options->names[OPT_SORT_UP] && options->names[OPT_SORT_DOWN])
		return error_set(err, STATUS_USAGE, "-%s and -%s contradict each other. Give one.",
				 options->names[OPT_SORT_UP], options->names[OPT_SORT_DOWN]);
	view->by_total = sort;
	view->sort_descending = options->names[OPT_SORT_DOWN];
	return read_words(&report->sort_by, options,
			  view->sort_descending ? OPT_SORT_DOWN : OPT_SORT_UP, err);
}

static int read_amounts(struct view *view, const struct options *options, struct error *err)
{
	const char *limit = options->values[OPT_LIMIT], *bins = options->values[OPT_BINS];
	const char *interval = options->values[OPT_INTERVAL];
	uint64_t rows = 0;

	if (limit && !parse_u64(limit, &rows))
		return error_set(err, STATUS_USAGE,
				 "-limit %s is not a number of rows. Give one such as 20, or 0 for all.",
				 quoted(limit));
	if (interval && (!parse_seconds(interval, &view->interval) || !view->interval))
		return error_set(err, STATUS_USAGE,
				 "-interval %s is not a length of time. Give seconds, such as 0.1, or a unit, as in 100ms.",
				 quoted(interval));
	if (bins &&
	    (!parse_u64(bins, &view->nr_bins) || !view->nr_bins || view->nr_bins > MOST_BINS))
		return error_set(err, STATUS_USAGE, "-bins %s is not a number from 1 to %d.",
				 quoted(bins), MOST_BINS);
	if (bins && interval)
		return error_set(err, STATUS_USAGE, "-bins and -interval both set the rows. Give one.");
	view->max_rows = rows;
	view->limit_chosen = limit;
	return 0;
}

static int read_cumulative(struct view *view, const char *text, struct error *err)
{
	char __autofree *number = xstrndup(text, strlen(text) - ends_with(text, "%"));
	uint64_t billionths;

	if (!parse_decimal(number, &billionths) || !billionths || billionths > 100 * NSEC_PER_SEC)
		return error_set(err, STATUS_USAGE,
				 "-cumulative-threshold-percent %s is not a share. Give one above 0 and up to 100.",
				 quoted(text));
	view->cumulative = (double)billionths / NSEC_PER_SEC;
	return 0;
}

static int read_delimiter(struct view *view, const char *text, struct error *err)
{
	static const char *const names[][2] = {
		{ "comma", "," }, { "semicolon", ";" }, { "colon", ":" }, { "tab", "\t" },
		{ "\\t", "\t" }, { "space", " " }, {}
	};
	int index = keywords_index(&(struct keywords)KEYWORDS_OF("delimiter", names), text);
	char __autofree *shown = text_escape(text);

	view->delimiter = index < 0 ? text : names[index][1];
	/* A word is a mistyped name. */
	if (index >= 0 || !strcmp(text, "\t") ||
	    (text[0] && strlen(text) <= LONGEST_DELIMITER && !strcmp(shown, text) &&
	     !strpbrk(text, "\"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")))
		return 0;
	return error_set(err, STATUS_USAGE,
			 "%s cannot separate cells. Give -csv-delimiter comma, semicolon, colon, tab, or a sign such as '|'.",
			 quoted(text));
}

static int read_format(struct report_options *report, struct view *view,
		       const struct options *options, struct error *err)
{
	const char *delimiter = options->values[OPT_CSV_DELIMITER];
	const char *name = options->values[OPT_FORMAT] ?: delimiter ? "csv" : "text";

	if (options_keyword(options, OPT_FORMAT, err) < 0 ||
	    (delimiter && read_delimiter(view, delimiter, err)))
		return -1;
	report->is_page = keyword_is("html", name);
	if (report_find_format(report->is_page ? "text" : name, &view->format, err))
		return -1;
	if (view->format == VIEW_JSON && options->names[OPT_COLUMN])
		return error_set(err, STATUS_USAGE,
				 "JSON always has every key. Leave out -%s, or give -format csv.",
				 options->names[OPT_COLUMN]);
	return 0;
}

int report_options_read(struct report_options *report, struct view *view,
			const struct options *options, struct error *err)
{
	if (read_amounts(view, options, err) || read_groups(report, options, err) ||
	    read_order(report, view, options, err) || read_format(report, view, options, err) ||
	    read_words(&report->columns, options, OPT_COLUMN, err))
		return -1;
	if (options->values[OPT_CUMULATIVE] &&
	    read_cumulative(view, options->values[OPT_CUMULATIVE], err))
		return -1;
	view->columns = (const char *const *)report->columns;
	view->sort_by = (const char *const *)report->sort_by;
	view->metrics = options->metrics;
	view->without_findings = options->names[OPT_NO_FINDINGS];
	view->of_intervals = report->kind.write == threading_write ||
			     report->kind.write == offcpu_write;
	view->source_dirs = options->lists[OPT_SOURCE_DIR].items;
	view->search_dirs = options->lists[OPT_SEARCH_DIR].items;
	return 0;
}

void report_options_free(struct report_options *report)
{
	freeargv(report->columns);
	freeargv(report->sort_by);
}
