/* SPDX-License-Identifier: GPL-2.0-only */
/* The few calls that we need of QEMU's plugin interface, whose header Debian does not ship. */
#ifndef BENCH_SHARING_QEMU_PLUGIN_H
#define BENCH_SHARING_QEMU_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define QEMU_PLUGIN_VERSION 4 /* from QEMU 9.2 on */
#define QEMU_NO_REGISTERS 0
#define QEMU_LOADS_AND_STORES 3

struct qemu_plugin_tb;
struct qemu_plugin_insn;

typedef void (*qemu_translation_fn)(uint64_t id, struct qemu_plugin_tb *block);
typedef void (*qemu_access_fn)(unsigned int cpu, uint32_t info, uint64_t address, void *data);
typedef void (*qemu_execution_fn)(unsigned int cpu, void *data);
typedef void (*qemu_exit_fn)(uint64_t id, void *data);

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, qemu_translation_fn callback);
void qemu_plugin_register_atexit_cb(uint64_t id, qemu_exit_fn callback, void *data);
void qemu_plugin_register_vcpu_mem_cb(struct qemu_plugin_insn *instruction, qemu_access_fn callback,
				      int flags, int kinds, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_plugin_insn *instruction,
					    qemu_execution_fn callback, int flags, void *data);
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *block);
struct qemu_plugin_insn *qemu_plugin_tb_get_insn(const struct qemu_plugin_tb *block, size_t index);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_plugin_insn *instruction);
size_t qemu_plugin_insn_data(const struct qemu_plugin_insn *instruction, void *bytes, size_t most);
bool qemu_plugin_mem_is_store(uint32_t info);

#endif
