/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For the BPF program: finds the executable mapping that holds an address of the current task.
 *
 * bpf_find_vma() works only once in an interrupt, so this descends the maple tree itself, without
 * a lock. No read can fault, and a search that races with a change fails the checks at its end.
 */
#ifndef SEP_SOURCE_BPF_RANGES_H
#define SEP_SOURCE_BPF_RANGES_H

#include "source/bpf/linux.h"
#include "walk/x86_walk.h"

#define CACHED_SPACES	16
#define CACHED_RANGES	16
#define MOST_LEVELS	10

/* A pointer to a maple node has the node's type in its low bits. */
#define MAPLE_NODE_SIZE		256UL
#define MAPLE_TYPE(entry)	((entry) >> 3 & 0xf)
#define MAPLE_LEAF		1
#define MAPLE_ARANGE		3
#define MAPLE_PIVOTS		15
#define MAPLE_ARANGE_PIVOTS	9

enum { KEY_FILE = 1, KEY_VDSO, KEY_SPACE };

/* Ranges of one address space, as it was at one count of its changes. */
struct cached_space {
	__u64 id, user_key;
	__u32 changes, nr_added;
	struct sep_code_range ranges[CACHED_RANGES];
};

struct range_cache {
	__u64 user_key;
	__u32 current;		/* an index into @spaces */
	__u64 node[MAPLE_NODE_SIZE / sizeof(__u64)];
	struct cached_space spaces[CACHED_SPACES];
};

/* Linux increments this each time that it releases the mmap lock as a writer. */
static __always_inline bool count_changes(const struct mm_struct *mm, __u32 *changes)
{
	const struct mm_struct___seqcount *newer = (const void *)mm;

	if (bpf_core_field_exists(newer->mm_lock_seq))
		*changes = newer->mm_lock_seq.sequence;
	else if (bpf_core_field_exists(mm->mm_lock_seq))
		*changes = mm->mm_lock_seq;
	else
		return false;
	return true;
}

/* Comes before each walk. Where the kernel counts no changes, ranges last for that walk alone. */
static __always_inline void ranges_begin(struct range_cache *cache, const struct task_struct *task,
					 __u64 seed)
{
	__u64 user_key = sep_user_key(seed, task->cred->uid.val, task->cred->euid.val);
	const struct mm_struct *mm = task->mm;
	__u64 id = mm->context.ctx_id;
	struct cached_space *space = &cache->spaces[id % CACHED_SPACES];
	__u32 changes = 0;

	cache->user_key = user_key;
	cache->current = id % CACHED_SPACES;
	if (count_changes(mm, &changes) && space->id == id && space->changes == changes &&
	    space->user_key == user_key)
		return;
	space->id = id;
	space->user_key = user_key;
	space->changes = changes;
	space->nr_added = 0;
}

/* The slot that covers @address in the node that @entry points to, or 0. */
__noinline __u64 ranges_child(struct range_cache *cache, __u64 entry, __u64 address)
{
	__u32 count = MAPLE_TYPE(entry) == MAPLE_ARANGE ? MAPLE_ARANGE_PIVOTS : MAPLE_PIVOTS, i;

	if (!cache || bpf_probe_read_kernel(cache->node, sizeof(cache->node),
					    (void *)(entry & -MAPLE_NODE_SIZE)))
		return 0;
	/* A node is its parent, its pivots and its slots. A pivot is its slot's last address. */
	for (i = 0; i < count && cache->node[1 + i] < address; i++)
		;
	return cache->node[(1 + count + i) % (MAPLE_NODE_SIZE / sizeof(__u64))];
}

static __always_inline struct vm_area_struct *find_vma(struct range_cache *cache,
						       const struct mm_struct *mm, __u64 address)
{
	__u64 entry = (__u64)BPF_CORE_READ(mm, mm_mt.ma_root);

	for (int level = 0; level < MOST_LEVELS && entry; level++) {
		bool leaf = MAPLE_TYPE(entry) == MAPLE_LEAF;

		entry = ranges_child(cache, entry, address);
		if (leaf)
			return (void *)entry;
	}
	return NULL;
}

static __always_inline __u64 mtime_ns(const struct inode *inode)
{
	struct timespec64 time;

	if (bpf_core_field_exists(inode->i_mtime_sec))
		time = (struct timespec64){ BPF_CORE_READ(inode, i_mtime_sec),
					    BPF_CORE_READ(inode, i_mtime_nsec) };
	else if (bpf_core_field_exists(inode->__i_mtime))
		BPF_CORE_READ_INTO(&time, inode, __i_mtime);
	else
		BPF_CORE_READ_INTO(&time, inode, i_mtime);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static __always_inline __u64 file_key(__u64 user_key, const struct inode *inode)
{
	__u64 key = sep_code_key(user_key, KEY_FILE);

	key = sep_code_key(key, (__u64)BPF_CORE_READ(inode, i_sb, s_dev) << 32 |
				BPF_CORE_READ(inode, i_generation));
	key = sep_code_key(key, BPF_CORE_READ(inode, i_ino));
	key = sep_code_key(key, BPF_CORE_READ(inode, i_size));
	return sep_code_key(key, mtime_ns(inode));
}

__noinline int ranges_look_up(struct range_cache *cache, __u64 address,
			      struct sep_code_range *range)
{
	const struct mm_struct *mm = bpf_get_current_task_btf()->mm;
	const struct vm_area_struct *vma;
	const struct file *file;
	__u64 base;

	if (!cache || !range)
		return false;
	vma = find_vma(cache, mm, address);
	if (!vma || BPF_CORE_READ(vma, vm_mm) != mm || !(BPF_CORE_READ(vma, vm_flags) & VM_EXEC))
		return false;
	range->start = BPF_CORE_READ(vma, vm_start);
	range->size = BPF_CORE_READ(vma, vm_end) - range->start;
	base = range->start - BPF_CORE_READ(vma, vm_pgoff) * PAGE_SIZE;
	file = BPF_CORE_READ(vma, vm_file);
	if (file)
		range->to_code = file_key(cache->user_key, BPF_CORE_READ(file, f_inode)) - base;
	else if (base && base == (__u64)BPF_CORE_READ(mm, context.vdso))
		range->to_code = sep_code_key(sep_code_key(cache->user_key, KEY_VDSO),
					      mm->task_size) - base;
	else
		range->to_code = sep_code_key(sep_code_key(cache->user_key, KEY_SPACE),
					      mm->context.ctx_id);
	return address - range->start < range->size;
}

__noinline int ranges_find(struct range_cache *cache, __u64 address, struct sep_code_range *range)
{
	struct cached_space *space;

	if (!cache || !range)
		return false;
	space = &cache->spaces[cache->current % CACHED_SPACES];
	for (__u32 i = 0; i < CACHED_RANGES && i < sep_rules_load(space->nr_added); i++) {
		if (address - space->ranges[i].start < space->ranges[i].size) {
			*range = space->ranges[i];
			return true;
		}
	}
	if (!ranges_look_up(cache, address, range))
		return false;
	space->ranges[space->nr_added++ % CACHED_RANGES] = *range;
	return true;
}

#endif
