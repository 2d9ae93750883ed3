// SPDX-License-Identifier: GPL-2.0-or-later
/* What the kernel offers for naming locks and callers. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "doctor/checks.h"

static void check_symbols(struct findings *findings)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	bool addresses = false, data = false, bpf_locks = false;
	char line[1024];

	if (!file) {
		findings_add(
			findings, VERDICT_PROBLEM, "symbols",
			"there is no /proc/kallsyms, so callers and static locks have no names");
		findings_advise(findings, "mount /proc, or boot a kernel with CONFIG_KALLSYMS");
		return;
	}
	while (!(addresses && data) && fgets(line, sizeof(line), file)) {
		addresses |= strtoull(line, NULL, 16) != 0;
		data |= strstr(line, " tasklist_lock\n") != NULL;
		bpf_locks |= strstr(line, " resilient_queued_spin_lock_slowpath\n") != NULL;
	}
	fclose(file);

	if (!addresses) {
		findings_add(
			findings, VERDICT_PROBLEM, "symbols",
			"their addresses are hidden, so callers and static locks have no names");
		findings_advise(
			findings,
			"run 'sudo sysctl kernel.kptr_restrict=1', and run kontend as root or with CAP_SYSLOG");
	} else if (!data) {
		findings_add(
			findings, VERDICT_NOTE, "symbols",
			"only functions have them, so static locks are named by their callers");
		findings_advise(findings,
				"for their own names, boot a kernel with CONFIG_KALLSYMS_ALL");
	} else {
		findings_add(findings, VERDICT_OK, "symbols",
			     "callers and static locks have names");
	}
	if (bpf_locks)
		findings_add(
			findings, VERDICT_NOTE, "locks",
			"BPF's maps and ring buffers have spinlocks of their own here, whose first waiter is not seen, nor any in a guest with test-and-set locks");
}

static void check_types(struct findings *findings)
{
	if (!access("/sys/kernel/btf/vmlinux", R_OK)) {
		findings_add(findings, VERDICT_OK, "BTF",
			     "locks inside structures have names, such as inode.i_rwsem");
		return;
	}
	findings_add(findings, VERDICT_NOTE, "BTF",
		     "there is none, so locks inside structures are named by cache and offset");
	findings_advise(findings,
			"for their members' names, boot a kernel with CONFIG_DEBUG_INFO_BTF");
}

void check_names(struct findings *findings)
{
	check_symbols(findings);
	check_types(findings);
}
