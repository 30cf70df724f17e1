// SPDX-License-Identifier: GPL-2.0
/* What "sep -status" prints. */
#include "output/status.h"

#include "base/text.h"
#include "collect/process.h"
#include "output/json.h"

static const char *verdict(const struct holders *holders)
{
	const char *word = holders->unseen.count ? "unknown" : "free";

	if (holders_first(holders, HOLDER_NO_PMU))
		return "absent";
	for (size_t i = 0; i < holders->list.count; i++) {
		if (!holder_blocks(&holders->list.items[i]))
			continue;
		if (holders->list.items[i].certain)
			return "busy";
		word = "unknown";
	}
	return word;
}

static const char *since(const struct holder *holder, const struct process_facts *facts)
{
	time_t time = holder->collection.since ? (time_t)holder->collection.since : facts->started;
	static char text[40];
	struct tm local;

	strftime(text, sizeof(text), "%FT%T%z", localtime_r(&time, &local));
	return text;
}

static bool describe_process(const struct holder *holder, struct process_facts *facts)
{
	return holder->pid && process_describe(holder->pid, facts);
}

static void write_holder(const struct holder *holder, FILE *out)
{
	char *what = holder_describe(holder), *remedy = holder_remedy(holder);
	struct process_facts facts;

	fprintf(out, "\n%s: %s\n", holder->certain ? "certain" : "suspect", what);
	if (describe_process(holder, &facts)) {
		fprintf(out, "  since      %s%s\n", since(holder, &facts),
			holder->collection.phase == SEP_PHASE_STOPPED ? " (paused)" : "");
		for (unsigned int i = 0; i < facts.nr_parents; i++)
			fprintf(out, "%s%s (%d)%s", i ? " < " : "  parents    ",
				quoted(facts.parents[i].comm), facts.parents[i].pid,
				i + 1 == facts.nr_parents ? "\n" : "");
		if (*facts.unit)
			fprintf(out, "  unit       %s\n", quoted(facts.unit));
		if (*facts.container)
			fprintf(out, "  container  %s\n", quoted(facts.container));
	}
	fprintf(out, "  %s\n", remedy);
	free(what);
	free(remedy);
}

void status_write_text(const struct pmu_status *status, FILE *out)
{
	const struct holders *holders = status->holders;

	if (status->driver)
		fprintf(out, "Driver: version %s\n", quoted(status->driver->version));
	else
		fprintf(out, "Driver: %s\n", status->why_no_driver);
	fprintf(out, "PMU: %s\n", verdict(holders));
	for (size_t i = 0; i < holders->list.count; i++)
		write_holder(&holders->list.items[i], out);
	for (size_t i = 0; i < holders->unseen.count; i++)
		fprintf(out, "%snot seen: %s\n", i ? "" : "\n", holders->unseen.items[i]);
}

static void add_process(json_t *object, const struct holder *holder)
{
	struct process_facts facts;
	json_t *parents;

	json_object_set_new(object, "pid", holder->pid ? json_integer(holder->pid) : json_null());
	if (!describe_process(holder, &facts))
		return;
	parents = json_array();
	for (unsigned int i = 0; i < facts.nr_parents; i++)
		json_array_append_new(parents, json_pack("{si so}", "pid", facts.parents[i].pid, "comm",
							 json_of_text(facts.parents[i].comm)));
	json_object_update_new(object, json_pack("{s:o,s:o,s:o,s:b,s:o,s:o,s:o,s:s}",
						 "uid", json_of_count(facts.uid),
						 "user", json_of_text(user_name(facts.uid)),
						 "command", json_of_text(facts.command),
						 "stopped", facts.stopped,
						 "parents", parents,
						 "unit", json_of_optional(facts.unit),
						 "container", json_of_optional(facts.container),
						 "since", since(holder, &facts)));
}

static json_t *json_of_details(const struct holder *holder)
{
	const struct sep_counter_info *counter = &holder->counter;

	switch (holder->kind) {
	case HOLDER_COLLECTION:
		return json_pack("{ss so}", "engine", holder_engine(holder), "events",
				 json_of_text(holder->collection.label));
	case HOLDER_COUNTER:
		return json_pack("{so so so}", "cpu", json_of_count(counter->cpu), "register",
				 json_sprintf("%#x", counter->reg), "value",
				 json_sprintf("%#llx", counter->value));
	case HOLDER_MODULE:
		return json_pack("{so}", "module", json_of_text(holder->module));
	default:
		return json_object();
	}
}

static json_t *json_of_holder(const struct holder *holder)
{
	char *what = holder_describe(holder), *remedy = holder_remedy(holder);
	json_t *object = json_pack("{ss sb so so}", "kind", holder_kind_name(holder->kind), "certain",
				   holder->certain, "text", json_of_text(what), "remedy",
				   json_of_text(remedy));

	if (holder_has_process(holder))
		add_process(object, holder);
	json_object_update_new(object, json_of_details(holder));
	free(what);
	free(remedy);
	return object;
}

void status_write_json(const struct pmu_status *status, FILE *out)
{
	const struct holders *holders = status->holders;
	json_t *list = json_array(), *unseen = json_array();
	const char *version = status->driver ? status->driver->version : "";
	const char *reason = status->driver ? "" : status->why_no_driver;
	json_t *driver = json_pack("{s:b,s:o,s:o}", "usable", !!status->driver,
				   "version", json_of_optional(version),
				   "reason", json_of_optional(reason));

	for (size_t i = 0; i < holders->list.count; i++)
		json_array_append_new(list, json_of_holder(&holders->list.items[i]));
	for (size_t i = 0; i < holders->unseen.count; i++)
		json_array_append_new(unseen, json_of_text(holders->unseen.items[i]));
	json_print(json_pack("{s:o,s:s,s:o,s:o}", "driver", driver, "pmu", verdict(holders),
			     "holders", list, "unseen", unseen), 2, out);
	fputc('\n', out);
}
