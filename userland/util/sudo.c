// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/sudo.h"

#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/units.h"

struct user {
	uid_t uid;
	gid_t gid;
};

/* Returns -1 unless the variable holds an id. */
static int64_t read_id(const char *variable)
{
	const char *text = secure_getenv(variable);

	return text && *text ? read_digits(text, strlen(text), UINT32_MAX - 1) : -1;
}

static bool find_user(struct user *user)
{
	int64_t uid = read_id("SUDO_UID"), gid = read_id("SUDO_GID");

	*user = (struct user){ uid, gid };
	return !geteuid() && uid > 0 && gid >= 0;
}

bool sudo_user_is(uid_t uid)
{
	struct user user;

	return find_user(&user) && user.uid == uid;
}

static bool is_member(const struct user *user, gid_t gid)
{
	const struct passwd *account;
	int count = NGROUPS_MAX;
	bool found = false;
	gid_t *groups;

	if (gid == user->gid)
		return true;
	account = getpwuid(user->uid);
	if (!account)
		return false;
	groups = xcalloc(count, sizeof(*groups));
	count = getgrouplist(account->pw_name, user->gid, groups, &count);
	for (int i = 0; i < count; i++)
		found |= groups[i] == gid;
	free(groups);
	return found;
}

/* Root trusts the files in its own directories, such as a textfile collector's. */
static bool may_create_in(const struct user *user, const struct stat *directory)
{
	return directory->st_uid == user->uid || (directory->st_mode & 0002) ||
	       ((directory->st_mode & 0020) && is_member(user, directory->st_gid));
}

void sudo_give_file(int fd, int directory, const char *name)
{
	struct stat place, file, named;
	struct user user;

	if (!find_user(&user) || fstat(directory, &place) || !may_create_in(&user, &place))
		return;
	/* A symbolic link in the file's path may have led elsewhere when it was created. */
	if (fstatat(directory, name, &named, AT_SYMLINK_NOFOLLOW) || fstat(fd, &file) ||
	    file.st_dev != named.st_dev || file.st_ino != named.st_ino || file.st_nlink != 1)
		return;
	/* fchown() fails only where root may not choose owners, and the file is good all the same. */
	(void)!fchown(fd, user.uid, place.st_mode & S_ISGID ? place.st_gid : user.gid);
}
