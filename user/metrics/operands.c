// SPDX-License-Identifier: GPL-2.0
#include "metrics/operands.h"

#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "events/modifiers.h"
#include "events/names.h"

#define NAME_SIZE sizeof(((struct event *)NULL)->name)

/* An event's name has its modes only if the collection has it in others too. */
static void drop_modes(char *name)
{
	static const char *const suffixes[] = { ":u", ":k", ":uk", ":OS", ":USR" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (ends_with(name, suffixes[i]))
			name[strlen(name) - strlen(suffixes[i])] = '\0';
}

static bool is_clock(const char *name)
{
	return !strcmp(name, EVENTS_CLOCK) || !strcmp(name, EVENTS_TASK_CLOCK);
}

/* A collection has one clock, which counts the target's time under either name. */
static bool has_name(const struct operand *operand, const char *name)
{
	const char *wanted = formula_text(operand->name);
	const struct generic_event *generic = generic_find(wanted);
	char plain[NAME_SIZE];

	snprintf(plain, sizeof(plain), "%s", name);
	drop_modes(plain);
	return !strcasecmp(plain, wanted) || (generic && generic == generic_find(plain)) ||
	       (is_clock(plain) && is_clock(wanted));
}

bool operand_is_event(const struct operand *operand, const char *name, uint64_t flags)
{
	return (flags & BOTH_MODES) == (operand->modes ?: BOTH_MODES) && has_name(operand, name);
}

int operand_find(const struct operand *operand, const struct tb7_event *events, size_t count)
{
	uint64_t modes = 0;

	/* With -all-user or -all-kernel, one mode is all there is. */
	for (size_t i = 0; i < count; i++)
		modes |= events[i].kind == SEP_EVENT_CLOCK ? 0 : events[i].flags & BOTH_MODES;
	for (size_t i = 0; i < count; i++) {
		uint64_t flags = events[i].flags;

		if (!operand->modes &&
		    ((flags & BOTH_MODES) == modes || events[i].kind == SEP_EVENT_CLOCK))
			flags = BOTH_MODES;
		if (operand_is_event(operand, events[i].name, flags))
			return (int)i;
	}
	return -1;
}

int operand_find_listed(const struct operand *operand, const struct event_list *list)
{
	struct tb7_event events[EVENTS_MAX];

	for (unsigned int i = 0; i < list->count; i++)
		events[i] = (struct tb7_event){
			.name = list->events[i].name, .kind = list->events[i].spec.kind,
			.flags = list->events[i].spec.flags,
		};
	return operand_find(operand, events, list->count);
}

int operand_add(const struct operand *operand, struct event_list *list, struct error *err)
{
	char text[NAME_SIZE];

	for (unsigned int i = 0; i < list->count; i++)
		if (operand_is_event(operand, list->events[i].name, list->events[i].spec.flags))
			return (int)i;
	snprintf(text, sizeof(text), "%s%s", formula_text(operand->name), operand_suffix(operand));
	return events_parse(list, text, err) ?: (int)list->count - 1;
}

const char *operand_lacks(const struct operand *operand)
{
	static const char *const lacks[] = {
		[OPERAND_UNCORE] = "the uncore's counters",
		[OPERAND_MSR] = "the msr PMU",
		[OPERAND_POWER] = "the power PMU",
		[OPERAND_CSTATE] = "the cstate PMUs",
		[OPERAND_LATENCY] = "retirement latencies from timed PEBS",
		[OPERAND_ALIAS] = "an event that only perf defines",
	};

	return lacks[operand->kind];
}

char *formula_lacks(const struct formula *formula, const struct formula_machine *machine)
{
	struct operands __autofree operands = {};
	unsigned int kinds = 0;
	char *text = NULL;

	formula_operands(formula, machine, &operands);
	array_for_each(at, &operands) {
		const struct operand *operand = *at;

		if (!operand_is_countable(operand) && !(kinds & 1U << operand->kind))
			text_append(&text, " and ", "%s (%s)", operand_lacks(operand),
				    formula_text(operand->name));
		kinds |= 1U << operand->kind;
	}
	return text;
}
