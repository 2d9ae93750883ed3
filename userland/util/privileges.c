// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/privileges.h"

#include <errno.h>
#include <grp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/message.h"

uint64_t privileges_held(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct halves[2] = { 0 };

	syscall(SYS_capget, &header, halves);
	return halves[0].effective | (uint64_t)halves[1].effective << 32;
}

int privileges_limit(uint64_t capabilities)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	uint64_t kept = capabilities & privileges_held();
	struct __user_cap_data_struct halves[2] = {
		{ .effective = kept, .permitted = kept },
		{ .effective = kept >> 32, .permitted = kept >> 32 },
	};

	/* Emptying the inheritable set empties the ambient one too. */
	if (syscall(SYS_capset, &header, halves) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)) {
		message("cannot give up capabilities: %s", strerror(errno));
		return -EPERM;
	}
	return 0;
}

int privileges_drop(uid_t uid, gid_t gid)
{
	if (uid != geteuid() &&
	    (setgroups(0, NULL) || setresgid(gid, gid, gid) || setresuid(uid, uid, uid))) {
		message("cannot become user %u: %s; allow CAP_SETUID and CAP_SETGID, or name the present user with --user",
			uid, strerror(errno));
		return -EPERM;
	}
	return privileges_limit(0);
}
