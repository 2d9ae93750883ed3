// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/options_request.h"
#include "serve/http.h"
#include "serve/metrics.h"
#include "util/message.h"
#include "util/privileges.h"
#include "util/units.h"

#define DEFAULT_PORT "9747"
#define LONGEST_PROFILE_SECONDS 3600

static const char *address = DEFAULT_PORT;
static const char *user_name;
static unsigned int max_seconds = 60;

static bool parse_listen(const char *value)
{
	address = value;
	return true;
}

static bool parse_user(const char *value)
{
	user_name = value;
	return true;
}

static bool parse_max_seconds(const char *value)
{
	uint64_t ns;

	if (parse_duration("--max-seconds", value, &ns))
		return false;
	if (ns < NS_PER_SECOND || ns > LONGEST_PROFILE_SECONDS * NS_PER_SECOND) {
		message("--max-seconds: '%s' is not from 1 to %d seconds", value,
			LONGEST_PROFILE_SECONDS);
		return false;
	}
	max_seconds = ns / NS_PER_SECOND;
	return true;
}

/* Root becomes nobody, and anybody else stays who they are, unless told otherwise. */
static bool choose_user(uid_t *uid, gid_t *gid)
{
	const char *name = user_name ?: "nobody";
	const struct passwd *user;

	*uid = geteuid();
	*gid = getegid();
	if (*uid && !user_name)
		return true;
	user = getpwnam(name);
	if (!user) {
		message("there is no user '%s' to run as; name one with --user", name);
		return false;
	}
	*uid = user->pw_uid;
	*gid = user->pw_gid;
	return true;
}

/* The server's threads inherit the mask, so these reach only sigwait(). */
static void block_signals(sigset_t *ending)
{
	struct sigaction hangup;

	sigemptyset(ending);
	/* Under nohup it is ignored, and stays so. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(ending, SIGHUP);
	sigaddset(ending, SIGINT);
	sigaddset(ending, SIGTERM);
	sigaddset(ending, SIGCHLD);
	sigprocmask(SIG_BLOCK, ending, NULL);
	signal(SIGPIPE, SIG_IGN);
}

static void wait_for_end(const sigset_t *ending)
{
	siginfo_t info;

	/* The collector being stopped or continued ends nothing. */
	while (sigwaitinfo(ending, &info) < 0 ||
	       (info.si_signo == SIGCHLD &&
		(info.si_code == CLD_STOPPED || info.si_code == CLD_CONTINUED)))
		continue;
}

static int run_serve(struct options *options)
{
	struct collector collector = {
		.request = { .wants = WANT_STATS | WANT_WAITERS, .merges = MERGE_INSTANCES },
		.max_seconds = max_seconds,
		.most_locks = options->given & OPTION_ROWS ? options->query.limit :
							     METRICS_DEFAULT_LOCKS,
	};
	struct MHD_Daemon *server = NULL;
	sigset_t ending;
	int socket;
	uid_t uid;
	gid_t gid;

	if (options_to_request(options, &collector.request) || !choose_user(&uid, &gid))
		return EXIT_USAGE;
	socket = http_listen(address);
	if (socket < 0)
		return socket == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
	block_signals(&ending);
	if (collector_start(&collector, socket))
		return EXIT_FAILURE;

	if (!privileges_drop(uid, gid))
		server = http_start(socket, &collector);
	if (server)
		wait_for_end(&ending);
	collector_shut_down(&collector);
	http_stop(server);
	return collector_finish(&collector) || !server ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const struct command_option serve_options[] = {
	PARSED_OPTION("listen", "[HOST:]PORT",
		      "where to listen (default 127.0.0.1:" DEFAULT_PORT ")", parse_listen),
	PARSED_OPTION("max-seconds", "N", "the longest profile to allow (default 60)",
		      parse_max_seconds),
	PARSED_OPTION("user", "NAME", "whom to run as (default for root: nobody)", parse_user),
	{ NULL },
};

static const struct command serve_command = {
	.name = "serve",
	.group = COMMAND_MONITOR,
	.summary = "offer metrics and pprof profiles over HTTP",
	.help = "Answers /metrics as 'kontend metrics' does, and /pprof/contention?seconds=N\n"
		"with a profile of the next N seconds. It asks for no password: whoever can\n"
		"connect sees the names of threads, cgroups, locks and kernel functions.\n",
	.shared = OPTION_ROWS | OPTION_DEPTH | OPTION_TABLE_SIZE,
	.options = serve_options,
	.run = run_serve,
};

REGISTER_COMMAND(serve_command);
