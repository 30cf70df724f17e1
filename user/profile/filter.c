// SPDX-License-Identifier: GPL-2.0
/* Turns the names in a filter's options into the rows that they choose. */
#include "profile/filter.h"

#include <fnmatch.h>
#include <sys/param.h>

#include "base/choices.h"
#include "base/text.h"
#include "events/modifiers.h"
#include "profile/functions.h"
#include "profile/ranks.h"
#include "profile/stack.h"
#include "profile/tasks.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

struct matching {
	struct profile *profile;
	struct filter *filter;
	const char *origin;
	struct error *err;
};

/* A kind of row that can be chosen by name. */
struct subject {
	const char *noun;
	bool (*matches)(const struct profile *profile, size_t row, const char *word);
	const char *(*name)(const struct profile *profile, size_t row);
};

static bool is_number(const char *word, uint64_t number)
{
	uint64_t value;

	return parse_u64(word, &value) && value == number;
}

static const char *process_name(const struct profile *profile, size_t thread)
{
	return profile->processes.items[profile->threads.items[thread].process].name;
}

static bool process_matches(const struct profile *profile, size_t thread, const char *word)
{
	uint32_t process = profile->threads.items[thread].process;

	return process && (is_number(word, profile->processes.items[process].pid) ||
			   name_matches(word, process_name(profile, thread)));
}

static const char *thread_name(const struct profile *profile, size_t thread)
{
	return profile->threads.items[profile->threads.items[thread].first].last_name;
}

static bool thread_matches(const struct profile *profile, size_t thread, const char *word)
{
	return thread && (is_number(word, profile->threads.items[thread].tid) ||
			  name_matches(word, profile->threads.items[thread].name) ||
			  name_matches(word, thread_name(profile, thread)));
}

static const char *cgroup_name(const struct profile *profile, size_t thread)
{
	return profile->threads.items[thread].cgroup;
}

static bool cgroup_matches(const struct profile *profile, size_t thread, const char *word)
{
	const char *path = cgroup_name(profile, thread);
	size_t length;

	if (!path[0] || !word[0])
		return false;
	if (!strncmp(word, CGROUP_ROOT, strlen(CGROUP_ROOT)))
		word += strlen(CGROUP_ROOT);
	word += strspn(word, "/");
	path += strspn(path, "/");
	for (length = strlen(word); length && word[length - 1] == '/';)
		length--;
	return !length || (!strncmp(path, word, length) && (!path[length] || path[length] == '/'));
}

static const char *job_name(const struct profile *profile, size_t thread)
{
	return profile_process_of(profile, thread)->job;
}

static bool job_matches(const struct profile *profile, size_t thread, const char *word)
{
	return job_name(profile, thread)[0] && name_matches(word, job_name(profile, thread));
}

static const char *object_name(const struct profile *profile, size_t object)
{
	return object ? profile->objects.items[object].name : "";
}

static bool object_matches(const struct profile *profile, size_t object, const char *word)
{
	const struct profile_object *item = &profile->objects.items[object];
	size_t length = strlen(word);

	/* Accept "kernel" for "[kernel]": brackets need quoting in a shell. */
	if (item->name[0] == '[' && !strncmp(item->name + 1, word, length) &&
	    !strcmp(item->name + 1 + length, "]"))
		return true;
	return name_matches(word, item->name) || name_matches(word, item->path) ||
	       (item->is_script && name_matches(word, lbasename(item->name)));
}

static bool core_matches(const struct profile *profile, size_t cpu, const char *word)
{
	const char *core = profile_core(profile, cpu);

	return core[0] && (!strcasecmp(core, word) ||
			   (!strncmp(core, "cpu_", 4) && !strcasecmp(core + 4, word)));
}

static bool cpu_matches(const struct profile *profile, size_t cpu, const char *word)
{
	(void)profile;
	/* VTune writes cpu_3. */
	return is_number(word + (strncasecmp(word, "cpu_", 4) ? 0 : 4), cpu);
}

static const char *file_name(const struct profile *profile, size_t location)
{
	return lbasename(stack_leaf_line(profile, (uint32_t)location)->file);
}

static bool file_matches(const struct profile *profile, size_t location, const char *word)
{
	const char *path = stack_leaf_line(profile, (uint32_t)location)->file;

	return path[0] && (name_matches(word, path) || name_matches(word, lbasename(path)));
}

/* LINE or FILE:LINE */
static bool line_matches(const struct profile *profile, size_t location, const char *word)
{
	const char *colon = strrchr(word, ':');
	char __autofree *file = NULL;

	if (!is_number(colon ? colon + 1 : word,
		       stack_leaf_line(profile, (uint32_t)location)->number))
		return false;
	file = colon ? xstrndup(word, (size_t)(colon - word)) : xstrdup("*");
	return file_matches(profile, location, file);
}

static bool address_matches(const struct profile *profile, size_t location, const char *word)
{
	return location && is_number(word, profile->locations.items[location].offset);
}

static const struct subject subjects[NR_FIELDS] = {
	[FIELD_MODULE] = { "module", object_matches, object_name },
	[FIELD_FILE] = { "source file", file_matches, file_name },
	[FIELD_LINE] = { "source line", line_matches },
	[FIELD_ADDRESS] = { "address", address_matches },
	[FIELD_PROCESS] = { "process", process_matches, process_name },
	[FIELD_THREAD] = { "thread", thread_matches, thread_name },
	[FIELD_CGROUP] = { "cgroup", cgroup_matches, cgroup_name },
	[FIELD_JOB] = { "job", job_matches, job_name },
	[FIELD_CPU] = { "CPU", cpu_matches },
	[FIELD_CORE] = { "type of core", core_matches, profile_core },
};

static int refuse(struct matching *matching, const char *noun, const char *word,
		  struct choices *choices)
{
	char __autofree *list = choices_join(choices);

	return error_set(matching->err, STATUS_FAILED, "%s has no %s %s. It has %s.",
			 matching->origin, noun, quoted(word), list);
}

/* Where the filter has the rows that @field is a property of, and their *@count. */
static bool **rows_of(const struct matching *matching, enum field field, size_t *count)
{
	const struct profile *profile = matching->profile;

	switch (field) {
	case FIELD_FUNCTION:
		*count = profile->functions.count;
		return &matching->filter->functions;
	case FIELD_MODULE:
		*count = profile->objects.count;
		return &matching->filter->objects;
	case FIELD_FILE ... FIELD_ADDRESS:
		*count = profile->locations.count;
		return &matching->filter->locations;
	case FIELD_PROCESS ... FIELD_JOB:
		*count = profile->threads.count;
		return &matching->filter->threads;
	default:
		*count = TB7_MAX_CPU + 1;
		return &matching->filter->cpus;
	}
}

static int refuse_row(struct matching *matching, enum field field, size_t count, const char *word)
{
	const struct subject *subject = &subjects[field];
	struct choices choices = {};

	if (field == FIELD_FUNCTION)
		return refuse_function(matching->profile, word, matching->err);
	if (field == FIELD_RANK)
		return ranks_refuse(matching->profile, word, matching->origin, matching->err);
	if (!subject->name)
		return error_set(matching->err, STATUS_FAILED,
				 "%s has no %s %s. 'sep -report hotspots -group-by %s' lists them.",
				 matching->origin, subject->noun, quoted(word),
				 ((const char *const *)field_names.rows)[field]);
	for (size_t row = 0; row < count; row++)
		choices_add(&choices, subject->name(matching->profile, row));
	return refuse(matching, subject->noun, word, &choices);
}

static bool find_rows(struct profile *profile, enum field field, const char *word, bool *matched,
		      size_t count)
{
	bool found = false;

	if (field == FIELD_FUNCTION)
		return find_functions(profile, word, matched);
	if (field == FIELD_RANK)
		return ranks_find_threads(profile, word, matched);
	for (size_t row = 0; row < count; row++) {
		if (subjects[field].matches(profile, row, word))
			found = matched[row] = true;
	}
	return found;
}

/* Leaves in the filter only the rows whose @field one of @words matches, or if @negated, none. */
static int choose(struct matching *matching, enum field field, const char *const *words,
		  bool negated)
{
	size_t count;
	bool **chosen = rows_of(matching, field, &count), *matched;

	if (!words || !*words)
		return 0;
	matched = xcalloc(count, sizeof(*matched));
	for (; *words; words++) {
		if (find_rows(matching->profile, field, *words, matched, count) || negated)
			continue;
		free(matched);
		return refuse_row(matching, field, count, *words);
	}
	for (size_t row = 0; row < count; row++)
		matched[row] = matched[row] != negated && (!*chosen || (*chosen)[row]);
	free(*chosen);
	*chosen = matched;
	return 0;
}

static int apply_conditions(struct matching *matching, const struct filter_request *request,
			    enum field field, bool negated)
{
	const char __autofree **words = xcalloc(request->nr_conditions + 1, sizeof(*words));
	size_t count = 0;

	for (size_t i = 0; i < request->nr_conditions; i++)
		if (request->conditions[i].field == field &&
		    request->conditions[i].negated == negated)
			words[count++] = request->conditions[i].name;
	return choose(matching, field, words, negated);
}

static int choose_rows(struct matching *matching, const struct filter_request *request)
{
	const char *const *const words[NR_FIELDS] = {
		[FIELD_MODULE] = request->modules,
		[FIELD_PROCESS] = request->processes,
		[FIELD_THREAD] = request->threads,
		[FIELD_RANK] = request->ranks,
		[FIELD_CGROUP] = (const char *const[]){ request->cgroup, NULL },
		[FIELD_CORE] = (const char *const[]){ request->core, NULL },
	};
	struct filter *filter = matching->filter;

	if (request->cpus) {
		filter->cpus = xcalloc(TB7_MAX_CPU + 1, sizeof(*filter->cpus));
		for_each_cpu(cpu, request->cpus)
			filter->cpus[cpu] = true;
	}
	for (enum field field = 0; field < NR_FIELDS; field++)
		if (choose(matching, field, words[field], false) ||
		    apply_conditions(matching, request, field, false) ||
		    apply_conditions(matching, request, field, true))
			return -1;
	return 0;
}

static int choose_tasks(struct matching *matching, const char *const *words)
{
	const struct profile *profile = matching->profile;
	struct filter *filter = matching->filter;

	if (!words || !*words)
		return 0;
	filter->named_tasks = xcalloc(profile->tasks.count, sizeof(bool));
	filter->tasks = xcalloc(profile->tasks.count, sizeof(bool));
	for (; *words; words++)
		if (tasks_find(profile, *words, filter->named_tasks, matching->origin,
			       matching->err))
			return -1;
	for (size_t row = 1; row < profile->tasks.count; row++)
		filter->tasks[row] = filter->named_tasks[row] ||
				     filter->tasks[profile->tasks.items[row].outer];
	return 0;
}

/* The event that -ec would make of @word, which can be an alias or have modifiers. */
static int find_as_collected(const struct profile *profile, const char *word)
{
	struct event_list __autofree *list = xcalloc(1, sizeof(*list));
	const struct event *wanted = list->events;
	struct error ignored;

	if (events_parse(list, word, &ignored) || list->count != 1)
		return -1;
	array_for_each(event, &profile->events)
		if (!strcmp(event->name, wanted->name) &&
		    (!strchr(word, ':') || !((event->flags ^ wanted->spec.flags) & BOTH_MODES)))
			return (int)(event - profile->events.items);
	return -1;
}

/* Tries the whole name, then the name without modifiers, then a pattern that fits only one. */
static int find_event(const struct profile *profile, const char *word)
{
	int found = -1;

	for (int whole = 1; whole >= 0; whole--) {
		for (size_t i = 0; i < profile->events.count; i++) {
			const char *name = profile->events.items[i].name;
			size_t length = whole ? strlen(name) :
						event_name_length(&profile->events.items[i]);

			if (length == strlen(word) && !strncasecmp(name, word, length))
				return (int)i;
		}
	}
	for (size_t i = 0; i < profile->events.count; i++) {
		if (fnmatch(word, profile->events.items[i].name, FNM_CASEFOLD))
			continue;
		if (found >= 0)
			return -1;
		found = (int)i;
	}
	return found >= 0 ? found : find_as_collected(profile, word);
}

static int choose_event(struct matching *matching, const char *word)
{
	struct profile *profile = matching->profile;
	int found = find_event(profile, word);
	struct choices choices = {};

	if (found >= 0) {
		profile->main_event = (uint32_t)found;
		profile->event_chosen = true;
		return 0;
	}
	array_for_each(event, &profile->events)
		choices_add(&choices, event->name);
	return refuse(matching, strpbrk(word, "*?") ? "single event like" : "event", word,
		      &choices);
}

static int choose_reasons(struct matching *matching, const struct filter_request *request)
{
	struct profile *profile = matching->profile;
	uint32_t event = 0;

	while (event < profile->events.count &&
	       profile->events.items[event].kind != SEP_EVENT_SWITCH)
		event++;
	if (event == profile->events.count)
		return error_set(matching->err, STATUS_FAILED,
				 "%s has no waits for -reason to choose from. Collect with '-atype threading'.",
				 matching->origin);
	if (request->event && profile->main_event != event)
		return error_set(matching->err, STATUS_USAGE,
				 "-reason chooses waits, and -event %s leaves them out. Give one of the two.",
				 quoted(request->event));
	matching->filter->reasons = request->reasons;
	if (request->keeps_events && !request->event)
		return 0;
	profile->main_event = event;
	profile->event_chosen = true;
	matching->filter->classifier = wait_classifier_new(profile);
	return 0;
}

static void add_span(struct filter *filter, struct filter_span span, struct filter_span within)
{
	span = (struct filter_span){ MAX(span.start, within.start), MIN(span.end, within.end) };
	if (span.start >= span.end)
		return;
	if (filter->spans.count && filter->spans.items[filter->spans.count - 1].end == span.start)
		filter->spans.items[filter->spans.count - 1].end = span.end;
	else
		*array_push(&filter->spans) = span;
}

static int choose_marks(struct matching *matching, const char *word, struct filter_span within)
{
	const struct profile *profile = matching->profile;
	struct choices choices = {};
	bool found = false;

	__autofree ARRAY(struct tb7_marker) marks = {};

	array_for_each(marker, &profile->markers) {
		if (marker->kind == TB7_MARKER_MARK)
			*array_push(&marks) = *marker;
	}
	array_sort(marks.items, marks.count, sizeof(*marks.items), compare_markers);
	for (size_t i = 0; i < marks.count; i++) {
		uint64_t end = i + 1 < marks.count ? marks.items[i + 1].time : UINT64_MAX;

		if (!name_matches(word, marks.items[i].text))
			continue;
		add_span(matching->filter, (struct filter_span){ marks.items[i].time, end },
			 within);
		found = true;
	}
	for (size_t i = 0; !found && i < marks.count; i++)
		choices_add(&choices, marks.items[i].text);
	return found ? 0 : refuse(matching, "mark", word, &choices);
}

static int choose_time(struct matching *matching, const struct filter_request *request)
{
	/* Rounded as in profile_seconds(), so that a time from a report can be given here. */
	uint64_t start = matching->profile->run.start_time / 1000 * 1000;
	struct filter_span within = {
		request->from ? start + request->from : 0,
		request->to ? start + request->to : UINT64_MAX,
	};

	matching->filter->by_time = request->from || request->to || request->mark;
	if (request->mark)
		return choose_marks(matching, request->mark, within);
	add_span(matching->filter, within, within);
	return 0;
}

int filter_set(struct profile *profile, const struct filter_request *request, const char *origin,
	       struct error *err)
{
	struct matching matching = { profile, xcalloc(1, sizeof(struct filter)), origin, err };

	matching.filter->text = "";
	if (choose_rows(&matching, request) || choose_time(&matching, request) ||
	    choose_tasks(&matching, request->tasks) ||
	    stack_filter_new(&matching.filter->stacks, profile, &request->stacks, origin, err) ||
	    (request->event && choose_event(&matching, request->event)) ||
	    (request->reasons && choose_reasons(&matching, request))) {
		filter_free(matching.filter);
		return -1;
	}
	profile->filter = matching.filter;
	filter_trim_lifetimes(profile);
	return 0;
}
