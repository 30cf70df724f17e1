// SPDX-License-Identifier: GPL-2.0
#include "source/select.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "source/engine.h"
#include "sys/sepdrv.h"

#define RETRY_US	200000
/* Successive samples then cross a timer tick of the same period in about 62 steps. */
#define DETUNING_PPM	16180
#define TOO_MANY_EVENTS \
	"the driver takes too few events for more. The driverless engine takes them all."

static const struct engine engines[] = {
	[ENGINE_AUTO] = { .name = "auto" },
	[SEP_ENGINE_DIRECT] = { "direct", CAN_PMU, SEP_ENGINE_DIRECT,
				sepdrv_engine_probe, sepdrv_engine_open },
	[SEP_ENGINE_SHARED] = { "shared", CAN_PMU | CAN_PERF_ATTRS, SEP_ENGINE_SHARED,
				sepdrv_engine_probe, sepdrv_engine_open },
	[SEP_ENGINE_TIMER] = { "timer", 0, SEP_ENGINE_TIMER,
			       sepdrv_engine_probe, sepdrv_engine_open },
	[ENGINE_DRIVERLESS] = { "driverless",
				CAN_PMU | CAN_FALL_BACK | CAN_PERF_ATTRS | CAN_ANY_THREAD |
				CAN_GROUPS | CAN_LBR_STACKS | CAN_COUNT_TARGET | CAN_SOFTWARE |
				CAN_MANY_EVENTS,
				0, perf_engine_probe, perf_engine_open },
	{}
};

const struct keywords engine_names = KEYWORDS_OF("engine", engines);

/* What "auto" could do with the driverless engine instead; nothing if an engine was named. */
static struct perf_rights alternative_rights(struct selection *sel)
{
	const struct engine *perf = &engines[ENGINE_DRIVERLESS];
	struct error ignored;

	if (sel->request->engine != ENGINE_AUTO || perf->probe(perf, sel, &ignored))
		return (struct perf_rights){};
	return sel->rights;
}

/* For :P. Where perf cannot be asked, the usual level is taken to work. */
static void lower_precision(struct selection *sel, struct sep_event *spec, long max_precise)
{
	const struct engine *perf = &engines[ENGINE_DRIVERLESS];
	struct error ignored;

	if (perf->probe(perf, sel, &ignored))
		spec->precise = MIN(spec->precise, MIN(max_precise, EVENT_PRECISE));
	for (; sel->has_rights && spec->precise; spec->precise--) {
		struct perf_event_attr attr = perf_attr(spec, &sel->rights);

		if (perf_opens(&attr, 0, -1) || errno == ENODATA)
			break;
	}
	if (!spec->precise)
		spec->flags &= ~SEP_EVENT_MEMORY;
}

static void drop_optional_software(struct event_list *list)
{
	for (unsigned int i = list->count; i--;)
		if (list->events[i].optional && event_is_software(&list->events[i].spec))
			events_remove(list, i);
}

/* Whether a bare -count is the driver's: it was named, or perf may not count the whole system. */
static bool driver_counts(struct selection *sel)
{
	const struct request *request = sel->request;

	if (!request->counting || sel->targets->count || request->cgroup)
		return false;
	if (request->engine != ENGINE_AUTO)
		return engines[request->engine].driver_engine;
	return sel->device >= 0 && !alternative_rights(sel).all_tasks;
}

/* Asks for no more precision than the PMU has, and sets the periods. */
static void plan_events(struct selection *sel)
{
	const struct request *request = sel->request;
	unsigned int khz = sel->nominal_khz;
	long max_precise = platform_capability("max_precise", 0);

	sel->hardware = request->events;
	sel->clock = request->fallback;
	if (driver_counts(sel)) {
		drop_optional_software(&sel->hardware);
		drop_optional_software(&sel->clock);
	}
	events_set_periods(&sel->hardware, request->frequency, khz);
	events_set_periods(&sel->clock, request->frequency, khz);
	for (unsigned int i = 0; i < sel->hardware.count; i++) {
		struct event *event = &sel->hardware.events[i];
		/* A precise period cannot be varied, so it is put out of step with timers. */
		bool detune = event->from_frequency && !(event->spec.flags & SEP_EVENT_NO_JITTER);
		struct sep_event *spec;

		event_for_each_encoding(spec, event) {
			if (max_precise > 0 && spec->precise > max_precise)
				spec->precise = (uint8_t)max_precise;
			if (event->most_precise)
				lower_precision(sel, spec, max_precise);
			if (detune && spec->precise)
				spec->period += spec->period * DETUNING_PPM / 1000000;
		}
	}
}

/* The driver has one clock, and no other event without a PMU. */
static int check_software(const struct event_list *list, struct error *err)
{
	unsigned int nr_clocks = 0;

	for (unsigned int i = 0; i < list->count; i++) {
		const struct event *event = &list->events[i];

		nr_clocks += event->spec.kind == SEP_EVENT_CLOCK;
		if (event_is_software(&event->spec) || nr_clocks > 1)
			return error_set(err, STATUS_FAILED, "only perf's system call has %s%s.",
					 quoted(event->name),
					 nr_clocks > 1 ? " beside the other clock" : "");
	}
	return 0;
}

static int fit_driver(struct selection *sel, struct error *err)
{
	while (events_count_encodings(&sel->hardware) > SEP_MAX_EVENTS)
		if (!selection_trim_tree(sel, TOO_MANY_EVENTS))
			return error_set(err, STATUS_FAILED, "the driver takes at most %d events%s.",
					 SEP_MAX_EVENTS, processor_get()->nr_cores > 1 ?
					 ", counting one for each type of core" : "");
	return 0;
}

/* Whether perf is worth its limits for the top-down tree: it has groups, and takes every level. */
static bool tree_needs_perf(struct selection *sel)
{
	if (!tma_events_depth(&sel->hardware) || !platform_has_pmu())
		return false;
	return alternative_rights(sel).all_tasks ||
	       (sel->has_rights && sel->request->engine == ENGINE_AUTO && sel->targets->count &&
		events_count_encodings(&sel->hardware) > SEP_MAX_EVENTS);
}

/*
 * Fails, with the reason, if the request needs an ability that @engine lacks. The driver can do
 * without a load's source and without its probes, so those count only if perf would give them.
 */
static int check_request(struct selection *sel, const struct engine *engine, struct error *err)
{
	const uint64_t probes = SEP_FEATURE_TARGETS | SEP_FEATURE_MAPS;
	uint64_t lacks_features = engine->driver_engine && sel->info.abi ? ~sel->info.features : 0;
	const struct request *request = sel->request;
	unsigned int lacks = ~engine->abilities;

	for (unsigned int i = 0; i < request->events.count; i++) {
		const struct event *event = &request->events.events[i];

		if (lacks & CAN_ANY_THREAD && event->spec.kind == SEP_EVENT_RAW &&
		    event->spec.config & SELECT_ANY)
			return error_set(err, STATUS_FAILED,
					 "%s counts for both threads of a core, which only perf's system call offers.",
					 quoted(event->name));
		if (lacks & CAN_GROUPS && platform_needs_load_leader(&event->spec) &&
		    alternative_rights(sel).all_tasks)
			return error_set(err, STATUS_FAILED,
					 "on this CPU only perf's system call gives the source of a load.");
	}
	if (lacks & CAN_GROUPS && tree_needs_perf(sel))
		return error_set(err, STATUS_FAILED,
				 "only perf's system call takes the top-down events in groups.");
	if (lacks & CAN_LBR_STACKS && request->stacks == STACKS_LBR)
		return error_set(err, STATUS_FAILED,
				 "only perf's system call keeps each task's branch call stack.");
	if (lacks & CAN_COUNT_TARGET && request->counting &&
	    (sel->targets->count || request->cgroup))
		return error_set(err, STATUS_FAILED,
				 "the driver counts for whole CPUs, and only perf's system call for a target alone.");
	if (lacks & CAN_GROUPS && request->metric_names && alternative_rights(sel).all_tasks)
		return error_set(err, STATUS_FAILED,
				 "only perf's system call keeps a metric's events together.");
	if (lacks & CAN_SOFTWARE && check_software(&sel->hardware, err))
		return -1;
	if (lacks_features & probes && sel->targets->count && alternative_rights(sel).kernel)
		return error_set(err, STATUS_FAILED,
				 "on this kernel the driver sees a target's children and mappings late.");
	if (lacks_features & SEP_FEATURE_CGROUPS && request->cgroup)
		return error_set(err, STATUS_FAILED, "on this kernel the driver cannot follow cgroups.");
	return lacks & CAN_MANY_EVENTS && sel->device >= 0 ? fit_driver(sel, err) : 0;
}

static const char *perf_attr_needed(const struct sep_event *spec)
{
	if (spec->precise)
		return "precise sampling";
	if (spec->branches)
		return "the branch records";
	if (spec->config1)
		return "an extra register";
	return spec->pmu_type ? "an encoding for each type of core" : NULL;
}

/* Likewise for the hardware events. An engine that was named leaves the optional ones out. */
static int check_events(struct selection *sel, const struct engine *engine, struct error *err)
{
	bool named = sel->request->engine != ENGINE_AUTO;

	for (unsigned int i = 0; i < sel->hardware.count; i++) {
		const struct event *event = &sel->hardware.events[i];
		const char *need = perf_attr_needed(&event->spec);

		if (!need || engine->abilities & CAN_PERF_ATTRS || (named && event->optional))
			continue;
		sel->blamed[i] = true;
		return error_set(err, STATUS_FAILED,
				 "%s needs %s, which the %s engine leaves to the kernel.%s",
				 quoted(event->name), need, engine->name,
				 named ? " Use '-engine shared'." : "");
	}
	return 0;
}

static struct source *try_engine(struct selection *sel, const struct engine *engine,
				 const struct event_list *events, struct error *err)
{
	struct source *source = NULL;

	sel->scope = FAILED_ENGINE;
	sel->refusal = (struct sep_refusal){};
	if (events != &sel->hardware || !check_events(sel, engine, err))
		source = engine->open(engine, sel, events, err);
	if (source || !sel->said_waiting)
		log_debug("the %s engine, for %s: %s", engine->name,
			  events == &sel->hardware ? "the events asked for" : "the clock",
			  source ? "open" : err->text);
	return source;
}

/* Tries again while the PMU is busy and -wait has time left. */
static struct source *await_engine(struct selection *sel, const struct engine *engine,
				   struct error *err)
{
	for (;; usleep(RETRY_US)) {
		struct source *source;

		memset(sel->blamed, false, sizeof(sel->blamed));
		source = try_engine(sel, engine,
				    engine->abilities & CAN_PMU ? &sel->hardware : &sel->clock,
				    err);
		if (source || err->status != STATUS_BUSY || monotonic_ns() >= sel->wait_until)
			return source;
		if (!sel->said_waiting)
			log_info("waiting, because %s", err->text);
		sel->said_waiting = true;
	}
}

/* Adds to why @source, which can be NULL, is not the first choice. @reason can be NULL too. */
static struct source *with_reason(struct source *source, const char *reason)
{
	if (source && reason)
		text_append(&source->reason, " Also, ", "%s", reason);
	return source;
}

/* Hardware events could not be had, for the reason in @err, and the clock is no substitute. */
static struct source *refuse_clock(const struct selection *sel, struct error *err)
{
	const struct event *first = events_first_hardware(&sel->hardware);

	if (!sel->request->events_named && sel->hardware.events[0].spec.branches)
		error_set(err, err->status,
			  "cannot take branch records, which -lbr and trip counts need: %s",
			  err->text);
	else if (!sel->request->events_named && sel->request->analysis)
		error_set(err, err->status,
			  "the analysis %s needs hardware events: %s '-atype hotspots' works without them.",
			  quoted(sel->request->analysis), err->text);
	else if (!sel->blamed[first - sel->hardware.events])
		error_set(err, err->status,
			  sel->request->counting ?
			  "cannot count %s: %s Without -ec, sep counts what this machine has." :
			  "cannot sample %s: %s Without -ec, sep falls back to the clock.",
			  quoted(first->name), err->text);
	return NULL;
}

/* @reason says why "auto" has come to this engine, and is NULL if the engine was named. */
static struct source *open_engine(struct selection *sel, const struct engine *engine,
				  const char *reason, struct error *err)
{
	bool has_hardware = events_count_hardware(&sel->hardware);
	struct source *source;
	struct error no_pmu;

	if (engine->probe(engine, sel, err)) {
		if (reason)
			error_set(err, err->status, "%s Also, %s", reason, err->text);
		return NULL;
	}
	if (has_hardware || !(engine->abilities & CAN_FALL_BACK)) {
		source = await_engine(sel, engine, err);
		if (source || !(engine->abilities & CAN_FALL_BACK))
			return with_reason(source, reason);
		if (!sel->clock.count)
			return refuse_clock(sel, err);
		no_pmu = *err;
	}
	source = with_reason(try_engine(sel, engine, &sel->clock, err), reason);
	return with_reason(source, has_hardware ? no_pmu.text : NULL);
}

/* perf takes counters from the bottom up, whoever enabled them. One more is the watchdog's. */
static bool perf_would_trample(const struct selection *sel)
{
	array_for_each(user, &sel->pmu_users.list)
		if (user->kind == PMU_USER_COUNTER &&
		    (user->certain || sel->refusal.reason == SEP_REASON_ENABLED) &&
		    user->counter.index <= events_count_hardware(&sel->hardware))
			return true;
	return false;
}

/* The shared engine, without trying the direct one. */
static struct source *open_sharing(struct selection *sel, struct error *err)
{
	const char *reason = sel->request->delivery.open_ended ?
			     "an open-ended collection must not keep others off the PMU." :
			     "one program's profile need not keep others off the PMU.";

	pmu_users_refresh(&sel->pmu_users, sel->device);
	if (!perf_would_trample(sel))
		return open_engine(sel, &engines[SEP_ENGINE_SHARED], reason, err);
	sel->scope = FAILED_ENGINE;
	pmu_users_refuse(&sel->pmu_users, err);
	return NULL;
}

/* SEP_REASON_EVENT is the one reason that is about the engine. */
static bool is_same_refusal(const struct sep_refusal *a, const struct sep_refusal *b)
{
	return a->reason && a->reason != SEP_REASON_EVENT && a->reason == b->reason &&
	       a->event == b->event && a->value == b->value;
}

/* The direct engine, or else the shared one. A failure gives the reasons of both. */
static struct source *open_fastest(struct selection *sel, struct error *err)
{
	struct source *source = open_engine(sel, &engines[SEP_ENGINE_DIRECT], NULL, err);
	struct sep_refusal of_direct = sel->refusal;
	struct error not_shared;

	if (source || sel->scope == FAILED_COLLECTION || sel->scope == FAILED_PMU ||
	    perf_would_trample(sel))
		return source;
	source = try_engine(sel, &engines[SEP_ENGINE_SHARED], &sel->hardware, &not_shared);
	if (!source && !is_same_refusal(&of_direct, &sel->refusal) &&
	    (err->status != STATUS_BUSY || not_shared.status != STATUS_BUSY))
		error_set(err, not_shared.status, "%s Also, %s", err->text, not_shared.text);
	return with_reason(source, err->text);
}

/* "auto" prefers direct, shared, timer and driverless, in that order. */
static struct source *open_best(struct selection *sel, struct error *err)
{
	bool shares = sel->request->delivery.open_ended || sel->targets->count ||
		      sel->request->cgroup;
	struct error why = { .text = "only the clock is sampled, and that needs no PMU." };
	const struct engine *driverless = &engines[ENGINE_DRIVERLESS];
	struct source *source;

	sel->needs_perf = check_request(sel, &engines[SEP_ENGINE_SHARED], &why);
	if (sel->needs_perf)
		return open_engine(sel, driverless, why.text, err);
	if (sel->device < 0)
		return open_engine(sel, driverless, sel->no_driver.text, err);
	if (events_count_hardware(&sel->hardware)) {
		source = shares ? open_sharing(sel, err) : open_fastest(sel, err);
		if (source || sel->scope == FAILED_COLLECTION)
			return source;
		why = *err;
	}
	if (sel->clock.count) {
		source = try_engine(sel, &engines[SEP_ENGINE_TIMER], &sel->clock, err);
		if (source)
			return with_reason(source, why.text);
		why = *err;
	}
	if (sel->scope == FAILED_DRIVER)
		return open_engine(sel, driverless, why.text, err);
	return sel->clock.count ? NULL : refuse_clock(sel, err);
}

/* NULL if the user could do something about the reason, and so should read all of it. */
static const char *brief_reason(const struct selection *sel, const struct source *source)
{
	bool fell_back = events_count_hardware(&sel->hardware) &&
			 !events_count_hardware(&source->events);

	if (!platform_has_pmu())
		return fell_back ? " (no PMU)" : "";
	return sel->needs_perf && !fell_back ? "" : NULL;
}

struct source *source_select(const struct request *request, const struct pids *targets,
			     struct error *err)
{
	struct selection __autofree *sel = xcalloc(1, sizeof(*sel));
	const struct engine *engine = &engines[request->engine];
	struct source *source = NULL;

	sel->request = request;
	sel->targets = targets;
	sel->wait_until = monotonic_ns() + request->wait_ns;
	sel->device = sepdrv_open(&sel->info, &sel->no_driver);
	if (sel->device < 0)
		log_debug("no driver: %s", sel->no_driver.text);
	sel->nominal_khz = sel->info.tsc_khz ?: platform_nominal_khz();
	plan_events(sel);

	if (request->engine == ENGINE_AUTO)
		source = open_best(sel, err);
	else if (check_request(sel, engine, err))
		error_set(err, STATUS_USAGE, "the %s engine will not do: %s Use '-engine driverless'.",
			  engine->name, err->text);
	else
		source = open_engine(sel, engine, NULL, err);

	if (source) {
		source_check_cgroup(source);
		source->nominal_khz = sel->nominal_khz;
		source->brief_reason = brief_reason(sel, source);
	}
	if (source && sel->left_out && events_count_hardware(&source->events))
		source_notice(source, "events_left_out",
			      "the %s engine cannot %s %s here, so the %s does without.",
			      source->engine, request->counting ? "count" : "sample", sel->left_out,
			      request->analysis ? "analysis" : "collection");
	if (source && sel->why_trimmed && tma_events_depth(&source->events))
		source_notice(source, "shallow_tree", "the top-down tree ends at level %u: %s",
			      tma_events_depth(&source->events), sel->why_trimmed);
	free(sel->left_out);
	close_fd(&sel->device);
	pmu_users_free(&sel->pmu_users);
	return source;
}
