// SPDX-License-Identifier: GPL-2.0
/* sep -status */
#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "format/json.h"
#include "source/pmu_users.h"
#include "sys/procfs.h"
#include "sys/sepdrv.h"

#define TIME_SIZE 40

static const char *verdict(const struct pmu_users *pmu_users)
{
	const char *word = pmu_users->unseen.count ? "unknown" : "free";

	if (pmu_users_first(pmu_users, PMU_USER_NO_PMU))
		return "absent";
	array_for_each(user, &pmu_users->list) {
		if (!pmu_user_blocks(user))
			continue;
		if (user->certain)
			return "busy";
		word = "unknown";
	}
	return word;
}

/* When the collection began, or else its process. */
static const char *format_since(char text[TIME_SIZE], const struct pmu_user *user,
				const struct process_info *process)
{
	time_t time = user->collection.since ? (time_t)user->collection.since : process->started;
	struct tm local;

	strftime(text, TIME_SIZE, "%FT%T%z", localtime_r(&time, &local));
	return text;
}

static bool describe_process(const struct pmu_user *user, struct process_info *process)
{
	return user->pid && process_describe(user->pid, process);
}

static void write_user(const struct pmu_user *user, FILE *out)
{
	char __autofree *what = pmu_user_describe(user);
	char __autofree *remedy = pmu_user_remedy(user);
	struct process_info process;
	char since[TIME_SIZE];

	fprintf(out, "\n%s: %s\n", user->certain ? "certain" : "suspect", what);
	if (describe_process(user, &process)) {
		fprintf(out, "  since      %s%s\n", format_since(since, user, &process),
			user->collection.phase == SEP_PHASE_STOPPED ? " (paused)" : "");
		for (unsigned int i = 0; i < process.nr_parents; i++)
			fprintf(out, "%s%s (%d)%s", i ? " < " : "  parents    ",
				quoted(process.parents[i].comm), process.parents[i].pid,
				i + 1 == process.nr_parents ? "\n" : "");
		if (*process.unit)
			fprintf(out, "  unit       %s\n", quoted(process.unit));
		if (*process.container)
			fprintf(out, "  container  %s\n", quoted(process.container));
	}
	fprintf(out, "  %s\n", remedy);
}

/* @driver is NULL if it cannot be used, for the reason @why_not. */
static void write_text(const struct pmu_users *pmu_users, const struct sep_info *driver,
		       const char *why_not, FILE *out)
{
	if (driver)
		fprintf(out, "Driver: version %s\n", quoted(driver->version));
	else
		fprintf(out, "Driver: %s\n", why_not);
	fprintf(out, "PMU: %s\n", verdict(pmu_users));
	array_for_each(user, &pmu_users->list)
		write_user(user, out);
	for (size_t i = 0; i < pmu_users->unseen.count; i++)
		fprintf(out, "%snot seen: %s\n", i ? "" : "\n", pmu_users->unseen.items[i]);
}

static void add_process(json_t *object, const struct pmu_user *user)
{
	struct process_info process;
	char since[TIME_SIZE];
	json_t *parents;

	json_object_set_new(object, "pid", user->pid ? json_integer(user->pid) : json_null());
	if (!describe_process(user, &process))
		return;
	parents = json_array();
	for (unsigned int i = 0; i < process.nr_parents; i++)
		json_append(parents, "{s:i,s:o}", "pid", process.parents[i].pid,
			    "comm", json_of_text(process.parents[i].comm));
	json_object_update_new(object, json_pack("{s:o,s:o,s:o,s:b,s:o,s:o,s:o,s:s}",
						 "uid", json_of_count(process.uid),
						 "user", json_of_text(user_name(process.uid)),
						 "command", json_of_text(process.command),
						 "stopped", process.stopped,
						 "parents", parents,
						 "unit", json_of_optional(process.unit),
						 "container", json_of_optional(process.container),
						 "since", format_since(since, user, &process)));
}

static json_t *json_of_details(const struct pmu_user *user)
{
	const struct sep_counter_info *counter = &user->counter;

	switch (user->kind) {
	case PMU_USER_COLLECTION:
		return json_pack("{ss so}", "engine", pmu_user_engine(user), "events",
				 json_of_text(user->collection.label));
	case PMU_USER_COUNTER:
		return json_pack("{so so so}", "cpu", json_of_count(counter->cpu), "register",
				 json_sprintf("%#x", counter->reg), "value",
				 json_sprintf("%#llx", counter->value));
	case PMU_USER_MODULE:
		return json_pack("{so}", "module", json_of_text(user->module));
	default:
		return json_object();
	}
}

static json_t *json_of_user(const struct pmu_user *user)
{
	char __autofree *what = pmu_user_describe(user);
	char __autofree *remedy = pmu_user_remedy(user);
	json_t *object = json_pack("{s:s,s:b,s:o,s:o}", "kind", pmu_user_kind_name(user->kind),
				   "certain", user->certain, "text", json_of_text(what),
				   "remedy", json_of_text(remedy));

	if (pmu_user_has_process(user))
		add_process(object, user);
	json_object_update_new(object, json_of_details(user));
	return object;
}

static void write_json(const struct pmu_users *pmu_users, const struct sep_info *driver,
		       const char *why_not, FILE *out)
{
	json_t *list = json_array(), *unseen = json_array();
	json_t *state = json_pack("{s:b,s:o,s:o}", "usable", !!driver,
				  "version", json_of_optional(driver ? driver->version : ""),
				  "reason", json_of_optional(driver ? "" : why_not));

	array_for_each(user, &pmu_users->list)
		json_array_append_new(list, json_of_user(user));
	array_for_each(text, &pmu_users->unseen)
		json_array_append_new(unseen, json_of_text(*text));
	json_print(json_pack("{s:o,s:s,s:o,s:o}", "driver", state, "pmu", verdict(pmu_users),
			     "holders", list, "unseen", unseen), 2, out);
	fputc('\n', out);
}

int command_status(const struct options *options, struct error *err)
{
	const char *format = options->values[OPT_FORMAT] ?: "text";
	struct pmu_users pmu_users;
	bool json = !strcasecmp(format, "json");
	struct sep_info info;
	int device;

	if (!json && strcasecmp(format, "text") != 0)
		return error_set(err, STATUS_USAGE,
				 "unknown format %s. -status takes text or json.", quoted(format));
	device = sepdrv_open(&info, err);
	pmu_users_find(&pmu_users, device);
	if (device >= 0)
		close(device);
	(json ? write_json : write_text)(&pmu_users, device < 0 ? NULL : &info, err->text, stdout);
	pmu_users_free(&pmu_users);
	return 0;
}
