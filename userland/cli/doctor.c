// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "cli/command.h"
#include "doctor/checks.h"
#include "source/module/control.h"

static void examine(struct findings *findings)
{
	bool may_open = check_access(findings);
	struct module_trial trial;

	if (!check_module(findings) || !may_open)
		return;
	if (module_run_trial(&trial)) {
		findings_add(findings, VERDICT_PROBLEM, "device", "it cannot be opened");
		findings_advise(findings, "follow the message on standard error");
		return;
	}
	check_names(findings);
	check_sight(findings, &trial);
	free(trial.counters);
}

static int run_doctor(struct options *options)
{
	struct findings findings = { 0 };
	int status;

	examine(&findings);
	if (options->given & OPTION_JSON)
		findings_write_json(&findings, stdout);
	else
		findings_print(&findings, stdout);
	status = findings_count(&findings, VERDICT_PROBLEM) ? EXIT_FAILURE : EXIT_SUCCESS;
	findings_destroy(&findings);
	return status;
}

static const struct command doctor_command = {
	.name = "doctor",
	.group = COMMAND_MODULE,
	.summary = "check what this machine shows and hides, and what to do",
	.help = "Checks the kernel, privileges, the module and its signature, then loads the\n"
		"module for a moment to try its hook and measure what a wait costs here. Each\n"
		"problem comes with its next step. Exits with 1 if there is any.\n",
	.shared = OPTION_JSON,
	.run = run_doctor,
};
REGISTER_COMMAND(doctor_command);
