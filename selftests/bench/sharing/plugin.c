// SPDX-License-Identifier: GPL-2.0-only
/*
 * A QEMU plugin. Between two markers it notes which instructions of kernel modules touch which
 * cache lines on which CPU, and in the end writes "PC LINE CPU STORES" to the file out=.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "marker.h"
#include "qemu_plugin.h"

#define MODULE_TEXT 0xffffffffc0000000
#define SLOTS (1 << 22)

const int qemu_plugin_version = QEMU_PLUGIN_VERSION;

static struct access {
	uint64_t pc;
	uint64_t line;
	uint32_t cpu;
	uint32_t stores;
} seen[SLOTS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool watching;
static size_t count;
static FILE *out;

static void on_access(unsigned int cpu, uint32_t info, uint64_t address, void *pc)
{
	struct access access = { (uintptr_t)pc, address & ~63ULL, cpu,
				 qemu_plugin_mem_is_store(info) };
	size_t slot = (access.pc * 31 + access.line + cpu) * 0x9e3779b97f4a7c15 >> 42;

	if (!__atomic_load_n(&watching, __ATOMIC_RELAXED))
		return;
	pthread_mutex_lock(&lock);
	while (seen[slot].pc && memcmp(&seen[slot], &access, sizeof(access)) != 0)
		slot = (slot + 1) % SLOTS;
	if (!seen[slot].pc && ++count == SLOTS)
		abort();
	seen[slot] = access;
	pthread_mutex_unlock(&lock);
}

static void on_marker(unsigned int cpu, void *unused)
{
	__atomic_store_n(&watching, !watching, __ATOMIC_RELAXED);
}

static void on_translation(uint64_t id, struct qemu_plugin_tb *block)
{
	static const char marker[sizeof(MARKER_BYTES) - 1] = MARKER_BYTES;

	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		struct qemu_plugin_insn *instruction = qemu_plugin_tb_get_insn(block, i);
		uint64_t pc = qemu_plugin_insn_vaddr(instruction);
		uint8_t bytes[sizeof(marker)];

		if (pc >= MODULE_TEXT)
			qemu_plugin_register_vcpu_mem_cb(instruction, on_access, QEMU_NO_REGISTERS,
							 QEMU_LOADS_AND_STORES,
							 (void *)(uintptr_t)pc);
		else if (qemu_plugin_insn_data(instruction, bytes, sizeof(bytes)) ==
				 sizeof(bytes) &&
			 !memcmp(bytes, marker, sizeof(marker)))
			qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_marker,
							       QEMU_NO_REGISTERS, NULL);
	}
}

static void on_quit(uint64_t id, void *unused)
{
	for (const struct access *access = seen; access < seen + SLOTS; access++) {
		if (access->pc)
			fprintf(out, "%" PRIx64 " %" PRIx64 " %u %u\n", access->pc, access->line,
				access->cpu, access->stores);
	}
	fclose(out);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	out = argc == 1 && !strncmp(argv[0], "out=", 4) ? fopen(argv[0] + 4, "we") : NULL;
	if (!out)
		return -1;
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
	qemu_plugin_register_atexit_cb(id, on_quit, NULL);
	return 0;
}
