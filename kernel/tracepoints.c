// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "tracepoints.h"

static void match_tracepoint(struct tracepoint *tracepoint, void *probes)
{
	struct sep_tracepoint *probe;

	for (probe = probes; probe->name; probe++)
		if (!strcmp(tracepoint->name, probe->name))
			probe->tracepoint = tracepoint;
}

bool sep_tracepoints_register(struct sep_tracepoint *probes, void *data)
{
	struct sep_tracepoint *probe;

	if (!IS_ENABLED(CONFIG_TRACEPOINTS))
		return false;
	if (!probes->tracepoint)
		for_each_kernel_tracepoint(match_tracepoint, probes);
	for (probe = probes; probe->name; probe++)
		if (!probe->tracepoint ||
		    tracepoint_probe_register(probe->tracepoint, probe->function, data))
			break;
	if (!probe->name)
		return true;
	while (probe-- != probes)
		tracepoint_probe_unregister(probe->tracepoint, probe->function, data);
	tracepoint_synchronize_unregister();
	return false;
}

void sep_tracepoints_unregister(struct sep_tracepoint *probes, void *data)
{
	for (; IS_ENABLED(CONFIG_TRACEPOINTS) && probes->name; probes++)
		tracepoint_probe_unregister(probes->tracepoint, probes->function, data);
}
