// SPDX-License-Identifier: GPL-2.0
/* /dev/sepdrv. A file's private data is its reservation: set once, freed with the file. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/poll.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "device.h"
#include "kallsyms.h"
#include "pmu_users.h"
#include "request.h"
#include "reservation.h"
#include "resources.h"
#include "snapshot.h"
#include "walk/walker.h"
#include "x86/arch.h"
#include "x86/pmu.h"

static_assert(sizeof(struct sep_info) == 72 && sizeof(struct sep_event) == 64);
static_assert(sizeof(struct sep_reserve) == 240 && sizeof(struct sep_sync) == 72);
static_assert(sizeof(struct sep_sample) == 40 && sizeof(struct sep_task) == 56);
static_assert(sizeof(struct sep_map) == 72 && sizeof(struct sep_collection_info) == 184);

union argument {
	struct sep_info info;
	struct sep_reserve reserve;
	struct sep_sync sync;
	struct sep_buffer buffer;
	struct sep_revoke revoke;
	struct sep_symbol symbol;
	struct sep_deadline deadline;
};

static struct sep_reservation *reservation_of(struct file *file)
{
	/* Pairs with the cmpxchg() in do_reserve(). */
	return smp_load_acquire(&file->private_data);
}

static int do_info(struct file *file, union argument *arg)
{
	struct sep_pmu pmu;

	sep_pmu_describe(&pmu);
	arg->info = (struct sep_info){
		.abi = SEP_ABI_VERSION,
		.abi_oldest = 1,
		.version = SEP_VERSION,
		.features = SEP_FEATURE_SHARED | SEP_FEATURE_SCRIPTS |
			    (IS_ENABLED(CONFIG_TRACEPOINTS) ?
			     SEP_FEATURE_TASKS | SEP_FEATURE_TARGETS : 0) |
			    (IS_ENABLED(CONFIG_TRACEPOINTS) && IS_ENABLED(CONFIG_CGROUPS) ?
			     SEP_FEATURE_CGROUPS : 0) |
			    (IS_ENABLED(CONFIG_KPROBES) ? SEP_FEATURE_MAPS : 0) |
			    (IS_ENABLED(CONFIG_KALLSYMS) ? SEP_FEATURE_SYMBOLS : 0),
		.nr_cpu_ids = nr_cpu_ids,
		.tsc_khz = sep_arch_cycles_khz(),
		.pmu_version = pmu.version,
		.nr_general = pmu.nr_general,
		.nr_fixed = pmu.nr_fixed,
		.counter_bits = pmu.bits,
	};
	return 0;
}

static int do_reserve(struct file *file, union argument *arg)
{
	struct sep_reserve *request = &arg->reserve;
	struct sep_reservation *res;
	struct sep_collection *col;

	memset(&request->refusal, 0, sizeof(request->refusal));
	if (reservation_of(file))
		return -EALREADY;
	if (security_locked_down(LOCKDOWN_PERF))
		return sep_refuse(&request->refusal, SEP_REASON_LOCKDOWN, -EPERM);
	col = sep_request_build(request, file);
	if (IS_ERR(col))
		return PTR_ERR(col);
	res = sep_reservation_create(col, request);
	if (IS_ERR(res)) {
		sep_collection_free(col);
		return PTR_ERR(res);
	}
	if (cmpxchg(&file->private_data, NULL, res)) {
		sep_reservation_free(res);
		return -EALREADY;
	}
	request->id = res->info.id;
	request->nr_rings = nr_cpu_ids + 1;
	request->ring_size = col->ring_size;
	request->ring_span = col->ring_span;
	request->data_offset = PAGE_SIZE;
	request->state_flags = atomic_read(&col->state_flags);
	return 0;
}

static int do_start(struct file *file, union argument *arg)
{
	return sep_reservation_set_sampling(reservation_of(file), true);
}

static int do_stop(struct file *file, union argument *arg)
{
	return sep_reservation_set_sampling(reservation_of(file), false);
}

static int do_release(struct file *file, union argument *arg)
{
	sep_reservation_release(reservation_of(file));
	return 0;
}

static int do_sync(struct file *file, union argument *arg)
{
	if (arg->sync.flags & ~(SEP_SYNC_CHECK | SEP_SYNC_COUNTS) || arg->sync.reserved)
		return -EINVAL;
	sep_reservation_sync(reservation_of(file), &arg->sync);
	return 0;
}

static int do_deadline(struct file *file, union argument *arg)
{
	if (arg->deadline.time > KTIME_MAX)
		return -EINVAL;
	return sep_reservation_set_deadline(reservation_of(file), arg->deadline.time);
}

static int do_revoke(struct file *file, union argument *arg)
{
	return sep_reservations_revoke(arg->revoke.id);
}

static int do_symbol(struct file *file, union argument *arg)
{
	return security_locked_down(LOCKDOWN_PERF) ?: sep_kallsyms_lookup(&arg->symbol);
}

static int reply_begin(struct sep_reply *reply, const struct sep_buffer *buffer)
{
	*reply = (struct sep_reply){};
	if (buffer->reserved || buffer->size > SEP_MAX_BUFFER_SIZE)
		return -EINVAL;
	if (!sep_memory_charge(buffer->size))
		return -ENOMEM;
	reply->size = buffer->size;
	reply->data = kvmalloc(buffer->size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	return reply->data ? 0 : -ENOMEM;
}

static int reply_end(struct sep_reply *reply, struct sep_buffer *buffer, u32 item_size, int err)
{
	if (!err && copy_to_user(u64_to_user_ptr(buffer->data), reply->data, reply->used))
		err = -EFAULT;
	buffer->used = err ? 0 : reply->used;
	buffer->item_size = item_size;
	kvfree(reply->data);
	sep_memory_uncharge(reply->size);
	return err;
}

static int do_snapshot(struct file *file, union argument *arg)
{
	struct sep_reply reply;
	int err = reply_begin(&reply, &arg->buffer) ?:
		  sep_snapshot_take(reservation_of(file)->collection, &reply);

	return reply_end(&reply, &arg->buffer, 0, err);
}

static int do_list(struct sep_buffer *buffer, int (*list)(struct sep_reply *), u32 item_size)
{
	struct sep_reply reply;
	int err = reply_begin(&reply, buffer) ?: list(&reply);

	return reply_end(&reply, buffer, item_size, err);
}

static int do_collections(struct file *file, union argument *arg)
{
	return do_list(&arg->buffer, sep_reservations_list, sizeof(struct sep_collection_info));
}

static int do_users(struct file *file, union argument *arg)
{
	return do_list(&arg->buffer, sep_pmu_users_list, sizeof(struct sep_user_info));
}

static int do_counters(struct file *file, union argument *arg)
{
	return do_list(&arg->buffer, sep_pmu_list_enabled, sizeof(struct sep_counter_info));
}

#define COMMAND(name, handler, reserved) \
	[_IOC_NR(name)] = { handler, name, reserved }

static const struct command {
	int (*handler)(struct file *file, union argument *arg);
	unsigned int number;
	bool needs_reservation;
} commands[] = {
	COMMAND(SEP_IOC_INFO, do_info, false),
	COMMAND(SEP_IOC_RESERVE, do_reserve, false),
	COMMAND(SEP_IOC_START, do_start, true),
	COMMAND(SEP_IOC_STOP, do_stop, true),
	COMMAND(SEP_IOC_RELEASE, do_release, true),
	COMMAND(SEP_IOC_SYNC, do_sync, true),
	COMMAND(SEP_IOC_SNAPSHOT, do_snapshot, true),
	COMMAND(SEP_IOC_COLLECTIONS, do_collections, false),
	COMMAND(SEP_IOC_USERS, do_users, false),
	COMMAND(SEP_IOC_REVOKE, do_revoke, false),
	COMMAND(SEP_IOC_SYMBOL, do_symbol, false),
	COMMAND(SEP_IOC_COUNTERS, do_counters, false),
	COMMAND(SEP_IOC_DEADLINE, do_deadline, true),
};

static long device_ioctl(struct file *file, unsigned int number, unsigned long address)
{
	void __user *user = (void __user *)address;
	size_t theirs = _IOC_SIZE(number), ours;
	const struct command *command;
	union argument arg;
	int err;

	if (_IOC_NR(number) >= ARRAY_SIZE(commands))
		return -ENOTTY;
	command = &commands[array_index_nospec(_IOC_NR(number), ARRAY_SIZE(commands))];
	if ((number ^ command->number) & ~IOCSIZE_MASK)
		return -ENOTTY;
	if (command->needs_reservation && !reservation_of(file))
		return -EBADFD;

	ours = _IOC_SIZE(command->number);
	memset(&arg, 0, sizeof(arg));
	if (number & IOC_IN) {
		err = copy_struct_from_user(&arg, min(ours, sizeof(arg)), user, theirs);
		if (err)
			return err;
	}
	err = command->handler(file, &arg);
	if (number & IOC_OUT &&
	    (copy_to_user(user, &arg, min3(ours, theirs, sizeof(arg))) ||
	     (theirs > ours && clear_user(user + ours, theirs - ours))))
		return -EFAULT;
	return err;
}

static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct sep_reservation *res = reservation_of(file);
	struct sep_ring *ring;
	unsigned long pages;

	if (!res)
		return -EBADFD;
	pages = res->collection->ring_span / PAGE_SIZE;
	if (vma->vm_pgoff % pages)
		return -EINVAL;
	if (vma->vm_pgoff / pages == nr_cpu_ids + 1 && res->collection->rules)
		return sep_pages_map(&res->collection->rules->table, vma);
	if (vma->vm_pgoff / pages == nr_cpu_ids + 2 && res->collection->max_script_frames)
		return sep_pages_map(&res->collection->scripts, vma);
	ring = sep_collection_ring(res->collection, vma->vm_pgoff / pages);
	return ring ? sep_pages_map(&ring->memory, vma) : -ENXIO;
}

static __poll_t device_poll(struct file *file, poll_table *wait)
{
	struct sep_reservation *res = reservation_of(file);
	__poll_t events = 0;
	unsigned int i;

	if (!res)
		return EPOLLERR;
	poll_wait(file, &res->collection->readers, wait);
	if (READ_ONCE(res->collection->urgent))
		events = EPOLLIN | EPOLLRDNORM;
	for (i = 0; i <= nr_cpu_ids && !events; i++) {
		struct sep_ring *ring = sep_collection_ring(res->collection, i);

		if (ring && sep_ring_is_readable(ring))
			events = EPOLLIN | EPOLLRDNORM;
	}
	return READ_ONCE(res->released) ? events | EPOLLHUP : events;
}

static int device_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	return nonseekable_open(inode, file);
}

static int device_release(struct inode *inode, struct file *file)
{
	if (file->private_data)
		sep_reservation_free(file->private_data);
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = device_mmap,
	.poll = device_poll,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &operations,
	.mode = 0600,
};

int sep_device_init(void)
{
	return misc_register(&device);
}

void sep_device_exit(void)
{
	misc_deregister(&device);
}
