// SPDX-License-Identifier: GPL-2.0
#include "collect/identity.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include "base/text.h"
#include "base/util.h"

static gid_t *own_groups;
static int nr_own_groups;

static void fill(struct identity *identity, uid_t uid, gid_t gid)
{
	const struct passwd *user = getpwuid(uid);

	*identity = (struct identity){ .differs = uid != geteuid(), .uid = uid, .gid = gid };
	if (!identity->differs || !user)
		return;
	while (getgrouplist(user->pw_name, gid, identity->groups, &identity->nr_groups) < 0)
		identity->groups =
			xrealloc(identity->groups, (size_t)identity->nr_groups * sizeof(gid));
}

static bool read_id(const char *text, uint64_t *id)
{
	return text && parse_u64(text, id) && *id < UINT32_MAX;
}

void identity_of_invoker(struct identity *identity)
{
	uint64_t uid, gid;

	*identity = (struct identity){};
	if (!geteuid() && read_id(getenv("SUDO_UID"), &uid)) {
		const struct passwd *user = getpwuid((uid_t)uid);

		if (!read_id(getenv("SUDO_GID"), &gid))
			gid = user ? user->pw_gid : uid;
		fill(identity, (uid_t)uid, (gid_t)gid);
	}
}

int identity_of_user(struct identity *identity, const char *name, struct error *err)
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
	fill(identity, user->pw_uid, user->pw_gid);
	return 0;
}

void identity_free(struct identity *identity)
{
	free(identity->groups);
	identity->groups = NULL;
}

int identity_become(const struct identity *identity)
{
	if (!identity->differs)
		return 0;
	return setgroups((size_t)identity->nr_groups, identity->groups) || setgid(identity->gid) ||
	       setuid(identity->uid) ? -1 : 0;
}

int identity_borrow(const struct identity *identity, struct error *err)
{
	if (!identity->differs)
		return 0;
	if (!own_groups) {
		nr_own_groups = getgroups(0, NULL);
		own_groups = xcalloc((size_t)nr_own_groups + 1, sizeof(*own_groups));
		nr_own_groups = getgroups(nr_own_groups, own_groups);
	}
	setfsgid(identity->gid);
	setfsuid(identity->uid);
	/* These calls report no errors, only the previous value. */
	if (!setgroups((size_t)identity->nr_groups, identity->groups) &&
	    (gid_t)setfsgid(identity->gid) == identity->gid &&
	    (uid_t)setfsuid(identity->uid) == identity->uid)
		return 0;
	identity_return(identity);
	return error_set(err, STATUS_DENIED,
			 "cannot take on the rights of user %u, who ran sudo. Unset SUDO_UID to act as root.",
			 identity->uid);
}

void identity_return(const struct identity *identity)
{
	int errnum = errno;

	if (identity->differs) {
		setfsuid(geteuid());
		setfsgid(getegid());
		setgroups((size_t)nr_own_groups, own_groups);
	}
	errno = errnum;
}
