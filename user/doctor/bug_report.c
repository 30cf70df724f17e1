// SPDX-License-Identifier: GPL-2.0
#include "doctor/bug_report.h"

#include "base/log.h"
#include "base/text.h"
#include "doctor/bug_file.h"
#include "doctor/bug_parts.h"
#include "doctor/doctor.h"

#define PROMISE "It holds no samples, and no command line but that of sep's own trial."

static const struct {
	const char *title;
	char *(*read)(struct error *err);
} parts[] = {
	{ "versions", part_versions },
	{ "the first CPU", part_cpu },
	{ "settings of the kernel and of sep", part_settings },
	{ "limits and capabilities", part_limits },
	{ "the kernel's parameters that bear on sampling", part_kernel_parameters },
	{ "the kernel's configuration that bears on sampling", part_kernel_config },
	{ "the kernel's messages about the driver and the PMU", part_kernel_log },
	{ "DKMS's make.log", part_dkms_log },
};

struct bug_report {
	char *contents;		/* a line for each part, packed or not */
	char *body;
};

/* @text is NULL if it could not be had, for the reason @why_not. */
static void add_part(struct bug_report *report, const char *title, const char *text,
		     const char *why_not)
{
	char __autofree *spaced = NULL;
	char __autofree *escaped = NULL;
	size_t nr_lines = 0;

	if (!text) {
		text_append(&report->contents, "", "  not packed  %s: %s\n", title, why_not);
		return;
	}
	spaced = concat(text, *text && !ends_with(text, "\n") ? "\n" : "", NULL);
	for (char *at = spaced; *at; at++) {
		nr_lines += *at == '\n';
		if (*at == '\t')
			*at = ' ';
	}
	escaped = text_escape_lines(spaced);
	text_append(&report->contents, "", "  packed      %s (%zu line%s)\n", title, nr_lines,
		    nr_lines == 1 ? "" : "s");
	text_append(&report->body, "", "\n==== %s ====\n%s", title, escaped);
}

static void add_diagnosis(struct bug_report *report, worker_fn *run)
{
	struct diagnosis *diagnosis = diagnosis_new(run);
	char __autofree *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		xmalloc_failed(0);
	diagnosis_write_text(diagnosis, out);
	fclose(out);
	add_part(report, "sep -doctor", text, NULL);
	add_part(report, "the verbose log of its trial", diagnosis->facts.trial.log,
		 "the trial did not start.");
	diagnosis_free(diagnosis);
}

static int deliver(const struct bug_report *report, const char *name, struct error *err)
{
	char __autofree *text = concat("A bug report of sep " SEP_VERSION ". " PROMISE "\n\n",
				       report->contents, report->body, NULL);
	char __autofree *path = NULL;

	if (name && (!strcmp(name, "-") || !strcmp(name, "/dev/stdout"))) {
		fputs(text, stdout);
		return 0;
	}
	path = bug_file_save(name, text, err);
	if (!path)
		return -1;
	if (!log_is_quiet())
		printf("Wrote %s:\n%sIt is plain text: read it before you send it. " PROMISE "\n",
		       quoted(path), report->contents);
	return 0;
}

int bug_report_write(const char *name, worker_fn *run, struct error *err)
{
	struct bug_report report = {};
	int result;

	if (name && !*name)
		return error_set(err, STATUS_USAGE, "-out is empty. Give a path, or - for stdout.");
	process_hide_arguments();
	add_diagnosis(&report, run);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		char __autofree *text = parts[i].read(err);

		add_part(&report, parts[i].title, text, err->text);
	}
	result = deliver(&report, name, err);
	free(report.contents);
	free(report.body);
	return result;
}
