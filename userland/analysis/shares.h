/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lists of waiting time, and what most of that time has in common: its threads, or its code. */
#ifndef ANALYSIS_SHARES_H
#define ANALYSIS_SHARES_H

#include "capture/capture.h"

/* Time that was lost at @site. @task and @stack are the waiter's, or the holder's. */
struct share {
	uint32_t site;
	uint32_t task;
	uint32_t stack;
	uint64_t ns;
};

/* A range of an array, which the functions below reorder. */
struct shares {
	const struct capture *capture;
	struct share *items;
	size_t count;
};

/* What shares are told apart by. It is unknown if @id is 0. */
struct trait {
	uint64_t id;
	uint64_t scope[2];
};

typedef struct trait trait_fn(const struct capture *capture, const struct share *share);

/* The value of a trait that has the most time. */
struct heaviest {
	struct share share; /* its own heaviest */
	uint64_t ns;
	uint64_t runner_up_ns;
	uint64_t unknown_ns;
	uint32_t nr_values;
};

/* The narrowest thing that some threads have in common. */
enum party_kind {
	PARTY_NONE,
	PARTY_THREAD,
	PARTY_PROCESS,
	PARTY_PROGRAM, /* processes of one name */
	PARTY_CGROUP,
	PARTY_MIXED,
};

struct party {
	enum party_kind kind;
	uint32_t task; /* one of them */
	uint32_t cgroup; /* a string, if they are all in one; never the root */
	uint32_t nr_threads;
	uint32_t nr_processes;
	bool has_more; /* some were not told apart, so those are lower bounds */
	uint32_t nr_others; /* threads outside the party */
	bool has_more_others; /* that is a lower bound too */
	uint64_t ns;
};

struct code {
	uint32_t frame; /* 0 if unknown */
	bool is_outer; /* no one caller has most of the time, but this frame further out has */
	uint32_t app_frame; /* the program's own function that mostly led to @frame, or 0 */
	uint32_t stack; /* the heaviest with @frame */
	uint64_t ns;
};

bool traits_are_same(struct trait a, struct trait b);
uint64_t shares_ns(struct shares shares);
struct heaviest shares_heaviest(struct shares shares, trait_fn *trait);
/* Take those with the same @trait as @like out of @shares. */
struct shares shares_take(struct shares *shares, trait_fn *trait, struct share like);

/* The traits of a share's task, and of its site's machine. */
trait_fn thread_trait, machine_trait;

/* Take the threads that stand out of @shares, which all have tasks. If none do, that is all. */
struct shares shares_take_party(struct shares *shares, struct party *party);
struct code shares_code(struct shares shares);
/* Is @share's stack in @code? Every one is, if the code is unknown. */
bool code_has_share(const struct capture *capture, const struct code *code,
		    const struct share *share);

#endif
