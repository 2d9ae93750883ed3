// SPDX-License-Identifier: GPL-2.0-only
/* The fixture's front end, for tests in shell. Prints what the fixture measured, as JSON. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fixture/driver.h"

#define USAGE                                                                                 \
	"usage: contend duel LOCK [-n ROUNDS] [-u HOLD_US] [-m MODE] [-x INDEX] [-f FILE]\n"  \
	"       contend take INDEX [-u HOLD_US] [-m MODE] [-t THEN_INDEX]\n"                  \
	"       contend keep -f FILE\n"                                                       \
	"       contend pass [slab|pages] [-n ROUNDS] [-l DISTINCT_LOCKS] [-x FRAMES] [-a]\n" \
	"-N names the waiting thread; -a also times from the acquisition on"

#define CHOOSE(name, names) choose(name, names, sizeof(names) / sizeof((names)[0]))

static const char *const locks[] = {
	"spinlock",
	"rwlock:R",
	"rwlock:W",
	"mutex",
	"rwsem:R",
	"rwsem:W",
	"percpu-rwsem:R",
	"percpu-rwsem:W",
	"rt-mutex",
	"semaphore",
	[FIXTURE_ARRAY] = "array",
	"nested",
	"percpu",
	"slab",
	"inode",
	"dentry",
	"mmap_lock",
	"siglock",
	"zone",
	"pages",
};

static const char *const modes[] = { "running", "asleep", "io", "reading" };

static unsigned int choose(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (names[i] && !strcmp(names[i], name))
			return i;
	}
	errx(2, "what is '%s'?\n" USAGE, name);
}

static unsigned int number(const char *text)
{
	return strtoul(text, NULL, 0);
}

int main(int argc, char **argv)
{
	struct fixture_request request = { .mode = FIXTURE_HOLD_ASLEEP, .rounds = 100 };
	const char *name = NULL, *hold_us = NULL, *action;
	struct duel duel = {};
	int option, fd, result;

	while ((option = getopt(argc, argv, "n:u:m:x:f:t:l:N:a")) != -1) {
		switch (option) {
		case 'n':
			request.rounds = number(optarg);
			break;
		case 'u':
			hold_us = optarg;
			break;
		case 'a':
			request.hold_us = 1;
			break;
		case 'm':
			request.mode = CHOOSE(optarg, modes);
			break;
		case 'x':
			request.index = number(optarg);
			break;
		case 'f':
			fd = open(optarg, O_RDONLY);
			if (fd < 0)
				err(1, "%s", optarg);
			request.index = fd;
			break;
		case 't':
			request.extra = number(optarg) + 1;
			break;
		case 'l':
			request.extra = number(optarg);
			break;
		case 'N':
			name = optarg;
			break;
		default:
			errx(2, USAGE);
		}
	}

	action = optind < argc ? argv[optind++] : "";
	duel.waiter.tid = gettid();
	if (name && strcmp(action, "duel") != 0)
		prctl(PR_SET_NAME, name);

	if (!strcmp(action, "duel") && optind < argc) {
		request.lock = CHOOSE(argv[optind], locks);
		request.hold_us = hold_us ? number(hold_us) : 1000;
		result = duel_run(&duel, request, name ?: "waiter");
		request = duel.waiter.request;
	} else if (!strcmp(action, "take") && optind < argc) {
		request.lock = FIXTURE_ARRAY;
		request.index = number(argv[optind]);
		request.hold_us = hold_us ? number(hold_us) : request.extra ? 0 : ~0U;
		result = fixture_run(FIXTURE_TAKE, &request);
	} else if (!strcmp(action, "keep")) {
		request.lock = FIXTURE_FILE_DATA;
		result = fixture_run(FIXTURE_KEEP, &request);
	} else if (!strcmp(action, "pass")) {
		request.lock = optind < argc ? CHOOSE(argv[optind], locks) : 0;
		request.mode = FIXTURE_PASS_QUEUED;
		result = fixture_run(FIXTURE_PASS, &request);
	} else {
		errx(2, USAGE);
	}
	if (result)
		errx(1, "%s: %s", FIXTURE_DEVICE, strerror(-result));

	printf("{\"count\": %llu, \"wait_ns\": %llu, \"held_ns\": %llu, \"pid\": %d, \"waiter\": %d, ",
	       request.waits, request.wait_ns, request.held_ns, getpid(), duel.waiter.tid);
	printf("\"holder\": %d, \"sure_ns\": %llu, \"address\": \"0x%llx\"}\n", duel.holder.tid,
	       request.sure_ns, request.address);
	return 0;
}
