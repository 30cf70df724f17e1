// SPDX-License-Identifier: GPL-2.0
#include "output/report.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "output/sheet.h"
#include "output/view.h"

#define CLOSING_ROWS 10

struct report_kind {
	const char *name;
	enum tally_key key;
	int (*write)(struct view *view, struct error *err);
};

static const struct report_kind kinds[] = {
	{ "summary",	TALLY_PROCESS,	summary_write },
	{ "hotspots",	TALLY_FUNCTION,	ranking_write },
	{ "modules",	TALLY_OBJECT,	ranking_write },
	{ "processes",	TALLY_PROCESS,	ranking_write },
	{ "threads",	TALLY_THREAD,	ranking_write },
	{ "samples",	TALLY_PROCESS,	listing_write },
};

static const char *const formats[] = {
	[VIEW_TEXT] = "text",
	[VIEW_CSV] = "csv",
	[VIEW_JSON] = "json",
};

static const struct report_kind *parse_request(const struct report_request *request,
					       enum view_format *format, struct error *err)
{
	size_t kind = 0, i = 0;

	while (kind < ARRAY_SIZE(kinds) && strcmp(kinds[kind].name, request->kind) != 0)
		kind++;
	if (kind == ARRAY_SIZE(kinds)) {
		error_set(err, STATUS_USAGE,
			  "there is no report %s. Choose summary, hotspots, modules, processes, threads or samples.",
			  quoted(request->kind));
		return NULL;
	}
	while (request->format && i < ARRAY_SIZE(formats) &&
	       strcmp(formats[i], request->format) != 0)
		i++;
	if (i == ARRAY_SIZE(formats)) {
		error_set(err, STATUS_USAGE, "there is no format %s. Choose text, csv or json.",
			  quoted(request->format));
		return NULL;
	}
	*format = i;
	return &kinds[kind];
}

int report_check(const struct report_request *request, struct error *err)
{
	enum view_format format;

	return parse_request(request, &format, err) ? 0 : -1;
}

/* Counting the samples checks them too, so a damaged file is refused before any output. */
static int open_view(struct view *view, int fd, const char *path, struct error *err)
{
	view->profile = profile_open(fd, path, err);
	if (!view->profile)
		return -1;
	if (!view_open(view, err))
		return 0;
	profile_free(view->profile);
	return -1;
}

static void close_view(struct view *view)
{
	view_close(view);
	profile_free(view->profile);
}

static void print_warnings(const struct view *view, size_t first, FILE *out)
{
	for (size_t i = first; i < view->warnings.count; i++) {
		char *text = text_escape(view->warnings.items[i].text);

		fprintf(out, "%s: %s\n", program_invocation_short_name, text);
		free(text);
	}
}

static int open_result(const char *path, struct error *err)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	int errnum = errno;

	if (fd >= 0)
		return fd;
	return error_set(err, status_of_errno(errnum), "cannot open %s: %s. %s", quoted(path),
			 strerror(errnum),
			 errnum == EACCES ? "A result file is private to whoever collected it." :
					    "Name a .tb7 file that sep -start wrote.");
}

int report_write(const struct report_request *request, FILE *out, struct error *err)
{
	struct view view = { .out = out };
	const struct report_kind *kind = parse_request(request, &view.format, err);
	int fd = kind ? open_result(request->path, err) : -1, failed;

	if (fd < 0)
		return -1;
	view.key = kind->key;
	failed = open_view(&view, fd, request->path, err);
	if (!failed) {
		failed = kind->write(&view, err);
		if (!failed && (fflush(out) || ferror(out)))
			failed = error_set(err, STATUS_FAILED, "cannot write the report: %s",
					   strerror(errno));
		/* Last, where a long report does not scroll them away. */
		print_warnings(&view, 0, stderr);
		close_view(&view);
	}
	close(fd);
	return failed;
}

int report_closing(int fd, const char *path, FILE *out, struct error *err)
{
	struct view view = { .key = TALLY_FUNCTION, .max_rows = CLOSING_ROWS, .out = out };
	const struct tally_count *all;
	char *name;

	if (open_view(&view, fd, path, err))
		return -1;
	all = &view.tally->all;
	name = text_escape(path);
	fprintf(out, "%s: wrote %s: %s sample%s in %.2f s", program_invocation_short_name, name,
		with_commas(all->samples), plural(all->samples), view.gaps.duration);
	if (all->idle)
		fprintf(out, ", besides %s idle", with_commas(all->idle));
	fputs(".\n", out);
	print_warnings(&view, view.profile->notices.count, out);
	if (all->samples) {
		putc('\n', out);
		ranking_write(&view, err);
	}
	if (view.tally->rows.count > CLOSING_ROWS)
		fprintf(out, "\nFor all %s functions: sep -report hotspots %s\n",
			with_commas(view.tally->rows.count), name);
	free(name);
	close_view(&view);
	return 0;
}
