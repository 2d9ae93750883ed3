// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/demangle.h"

#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

#undef ARRAY_SIZE /* libiberty has one too */
#include "util/alloc.h"

/* Not at any dot, as in the kernel: Go has them in its names. */
static void cut_clone_suffix(char *name)
{
	static const char *const suffixes[] = { ".cold",  ".constprop.", ".isra.",
						".llvm.", ".lto_priv.",	 ".part." };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		char *suffix = strstr(name, suffixes[i]);

		if (suffix && strchr(".0123456789", suffix[strlen(suffixes[i])]))
			*suffix = '\0';
	}
}

char *demangle(const char *symbol)
{
	char *bare = xasprintf("%.*s", (int)strcspn(symbol, "@"), symbol), *demangled;

	/*
	 * Without DMGL_PARAMS, these leave out parameters and clones' suffixes. Older Rust
	 * names also pass for C++. cplus_demangle() would link a second xcalloc().
	 */
	demangled = rust_demangle(bare, DMGL_NO_OPTS) ?: cplus_demangle_v3(bare, DMGL_ANSI);
	if (demangled) {
		free(bare);
		return demangled;
	}
	cut_clone_suffix(bare);
	return bare;
}
