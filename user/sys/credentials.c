// SPDX-License-Identifier: GPL-2.0
#include "sys/credentials.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "base/util.h"
#include "sys/procfs.h"

bool has_capability(int number)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	return !syscall(SYS_capget, &header, sets) &&
	       sets[CAP_TO_INDEX(number)].effective & CAP_TO_MASK(number) &&
	       !in_nested_user_namespace();
}

static void fill(struct credentials *creds, uid_t uid, gid_t gid)
{
	const struct passwd *user = getpwuid(uid);
	int nr_own = getgroups(0, NULL);

	*creds = (struct credentials){ .differs = uid != geteuid(), .uid = uid, .gid = gid };
	if (!creds->differs)
		return;
	creds->own_groups = xcalloc((size_t)nr_own + 1, sizeof(gid));
	creds->nr_own_groups = getgroups(nr_own, creds->own_groups);
	while (user &&
	       getgrouplist(user->pw_name, gid, creds->groups, &creds->nr_groups) < 0)
		creds->groups =
			xrealloc(creds->groups, (size_t)creds->nr_groups * sizeof(gid));
}

static bool read_id(const char *text, uint64_t *id)
{
	return text && parse_u64(text, id) && *id < UINT32_MAX;
}

void credentials_of_invoker(struct credentials *creds)
{
	uint64_t uid, gid;

	*creds = (struct credentials){};
	if (!geteuid() && read_id(getenv("SUDO_UID"), &uid)) {
		const struct passwd *user = getpwuid((uid_t)uid);

		if (!read_id(getenv("SUDO_GID"), &gid))
			gid = user ? user->pw_gid : uid;
		fill(creds, (uid_t)uid, (gid_t)gid);
	}
}

int credentials_of_user(struct credentials *creds, const char *name, struct error *err)
{
	const struct passwd *user = getpwnam(name);
	uint64_t uid;

	if (!user && read_id(name, &uid))
		user = getpwuid((uid_t)uid);
	if (!user)
		return error_set(err, STATUS_USAGE,
				 "there is no user %s. -run-as takes a user's name or number.",
				 quoted(name));
	if (geteuid() && user->pw_uid != geteuid())
		return error_set(err, STATUS_DENIED, "only root can run a program as %s. Use sudo.",
				 quoted(name));
	fill(creds, user->pw_uid, user->pw_gid);
	return 0;
}

void credentials_free(struct credentials *creds)
{
	free(creds->groups);
	free(creds->own_groups);
	creds->groups = NULL;
	creds->own_groups = NULL;
}

int credentials_become(const struct credentials *creds)
{
	if (!creds->differs)
		return 0;
	return setgroups((size_t)creds->nr_groups, creds->groups) || setgid(creds->gid) ||
	       setuid(creds->uid) ? -1 : 0;
}

int credentials_borrow(const struct credentials *creds, struct error *err)
{
	if (!creds->differs)
		return 0;
	setfsgid(creds->gid);
	setfsuid(creds->uid);
	/* These calls report no errors, only the previous value. */
	if (!setgroups((size_t)creds->nr_groups, creds->groups) &&
	    (gid_t)setfsgid(creds->gid) == creds->gid &&
	    (uid_t)setfsuid(creds->uid) == creds->uid)
		return 0;
	credentials_return(creds);
	if (!err)
		return -1;
	return error_set(err, STATUS_DENIED,
			 "cannot take on the rights of user %u, who ran sudo. Unset SUDO_UID to act as root.",
			 creds->uid);
}

void credentials_return(const struct credentials *creds)
{
	int errnum = errno;

	if (creds->differs) {
		setfsuid(geteuid());
		setfsgid(getegid());
		setgroups((size_t)creds->nr_own_groups, creds->own_groups);
	}
	errno = errnum;
}
