// SPDX-License-Identifier: GPL-2.0
#include <linux/fdtable.h>
#include <linux/magic.h>
#include <linux/major.h>
#include <linux/perf_event.h>
#include <linux/sched/task.h>

#include "pmu_users.h"
#include "process_walk.h"
#include "uapi/sepdrv.h"

/* Only the kernel names files on this file system, so the name can be trusted. */
static bool is_anonymous(struct file *file, const char *name)
{
	struct dentry *dentry = file->f_path.dentry;

	return dentry->d_sb->s_magic == ANON_INODE_FS_MAGIC &&
	       !strcmp((const char *)dentry->d_name.name, name);
}

/* Runs under the file table's lock, which keeps the file and its event alive. */
static int inspect_file(const void *data, struct file *file, unsigned int fd)
{
	struct sep_user_info *user = (void *)data;
	struct inode *inode = file_inode(file);

	/* An O_PATH file has the name, but was never opened. */
	if (file->f_mode & FMODE_PATH)
		return 0;
	if (is_anonymous(file, "[perf_event]")) {
		struct perf_event *event = file->private_data;

		if (event)
			user->perf_types |= BIT_ULL(min(event->attr.type, 63U));
	} else if (is_anonymous(file, "kvm-vm")) {
		user->flags |= SEP_USER_KVM;
	} else if (S_ISCHR(inode->i_mode) && imajor(inode) == MSR_MAJOR) {
		user->flags |= SEP_USER_MSR;
	}
	return 0;
}

static int inspect_process(struct task_struct **threads, unsigned int nr_threads, void *reply)
{
	struct sep_user_info user = { .pid = task_tgid_vnr(threads[0]) };
	const struct files_struct *seen = NULL;
	unsigned int i;

	for (i = 0; i < nr_threads; i++) {
		task_lock(threads[i]);
		if (threads[i]->files && threads[i]->files != seen) {
			seen = threads[i]->files;
			iterate_fd(threads[i]->files, 0, inspect_file, &user);
		}
		task_unlock(threads[i]);
	}
	return user.flags || user.perf_types ? sep_reply_add(reply, &user, sizeof(user)) : 0;
}

int sep_pmu_users_list(struct sep_reply *reply)
{
	return sep_process_walk(inspect_process, reply);
}
