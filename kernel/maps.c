// SPDX-License-Identifier: GPL-2.0
#include <linux/dcache.h>
#include <linux/file.h>
#include <linux/jhash.h>
#include <linux/slab.h>

#include "compat.h"
#include "maps.h"
#include "resources.h"
#include "tasks.h"
#include "walk/walker.h"

#define POOL_SIZE	2048
/* Without ftrace a kprobe is a breakpoint, at least until the kernel has optimized it. */
#define MAY_DEFER	(IS_ENABLED(CONFIG_PREEMPT_RT) || !IS_ENABLED(CONFIG_KPROBES_ON_FTRACE))

static_assert(sizeof(struct sep_map) + PATH_MAX <= SEP_MAX_RECORD);

struct sep_pending_map {
	struct llist_node node;
	struct file *file;
	const char *name;
	u64 record[sizeof(struct sep_map) / sizeof(u64)];
};

/* Everything but the path. */
static bool describe_range(struct sep_collection *col, struct sep_map *record,
			   struct task_struct *task, struct vm_area_struct *vma)
{
	memset(record, 0, sizeof(*record));
	record->start = vma->vm_start;
	record->length = vma->vm_end - vma->vm_start;
	if (vma->vm_file) {
		struct inode *inode = d_inode(file_user_path(vma->vm_file)->dentry);
		struct timespec64 mtime = inode_get_mtime(file_inode(vma->vm_file));

		record->offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
		record->inode = inode->i_ino;
		record->major = MAJOR(inode->i_sb->s_dev);
		record->minor = MINOR(inode->i_sb->s_dev);
		record->generation = inode->i_generation;
		record->mtime_low = timespec64_to_ns(&mtime);
	}
	if (!sep_record_begin(col, &record->head, SEP_RECORD_MAP, task))
		return false;
	record->head.flags = vma->vm_flags & VM_EXEC ? 0 : SEP_MAP_DATA;
	return true;
}

/* The name of a mapping that has no file. It is a constant string, so a worker can use it later. */
static const char *special_name(struct vm_area_struct *vma)
{
	const struct mm_struct *mm = vma->vm_mm;

	if (vma->vm_file)
		return "";
	if (vma->vm_ops && vma->vm_ops->name)
		return vma->vm_ops->name(vma) ?: "";
	/* brk() calls perf_event_mmap() before it updates mm->brk. */
	if (mm->start_brk && vma->vm_start <= mm->brk && vma->vm_end > mm->start_brk)
		return "[heap]";
	return vma->vm_start <= mm->start_stack && vma->vm_end >= mm->start_stack ? "[stack]" : "";
}

static void describe_path(struct sep_map *record, struct file *file, const char *name)
{
	size_t length, padded;

	if (file)
		name = d_path(file_user_path(file), record->path, PATH_MAX);
	if (IS_ERR(name))
		name = "[path too long]";
	length = strnlen(name, PATH_MAX - 1);
	padded = ALIGN(length + 1, sizeof(u64));
	memmove(record->path, name, length);
	memset(record->path + length, 0, padded - length);
	record->head.size = sizeof(*record) + padded;
}

bool sep_map_describe(struct sep_collection *col, struct sep_map *record,
		      struct task_struct *task, struct vm_area_struct *vma)
{
	if (!describe_range(col, record, task, vma))
		return false;
	describe_path(record, vma->vm_file, special_name(vma));
	return true;
}

/*
 * d_path() takes locks that sleep on PREEMPT_RT, and that a breakpoint's handler must not take. In
 * those cases the probe fills an entry from a pool, and a worker adds the path and writes the
 * record to the spare ring.
 */
static void defer(struct sep_maps *maps, struct vm_area_struct *vma)
{
	struct sep_collection *col = maps->collection;
	struct sep_pending_map *map;
	struct llist_node *node;

	sep_kprobe_lock(&maps->free_lock);
	node = llist_del_first(&maps->free);
	raw_spin_unlock(&maps->free_lock);
	if (!node) {
		sep_collection_drop_task_record(col);
		return;
	}
	map = llist_entry(node, struct sep_pending_map, node);
	if (!describe_range(col, (struct sep_map *)map->record, current, vma)) {
		llist_add(node, &maps->free);
		return;
	}
	map->file = vma->vm_file ? get_file(vma->vm_file) : NULL;
	map->name = special_name(vma);
	llist_add(node, &maps->pending);
	irq_work_queue(&maps->kick);
}

static void kick(struct irq_work *work)
{
	queue_work(sep_workqueue, &container_of(work, struct sep_maps, kick)->work);
}

static void write_deferred(struct work_struct *work)
{
	struct sep_maps *maps = container_of(work, struct sep_maps, work);
	struct llist_node *list = llist_reverse_order(llist_del_all(&maps->pending));
	struct sep_map *record = (void *)(maps->pool + POOL_SIZE);
	struct sep_pending_map *map, *next;

	llist_for_each_entry_safe(map, next, list, node) {
		memcpy(record, map->record, sizeof(map->record));
		describe_path(record, map->file, map->name);
		sep_collection_emit_spare(maps->collection, &record->head);
		if (map->file)
			fput(map->file);
		llist_add(&map->node, &maps->free);
	}
}

static bool prepare_deferral(struct sep_maps *maps)
{
	unsigned int i;

	/* The worker's buffer for one record follows the pool. */
	maps->pool = kvmalloc(POOL_SIZE * sizeof(*maps->pool) + SEP_MAX_RECORD, GFP_KERNEL_ACCOUNT);
	if (!maps->pool)
		return false;
	raw_spin_lock_init(&maps->free_lock);
	sep_irq_work_init_hard(&maps->kick, kick);
	INIT_WORK(&maps->work, write_deferred);
	for (i = 0; i < POOL_SIZE; i++)
		llist_add(&maps->pool[i].node, &maps->free);
	return true;
}

void sep_maps_flush(struct sep_maps *maps)
{
	if (!maps->pool)
		return;
	kick(&maps->kick);
	flush_work(&maps->work);
}

static bool compose_map(struct sep_collection *col, void *record, void *vma)
{
	return sep_map_describe(col, record, current, vma);
}

/* Whether this version of @file has not been mapped lately. A race costs one more wake-up. */
static bool is_new_file(struct sep_maps *maps, struct file *file)
{
	struct inode *inode = file_inode(file);
	struct timespec64 mtime = inode_get_mtime(inode);
	u32 hash = jhash_3words(inode->i_ino, inode->i_generation ^ inode->i_sb->s_dev,
				mtime.tv_sec, mtime.tv_nsec);
	u32 *slot = &maps->seen[hash % ARRAY_SIZE(maps->seen)];

	if (READ_ONCE(*slot) == hash)
		return false;
	WRITE_ONCE(*slot, hash);
	return true;
}

static bool may_have_runtime(const struct sep_collection *col, struct file *file)
{
	const struct sep_script_table *table = col->scripts.address;
	unsigned long inode = d_inode(file_user_path(file)->dentry)->i_ino;

	return table && READ_ONCE(table->files[inode / 64 % ARRAY_SIZE(table->files)]) &
			BIT_ULL(inode % 64);
}

/*
 * The reader must open a file before it is removed, as a configure test is at once. And it must
 * look at a program that moves its text to huge pages, or loads a runtime, before that exits.
 */
static bool is_urgent(struct sep_maps *maps, struct vm_area_struct *vma)
{
	if (!(vma->vm_flags & VM_EXEC))
		return false;
	if (vma->vm_start < vma->vm_mm->end_code && vma->vm_end > vma->vm_mm->start_code)
		return true;
	return vma->vm_file && (is_new_file(maps, vma->vm_file) ||
				may_have_runtime(maps->collection, vma->vm_file));
}

/* No tracepoint reports both mmap() and mprotect(), so we probe the call that tells perf. */
static int on_perf_event_mmap(struct kprobe *probe, struct pt_regs *regs)
{
	struct sep_maps *maps = container_of(probe, struct sep_maps, probe);
	struct vm_area_struct *vma = (void *)regs_get_kernel_argument(regs, 0);

	/* For every task, since one can join the target later. */
	if (maps->collection->rules && vma->vm_flags & VM_EXEC && vma->vm_mm)
		sep_generations_advance(&maps->collection->rules->generations, vma->vm_mm);
	if (!sep_map_is_wanted(maps->collection, vma) || vma->vm_mm != current->mm ||
	    !sep_target_may_contain(&maps->collection->target, current))
		return 0;
	if (IS_ENABLED(CONFIG_PREEMPT_RT) || (MAY_DEFER && in_nmi()))
		defer(maps, vma);
	else
		sep_collection_emit(maps->collection, compose_map, vma);
	if (is_urgent(maps, vma)) {
		WRITE_ONCE(maps->collection->urgent, true);
		irq_work_queue(&maps->collection->spare.wake);
	}
	return 0;
}

void sep_maps_watch(struct sep_maps *maps)
{
	maps->probe.symbol_name = "perf_event_mmap";
	maps->probe.pre_handler = on_perf_event_mmap;
	maps->watching = (!MAY_DEFER || prepare_deferral(maps)) && !register_kprobe(&maps->probe);
	if (maps->watching)
		return;
	sep_collection_flag(maps->collection, SEP_STATE_NO_MAPS);
	sep_collection_drop_rules(maps->collection);
}

void sep_maps_unwatch(struct sep_maps *maps)
{
	if (maps->watching)
		unregister_kprobe(&maps->probe);
	maps->watching = false;
	if (maps->pool) {
		irq_work_sync(&maps->kick);
		sep_maps_flush(maps);
		kvfree(maps->pool);
		maps->pool = NULL;
	}
}
