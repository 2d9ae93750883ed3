// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/wrappers.h"

#include <ctype.h>
#include <fnmatch.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "capture/labels.h"
#include "layout/ring_file.h"
#include "util/alloc.h"
#include "util/list.h"

/* These are for names as words_of() gives them. */
#define LOCK_NOUN "(mutex|rwlock|rw_lock|spin_?lock|futex)"
#define LOCK_CLASS \
	"(" LOCK_NOUN "|lock|locker|latch|guard|critical_section|cond_?var|condition_variable)"
#define CLASS_SUFFIX "(_(base|impl|any|holder|t))?"
#define LOCK_MODE "((try|timed|clock|read|write|reader|writer|rd|wr|shared|exclusive|raw|do)_?)*"
#define TAKING_VERB "lock|acquire|enter|wait"
#define RELEASING_VERB "un_?lock|release|leave|exit|signal(_?all)?|broadcast|notify"
#define LOCK_VERB LOCK_MODE "(" TAKING_VERB "|" RELEASING_VERB ")"
#define VERB_SUFFIX \
	"(_(slow|slowpath|path|contended|impl|internal|func|shared|exclusive|read|write|for|until|one|all))*"

enum {
	FUNCTION,
	METHOD,
	CLASS,
	NR_FORMS
};

static const char *const forms[NR_FORMS] = {
	[FUNCTION] = "(^|[_:])" LOCK_NOUN "_" LOCK_VERB VERB_SUFFIX "$",
	[METHOD] = "(^|[_:])" LOCK_CLASS CLASS_SUFFIX ":" LOCK_VERB VERB_SUFFIX "$",
	[CLASS] = "(^|[_:])" LOCK_CLASS CLASS_SUFFIX ":[^:]*$",
};

/* clang-format off */
static const char *const known_functions[] = {
	/* C libraries */
	"pthread_mutex_*", "pthread_rwlock_*", "pthread_spin_*", "pthread_cond_*", "pthread_once*",
	"__pthread_*", "___pthread_*", "__condvar_*", "__lll_*", "lll_mutex_*", "__futex_*",
	"mtx_lock", "mtx_timedlock", "cnd_wait", "cnd_timedwait", "call_once", "flockfile",
	"sem_wait", "sem_timedwait", "sem_clockwait", "__new_sem_wait*", "do_futex_wait",
	"flock", "fcntl", "fcntl64", "__libc_fcntl*", "__fcntl*", "lockf", "lockf64", "semop",
	"semtimedop", "syscall", "__syscall_c*", "__internal_syscall_cancel", "__cp_end", "sccp",
	"__wait", "__timedwait*", "__lock", "__lockfile",
	"mtx_unlock", "cnd_signal", "cnd_broadcast", "funlockfile", "_IO_funlockfile", "sem_post",
	"__new_sem_post", "futex_wake", "__wake", "__unlock", "__unlockfile", "__private_cond_signal",
	/* C++ and Rust */
	"std::*", "<std::*", "__gnu_cxx::*", "__gthread_*", "__glibcxx_rwlock_*", "__cxa_guard_*",
	"lock_api::*", "parking_lot::*", "<parking_lot::*", "parking_lot_core::*",
	"<parking_lot_core::*", "<lock_api::*", "core::ptr::drop_in_place*Guard*", "core::mem::drop*",
	/* Others whose names do not have a usual form */
	"g_cond_wait*", "g_bit_lock", "g_pointer_bit_lock", "uv_cond_*wait", "PR_Lock",
	"PR_EnterMonitor", "CRYPTO_THREAD_*_lock", "PyThread_acquire_lock*", "SDL_LockMutex*",
	"omp_set_*lock", "QBasicMutex::lockInternal", "ldap_pvt_thread_rdwr_?lock",
	"g_bit_unlock", "g_pointer_bit_unlock", "PR_Unlock", "PR_ExitMonitor", "CRYPTO_THREAD_unlock",
	"PyThread_release_lock", "SDL_UnlockMutex*", "omp_unset_*lock*", "GOMP_critical*_end",
	"GOMP_atomic_end", "ldap_pvt_thread_rdwr_?unlock",
	"os::PlatformMonitor::*", "PlatformMonitor::*", "Monitor::wait*", "Monitor::notify*",
	NULL,
};

/* Their functions without symbols are wrappers too. */
static const char *const known_libraries[] = {
	"libstdc++.so*", "libc++.so*", "libpthread[-.]*", NULL,
};

/*
 * These call a program's function, which is often inlined into them. Without DWARF they
 * are all that is left of it, and their template arguments may tell which it was.
 */
static const char *const invokers[] = {
	"thread::_State_impl<*", "_Function_handler<*", "__future_base::*", "__invoke*",
	"call_once<*", "__thread_proxy*", "__function::*",
	"sys*::backtrace::__rust_*", "rt::lang_start*", "thread::Builder::*", "panicking::try*",
	NULL,
};
/* clang-format on */

/* Each ends with a NUL, and the last one is empty. */
static char *user_patterns;
static size_t user_bytes;

void wrappers_add(const char *patterns)
{
	const char *item;
	size_t length;

	while (next_list_item(&patterns, &item, &length)) {
		if (!length)
			continue;
		user_patterns = xreallocarray(user_patterns, user_bytes + length + 2, 1);
		memset(mempcpy(user_patterns + user_bytes, item, length), 0, 2);
		user_bytes += length + 1;
	}
}

static bool matches_any(const char *const *patterns, const char *name)
{
	while (*patterns && fnmatch(*patterns, name, 0))
		patterns++;
	return *patterns;
}

static const char *after(const char *name, const char *start)
{
	return strncmp(name, start, strlen(start)) ? NULL : name + strlen(start);
}

static bool is_invoker(const char *name)
{
	name = after(name, "std::__1::") ?: after(name, "std::");
	return name && matches_any(invokers, name);
}

bool is_c_library(const char *path)
{
	return !fnmatch("@(libc.so*|libc-[0-9]*|libpthread[-.]*|ld-musl-*|libc.musl-*)",
			basename(path), FNM_EXTMATCH);
}

static char *without_templates(const char *name)
{
	char *bare = xcalloc(strlen(name) + 1, 1), *end = bare;
	unsigned int depth = 0;

	for (; *name; name++) {
		if (*name == '<')
			depth++;
		else if (*name == '>' && depth)
			depth--;
		else if (!depth)
			*end++ = *name;
	}
	return bare;
}

/* "port::RWMutex::ReadLock" gives "port:rw_mutex:read_lock". */
static char *words_of(const char *bare)
{
	const unsigned char *name = (const unsigned char *)bare;
	char *words = xcalloc(2 * strlen(bare) + 1, 1), *end = words;

	for (size_t i = 0; name[i]; i++) {
		if (i && isupper(name[i]) && isalnum(name[i - 1]) &&
		    (!isupper(name[i - 1]) || islower(name[i + 1])))
			*end++ = '_';
		if (name[i] != ':' || name[i + 1] != ':')
			*end++ = tolower(name[i]);
	}
	return words;
}

static bool is_constructor_or_destructor(const char *words)
{
	const char *colon = strrchr(words, ':'), *owner = colon;

	if (!colon || colon[1] == '~')
		return colon;
	while (owner > words && owner[-1] != ':')
		owner--;
	return strlen(colon + 1) == (size_t)(colon - owner) &&
	       !strncmp(owner, colon + 1, colon - owner);
}

static bool has_form(unsigned int form, const char *words)
{
	static regex_t compiled[NR_FORMS];
	static bool is_compiled[NR_FORMS];

	if (!is_compiled[form] && regcomp(&compiled[form], forms[form], REG_EXTENDED | REG_NOSUB))
		out_of_memory();
	is_compiled[form] = true;
	return !regexec(&compiled[form], words, 0, NULL, 0);
}

static bool has_wrappers_form(const char *bare)
{
	char *words = words_of(bare);
	bool has = has_form(FUNCTION, words) || has_form(METHOD, words) ||
		   (is_constructor_or_destructor(words) && has_form(CLASS, words));

	free(words);
	return has;
}

/* A pattern may leave out the outer scopes. */
static bool is_users(const char *name)
{
	static bool has_read_variable;

	if (!has_read_variable && getenv(WRAPPERS_VARIABLE))
		wrappers_add(getenv(WRAPPERS_VARIABLE));
	has_read_variable = true;
	for (const char *at = user_patterns; at && *at; at += strlen(at) + 1) {
		if (!fnmatch(at, name, 0))
			return true;
		for (const char *scope = name;
		     !strchr(name, '<') && (scope = strstr(scope, "::"));) {
			scope += strlen("::");
			if (!fnmatch(at, scope, 0))
				return true;
		}
	}
	return false;
}

static bool is_users_label(const char *label)
{
	char *bare = without_templates(label);
	bool is = is_users(label) || is_users(*label == '/' ? basename(label) : bare);

	free(bare);
	return is;
}

static bool is_users_frame(const struct capture *capture, uint32_t id)
{
	uint32_t object = capture_frame(capture, id)->object;
	char *label = frame_label(capture, id);
	bool is = is_users_label(label) ||
		  (object && is_users(basename(capture_string(capture, object))));

	free(label);
	return is;
}

bool is_wrapper(const char *name)
{
	char *bare;
	bool is;

	if (is_users_label(name))
		return true;
	if (*name == '/')
		return matches_any(known_libraries, basename(name));
	bare = without_templates(name);
	is = !is_invoker(name) && (matches_any(known_functions, name) || has_wrappers_form(bare));
	free(bare);
	return is;
}

size_t wrappers_count(const struct capture *capture, const uint32_t *frames, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct capture_frame *frame = capture_frame(capture, frames[i]);
		char *label;
		bool is;

		/* A mark, such as that of a cut, has a name and no address. */
		if (!frame->user || (frame->function && !frame->address))
			break;
		label = frame_label(capture, frames[i]);
		is = is_wrapper(label) ||
		     strstr(capture_string(capture, frame->object), "/" APP_SHIM_NAME) ||
		     is_users_frame(capture, frames[i]);
		free(label);
		if (!is)
			return i;
	}
	return 0;
}

/* Other wrappers that begin a stored stack are where an open wait's holder was found. */
static uint32_t skip_users(struct capture *capture, uint32_t stack)
{
	size_t count, skipped = 0;
	const uint32_t *frames = capture_stack(capture, stack, &count);

	if (count && is_users_frame(capture, frames[0]))
		skipped = wrappers_count(capture, frames, count);
	return skipped ? capture_add_stack(capture, frames + skipped, count - skipped) : stack;
}

void wrappers_skip(struct capture *capture, struct capture_site *site)
{
	struct capture_lock lock = *capture_lock(capture, site->lock);
	size_t count, skipped;
	const uint32_t *frames = capture_stack(capture, site->stack, &count);
	char *caller;

	if (site->type == KONTEND_LOCK_SLEEP ||
	    !lock_type_in(site->type, KONTEND_APPLICATION_TYPES))
		return;
	site->holder_stack = skip_users(capture, site->holder_stack);
	if (!count)
		return;
	skipped = wrappers_count(capture, frames, count);
	site->stack = capture_add_stack(capture, frames + skipped, count - skipped);
	if (lock.named_by != NAMED_BY_CALLER || !capture_frame(capture, frames[skipped])->object)
		return;
	caller = frame_label(capture, frames[skipped]);
	if (strcmp(caller, capture_string(capture, lock.name)) != 0 &&
	    is_wrapper(capture_string(capture, lock.name))) {
		lock.name = capture_add_text(capture, caller);
		site->lock = capture_add_lock(capture, &lock);
	}
	free(caller);
}
