// SPDX-License-Identifier: GPL-2.0
#include "metrics/operands.h"

#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "events/modifiers.h"
#include "events/names.h"

#define NAME_SIZE sizeof(((struct event *)NULL)->name)

/* What is looked for, worked out once. */
struct wanted {
	const char *name;
	size_t length;
	const struct generic_event *generic;
	uint64_t modes;
};

static struct wanted wanted_for(const struct operand *operand)
{
	const char *name = formula_text(operand->name);

	return (struct wanted){ name, strlen(name), generic_find(name),
				operand->modes ?: BOTH_MODES };
}

/* An event's name has its modes only if the collection has it in others too. */
static bool is_spelt(const char *name, const char *plain, size_t length)
{
	static const char *const suffixes[] = { "", ":u", ":k", ":uk", ":USR", ":OS", ":USR:OS" };

	if (strncasecmp(name, plain, length) != 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (!strcmp(name + length, suffixes[i]))
			return true;
	return false;
}

static bool is_clock(const char *name)
{
	return !strcmp(name, EVENTS_CLOCK) || !strcmp(name, EVENTS_TASK_CLOCK);
}

/* A collection has one clock, which counts the target's time under either name. */
static bool matches(const struct wanted *wanted, const char *name, uint64_t flags)
{
	const struct generic_event *generic = wanted->generic;

	if ((flags & BOTH_MODES) != wanted->modes)
		return false;
	for (size_t i = 0; generic && i < ARRAY_SIZE(generic->names) && generic->names[i]; i++)
		if (is_spelt(name, generic->names[i], strlen(generic->names[i])))
			return true;
	return is_spelt(name, wanted->name, wanted->length) ||
	       (is_clock(wanted->name) && is_clock(name));
}

int operand_find(const struct operand *operand, const struct tb7_event *events, size_t count)
{
	struct wanted wanted = wanted_for(operand);
	uint64_t modes = 0;

	/* With -all-user or -all-kernel, one mode is all there is. */
	for (size_t i = 0; i < count; i++)
		modes |= events[i].kind == SEP_EVENT_CLOCK ? 0 : events[i].flags & BOTH_MODES;
	for (size_t i = 0; i < count; i++) {
		uint64_t flags = events[i].flags;

		if (!operand->modes &&
		    ((flags & BOTH_MODES) == modes || events[i].kind == SEP_EVENT_CLOCK))
			flags = BOTH_MODES;
		if (matches(&wanted, events[i].name, flags))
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
	struct wanted wanted = wanted_for(operand);
	char text[NAME_SIZE];

	for (unsigned int i = 0; i < list->count; i++)
		if (matches(&wanted, list->events[i].name, list->events[i].spec.flags))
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
