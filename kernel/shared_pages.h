/* SPDX-License-Identifier: GPL-2.0 */
/* Zeroed memory that the reader maps, charged to the caller's cgroup. */
#ifndef SEP_SHARED_PAGES_H
#define SEP_SHARED_PAGES_H

#include <linux/mm_types.h>

struct sep_pages {
	struct page **pages;
	unsigned int count;
	void *address;
};

/* On failure too, the caller calls sep_pages_free(). */
int sep_pages_alloc(struct sep_pages *memory, size_t size, int node);
void sep_pages_free(struct sep_pages *memory);
int sep_pages_map(const struct sep_pages *memory, struct vm_area_struct *vma);

#endif
