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

/* The links are the program's own, so they are followed with its owner's rights. */
struct file_owner {
	uid_t uid;
	gid_t gid;
};

/* Call each at most once for a module. Its symbols may be used only if the first succeeds. */
bool debug_files_load_symbols(Dwfl_Module *module, struct file_owner owner);
/* NULL if there is no DWARF, or a part of it is missing. */
Dwarf *debug_files_load_dwarf(Dwfl_Module *module, struct file_owner owner, Dwarf_Addr *bias);

#endif
