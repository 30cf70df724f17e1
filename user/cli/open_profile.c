// SPDX-License-Identifier: GPL-2.0
#include "cli/open_profile.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/conditions.h"
#include "cli/open_input.h"
#include "cli/open_several.h"
#include "collect/result/file.h"
#include "collect/result/path.h"
#include "import/import.h"
#include "profile/filter.h"
#include "profile/script_view.h"
#include "report/kinds.h"
#include "symbols/search_dirs.h"
#include "sys/paths.h"

#define MOST_FUNCTIONS 256

static const enum option filters[] = {
	OPT_PROCESS, OPT_THREAD, OPT_MODULE, OPT_CGROUP, OPT_CPU, OPT_CORE, OPT_EVENT, OPT_FROM,
	OPT_TO, CMD_MARK, OPT_TASK, OPT_RANK, OPT_FILTER, OPT_FOCUS, OPT_IGNORE, OPT_REASON,
};

/* NULL for an export. */
static const struct report_kind *kind_of(const struct options *options)
{
	struct error ignored;

	if (options->command != CMD_REPORT)
		return NULL;
	return report_find_kind(options->values[CMD_REPORT], &ignored);
}

struct stack_request reading_stack_request(const struct options *options)
{
	const struct report_kind *kind = kind_of(options);

	return (struct stack_request){
		options->lists[OPT_FOCUS].items, options->lists[OPT_IGNORE].items,
		.may_lack = kind && kind->flags & REPORT_PAIR,
	};
}

static int parse_time(const struct options *options, enum option id, uint64_t *ns,
		      struct error *err)
{
	if (!options->values[id] || parse_seconds(options->values[id], ns))
		return 0;
	return error_set(err, STATUS_USAGE,
			 "-%s %s is not a time. Give seconds from the start of the collection, such as 1.5.",
			 options->names[id], quoted(options->values[id]));
}

static int parse_filter(const struct options *options, struct filter_request *request,
			struct cpumask *cpus, struct error *err)
{
	const struct report_kind *kind = kind_of(options);

	*request = (struct filter_request){
		.processes = options->lists[OPT_PROCESS].items,
		.threads = options->lists[OPT_THREAD].items,
		.modules = options->lists[OPT_MODULE].items,
		.tasks = options->lists[OPT_TASK].items,
		.ranks = options->lists[OPT_RANK].items,
		.core = options->values[OPT_CORE],
		.event = options->values[OPT_EVENT],
		.cgroup = options->values[OPT_CGROUP],
		.mark = options->values[CMD_MARK],
		.cpus = options->values[OPT_CPU] ? cpus : NULL,
		.stacks = reading_stack_request(options),
		.keeps_events = kind &&
				(kind->flags & REPORT_NO_EVENT || kind->write == summary_write),
	};
	if (reasons_parse(options->lists[OPT_REASON].items, &request->reasons, err))
		return -1;
	if (options->lists[OPT_FOCUS].count + options->lists[OPT_IGNORE].count > MOST_FUNCTIONS)
		return error_set(err, STATUS_USAGE,
				 "-focus and -ignore are given more than %d times. Use a pattern, as in 'ns::*'.",
				 MOST_FUNCTIONS);
	if (options->names[CMD_MARK] && !request->mark)
		return error_set(err, STATUS_USAGE,
				 "-mark needs the text of a mark here. 'sep -report summary' lists them.");
	if (request->cpus && !cpumask_parse(cpus, options->values[OPT_CPU]))
		return error_set(err, STATUS_USAGE,
				 "-cpu %s is not a list of CPUs. Give numbers and ranges, such as 0-3,8.",
				 quoted(options->values[OPT_CPU]));
	if (parse_time(options, OPT_FROM, &request->from, err) ||
	    parse_time(options, OPT_TO, &request->to, err))
		return -1;
	if (options->values[OPT_TO] && request->to <= request->from)
		return error_set(err, STATUS_USAGE, "-to %s leaves no time. Give a later one%s.",
				 quoted(options->values[OPT_TO]),
				 request->from ? " than -from" : "");
	return 0;
}

static int check_source_dirs(const struct options *options, struct error *err)
{
	for (size_t i = 0; i < options->lists[OPT_SOURCE_DIR].count; i++) {
		const char *dir = options->lists[OPT_SOURCE_DIR].items[i];
		int fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);

		if (fd < 0)
			return error_set(err, STATUS_USAGE,
					 "cannot use -source-dir %s: %s. Name a folder that has the sources.",
					 quoted(dir), strerror(errno));
		close(fd);
	}
	return 0;
}

/* To be freed; NULL if there are none. */
static char *filters_as_typed(const struct options *options)
{
	char *text = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		const char *const one[] = { options->values[filters[i]], NULL };

		for (const char *const *word = options->lists[filters[i]].items ?: one; *word;
		     word++)
			text_append(&text, " ", "-%s %s", options->names[filters[i]], *word);
	}
	return text;
}

char *reading_find_path(const char *name)
{
	char __autofree *file = NULL, *in_folder = NULL;

	if (!name)
		return result_file_newest();
	file = result_file_path(name);
	/* "-o perf.data" writes perf.data.tb7, perhaps beside a file of perf's own. */
	if (!strcmp(name, "-") || (perfdata_is_at(name) && !path_is_newer(file, name)))
		return xstrdup(name);
	if (!access(file, F_OK))
		return xstrdup(file);
	in_folder = concat(name, "/" RESULT_FILE, NULL);
	return xstrdup(name[0] && !access(in_folder, F_OK) ? in_folder : name);
}

static int open_profile(struct reading *reading, const struct options *options, struct error *err)
{
	reading->profile = profile_open_with(reading->fd, reading->path,
					     options->lists[OPT_SEARCH_DIR].items,
					     options->names[OPT_INLINE], err);
	if (!reading->profile)
		return -1;
	log_debug("read %s: %zu modules, %zu locations, %zu frames", reading->path,
		  reading->profile->modules.count, reading->profile->locations.count,
		  reading->profile->frames.count);
	profile_enable_progress(reading->profile);
	return 0;
}

/* Source lines can take longer to look up than all the samples take to read. */
static bool needs_only_names(const struct options *options)
{
	const struct report_kind *kind = kind_of(options);

	return kind && kind->flags & REPORT_NAMES_ONLY && !options->names[OPT_INLINE] &&
	       !options->names[OPT_GROUP_BY] && !options->names[OPT_FILTER];
}

/* Sets the path, and a descriptor in sep's own format. */
static int open_file(struct reading *reading, const struct options *options, const char *name,
		     struct error *err)
{
	const struct perfdata_request request = { options->lists[OPT_SEARCH_DIR].items,
						  needs_only_names(options) };
	int __autoclose original = -1;

	*reading = (struct reading){ .path = reading_find_path(name), .fd = -1 };
	if (!reading->path)
		return error_set(err, STATUS_FAILED,
				 "there is no .tb7 file or perf.data here. Name one, or make one with 'sep -start -d 3'.");
	reading->fd = input_open(reading->path, err);
	if (reading->fd >= 0 && perfdata_recognize(reading->fd)) {
		original = reading->fd;
		reading->fd = perfdata_convert(original, reading->path, request, err);
	}
	return reading->fd < 0 ? -1 : 0;
}

static int open_one(struct reading *reading, const struct options *options, const char *name,
		    struct error *err)
{
	return open_file(reading, options, name, err) ?: open_profile(reading, options, err);
}

static int open_part(const void *options, const char *name, char **path, struct error *err)
{
	struct reading part;

	open_file(&part, options, name, err);
	*path = part.path;
	return part.fd;
}

static int open_several(struct reading *reading, const struct options *options,
			const char *const *names, size_t count, struct error *err)
{
	const struct several several = {
		names, count, options->lists[OPT_SEARCH_DIR].items, open_part, options };

	reading->fd = several_merge(&several, &reading->path, err);
	return reading->fd < 0 ? -1 : open_profile(reading, options, err);
}

int reading_open(struct reading *reading, const struct options *options, const char *const *paths,
		 size_t count, struct error *err)
{
	struct filter_request request;
	struct conditions __autofree conditions = {};
	struct cpumask cpus;
	char __autofree *typed = filters_as_typed(options);

	*reading = (struct reading){ .fd = -1 };
	if (parse_filter(options, &request, &cpus, err) || check_source_dirs(options, err) ||
	    search_dirs_check(options->lists[OPT_SEARCH_DIR].items, err) ||
	    conditions_read(&conditions, options, err))
		return -1;
	request.conditions = conditions.items;
	request.nr_conditions = conditions.count;
	if (count > 1 ? open_several(reading, options, paths, count, err) :
			open_one(reading, options, count ? paths[0] : NULL, err))
		return -1;
	script_view_set(reading->profile, options->names[OPT_NATIVE]);
	if (!typed)
		return 0;
	if (filter_set(reading->profile, &request,
		       count > 1 ? "the merge of these files" : quoted(reading->path), err))
		return -1;
	reading->profile->filter->text = profile_keep(reading->profile, typed);
	return 0;
}

void reading_close(struct reading *reading)
{
	if (reading->profile)
		profile_free(reading->profile);
	if (reading->fd >= 0)
		close(reading->fd);
	free(reading->path);
	*reading = (struct reading){ .fd = -1 };
}
