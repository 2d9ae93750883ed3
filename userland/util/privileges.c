// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/privileges.h"

#include <errno.h>
#include <grp.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/message.h"

#define MAX_CAPABILITIES 64

uint64_t privileges_held(void)
{
	cap_t state = cap_get_proc();
	uint64_t held = 0;

	for (cap_value_t number = 0; state && number < MAX_CAPABILITIES; number++) {
		cap_flag_value_t value;

		if (!cap_get_flag(state, number, CAP_EFFECTIVE, &value) && value == CAP_SET)
			held |= CAPABILITY(number);
	}
	cap_free(state);
	return held;
}

int privileges_limit(uint64_t capabilities)
{
	uint64_t kept = capabilities & privileges_held();
	cap_t state = cap_init();
	int err = 0;

	if (!state)
		out_of_memory();
	for (cap_value_t number = 0; number < MAX_CAPABILITIES; number++) {
		if (!(kept & CAPABILITY(number)))
			continue;
		cap_set_flag(state, CAP_PERMITTED, 1, &number, CAP_SET);
		cap_set_flag(state, CAP_EFFECTIVE, 1, &number, CAP_SET);
	}
	/* The inheritable set is left empty, which empties the ambient one too. */
	if (cap_set_proc(state) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)) {
		message("cannot give up capabilities: %s", strerror(errno));
		err = -EPERM;
	}
	cap_free(state);
	return err;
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
