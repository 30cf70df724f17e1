// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>

#include "compat.h"
#include "ranges.h"
#include "resources.h"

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
		return file_key(seed, file_inode(vma->vm_file)) + vma->vm_pgoff * PAGE_SIZE;
	/* Address spaces of one size have the same vdso. */
	if (vma->vm_ops && vma->vm_start == sep_arch_vdso(mm))
		return sep_code_key(sep_code_key(seed, U64_MAX), mm->task_size);
	return sep_code_key(sep_code_key(seed, 0), sep_arch_mm_id(mm)) + vma->vm_start;
}

/* Under the mmap lock. Sets a size of 0 if there is no executable mapping at @address. */
static void describe(struct mm_struct *mm, u64 address, u64 seed, struct sep_code_range *range)
{
	struct vm_area_struct *vma = sep_find_vma(mm, address);

	*range = (struct sep_code_range){};
	if (vma && vma->vm_start <= address && vma->vm_flags & VM_EXEC)
		*range = (struct sep_code_range){ vma->vm_start, vma->vm_end - vma->vm_start,
						  code_at_start(seed, vma) - vma->vm_start };
}

static void cache_range(struct sep_space *space, const struct sep_code_range *range)
{
	if (range->size)
		space->ranges[space->count < SEP_CACHED_RANGES ?
			      space->count++ : space->oldest++ % SEP_CACHED_RANGES] = *range;
}

/* Hands @mm to ranges->irq_work. By then its task can have left this CPU, and exited on another. */
static void begin_work(struct sep_ranges *ranges, struct mm_struct *mm)
{
	mmgrab(mm);
	ranges->mm = mm;
	irq_work_queue(&ranges->irq_work);
}

static bool is_working(const struct sep_ranges *ranges)
{
	/* Pairs with end_work(). */
	return smp_load_acquire(&ranges->mm);
}

static void end_work(struct sep_ranges *ranges)
{
	/* Pairs with is_working(). */
	smp_store_release(&ranges->mm, NULL);
}

static void work_in_task(struct work_struct *work)
{
	struct sep_ranges *ranges = container_of(work, struct sep_ranges, work);
	struct mm_struct *mm = ranges->mm;

	if (IS_ENABLED(CONFIG_PREEMPT_RT) && mmget_not_zero(mm)) {
		/* A task can keep the lock for good. A later sample will then ask again. */
		if (mmap_read_trylock(mm)) {
			describe(mm, ranges->asked.address, ranges->asked.seed,
				 &ranges->asked.answer);
			mmap_read_unlock(mm);
		}
		mmput(mm);
	}
	mmdrop(mm);
	end_work(ranges);
}

/* An interrupt cannot free an mm, so it leaves the last reference to a worker. */
static void work_in_irq(struct irq_work *work)
{
	struct sep_ranges *ranges = container_of(work, struct sep_ranges, irq_work);

	if (!IS_ENABLED(CONFIG_PREEMPT_RT)) {
		up_read_non_owner(&ranges->mm->mmap_lock);
		if (atomic_add_unless(&ranges->mm->mm_count, -1, 1)) {
			end_work(ranges);
			return;
		}
	}
	queue_work(sep_locking_workqueue, &ranges->work);
}

/*
 * Releasing the mmap lock can wake a task, which neither an NMI nor the scheduler's probe may do.
 * So that is left to an irq_work, as in bpf_find_vma(), and the lock is ours until the walk ends.
 */
static void look_up_now(struct sep_ranges *ranges, struct sep_space *space, u64 address, u64 seed)
{
	struct mm_struct *mm = current->mm;
	struct sep_code_range range;

	if (ranges->has_lock) {
		rwsem_acquire_read(&mm->mmap_lock.dep_map, 0, 1, _THIS_IP_);
	} else {
		if (is_working(ranges) || !down_read_trylock(&mm->mmap_lock))
			return;
		ranges->has_lock = true;
		begin_work(ranges, mm);
	}
	describe(mm, address, seed, &range);
	rwsem_release(&mm->mmap_lock.dep_map, _THIS_IP_);
	cache_range(space, &range);
}

/*
 * On PREEMPT_RT no interrupt can release the lock, and a real-time task must not wait for a worker
 * to be scheduled. So the worker takes the lock itself, and a later sample collects the answer.
 */
static void look_up_later(struct sep_ranges *ranges, struct sep_space *space, u64 address, u64 seed)
{
	struct sep_space *asker = &ranges->spaces[ranges->asked.state.id % SEP_CACHED_SPACES];

	if (is_working(ranges))
		return;
	if (sep_state_equals(&asker->state, &ranges->asked.state))
		cache_range(asker, &ranges->asked.answer);
	ranges->asked = (struct sep_range_query){ space->state, address, seed };
	if (!sep_space_find(space, address))
		begin_work(ranges, current->mm);
}

const struct sep_code_range *sep_ranges_look_up(struct sep_ranges *ranges, struct sep_space *space,
						u64 address, u64 seed)
{
	seed = sep_user_key(seed, space->state.uid, space->state.euid);
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		look_up_later(ranges, space, address, seed);
	else
		look_up_now(ranges, space, address, seed);
	return sep_space_find(space, address);
}

void sep_ranges_init(struct sep_ranges *ranges, const struct sep_generations *generations)
{
	ranges->generations = generations;
	sep_irq_work_init_hard(&ranges->irq_work, work_in_irq);
	INIT_WORK(&ranges->work, work_in_task);
}

void sep_ranges_destroy(struct sep_ranges *ranges)
{
	irq_work_sync(&ranges->irq_work);
	flush_work(&ranges->work);
}
