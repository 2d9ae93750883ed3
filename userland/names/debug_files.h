/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Loading a program's symbols and DWARF. libdw looks for its separate debug files, by build id,
 * .gnu_debuglink and dwz's link, but never asks a debuginfod server.
 */
#ifndef NAMES_DEBUG_FILES_H
#define NAMES_DEBUG_FILES_H

#include <elfutils/libdwfl.h>
#include <stdbool.h>
#include <sys/types.h>

struct dwarf_file;

/* The links are the program's own, so they are followed with its owner's rights. */
struct program_file {
	const char *path;
	int fd; /* it stays the caller's */
	uid_t uid;
	gid_t gid;
};

/* NULL if it is no ELF file. The caller ends *@dwfl in any case. */
Dwfl_Module *debug_files_open(const struct program_file *file, Dwfl **dwfl);
/* Call at most once for a module. Its symbols may be used only if this succeeds. */
bool debug_files_load_symbols(Dwfl_Module *module, const struct program_file *file);

/* Compressed DWARF can take seconds to load. If the caller @is_urgent, that goes on beside it. */
struct dwarf_file *debug_files_open_dwarf(const struct program_file *program, bool is_urgent);
void debug_files_close_dwarf(struct dwarf_file *file);
/*
 * Returns false if it is still being loaded, and the caller @is_urgent. *@dwarf is NULL if there
 * is none, or a part is missing. Its addresses are the program's plus *@bias.
 */
bool debug_files_get_dwarf(struct dwarf_file *file, bool is_urgent, Dwarf **dwarf,
			   Dwarf_Addr *bias);
/* How many loads have ended that an urgent caller did not wait for. */
unsigned int debug_files_late_loads(void);

#endif
