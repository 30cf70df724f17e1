// SPDX-License-Identifier: GPL-2.0
/* Turns the names in a filter's options into the rows that they choose. */
#include "profile/filter.h"

#include <fnmatch.h>
#include <sys/param.h>

#include "base/choices.h"
#include "base/text.h"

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

static int refuse(struct matching *matching, const char *noun, const char *word,
		  struct choices *choices)
{
	char __autofree *list = choices_join(choices);

	return error_set(matching->err, STATUS_FAILED, "%s has no %s %s. It has %s.",
			 matching->origin, noun, quoted(word), list);
}

/* Leaves in *@chosen, of @count rows, only those that one of @words matches. */
static int choose(struct matching *matching, bool **chosen, size_t count,
		  const struct subject *subject, const char *const *words)
{
	struct choices choices = {};
	bool *matched;

	if (!words || !*words)
		return 0;
	matched = xcalloc(count, sizeof(*matched));
	for (; *words; words++) {
		bool found = false;

		for (size_t row = 0; row < count; row++) {
			if (subject->matches(matching->profile, row, *words))
				found = matched[row] = true;
		}
		if (found)
			continue;
		free(matched);
		for (size_t row = 0; row < count; row++)
			choices_add(&choices, subject->name(matching->profile, row));
		return refuse(matching, subject->noun, *words, &choices);
	}
	for (size_t row = 0; *chosen && row < count; row++)
		matched[row] &= (*chosen)[row];
	free(*chosen);
	*chosen = matched;
	return 0;
}

static int choose_rows(struct matching *matching, const struct filter_request *request)
{
	static const struct subject process = { "process", process_matches, process_name };
	static const struct subject thread = { "thread", thread_matches, thread_name };
	static const struct subject cgroup = { "cgroup", cgroup_matches, cgroup_name };
	static const struct subject module = { "module", object_matches, object_name };
	static const struct subject core = { "type of core", core_matches, profile_core };
	const char *const cgroups[] = { request->cgroup, NULL };
	const char *const cores[] = { request->core, NULL };
	size_t nr_threads = matching->profile->threads.count;
	struct filter *filter = matching->filter;

	if (request->cpus) {
		filter->cpus = xcalloc(TB7_MAX_CPU + 1, sizeof(*filter->cpus));
		for_each_cpu(cpu, request->cpus)
			filter->cpus[cpu] = true;
	}
	return choose(matching, &filter->threads, nr_threads, &process, request->processes) ?:
	       choose(matching, &filter->threads, nr_threads, &thread, request->threads) ?:
	       choose(matching, &filter->threads, nr_threads, &cgroup, cgroups) ?:
	       choose(matching, &filter->objects, matching->profile->objects.count, &module,
		      request->modules) ?:
	       choose(matching, &filter->cpus, TB7_MAX_CPU + 1, &core, cores);
}

/* Tries the whole name, then the name without modifiers, then a pattern that fits only one. */
static int find_event(const struct profile *profile, const char *word)
{
	int found = -1;

	for (int whole = 1; whole >= 0; whole--) {
		for (size_t i = 0; i < profile->events.count; i++) {
			const char *name = profile->events.items[i].name;
			size_t length = whole ? strlen(name) : strcspn(name, ":");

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
	return found;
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
	    (request->event && choose_event(&matching, request->event))) {
		filter_free(matching.filter);
		return -1;
	}
	profile->filter = matching.filter;
	filter_trim_lifetimes(profile);
	return 0;
}

void filter_free(struct filter *filter)
{
	if (!filter)
		return;
	free(filter->threads);
	free(filter->objects);
	free(filter->cpus);
	free(filter->spans.items);
	free(filter);
}
