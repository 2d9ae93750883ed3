/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The keys of --by, which group waits. Each is one row of key_table[]. */
#ifndef CAPTURE_KEYS_H
#define CAPTURE_KEYS_H

#include "capture/capture.h"

enum key {
	KEY_LOCK,
	KEY_ADDRESS,
	KEY_TYPE,
	KEY_CALLER,
	KEY_STACK,
	KEY_THREAD,
	KEY_PROCESS,
	KEY_CGROUP,
	KEY_CPU,
	KEY_HOLDER,
	KEY_NODE,
	KEY_INTERVAL,
	KEY_COMM,
	KEY_HOLDER_CALLER,
	KEY_HOLDER_STACK,
	KEY_HOLDER_INTERVAL,
	KEY_OBJECT,
	NR_KEYS,
};

/*
 * The parts of a row's site and CPU. A key reads one part, and its functions are given
 * nothing else, so a recorder may merge rows that differ only in parts that no key reads.
 */
enum site_part {
	SITE_PART_LOCK = 1 << 0, /* the lock's instance */
	SITE_PART_TYPE = 1 << 1,
	SITE_PART_STACK = 1 << 2,
	SITE_PART_WAITER = 1 << 3,
	SITE_PART_CPU = 1 << 4,
	SITE_PART_HOLDER = 1 << 5,
	SITE_PART_NODE = 1 << 6,
	SITE_PART_INTERVAL = 1 << 7,
	SITE_PART_HOLDER_STACK = 1 << 8,
	SITE_PART_HOLDER_INTERVAL = 1 << 9,
};

/* The value of one part. Equal values have equal labels. */
struct key_value {
	uint32_t id; /* in the dictionary; or the number of the type or the CPU */
	/*
	 * A waiter's KONTEND_CONTEXT_*, or a holder's KONTEND_HOLDER_*. With a holder's stack, 1 if
	 * the lock is an application's; with its interval, 1 if it is a known thread.
	 */
	uint32_t state;
	uint32_t throttled_by; /* a holder's */
};

enum key_form {
	KEY_FORM_TEXT,
	KEY_FORM_NUMBER, /* JSON shows the value's id as a number */
	KEY_FORM_STACK, /* the value's id is a stack, which formats show frame by frame */
};

/* It is worked out from each wait's event, so statistics alone cannot be grouped by it. */
#define KEY_NEEDS_EVENTS (1U << 0)
/* It shows addresses, which are secret and change from boot to boot. */
#define KEY_SHOWS_ADDRESS (1U << 1)
/* Its label ends in "/" and a task's id, which a comparison leaves out. */
#define KEY_ENDS_IN_ID (1U << 2)
/* Every row shows it, whether it was asked for or not. */
#define KEY_ALWAYS_SHOWN (1U << 3)
/* It is a member of each single wait's JSON. */
#define KEY_IN_WAIT_JSON (1U << 4)
/* Its cells are followed by the number of locks in the group. */
#define KEY_COUNTS_LOCKS (1U << 5)
/* Its fields stay the same from boot to boot, so a comparison matches and shows them. */
#define KEY_STABLE_FIELDS (1U << 6)

/* A fact that formats for programs put after a key's label. A group's rows agree on it. */
struct key_field {
	const char *name;
	const char *(*text)(const struct capture *capture, struct key_value value); /* may be "" */
	bool is_not_in_csv; /* whose columns keep their places */
};

#define KEY_MAX_FIELDS 3

struct key_info {
	const char *name; /* as typed after --by */
	const char *json_name; /* also in CSV and pprof */
	const char *title;
	const char *help;
	enum site_part part;
	enum key_form form;
	unsigned int flags; /* KEY_* bits */
	const char *alias; /* what other tools call it, which --by takes too; or NULL */
	/* Both return allocated text. @cell is for people, and is NULL if the label serves. */
	char *(*label)(const struct capture *capture, struct key_value value);
	char *(*cell)(const struct capture *capture, struct key_value value);
	/* Allocated text that is not shown, but in which a group's rows agree too. May be NULL. */
	char *(*detail)(const struct capture *capture, struct key_value value);
	struct key_field fields[KEY_MAX_FIELDS + 1]; /* end with a NULL name */
	/* A key of the same part that is shown along with this one, or NULL. */
	const struct key_info *implies;
};

extern const struct key_info key_table[NR_KEYS];

#define for_each_key_field(field, key) \
	for (const struct key_field *field = key_table[key].fields; field->name; field++)

static inline bool key_has(enum key key, unsigned int flags)
{
	return key_table[key].flags & flags;
}

static inline const char *key_name(enum key key)
{
	return key_table[key].name;
}

struct key_value key_value(const struct capture *capture, enum key key, uint32_t site,
			   uint32_t cpu);

/*
 * What @site, on @cpu, is called under @key. The caller frees it; it is not escaped.
 * Threads, processes and holders read "name/id", a wait in an interrupt "[softirq]",
 * "[hardirq]" or "[nmi]", a lock held for reading "readers", and a stack its frames,
 * leaf first, with " <- " between them.
 */
char *key_label(const struct capture *capture, enum key key, uint32_t site, uint32_t cpu);
/*
 * key_label() with what people need beside it: "(in dput)" for a lock named after its
 * caller, an address's lock, a cgroup's pod, "name/12 (asleep, in /a.slice)" for a holder.
 */
char *site_cell(const struct capture *capture, enum key key, uint32_t site, uint32_t cpu);
/* key_label() for a task in a KONTEND_CONTEXT_*. @key must read SITE_PART_WAITER. */
char *actor_label(const struct capture *capture, enum key key, uint32_t id, unsigned int context);

#endif
