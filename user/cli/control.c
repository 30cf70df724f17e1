// SPDX-License-Identifier: GPL-2.0
/* The commands that act on a running collection. */
#include "sys/control.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "collect/result/remote_sink.h"
#include "collect/result/spool.h"
#include "report/kinds.h"
#include "source/pmu_users.h"
#include "sys/procfs.h"
#include "sys/sepdrv.h"

static int refuse_not_owner(pid_t pid, struct error *err)
{
	char __autofree *who = process_phrase(pid);

	return error_set(err, STATUS_DENIED,
			 "the collection of %s is not yours. Only its owner or root can control it.",
			 who);
}

static int refuse_several(size_t count, const char *listing, struct error *err)
{
	return error_set(err, STATUS_USAGE,
			 "%zu collections are running. Pick one with -out NAME:%s", count, listing);
}

enum match { MATCH_NONE, MATCH_PATH, MATCH_FILE };

/*
 * Whether @peer is writing the file -out. Its inode is the better evidence; the path is all that
 * is left if the file has been replaced or removed. A peer's socket could claim any file, so it
 * is believed only if the peer runs as root or as the file's owner.
 */
static enum match writes_as(const struct control_peer *peer, const struct options *options,
			    const struct job_rank *rank)
{
	char __autofree *name = result_file_expand(options->values[OPT_OUT], NULL, peer->pid, rank);
	char __autofree *path = result_file_path(name);
	struct stat file;
	bool exists = !stat(path, &file);
	bool may_write = !peer->uid || (exists && peer->uid == file.st_uid);

	if ((exists && may_write && peer->device == file.st_dev && peer->inode == file.st_ino) ||
	    (options->remote && !peer->device && peer->inode == options->remote->tag))
		return MATCH_FILE;
	if ((may_write || peer->uid == geteuid()) && peer->tag == (uint32_t)result_file_tag(path))
		return MATCH_PATH;
	return MATCH_NONE;
}

/* A rank means its own collection. Anyone else gives the file's name, or the job's -out. */
static enum match writes_file(const struct control_peer *peer, const struct options *options)
{
	struct job_rank rank = job_rank_of_self();
	enum match match = writes_as(peer, options, &rank);

	if (match || rank.is_rank)
		return match;
	rank = job_rank_of(peer->pid, false);
	return writes_as(peer, options, &rank) ? MATCH_PATH : MATCH_NONE;
}

/* The collection that writes -out or, without that option, the only one that we may control. */
static int pick_peer(const struct options *options, struct control_peer *chosen, struct error *err)
{
	const char *out = options->values[OPT_OUT];
	char __autofree *path = out ? result_file_path(out) : NULL;
	char __autofree *listing = NULL;
	size_t count, matches = 0;
	struct control_peer __autofree *peers = control_list(&count);
	enum match best = MATCH_PATH;
	pid_t foreign_pid = -1;

	for (size_t i = 0; path && i < count; i++)
		if (writes_file(&peers[i], options) == MATCH_FILE)
			best = MATCH_FILE;
	for (size_t i = 0; i < count; i++) {
		if (path && writes_file(&peers[i], options) < best)
			continue;
		if (geteuid() && peers[i].uid != geteuid()) {
			foreign_pid = peers[i].pid;
			continue;
		}
		*chosen = peers[i];
		matches++;
		process_append_line(&listing, "", peers[i].pid);
	}
	if (matches)
		return matches > 1 ? refuse_several(matches, listing, err) : 0;
	if (foreign_pid >= 0)
		return refuse_not_owner(foreign_pid, err);
	if (path)
		return error_set(err, STATUS_FAILED,
				 "no collection is writing %s. 'sep -status' lists those that are running.",
				 quoted(path));
	return error_set(err, STATUS_FAILED, "no collection is running. 'sep -start -nb' starts one.");
}

/* We open the file and pass its descriptor, so a root collector writes only where we may. */
static int fill_snapshot(const struct control_peer *peer, struct result_file *file,
			 struct error *err)
{
	remote_sink_begin(file->remote);
	if (spool_open(file, err) || control_send(peer, CONTROL_SNAPSHOT, "", file->fd, err))
		return -1;
	spool_adopt(file);
	return spool_sync(file, err) || result_file_finish(file, err) ? -1 : 0;
}

static int save_snapshot(const struct control_peer *peer, const struct options *options,
			 struct error *err)
{
	const char *name = options->values[CMD_SNAPSHOT];
	struct result_file file;
	int result = options->remote ? remote_sink_prepare(options->remote, &file) :
				       result_file_prepare(&file, name, NULL, peer->pid, err);

	result = result ?: result_file_create(&file, err);
	if (!result) {
		result = fill_snapshot(peer, &file, err);
		if (result)
			result_file_discard(&file);
		else
			result_file_settle(&file, false);
	}
	if (!result && !log_is_quiet())
		result = report_closing(file.fd, file.path, false, stderr, err);
	result_file_close(&file);
	return result;
}

int command_control(const struct options *options, struct error *err)
{
	static const enum control_verb verbs[] = {
		[CMD_STOP] = CONTROL_STOP,
		[CMD_PAUSE] = CONTROL_PAUSE,
		[CMD_RESUME] = CONTROL_RESUME,
		[CMD_MARK] = CONTROL_MARK,
		[CMD_CANCEL] = CONTROL_CANCEL,
	};
	const char *text = options->values[CMD_MARK] ?: "";
	struct control_peer peer = {};

	if (strlen(text) > CONTROL_MAX_MARK)
		return error_set(err, STATUS_USAGE, "the mark %s is too long. The limit is %d bytes.",
				 quoted(text), CONTROL_MAX_MARK);
	if (pick_peer(options, &peer, err))
		return -1;
	if (options->command == CMD_SNAPSHOT)
		return save_snapshot(&peer, options, err);
	if (control_send(&peer, verbs[options->command], text, -1, err))
		return -1;
	if (!log_is_quiet())
		fputs(err->text, stderr);
	return 0;
}

static int revoke_collection(int device, const struct pmu_user *user, struct error *err)
{
	struct sep_revoke request = { user->collection.id };
	char __autofree *who = NULL;

	if (ioctl(device, SEP_IOC_REVOKE, &request) && errno != ESRCH)
		return errno == EPERM ? refuse_not_owner(user->pid, err) :
		       error_set(err, STATUS_FAILED, "the driver cannot release pid %d: %s. Kill it instead.",
				 user->pid, strerror(errno));
	who = process_phrase(user->pid);
	log_info("released the collection of %s. It will finish its file when it next runs.", who);
	return 0;
}

static int nothing_to_release(const struct pmu_users *pmu_users, struct error *err)
{
	array_for_each(user, &pmu_users->list) {
		if (pmu_user_blocks(user) && user->certain) {
			char __autofree *who = pmu_users_explain(pmu_users);

			return error_set(err, STATUS_BUSY,
					 "the driver holds nothing to release, but %s", who);
		}
	}
	log_info("no collection holds the PMU.");
	return 0;
}

/* Releases the collection of @pid. If that is 0: the one on the direct engine, or the only one. */
static int release(int device, const struct pmu_users *pmu_users, pid_t pid, struct error *err)
{
	const struct pmu_user *chosen = NULL;
	char __autofree *listing = NULL;
	size_t matches = 0;

	array_for_each(user, &pmu_users->list) {
		if (!user->collection.id || (pid && user->pid != pid))
			continue;
		chosen = user;
		if (user->collection.engine == SEP_ENGINE_DIRECT) {
			matches = 1;
			break;
		}
		matches++;
		process_append_line(&listing, "", user->pid);
	}
	if (matches > 1)
		return refuse_several(matches, listing, err);
	if (!chosen && pid)
		return error_set(err, STATUS_FAILED,
				 "the collection of pid %d does not use the driver. End it with 'sep -stop' or kill.",
				 pid);
	return chosen ? revoke_collection(device, chosen, err) : nothing_to_release(pmu_users, err);
}

int command_release(const struct options *options, struct error *err)
{
	struct control_peer peer = {};
	struct pmu_users pmu_users;
	struct sep_info info;
	int device, result;

	if (options->values[OPT_OUT] && pick_peer(options, &peer, err))
		return -1;
	device = sepdrv_open(&info, err);
	if (device < 0)
		return error_set(err, err->status, "cannot release anything: %s", err->text);
	pmu_users_find(&pmu_users, device);
	result = release(device, &pmu_users, peer.pid, err);
	pmu_users_free(&pmu_users);
	close(device);
	return result;
}
