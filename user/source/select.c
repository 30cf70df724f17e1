// SPDX-License-Identifier: GPL-2.0
/* The ladder of engines: direct, shared, timer, driverless. */
#include "collect/choose.h"

#include <unistd.h>

#include "base/text.h"
#include "collect/device.h"
#include "collect/driver.h"
#include "collect/driverless.h"
#include "collect/needs.h"
#include "collect/refusal.h"
#include "collect/say.h"

#define RETRY_US 200000

struct choice {
	const struct request *request;
	const struct pids *targets;
	int device;
	struct sep_info info;
	struct error no_driver;		/* why there is no device */
	struct holders holders;
	struct sep_refusal refusal;	/* the last one */
	struct event_list hardware;	/* what to sample with a PMU */
	struct event_list clock;	/* and without; empty if hardware events were named */
	char *left_out;			/* the optional events that could not be had */
	uint64_t wait_until;
	bool said_waiting;
};

static void plan_events(struct choice *choice)
{
	const struct request *request = choice->request;
	unsigned int khz = choice->info.tsc_khz ?: events_measure_nominal_khz();

	choice->hardware = request->events;
	choice->clock = request->fallback;
	needs_trim(&choice->hardware);
	events_set_periods(&choice->hardware, request->frequency, khz);
	needs_detune(&choice->hardware);
	events_set_periods(&choice->clock, request->frequency, khz);
}

static void find_holders(struct choice *choice)
{
	holders_free(&choice->holders);
	holders_find(&choice->holders, choice->device);
}

/* After a failure: true if the PMU was merely busy and -wait has time left. */
static bool wait_for_pmu(struct choice *choice, const struct error *err)
{
	if (err->status != STATUS_BUSY || monotonic_ns() >= choice->wait_until)
		return false;
	if (!choice->said_waiting)
		say("waiting, because %s", err->text);
	choice->said_waiting = true;
	usleep(RETRY_US);
	return true;
}

/* False unless it is one that the analysis can do without. */
static bool leave_out(struct choice *choice, unsigned int index)
{
	struct event_list *list = &choice->hardware;
	struct event *event = &list->events[index];

	if (index >= list->count || !event->optional)
		return false;
	choice->left_out = reconcat(choice->left_out, choice->left_out ?: "",
				    choice->left_out ? ", " : "", event->name, NULL);
	memmove(event, event + 1, (--list->count - index) * sizeof(*event));
	return true;
}

static struct source *try_engine(struct choice *choice, enum sep_engine engine, struct error *err)
{
	const struct event_list *events = engine == SEP_ENGINE_TIMER ? &choice->clock :
								       &choice->hardware;
	bool last_chance = engine == SEP_ENGINE_SHARED || choice->request->engine != ENGINE_AUTO;
	struct source *source;

	do
		source = driver_open(choice->device, &choice->info, engine, choice->request, events,
				     choice->targets, &choice->refusal, err);
	while (choice->refusal.reason == SEP_REASON_EVENT && last_chance &&
	       events == &choice->hardware && leave_out(choice, choice->refusal.event));
	if (source) {
		choice->device = -1;
	} else if (choice->refusal.reason) {
		find_holders(choice);
		refusal_describe(&choice->refusal, engine_name(engine), &choice->info, events,
				 &choice->holders, err);
	}
	return source;
}

static struct source *try_direct(struct choice *choice, struct error *err)
{
	bool named = choice->request->engine != ENGINE_AUTO, guests;

	choice->refusal = (struct sep_refusal){ .reason = SEP_REASON_KERNEL };
	if (needs_perf(&choice->hardware, named, err))
		return NULL;
	/* Where the answer is known, the watchdog is not paused just to hear it. */
	find_holders(choice);
	guests = holders_first(&choice->holders, HOLDER_KVM);
	if (holders_first(&choice->holders, HOLDER_PERF) ||
	    (guests && !named && !holders_first(&choice->holders, HOLDER_NO_PMU))) {
		refusal_busy(&choice->holders, err);
		return NULL;
	}
	return try_engine(choice, SEP_ENGINE_DIRECT, err);
}

/* perf takes counters from the bottom up, whoever enabled them. One more is the watchdog's. */
static bool perf_would_trample(const struct choice *choice)
{
	for (size_t i = 0; i < choice->holders.list.count; i++) {
		const struct holder *holder = &choice->holders.list.items[i];

		if (holder->kind == HOLDER_COUNTER &&
		    (holder->certain || choice->refusal.reason == SEP_REASON_ENABLED) &&
		    holder->counter.index <= events_count_hardware(&choice->hardware))
			return true;
	}
	return false;
}

static bool shared_may_work(const struct choice *choice)
{
	switch (choice->refusal.reason) {
	case SEP_REASON_NO_PMU:
	case SEP_REASON_FAULT:
	case SEP_REASON_DEAD:
	case SEP_REASON_MUTE:
		return false;
	default:
		return !perf_would_trample(choice);
	}
}

static struct source *with_reason(struct source *source, const char *reason, const char *more)
{
	if (source)
		source->reason = concat(reason, *reason && *more ? " Also, " : "", more, NULL);
	return source;
}

/* The user named a hardware event, and nothing stands in for that. */
static struct source *refuse_named_event(const struct choice *choice, struct error *err)
{
	const char *name = quoted(events_first_hardware(&choice->hardware)->name);

	if (!choice->request->events_named && choice->request->analysis &&
	    !choice->hardware.events[0].spec.branches)
		error_set(err, err->status,
			  "the analysis %s needs hardware events: %s '-atype hotspots' works without them.",
			  quoted(choice->request->analysis), err->text);
	else if (!strstr(err->text, name))
		error_set(err, err->status,
			  "cannot sample %s: %s Without -ec, sep falls back to the clock.", name,
			  err->text);
	return NULL;
}

static struct source *try_driverless_hardware(struct choice *choice,
					      const struct perf_rights *rights, struct error *err)
{
	struct source *source = NULL;

	if (!perf_check_hardware(rights, !choice->request->counting, err)) {
		for (unsigned int i = choice->hardware.count; i--;)
			if (choice->hardware.events[i].optional &&
			    !perf_can_open(&choice->hardware.events[i].spec, rights))
				leave_out(choice, i);
		source = driverless_open(choice->request, &choice->hardware, rights,
					 choice->targets, err);
	}
	if (!source && err->status == STATUS_BUSY) {
		find_holders(choice);
		refusal_busy(&choice->holders, err);
	}
	return source;
}

static struct source *open_driverless(struct choice *choice, const char *reason, struct error *err)
{
	struct source *source = NULL;
	struct perf_rights rights;
	struct error no_hardware = {};

	if (perf_find_rights(&rights, err)) {
		if (*reason)
			error_set(err, err->status, "%s Also, %s", reason, err->text);
		return NULL;
	}
	if (events_count_hardware(&choice->hardware)) {
		do
			source = try_driverless_hardware(choice, &rights, &no_hardware);
		while (!source && wait_for_pmu(choice, &no_hardware));
		*err = no_hardware;
		if (source)
			return *reason ? with_reason(source, reason, "") : source;
		if (!choice->clock.count)
			return refuse_named_event(choice, err);
	}
	source = driverless_open(choice->request, &choice->clock, &rights, choice->targets, err);
	return *reason || *no_hardware.text ? with_reason(source, reason, no_hardware.text) :
					      source;
}

static struct source *open_named(struct choice *choice, enum sep_engine engine, struct error *err)
{
	struct source *source;

	if (needs_system_call(choice->request, choice->targets, &choice->info, err)) {
		error_set(err, STATUS_USAGE, "the %s engine will not do: %s Use '-engine driverless'.",
			  engine_name(engine), err->text);
		return NULL;
	}
	if (choice->device < 0) {
		error_set(err, choice->no_driver.status, "the %s engine needs the driver, but %s",
			  engine_name(engine), choice->no_driver.text);
		return NULL;
	}
	do
		source = engine == SEP_ENGINE_DIRECT ? try_direct(choice, err) :
						       try_engine(choice, engine, err);
	while (!source && wait_for_pmu(choice, err));
	return source;
}

/* Why auto leaves the PMU open to others, whoever has it now; or NULL. */
static const char *reason_to_share(const struct choice *choice)
{
	if (choice->request->delivery.open_ended)
		return "an open-ended collection must not keep others off the PMU.";
	if (choice->targets->count || choice->request->cgroup)
		return "one program's profile need not keep others off the PMU.";
	return NULL;
}

static struct source *open_sharing(struct choice *choice, struct error *err)
{
	choice->refusal = (struct sep_refusal){ .reason = SEP_REASON_KERNEL };
	find_holders(choice);
	if (perf_would_trample(choice)) {
		refusal_busy(&choice->holders, err);
		return NULL;
	}
	return with_reason(open_named(choice, SEP_ENGINE_SHARED, err), reason_to_share(choice), "");
}

/* The direct engine, or else the shared one. A failure gives the reasons of both. */
static struct source *open_fastest(struct choice *choice, struct error *err)
{
	struct source *source = open_named(choice, SEP_ENGINE_DIRECT, err);
	struct error not_shared;

	if (source || !choice->refusal.reason || !shared_may_work(choice))
		return source;
	source = try_engine(choice, SEP_ENGINE_SHARED, &not_shared);
	if (source)
		return with_reason(source, err->text, "");
	if ((err->status != STATUS_BUSY || not_shared.status != STATUS_BUSY) &&
	    strcmp(err->text, not_shared.text) != 0)
		error_set(err, not_shared.status, "%s Also, %s", err->text, not_shared.text);
	return NULL;
}

static struct source *open_best(struct choice *choice, struct error *err)
{
	struct error not_direct = { .text = "only the clock is sampled, and that needs no PMU." };
	struct source *source;

	if (choice->device < 0)
		return open_driverless(choice, choice->no_driver.text, err);
	if (needs_system_call(choice->request, choice->targets, &choice->info, &not_direct))
		return open_driverless(choice, not_direct.text, err);
	if (events_count_hardware(&choice->hardware)) {
		source = reason_to_share(choice) ? open_sharing(choice, err) :
						   open_fastest(choice, err);
		if (source || !choice->refusal.reason)
			return source;
		not_direct = *err;
	}
	if (choice->clock.count) {
		source = try_engine(choice, SEP_ENGINE_TIMER, err);
		if (source)
			return with_reason(source, not_direct.text, "");
		not_direct = *err;
	}
	if (choice->refusal.reason == SEP_REASON_LOCKDOWN ||
	    choice->refusal.reason == SEP_REASON_TOO_MANY)
		return open_driverless(choice, not_direct.text, err);
	return choice->clock.count ? NULL : refuse_named_event(choice, err);
}

struct source *choose_source(const struct request *request, const struct pids *targets,
			     struct error *err)
{
	struct choice *choice = xcalloc(1, sizeof(*choice));
	struct source *source;

	choice->request = request;
	choice->targets = targets;
	choice->wait_until = monotonic_ns() + request->wait_ns;
	choice->device = device_open(&choice->info, &choice->no_driver);
	plan_events(choice);

	if (request->engine == ENGINE_DRIVERLESS)
		source = open_driverless(choice, "", err);
	else if (request->engine == ENGINE_AUTO)
		source = open_best(choice, err);
	else
		source = open_named(choice, (enum sep_engine)request->engine, err);

	if (source && choice->left_out && events_count_hardware(&source->events))
		source_notice(source, "events_left_out",
			      "the %s engine cannot sample %s here, so the analysis does without.",
			      source->engine, choice->left_out);
	free(choice->left_out);
	if (choice->device >= 0)
		close(choice->device);
	holders_free(&choice->holders);
	free(choice);
	return source;
}
