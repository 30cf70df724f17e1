// SPDX-License-Identifier: GPL-2.0
#include "collect/hotlist.h"

#include <stdarg.h>
#include <sys/param.h>

#include "base/text.h"
#include "collect/memo.h"
#include "output/sheet.h"
#include "output/terminal.h"

#define BOLD		"\033[1m"
#define PLAIN		"\033[0m"
#define MODULE_WIDTH	24

int hotlist_read(struct hotlist *list, int fd, struct error *err)
{
	hotlist_free(list);
	list->profile = profile_open(fd, "the samples in memory", err);
	list->tally = list->profile ? tally_new(list->profile, TALLY_FUNCTION, err) : NULL;
	if (list->tally)
		return 0;
	hotlist_free(list);
	return -1;
}

__attribute__((format(printf, 4, 5)))
static void put_line(FILE *out, size_t columns, bool bold, const char *format, ...)
{
	char *raw, *line;
	va_list args;

	va_start(args, format);
	raw = xvasprintf(format, args);
	va_end(args);
	line = text_escape(raw);
	fprintf(out, "%s%.*s%s\n", bold ? BOLD : "", (int)terminal_fit(line, columns ?: SIZE_MAX),
		line, bold ? PLAIN : "");
	free(line);
	free(raw);
}

static size_t module_width(size_t columns)
{
	return columns ? MIN(columns / 4, MODULE_WIDTH) : MODULE_WIDTH;
}

/* False for a row that is not shown. */
static bool put_row(const struct hotlist *list, const struct tally_row *row, size_t columns,
		    FILE *out)
{
	struct profile *profile = list->profile;
	const char *symbol = profile->functions.items[row->key].symbol;
	uint64_t samples = row->samples[profile->main_event];
	size_t width = module_width(columns);
	char *module;

	if (!samples || (symbol && !strcmp(symbol, MEMO_COLD)))
		return false;
	module = text_escape(profile_function_module(profile, row->key));
	if (columns)
		module[terminal_fit(module, width)] = '\0';
	put_line(out, columns, false, "%6.2f%%  %9s  %s%*s  %s",
		 tally_percent(samples, list->tally->whole), with_commas(samples), module,
		 (int)(width - MIN(terminal_width(module), width)), "",
		 profile_function_name(profile, row->key));
	free(module);
	return true;
}

void hotlist_write(const struct hotlist *list, const struct hotlist_style *style, FILE *out)
{
	const struct profile *profile = list->profile;
	const struct tally_count *count = &list->tally->events[profile->main_event];
	size_t rows = style->rows, head = 2;

	put_line(out, style->columns, false, "%.1f s: %s samples of %s in %.1f s, %s idle, %s lost",
		 list->time, with_commas(count->samples), profile_event_name(profile),
		 profile_seconds(profile, profile->end.time), with_commas(count->idle),
		 with_commas(list->lost));
	/* A screen hides what was said on stderr. */
	for (size_t i = 0; style->lines && i < profile->notices.count; i++, head++)
		put_line(out, style->columns, false, "%s", profile->notices.items[i].text);
	put_line(out, style->columns, style->bold, "%7s  %9s  %-*s  %s", "Percent", "Samples",
		 (int)module_width(style->columns), "Module", "Function");
	if (style->lines)
		rows = MIN(rows, style->lines - MIN(head, style->lines));
	for (size_t i = 0; rows && i < list->tally->rows.count; i++)
		rows -= put_row(list, &list->tally->rows.items[i], style->columns, out);
}

void hotlist_free(struct hotlist *list)
{
	if (list->profile)
		profile_free(list->profile);
	if (list->tally)
		tally_free(list->tally);
	*list = (struct hotlist){};
}
