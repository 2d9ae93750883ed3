// SPDX-License-Identifier: GPL-2.0-only
/* The running kernel's symbols and BTF agree well enough to name its static structures' locks. */
#include <bpf/btf.h>
#include <linux/kontend.h>

#include "names/kallsyms.h"
#include "names/members.h"

#include "kselftest_harness.h"

/* Returns 0 if the kernel has no such symbol. */
static uint64_t address_of(const char *variable)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	char line[1024], name[512];
	unsigned long address = 0;

	while (fgets(line, sizeof(line), symbols)) {
		if (sscanf(line, "%lx %*c %511s", &address, name) == 2 && !strcmp(name, variable))
			break;
		address = 0;
	}
	fclose(symbols);
	return address;
}

static uint32_t offset_of(const struct btf *btf, const char *tag, const char *member)
{
	const struct btf_type *type =
		btf__type_by_id(btf, btf__find_by_name_kind(btf, tag, BTF_KIND_STRUCT));

	for (unsigned int i = 0; type && i < btf_vlen(type); i++) {
		if (!strcmp(btf__name_by_offset(btf, btf_members(type)[i].name_off), member))
			return btf_member_bit_offset(type, i) / 8;
	}
	abort();
}

TEST(slow_a_wait_queue_of_rcu_has_its_name)
{
	struct btf *btf = btf__parse_raw("/sys/kernel/btf/vmlinux");
	char name[MEMBER_NAME_BYTES] = "";
	struct variable_query query;
	struct kernel_symbol symbol;
	struct kallsyms *kallsyms;
	uint64_t start;

	if (!btf)
		SKIP(return, "this kernel has no BTF to name members by");
	start = address_of("rcu_state");
	if (!start)
		SKIP(return, "this kernel has no symbols for its data");
	kallsyms = kallsyms_new("/proc");
	ASSERT_TRUE(kallsyms_find(kallsyms, start + offset_of(btf, "rcu_state", "gp_wq"), &symbol));
	query = (struct variable_query){ symbol.name,	symbol.module, symbol.name,
					 symbol.extent, symbol.offset, KONTEND_LOCK_SPINLOCK };
	EXPECT_TRUE(members_find_in_variable(members_new("/sys/kernel/btf"), &query, name));
	EXPECT_STREQ("rcu_state.gp_wq.lock", name);
}

TEST_HARNESS_MAIN
