// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>
#include <linux/tracepoint.h>

#include "hooks.h"

#ifdef CONFIG_TRACEPOINTS

static void find_hook(struct tracepoint *tracepoint, void *hooks)
{
	struct sep_hook *hook;

	for (hook = hooks; hook->name; hook++)
		if (!strcmp(tracepoint->name, hook->name))
			hook->tracepoint = tracepoint;
}

bool sep_hooks_add(struct sep_hook *hooks, void *data)
{
	struct sep_hook *hook;

	if (!hooks->tracepoint)
		for_each_kernel_tracepoint(find_hook, hooks);
	for (hook = hooks; hook->name; hook++)
		if (!hook->tracepoint ||
		    tracepoint_probe_register(hook->tracepoint, hook->probe, data))
			break;
	if (!hook->name)
		return true;
	while (hook-- != hooks)
		tracepoint_probe_unregister(hook->tracepoint, hook->probe, data);
	sep_hooks_wait();
	return false;
}

void sep_hooks_remove(struct sep_hook *hooks, void *data)
{
	for (; hooks->name; hooks++)
		tracepoint_probe_unregister(hooks->tracepoint, hooks->probe, data);
}

#else

bool sep_hooks_add(struct sep_hook *hooks, void *data)
{
	return false;
}

void sep_hooks_remove(struct sep_hook *hooks, void *data)
{
}

#endif

void sep_hooks_wait(void)
{
	tracepoint_synchronize_unregister();
}
