// SPDX-License-Identifier: GPL-2.0
#include <linux/mutex.h>
#include <linux/reboot.h>
#include <linux/slab.h>
#include <linux/suspend.h>

#include "compat.h"
#include "context_switch.h"
#include "engine/engine.h"
#include "reservation.h"
#include "resources.h"
#include "selfcheck.h"
#include "tracepoints.h"
#include "watchdog.h"
#include "x86/nmi_cost.h"

/*
 * Protects the list and the engines' claims. A running collection needs only its reservation's own
 * lock, which nests inside this one and outside the CPU hotplug lock. Neither is held across an
 * access to user memory, so no process can keep them by stalling a page fault.
 */
static DEFINE_MUTEX(lock);
static LIST_HEAD(reservations);	/* those not yet released */
static u64 last_id;
static bool suspended;

static const struct sep_engine_ops *hardware_engine(u32 engine, bool has_target)
{
	switch (engine) {
	case SEP_ENGINE_DIRECT:
		return &sep_direct_engine;
	case SEP_ENGINE_SHARED:
		return has_target ? &sep_shared_task_engine : &sep_shared_cpu_engine;
	default:
		return NULL;
	}
}

static void log_owner(struct sep_reservation *res, const char *verb)
{
	if (res->info.engine == SEP_ENGINE_DIRECT)
		pr_info("PMU %s by pid %d (%*pE), uid %u\n", verb, pid_nr(res->tasks.owner),
			(int)strlen(res->info.comm), res->info.comm,
			from_kuid(&init_user_ns, res->uid));
}

/* Frees the PMU. Probes are slow to remove, so unwatch() does that without the global lock. */
static void release_locked(struct sep_reservation *res)
{
	struct sep_collection *col = res->collection;
	const struct sep_engine_ops *hardware =
		hardware_engine(res->info.engine, sep_target_is_set(&col->target));

	if (res->released)
		return;
	mutex_lock(&res->lock);
	sep_collection_detach(col);
	res->release_time = ktime_get_ns();
	if (hardware)
		hardware->unclaim(col);
	log_owner(res, "released");
	list_del(&res->node);
	WRITE_ONCE(res->released, true);
	mutex_unlock(&res->lock);
	wake_up_interruptible(&col->readers);
}

static void unwatch(struct sep_reservation *res)
{
	mutex_lock(&res->lock);
	if (res->watching) {
		sep_maps_unwatch(&res->maps);
		sep_kernel_code_unwatch(&res->code);
		sep_tasks_unwatch(&res->tasks);
		sep_context_switch_unwatch(res->collection);
		sep_gate_unwatch(res->collection);
		tracepoint_synchronize_unregister();
	}
	res->watching = false;
	mutex_unlock(&res->lock);
}

/*
 * Takes the lock, and releases the reservations whose owners have exited. A process that has seen
 * an owner exit must find the PMU free, even if the release work has not run yet.
 */
static void lock_and_reap(void)
{
	struct sep_reservation *res, *next;

	mutex_lock(&lock);
	list_for_each_entry_safe(res, next, &reservations, node)
		if (READ_ONCE(res->tasks.owner_exited))
			release_locked(res);
}

void sep_reservation_release(struct sep_reservation *res)
{
	mutex_lock(&lock);
	release_locked(res);
	mutex_unlock(&lock);
	unwatch(res);
}

static void release_later(struct work_struct *work)
{
	sep_reservation_release(container_of(work, struct sep_reservation, release));
}

static enum hrtimer_restart expire(struct hrtimer *timer)
{
	struct sep_reservation *res = container_of(timer, struct sep_reservation, deadline);

	if (!READ_ONCE(res->released))
		sep_collection_flag(res->collection, SEP_STATE_EXPIRED);
	queue_work(sep_locking_workqueue, &res->release);
	return HRTIMER_NORESTART;
}

static void retarget(struct work_struct *work)
{
	struct sep_reservation *res = container_of(work, struct sep_reservation, retarget);

	mutex_lock(&res->lock);
	sep_collection_retarget(res->collection);
	mutex_unlock(&res->lock);
}

static int check_conflicts(u32 engine, struct sep_refusal *refusal)
{
	struct sep_reservation *other;
	unsigned int count = 0;

	list_for_each_entry(other, &reservations, node) {
		u32 theirs = other->info.engine;

		if (engine != SEP_ENGINE_TIMER && theirs != SEP_ENGINE_TIMER &&
		    (engine == SEP_ENGINE_DIRECT || theirs == SEP_ENGINE_DIRECT))
			return sep_refuse(refusal, SEP_REASON_COLLECTION, -EBUSY);
		count++;
	}
	return count < SEP_MAX_COLLECTIONS ? 0 : sep_refuse(refusal, SEP_REASON_TOO_MANY, -EBUSY);
}

static int acquire(struct sep_collection *col, u32 engine, struct sep_refusal *refusal)
{
	bool has_target = sep_target_is_set(&col->target);
	const struct sep_engine_ops *hardware = hardware_engine(engine, has_target);
	int err = suspended ? -EAGAIN : check_conflicts(engine, refusal);

	if (err)
		return err;
	if (!hardware)
		return sep_collection_attach(col, NULL, refusal);

	err = hardware->claim(col, refusal);
	if (err)
		return err;
	sep_nmi_cost_measure();
	err = sep_selfcheck_run(hardware_engine(engine, false), col->exclude_guest, refusal) ?:
	      sep_collection_attach(col, hardware, refusal);
	if (err)
		hardware->unclaim(col);
	if (!err && sep_watchdog_is_paused())
		sep_collection_flag(col, SEP_STATE_WATCHDOG);
	return err;
}

static int acquire_all(struct sep_collection *col, struct sep_reserve *request)
{
	int err = sep_context_switch_watch(col, &request->refusal);

	if (err)
		return err;
	err = acquire(col, request->engine, &request->refusal);
	if (err && col->switch_event != SEP_NO_EVENT) {
		sep_context_switch_unwatch(col);
		tracepoint_synchronize_unregister();
	}
	return err;
}

static void copy_comm(char *comm)
{
	strscpy_pad(comm, current->group_leader->comm, SEP_COMM_LEN);
}

struct sep_reservation *sep_reservation_create(struct sep_collection *col,
					       struct sep_reserve *request)
{
	struct sep_reservation *res = kzalloc(sizeof(*res), GFP_KERNEL_ACCOUNT);
	int err;

	if (!res)
		return ERR_PTR(-ENOMEM);
	lock_and_reap();
	err = acquire_all(col, request);
	if (err) {
		mutex_unlock(&lock);
		kfree(res);
		return ERR_PTR(err);
	}

	res->collection = col;
	res->uid = current_euid();
	res->info.id = ++last_id;
	res->info.since = ktime_get_real_seconds();
	res->info.engine = request->engine;
	copy_comm(res->info.comm);
	memcpy(res->info.label, request->label, strnlen(request->label, SEP_LABEL_LEN - 1));
	mutex_init(&res->lock);
	INIT_WORK(&res->release, release_later);
	INIT_WORK(&res->retarget, retarget);
	hrtimer_setup(&res->deadline, expire, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
	col->retarget = &res->retarget;
	res->tasks.collection = col;
	res->tasks.owner = get_pid(task_tgid(current));
	res->tasks.owner_exit = &res->release;
	res->maps.collection = col;
	res->code.collection = col;

	res->watching = true;
	sep_tasks_watch(&res->tasks);
	sep_target_add_descendants(&col->target);
	sep_maps_watch(&res->maps);
	sep_kernel_code_watch(&res->code);
	list_add_tail(&res->node, &reservations);
	log_owner(res, "reserved");
	mutex_unlock(&lock);
	return res;
}

void sep_reservation_free(struct sep_reservation *res)
{
	sep_reservation_release(res);
	hrtimer_cancel(&res->deadline);
	cancel_work_sync(&res->release);
	cancel_work_sync(&res->retarget);
	sep_collection_free(res->collection);
	put_pid(res->tasks.owner);
	kfree(res);
}

int sep_reservation_set_sampling(struct sep_reservation *res, bool sampling)
{
	int err = 0;

	mutex_lock(&res->lock);
	if (res->released)
		err = -ESHUTDOWN;
	else
		sep_collection_set_sampling(res->collection, sampling);
	mutex_unlock(&res->lock);
	return err;
}

int sep_reservation_set_deadline(struct sep_reservation *res, u64 time)
{
	int err = 0;

	mutex_lock(&res->lock);
	hrtimer_cancel(&res->deadline);
	if (res->released || atomic_read(&res->collection->state_flags) & SEP_STATE_EXPIRED)
		err = -ESHUTDOWN;
	else if (time)
		hrtimer_start(&res->deadline, time, HRTIMER_MODE_ABS);
	mutex_unlock(&res->lock);
	return err;
}

static u32 phase_of(struct sep_reservation *res)
{
	if (res->released)
		return SEP_PHASE_RELEASED;
	return READ_ONCE(res->collection->sampling) ? SEP_PHASE_SAMPLING : SEP_PHASE_STOPPED;
}

void sep_reservation_sync(struct sep_reservation *res, struct sep_sync *sync)
{
	struct sep_collection *col = res->collection;

	mutex_lock(&res->lock);
	WRITE_ONCE(col->urgent, false);
	if (sync->flags)
		sep_collection_check(col, sync->flags & SEP_SYNC_COUNTS);
	if (!res->released)
		sep_collection_read_scripts(col);
	sep_maps_flush(&res->maps);
	sync->phase = phase_of(res);
	sync->state_flags = atomic_read(&col->state_flags);
	sync->revoker_pid = res->revoker_pid;
	sync->revoker_uid = from_kuid_munged(current_user_ns(), res->revoker_uid);
	memcpy(sync->revoker_comm, res->revoker_comm, SEP_COMM_LEN);
	sync->disturbance = col->disturbance;
	sync->release_time = res->release_time;
	mutex_unlock(&res->lock);
}

int sep_reservations_list(struct sep_reply *reply)
{
	struct sep_reservation *res;
	int err = 0;

	lock_and_reap();
	list_for_each_entry(res, &reservations, node) {
		struct sep_collection_info info = res->info;

		info.phase = phase_of(res);
		info.state_flags = atomic_read(&res->collection->state_flags);
		info.pid = pid_vnr(res->tasks.owner);
		info.uid = from_kuid_munged(current_user_ns(), res->uid);
		err = err ?: sep_reply_add(reply, &info, sizeof(info));
	}
	mutex_unlock(&lock);
	return err;
}

static int revoke_locked(struct sep_reservation *res)
{
	if (!uid_eq(res->uid, current_euid()) && !capable(CAP_SYS_ADMIN))
		return -EPERM;
	mutex_lock(&res->lock);
	res->revoker_pid = task_tgid_nr_ns(current, res->collection->pid_ns);
	res->revoker_uid = current_euid();
	copy_comm(res->revoker_comm);
	sep_collection_flag(res->collection, SEP_STATE_REVOKED);
	mutex_unlock(&res->lock);
	release_locked(res);
	queue_work(sep_locking_workqueue, &res->release);
	return 0;
}

int sep_reservations_revoke(u64 id)
{
	struct sep_reservation *res;
	int err = -ESRCH;

	mutex_lock(&lock);
	list_for_each_entry(res, &reservations, node) {
		if (res->info.id == id) {
			err = revoke_locked(res);
			break;
		}
	}
	mutex_unlock(&lock);
	return err;
}

static int set_suspended(bool value)
{
	struct sep_reservation *res;

	mutex_lock(&lock);
	suspended = value;
	list_for_each_entry(res, &reservations, node) {
		mutex_lock(&res->lock);
		sep_collection_set_suspended(res->collection, value);
		mutex_unlock(&res->lock);
	}
	mutex_unlock(&lock);
	return NOTIFY_OK;
}

/* The boot CPU loses its registers in a suspend without ever going offline. */
static int on_power_change(struct notifier_block *block, unsigned long action, void *unused)
{
	return set_suspended(action == PM_SUSPEND_PREPARE || action == PM_HIBERNATION_PREPARE ||
			     action == PM_RESTORE_PREPARE);
}

/* Stop the counters, or after a kexec the next kernel would get our NMIs. */
static int on_reboot(struct notifier_block *block, unsigned long action, void *unused)
{
	return set_suspended(true);
}

static struct notifier_block power_notifier = { .notifier_call = on_power_change };
static struct notifier_block reboot_notifier = { .notifier_call = on_reboot };

int sep_reservations_init(void)
{
	int err = register_pm_notifier(&power_notifier);

	if (err)
		return err;
	err = register_reboot_notifier(&reboot_notifier);
	if (err)
		unregister_pm_notifier(&power_notifier);
	return err;
}

void sep_reservations_exit(void)
{
	unregister_reboot_notifier(&reboot_notifier);
	unregister_pm_notifier(&power_notifier);
}
