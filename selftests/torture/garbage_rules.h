/* SPDX-License-Identifier: GPL-2.0 */
/* A table of rules that lies. It answers each miss, so that the walker follows it. */
#ifndef TORTURE_GARBAGE_RULES_H
#define TORTURE_GARBAGE_RULES_H

#include "session.h"

/* Asks for a table, before the session is opened. */
void rules_plan(struct session *session, uint32_t stack_size);
struct sep_rule_table *rules_map(const struct session *session);
void rules_unmap(struct sep_rule_table *table);

/* Gives the page of @code new rules, none of which has an offset beyond @reach. */
void rules_invent(struct sep_rule_table *table, uint64_t code, uint32_t reach);
/* Overwrites one word, most often one that is in use. */
void rules_scribble(struct sep_rule_table *table);

#endif
