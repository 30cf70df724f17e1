// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "shared_pages.h"

int sep_pages_alloc(struct sep_pages *memory, size_t size, int node)
{
	gfp_t gfp = GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN;
	unsigned int wanted = PFN_UP(size);

	memory->pages = kvmalloc_node(array_size(wanted, sizeof(*memory->pages)), gfp, node);
	if (!memory->pages)
		return -ENOMEM;
	for (; memory->count < wanted; memory->count++) {
		if (fatal_signal_pending(current))
			return -EINTR;
		memory->pages[memory->count] = alloc_pages_node(node, gfp | __GFP_RETRY_MAYFAIL, 0);
		if (!memory->pages[memory->count])
			return -ENOMEM;
		cond_resched();
	}
	memory->address = vmap(memory->pages, wanted, VM_MAP, PAGE_KERNEL);
	return memory->address ? 0 : -ENOMEM;
}

void sep_pages_free(struct sep_pages *memory)
{
	vunmap(memory->address);
	while (memory->count)
		__free_page(memory->pages[--memory->count]);
	kvfree(memory->pages);
}

/* The mapping holds the file, and the file holds the pages. */
int sep_pages_map(const struct sep_pages *memory, struct vm_area_struct *vma)
{
	unsigned int i;
	int err = 0;

	if (!(vma->vm_flags & VM_SHARED) || vma_pages(vma) != memory->count)
		return -EINVAL;
	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP);
	for (i = 0; i < memory->count && !err; i++)
		err = remap_pfn_range(vma, vma->vm_start + i * PAGE_SIZE,
				      page_to_pfn(memory->pages[i]), PAGE_SIZE, vma->vm_page_prot);
	return err;
}
