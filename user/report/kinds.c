// SPDX-License-Identifier: GPL-2.0
#include "report/kinds.h"

#include <errno.h>

#include "base/text.h"

static const struct report_kind kinds[] = {
#define REPORT_ROW(name, write, key, flags) { name, key, flags, write },
#include "report/kind_rows.h"
#undef REPORT_ROW
	{}
};

const struct keywords report_names = KEYWORDS_OF("report", kinds);
const struct keywords view_format_names = KEYWORDS("format", "text", "csv", "json");

const struct report_kind *report_find_kind(const char *name, struct error *err)
{
	int index = keywords_find(&report_names, name, err);

	return index < 0 ? NULL : &kinds[index];
}

int report_find_format(const char *name, enum view_format *format, struct error *err)
{
	int index = keywords_find(&view_format_names, name, err);

	*format = (enum view_format)index;
	return index < 0 ? -1 : 0;
}

/* A file without samples fails for that reason, rather than for an unknown function. */
static int check_samples(const struct view *view, struct error *err)
{
	if (view->histogram->all.samples || view->histogram->all.intervals)
		return 0;
	for (size_t i = view->profile->notices.count; i < view->warnings.count; i++) {
		char __autofree *text = text_escape(view->warnings.items[i].text);

		if (!strcmp(view->warnings.items[i].code, "empty"))
			return error_set(err, STATUS_FAILED, "%s", text);
	}
	return 0;
}

static int write_opened(const struct report_kind *kind, struct view *view, struct error *err)
{
	if (counts_only(view->profile) && !(kind->flags & REPORT_COUNTS))
		view_warn(view, "empty",
			  "no samples: -count took none. 'sep -report counts' shows what it counted.");
	if (((kind->flags & REPORT_FUNCTION) && check_samples(view, err)) || kind->write(view, err))
		return -1;
	if (fflush(view->out) || ferror(view->out))
		return error_set(err, STATUS_FAILED, "cannot write the report: %s",
				 strerror(errno));
	/* Last, where a long report does not scroll them away. */
	for (size_t i = 0; view->comparison && i < view->comparison->nr_runs; i++)
		warnings_print(&view->comparison->runs[i], 0, true, stderr);
	warnings_print(view, 0, false, stderr);
	return 0;
}

int report_write(const struct report_kind *kind, struct view *view, struct error *err)
{
	const struct comparison *comparison = view->comparison;
	int failed = comparison ? 0 : view_open(view, kind->key, err);

	for (size_t i = 0; comparison && i < comparison->nr_runs && !failed; i++)
		failed = view_open(&comparison->runs[i], kind->key, err);
	failed = failed ?: write_opened(kind, view, err);
	for (size_t i = 0; comparison && i < comparison->nr_runs; i++)
		view_close(&comparison->runs[i]);
	view_close(view);
	return failed;
}
