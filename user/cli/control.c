// SPDX-License-Identifier: GPL-2.0
/* The commands that act on a running collection. */
#include "collect/control.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "collect/device.h"
#include "collect/holders.h"
#include "collect/process.h"
#include "collect/say.h"
#include "collect/spool.h"
#include "collect/uplink.h"
#include "output/report.h"

static void list_process(char **listing, pid_t pid)
{
	char *who = process_phrase(pid);

	*listing = reconcat(*listing, *listing ? *listing : "", "\n  ", who, NULL);
	free(who);
}

static int refuse_stranger(pid_t pid, struct error *err)
{
	char *who = process_phrase(pid);

	error_set(err, STATUS_DENIED,
		  "the collection of %s is not yours. Only its owner or root can control it.", who);
	free(who);
	return -1;
}

static int refuse_several(size_t count, char *listing, struct error *err)
{
	error_set(err, STATUS_USAGE, "%zu collections are running. Pick one with -out NAME:%s",
		  count, listing);
	free(listing);
	return -1;
}

enum match { MATCH_NONE, MATCH_PATH, MATCH_FILE };

/*
 * A file that has been replaced or removed is known only by its path. Anyone can give a
 * socket a file's name, but only its owner or root can be writing it.
 */
static enum match writes_file(const struct control_peer *peer, const char *out)
{
	char *name = outfile_expand(out, NULL, peer->pid), *path = outfile_path(name);
	struct stat file;
	bool exists = !stat(path, &file);
	bool could = !peer->uid || (exists && peer->uid == file.st_uid);
	enum match match = MATCH_NONE;

	if ((exists && could && peer->device == file.st_dev && peer->inode == file.st_ino) ||
	    (uplink && !peer->device && peer->inode == uplink->tag))
		match = MATCH_FILE;
	else if ((could || peer->uid == geteuid()) && peer->tag == (uint32_t)outfile_tag(path))
		match = MATCH_PATH;
	free(path);
	free(name);
	return match;
}

/* The one that writes @out; without that, the only one that the caller may control. */
static int pick_peer(const char *out, struct control_peer *chosen, struct error *err)
{
	char *path = out ? outfile_path(out) : NULL, *listing = NULL;
	size_t count, matches = 0;
	struct control_peer *peers = control_list(&count);
	enum match best = MATCH_PATH;
	pid_t stranger = -1;

	for (size_t i = 0; path && i < count; i++)
		if (writes_file(&peers[i], out) == MATCH_FILE)
			best = MATCH_FILE;
	for (size_t i = 0; i < count; i++) {
		if (path && writes_file(&peers[i], out) < best)
			continue;
		if (geteuid() && peers[i].uid != geteuid()) {
			stranger = peers[i].pid;
			continue;
		}
		*chosen = peers[i];
		matches++;
		list_process(&listing, peers[i].pid);
	}
	free(peers);

	if (!matches && stranger >= 0)
		refuse_stranger(stranger, err);
	else if (!matches && path)
		error_set(err, STATUS_FAILED,
			  "no collection is writing %s. 'sep -status' lists those that are running.",
			  quoted(path));
	else if (!matches)
		error_set(err, STATUS_FAILED, "no collection is running. 'sep -start -nb' starts one.");
	free(path);
	if (matches > 1)
		return refuse_several(matches, listing, err);
	free(listing);
	return matches ? 0 : -1;
}

/* The file is ours, so the collection writes only where we could. */
static int fill_snapshot(const struct control_peer *peer, struct outfile *file, struct error *err)
{
	uplink_tell(UPLINK_BEGUN, err);
	if (spool_open(file, err) || control_send(peer, CONTROL_SNAPSHOT, "", file->fd, err))
		return -1;
	spool_adopt(file);
	return spool_sync(file, err) || outfile_finish(file, err) ? -1 : 0;
}

static int save_snapshot(const struct control_peer *peer, const char *name, struct error *err)
{
	struct outfile file;
	int result = outfile_prepare(&file, name, NULL, peer->pid, err) ?:
		     outfile_create(&file, err);

	if (!result) {
		result = fill_snapshot(peer, &file, err);
		if (result)
			outfile_discard(&file);
		else
			outfile_settle(&file, false);
	}
	if (!result && !say_is_quiet())
		result = report_closing(file.fd, file.path, stderr, err);
	outfile_close(&file);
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
	const char *text = options->values[CMD_MARK] ? options->values[CMD_MARK] : "";
	struct control_peer peer;

	if (strlen(text) > CONTROL_MAX_MARK)
		return error_set(err, STATUS_USAGE, "the mark %s is too long. The limit is %d bytes.",
				 quoted(text), CONTROL_MAX_MARK);
	say_set_quiet(options->names[OPT_QUIET]);
	if (pick_peer(options->values[OPT_OUT], &peer, err))
		return -1;
	if (options->command == CMD_SNAPSHOT)
		return save_snapshot(&peer, options->values[CMD_SNAPSHOT], err);
	if (control_send(&peer, verbs[options->command], text, -1, err))
		return -1;
	if (!say_is_quiet())
		fputs(err->text, stderr);
	return 0;
}

static int revoke_collection(int device, const struct holder *holder, struct error *err)
{
	struct sep_revoke request = { holder->collection.id };
	char *who;

	if (ioctl(device, SEP_IOC_REVOKE, &request) && errno != ESRCH)
		return errno == EPERM ? refuse_stranger(holder->pid, err) :
		       error_set(err, STATUS_FAILED, "the driver cannot release pid %d: %s. Kill it instead.",
				 holder->pid, strerror(errno));
	who = process_phrase(holder->pid);
	say("released the collection of %s. It will finish its file when it next runs.", who);
	free(who);
	return 0;
}

static int nothing_to_release(const struct holders *holders, struct error *err)
{
	for (size_t i = 0; i < holders->list.count; i++) {
		if (holder_blocks(&holders->list.items[i]) && holders->list.items[i].certain) {
			char *who = holders_explain(holders);

			error_set(err, STATUS_BUSY, "the driver holds nothing to release, but %s",
				  who);
			free(who);
			return -1;
		}
	}
	say("no collection holds the PMU.");
	return 0;
}

/* That of @pid; without one, whichever has the counters to itself, or else the only one. */
static int release(int device, const struct holders *holders, pid_t pid, struct error *err)
{
	const struct holder *chosen = NULL;
	char *listing = NULL;
	size_t matches = 0;

	for (size_t i = 0; i < holders->list.count; i++) {
		const struct holder *holder = &holders->list.items[i];

		if (!holder->collection.id || (pid && holder->pid != pid))
			continue;
		chosen = holder;
		if (holder->collection.engine == SEP_ENGINE_DIRECT) {
			matches = 1;
			break;
		}
		matches++;
		list_process(&listing, holder->pid);
	}
	if (matches > 1)
		return refuse_several(matches, listing, err);
	free(listing);
	if (!chosen && pid)
		return error_set(err, STATUS_FAILED,
				 "the collection of pid %d does not use the driver. End it with 'sep -stop' or kill.",
				 pid);
	return chosen ? revoke_collection(device, chosen, err) : nothing_to_release(holders, err);
}

int command_release(const struct options *options, struct error *err)
{
	struct control_peer peer = {};
	struct holders holders;
	struct sep_info info;
	int device, result;

	say_set_quiet(options->names[OPT_QUIET]);
	if (options->values[OPT_OUT] && pick_peer(options->values[OPT_OUT], &peer, err))
		return -1;
	device = device_open(&info, err);
	if (device < 0)
		return error_set(err, err->status, "cannot release anything: %s", err->text);
	holders_find(&holders, device);
	result = release(device, &holders, peer.pid, err);
	holders_free(&holders);
	close(device);
	return result;
}
