// SPDX-License-Identifier: GPL-2.0
#include "base/cpumask.h"

#include <ctype.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "base/util.h"

#define LIST_SIZE (CPUS_MAX * 3UL)

unsigned int cpumask_next(const struct cpumask *cpus, unsigned int from)
{
	while (from < CPUS_MAX && !cpumask_has(cpus, from))
		from += cpus->bits[from / 64] ? 1 : 64 - from % 64;
	return from;
}

unsigned int cpumask_count(const struct cpumask *cpus)
{
	unsigned int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(cpus->bits); i++)
		count += (unsigned int)__builtin_popcountll(cpus->bits[i]);
	return count;
}

static bool take_number(const char **text, unsigned long *number)
{
	char *end;

	*text += strspn(*text, " ");
	if (!isdigit((unsigned char)**text))
		return false;
	*number = strtoul(*text, &end, 10);
	*text = end + strspn(end, " \r\n");
	return *number < CPUS_MAX;
}

bool cpumask_parse(struct cpumask *cpus, const char *text)
{
	memset(cpus, 0, sizeof(*cpus));
	do {
		unsigned long first, last;

		if (!take_number(&text, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!take_number(&text, &last) || last < first)
				return false;
		}
		for (; first <= last; first++)
			cpus->bits[first / 64] |= UINT64_C(1) << (first % 64);
	} while (*text++ == ',');
	return !text[-1];
}

static void read_list(const char *list, char *text)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/%s", list);
	if (read_text(path, text, LIST_SIZE) <= 0)
		snprintf(text, LIST_SIZE, "0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1);
}

void cpumask_read(struct cpumask *cpus, const char *list)
{
	char text[LIST_SIZE];

	read_list(list, text);
	cpumask_parse(cpus, text);
}

int cpumask_choose(struct cpumask *cpus, const char *text, struct error *err)
{
	struct cpumask present, online;
	bool any_online = false;
	char list[LIST_SIZE];

	read_list("present", list);
	cpumask_parse(&present, list);
	cpumask_read(&online, "online");
	if (!cpumask_parse(cpus, text))
		return error_set(err, STATUS_USAGE,
				 "bad CPU list %s. Give numbers and ranges, as in 0-3,8; this machine has %s.",
				 quoted(text), list);
	for_each_cpu(cpu, cpus) {
		if (!cpumask_has(&present, cpu))
			return error_set(err, STATUS_USAGE,
					 "bad CPU list %s: there is no CPU %u. This machine has %s.",
					 quoted(text), cpu, list);
		any_online |= cpumask_has(&online, cpu);
	}
	if (any_online)
		return 0;
	read_list("online", list);
	return error_set(err, STATUS_USAGE, "every CPU in the list %s is offline. Online are %s.",
			 quoted(text), list);
}
