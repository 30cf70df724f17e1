/* SPDX-License-Identifier: GPL-2.0 */
/* The operands of formulas as events: those of a collection, and those of a file. */
#ifndef SEP_METRICS_OPERANDS_H
#define SEP_METRICS_OPERANDS_H

#include "events/events.h"
#include "metrics/formulas.h"

/* The index of the event for @operand among a file's; -1 if it has none. */
int operand_find(const struct operand *operand, const struct tb7_event *events, size_t count);

/* Likewise among a collection's. */
int operand_find_listed(const struct operand *operand, const struct event_list *list);

/*
 * The index of the event for @operand, which is OPERAND_CORE or OPERAND_SOFTWARE. It is appended
 * unless @list has it. -1 on failure.
 */
int operand_add(const struct operand *operand, struct event_list *list, struct error *err);

/* What sep would need to count it, such as "the uncore's counters"; NULL if it can. */
const char *operand_lacks(const struct operand *operand);

/* The same for all the operands of @formula, joined, and to be freed; or NULL. */
char *formula_lacks(const struct formula *formula, const struct formula_machine *machine);

/* Its modes, as they follow its name in -ec. */
static inline const char *operand_suffix(const struct operand *operand)
{
	return operand->modes == SEP_EVENT_USER ? ":u" : operand->modes ? ":k" : "";
}

#endif
