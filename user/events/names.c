// SPDX-License-Identifier: GPL-2.0
#include "events/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "base/util.h"

/* Event, unit mask, edge, invert and counter mask. AMD has four more event bits. */
#define RAW_BITS_INTEL	UINT64_C(0xff84ffff)
#define RAW_BITS_AMD	UINT64_C(0xfff84ffff)
#define RAW_PERIOD	200003

/* Events that keep pace with the clock have no period of their own. */
static const struct {
	const char *names[4];
	enum sep_generic_event config;
	uint64_t period;
} generic_events[] = {
	{ { "cycles", "cpu-cycles", "CPU_CLK_UNHALTED.THREAD", "CPU_CLK_UNHALTED.CORE" },
	  SEP_GENERIC_CYCLES, 0 },
	{ { "instructions", "INST_RETIRED.ANY" }, SEP_GENERIC_INSTRUCTIONS, 0 },
	{ { "ref-cycles", "CPU_CLK_UNHALTED.REF_TSC" }, SEP_GENERIC_REF_CYCLES, 0 },
	{ { "bus-cycles", "CPU_CLK_UNHALTED.REF_XCLK" }, SEP_GENERIC_BUS_CYCLES, 25003 },
	{ { "cache-references", "LONGEST_LAT_CACHE.REFERENCE" },
	  SEP_GENERIC_CACHE_REFERENCES, 100003 },
	{ { "cache-misses", "LONGEST_LAT_CACHE.MISS" }, SEP_GENERIC_CACHE_MISSES, 100003 },
	{ { "branches", "branch-instructions", "BR_INST_RETIRED.ALL_BRANCHES" },
	  SEP_GENERIC_BRANCHES, 400009 },
	{ { "branch-misses", "BR_MISP_RETIRED.ALL_BRANCHES" }, SEP_GENERIC_BRANCH_MISSES, 100003 },
};

static bool find_generic(struct event *event, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++) {
		const char *const *names = generic_events[i].names;

		for (size_t n = 0; n < ARRAY_SIZE(generic_events[i].names) && names[n]; n++) {
			if (strcasecmp(names[n], name) != 0)
				continue;
			snprintf(event->name, sizeof(event->name), "%s", names[n]);
			event->spec.kind = SEP_EVENT_GENERIC;
			event->spec.config = generic_events[i].config;
			event->spec.period = generic_events[i].period;
			return true;
		}
	}
	return false;
}

/* "r00c4", as perf writes it, or "0x00c4". */
static bool parse_raw(const char *name, uint64_t *code)
{
	char hex[32];

	if (*name == 'r' || *name == 'R')
		name += strncasecmp(name + 1, "0x", 2) ? 1 : 3;
	else if (!strncasecmp(name, "0x", 2))
		name += 2;
	else
		return false;
	return snprintf(hex, sizeof(hex), "0x%s", name) < (int)sizeof(hex) && parse_u64(hex, code);
}

int event_look_up(struct event *event, const char *name, struct error *err)
{
	uint64_t allowed = __builtin_cpu_is("intel") ? RAW_BITS_INTEL : RAW_BITS_AMD, code;

	if (!strcasecmp(name, EVENTS_CLOCK)) {
		snprintf(event->name, sizeof(event->name), EVENTS_CLOCK);
		event->spec.kind = SEP_EVENT_CLOCK;
		return 0;
	}
	if (find_generic(event, name))
		return 0;
	if (!parse_raw(name, &code))
		return error_set(err, STATUS_USAGE,
				 "unknown event %s. The events are cycles, instructions, cpu-clock, ref-cycles, bus-cycles, cache-references, cache-misses, branches, branch-misses, and raw codes such as r00c4.",
				 quoted(name));
	if (code & ~allowed)
		return error_set(err, STATUS_USAGE,
				 "the raw event %s sets bits outside %#" PRIx64 " (event, unit mask, edge, invert and counter mask). Choose modes with :USR= and :OS=.",
				 quoted(name), allowed);
	snprintf(event->name, sizeof(event->name), "r%04" PRIx64, code);
	event->spec.kind = SEP_EVENT_RAW;
	event->spec.config = code;
	event->spec.period = RAW_PERIOD;
	return 0;
}
