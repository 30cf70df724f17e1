/* SPDX-License-Identifier: GPL-2.0 */
/* The operands of formulas as events: those of a collection, and those of a file. */
#ifndef SEP_METRICS_OPERANDS_H
#define SEP_METRICS_OPERANDS_H

#include "events/events.h"
#include "metrics/formulas.h"

/* Whether an event of this name and these SEP_EVENT_* flags counts @operand. */
bool operand_is_event(const struct operand *operand, const char *name, uint64_t flags);

/* The index of the event for @operand among a file's; -1 if it has none. */
int operand_find(const struct operand *operand, const struct tb7_event *events, size_t count);

/*
 * The index of the event for @operand, which is OPERAND_CORE or OPERAND_SOFTWARE. It is appended
 * unless @list has it. -1 on failure.
 */
int operand_add(const struct operand *operand, struct event_list *list, struct error *err);

/* What sep would need to count it, such as "the uncore's counters"; NULL if it can. */
const char *operand_lacks(const struct operand *operand);

#endif
