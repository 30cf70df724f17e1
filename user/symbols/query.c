// SPDX-License-Identifier: GPL-2.0
#include "symbols/query.h"

static int compare_addresses(const void *a, const void *b)
{
	return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

size_t addresses_sort(uint64_t *addresses, size_t count)
{
	size_t kept = 0;

	array_sort(addresses, count, sizeof(*addresses), compare_addresses);
	for (size_t i = 0; i < count; i++) {
		if (!kept || addresses[i] != addresses[kept - 1])
			addresses[kept++] = addresses[i];
	}
	return kept;
}
