// SPDX-License-Identifier: GPL-2.0
#include "cli/advisor_compat.h"

/* Beside -collect, it is the milliseconds between samples. */
int advisor_interval(struct translation *line, const struct typed *typed, struct error *err)
{
	struct typed knob = { .id = OPT_VTUNE_KNOB, .name = "knob" };

	if (!line->collects)
		return translation_add(line, "-interval", typed->value);
	knob.value = translation_keep(line, "sampling-interval=%s", typed->value);
	return vtune_knob(line, &knob, err);
}
