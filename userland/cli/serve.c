// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/options_request.h"
#include "serve/http.h"
#include "serve/listen.h"
#include "serve/metrics.h"
#include "util/alloc.h"
#include "util/list.h"
#include "util/message.h"
#include "util/privileges.h"
#include "util/units.h"

#define LONGEST_PROFILE_SECONDS 3600

static struct listen_address address = { LISTEN_DEFAULT_HOST, LISTEN_DEFAULT_PORT };
static struct hosts hosts;
static bool names_tasks;
static bool names_apps;
static const char *user_name;
static unsigned int max_seconds = 60;

static bool parse_listen(const char *value)
{
	return !listen_parse(value, &address);
}

static bool parse_allow_host(const char *value)
{
	const char *item;
	size_t length;

	while (next_list_item(&value, &item, &length)) {
		char *name = xasprintf("%.*s", (int)length, item);
		bool valid = length && !strpbrk(name, "/* ");

		if (valid)
			hosts_add(&hosts, name);
		else
			message("--allow-host: '%s' is no host name; give one such as db1.example.com",
				name);
		free(name);
		if (!valid)
			return false;
	}
	return true;
}

static void add_own_names(int socket)
{
	struct utsname system;

	uname(&system);
	hosts_add(&hosts, system.nodename);
	hosts_add(&hosts, address.host);
	hosts.is_public = !listen_is_loopback(socket);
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
		.concealed = (names_tasks ? 0 : CONCEAL_TASKS) | (names_apps ? 0 : CONCEAL_APPS),
		.max_seconds = max_seconds,
		.most_locks = options->given & OPTION_ROWS ? options->query.limit :
							     METRICS_DEFAULT_LOCKS,
	};
	struct http_server server = { .collector = &collector, .hosts = &hosts };
	bool started;
	sigset_t ending;
	int socket;
	uid_t uid;
	gid_t gid;

	if (options_to_request(options, &collector.request) || !choose_user(&uid, &gid))
		return EXIT_USAGE;
	socket = listen_open(&address);
	if (socket < 0)
		return EXIT_FAILURE;
	add_own_names(socket);
	block_signals(&ending);
	if (collector_start(&collector, socket))
		return EXIT_FAILURE;

	started = !privileges_drop(uid, gid) && http_start(&server, socket);
	if (started)
		wait_for_end(&ending);
	collector_shut_down(&collector);
	http_stop(&server);
	return collector_finish(&collector) || !started ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const struct command_option serve_options[] = {
	PARSED_OPTION("listen", "[HOST:]PORT",
		      "where to listen (default " LISTEN_DEFAULT_HOST ":" LISTEN_DEFAULT_PORT ")",
		      parse_listen),
	PARSED_OPTION("allow-host", "NAME", "also answer to this name, as behind a proxy",
		      parse_allow_host),
	FLAG_OPTION("task-names", "name threads, processes and cgroups in profiles", &names_tasks),
	FLAG_OPTION("app-names", "name applications' locks, functions and files", &names_apps),
	PARSED_OPTION("max-seconds", "N", "the longest profile to allow (default 60)",
		      parse_max_seconds),
	PARSED_OPTION("user", "NAME", "whom to run as (default for root: nobody)", parse_user),
	{ NULL },
};

static const struct command serve_command = {
	.name = "serve",
	.group = COMMAND_MONITOR,
	.summary = "offer metrics and pprof profiles over HTTP",
	.help = "Answers /metrics as 'kontend metrics' does, with counters for the 20 (or -n)\n"
		"locks that are hottest lately, and /pprof/contention?seconds=N with a profile of\n"
		"the next N seconds. /pprof/holders has the holders' stacks instead.\n"
		"Filters apply to those counters and to profiles. It asks for\n"
		"no password: whoever can connect sees the kernel's locks and functions by name.\n"
		"\n"
		"Examples:\n"
		"  kontend serve --listen :9747\n"
		"  kontend serve -p 4182\n",
	.shared = OPTION_ROWS | OPTIONS_FILTERS | OPTION_DEPTH | OPTION_TABLE_SIZE,
	.options = serve_options,
	.run = run_serve,
};

REGISTER_COMMAND(serve_command);
