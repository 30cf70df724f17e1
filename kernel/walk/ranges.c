// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>

#include "compat.h"
#include "ranges.h"
#include "resources.h"

static void finish_unlock(struct sep_ranges *ranges)
{
	/* Pairs with the load in sep_ranges_trylock(). */
	smp_store_release(&ranges->locked, NULL);
}

static void drop_mm(struct work_struct *work)
{
	struct sep_ranges *ranges = container_of(work, struct sep_ranges, drop_later);

	mmdrop(ranges->locked);
	finish_unlock(ranges);
}

static void unlock_in_task(struct work_struct *work)
{
	struct sep_ranges *ranges = container_of(work, struct sep_ranges, unlock_later);

	up_read_non_owner(&ranges->locked->mmap_lock);
	drop_mm(&ranges->drop_later);
}

/* An interrupt cannot free an mm, and on PREEMPT_RT it cannot wake the lock's waiters either. */
static void unlock_in_irq(struct irq_work *work)
{
	struct sep_ranges *ranges = container_of(work, struct sep_ranges, unlock);
	struct mm_struct *mm = ranges->locked;

	if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
		queue_work(sep_workqueue, &ranges->unlock_later);
		return;
	}
	up_read_non_owner(&mm->mmap_lock);
	if (atomic_add_unless(&mm->mm_count, -1, 1))
		finish_unlock(ranges);
	else
		queue_work(sep_workqueue, &ranges->drop_later);
}

void sep_ranges_init(struct sep_ranges *ranges, const struct sep_generations *generations)
{
	ranges->generations = generations;
	sep_irq_work_init_hard(&ranges->unlock, unlock_in_irq);
	INIT_WORK(&ranges->unlock_later, unlock_in_task);
	INIT_WORK(&ranges->drop_later, drop_mm);
}

void sep_ranges_destroy(struct sep_ranges *ranges)
{
	irq_work_sync(&ranges->unlock);
	flush_work(&ranges->unlock_later);
	flush_work(&ranges->drop_later);
}

/*
 * Releasing the lock can wake a task, which neither an NMI nor the scheduler's probe may do. So it
 * is left to an irq_work, as in bpf_find_vma(). By then a task that has left this CPU can have
 * exited on another, hence the reference.
 */
bool sep_ranges_trylock(struct sep_ranges *ranges)
{
	struct mm_struct *mm = current->mm;

	/* Pairs with finish_unlock(). */
	if (smp_load_acquire(&ranges->locked) || !down_read_trylock(&mm->mmap_lock))
		return false;
	rwsem_release(&mm->mmap_lock.dep_map, _THIS_IP_);
	mmgrab(mm);
	ranges->locked = mm;
	irq_work_queue(&ranges->unlock);
	return true;
}

/* A file that is rewritten, or whose inode number is used again, gets a new key. */
static u64 file_key(u64 seed, struct inode *inode)
{
	struct timespec64 changed = inode_get_mtime(inode);
	u64 key = sep_code_key(seed, inode->i_ino);

	key = sep_code_key(key, (u64)inode->i_sb->s_dev << 32 | inode->i_generation);
	/* Not i_size_read(), which can wait for a writer. */
	key = sep_code_key(key, READ_ONCE(inode->i_size));
	return sep_code_key(key, timespec64_to_ns(&changed));
}

static u64 code_at_start(u64 seed, const struct vm_area_struct *vma)
{
	const struct mm_struct *mm = vma->vm_mm;

	if (vma->vm_file)
		return file_key(seed, file_inode(vma->vm_file)) + ((u64)vma->vm_pgoff << PAGE_SHIFT);
	/* Address spaces of one size have the same vdso. */
	if (vma->vm_ops && vma->vm_start == sep_arch_vdso(mm))
		return sep_code_key(sep_code_key(seed, U64_MAX), mm->task_size);
	return sep_code_key(sep_code_key(seed, 0), sep_arch_mm_id(mm)) + vma->vm_start;
}

const struct sep_code_range *sep_space_add(struct sep_space *space, u64 address, u64 seed)
{
	struct sep_code_range *range = NULL;
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma;

	/* Tell lockdep again of the lock that sep_ranges_trylock() took. */
	rwsem_acquire_read(&mm->mmap_lock.dep_map, 0, 1, _THIS_IP_);
	vma = find_vma(mm, address);
	if (vma && vma->vm_start <= address && vma->vm_flags & VM_EXEC) {
		range = &space->ranges[space->count < SEP_CACHED_RANGES ?
				       space->count++ : space->oldest++ % SEP_CACHED_RANGES];
		*range = (struct sep_code_range){ vma->vm_start, vma->vm_end - vma->vm_start,
						  code_at_start(seed, vma) - vma->vm_start };
	}
	rwsem_release(&mm->mmap_lock.dep_map, _THIS_IP_);
	return range;
}
