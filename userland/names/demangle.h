/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names of C, C++ and Rust symbols, as people know them. */
#ifndef NAMES_DEMANGLE_H
#define NAMES_DEMANGLE_H

/* @symbol as its source has it, without parameters, version or suffix; the caller frees it. */
char *demangle(const char *symbol);

#endif
