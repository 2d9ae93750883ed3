/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The words that users see and type for a capture's numbers and entries. */
#ifndef CAPTURE_LABELS_H
#define CAPTURE_LABELS_H

#include "capture/keys.h"
#include "capture/lock_types.h"
#include "capture/stream.h"

#define LABEL_UNKNOWN "unknown"
#define LABEL_NO_INTERVAL "[none]"
#define LABEL_INTERVAL_LOST "[lost]"
/* KONTEND_BLIND_*, as scripts see them. */
#define LABEL_BLIND_SPINLOCKS "spinlocks"
#define LABEL_BLIND_CLOCK "clock"
#define LABEL_BLIND_RWSEM_SPINS "rwsem-spins"
#define LABEL_BLIND_SLEEPS "sleeps"
/* What KONTEND_BLIND_SLEEPS hides, for people. */
#define LABEL_SLEEP_TYPES \
	"futex, pthread, file, SysV and runtimes' locks, and the kernel's socket, folio, bit, journal, fd-table and VMA locks"

/* Each gives LABEL_UNKNOWN for a number that it does not know. */
const char *holder_state_name(unsigned int state); /* "running", "io", "lock-wait", "inferred" */
const char *context_name(unsigned int context); /* "task", "softirq", "hardirq", "nmi" */
const char *hook_name(unsigned int hook); /* "ftrace" */
const char *named_by_name(unsigned int named_by); /* "symbol" */
const char *level_name(unsigned int level); /* "info" */
const char *scope_name(unsigned int scope); /* "thread" */
const char *unit_name(unsigned int unit); /* "bytes" */
const char *annotation_kind_name(unsigned int kind); /* "message", "entry", "call", "return" */
/* "sees every spinlock wait" */
const char *hook_meaning(unsigned int hook);
/* The name that the program gave a message's or an entry's type; else that of the kind. */
const char *annotation_type_name(const struct capture *capture,
				 const struct capture_annotation *annotation);

/* The functions below return allocated text, which is not escaped. */

/* The dictionary's @string, or LABEL_UNKNOWN if it is empty. */
char *string_label(const struct capture *capture, uint32_t string);
/* "name/id" */
char *task_label(const struct capture *capture, uint32_t comm, uint32_t id);
/* What was sampled: "name/id", "CPU 3", a cgroup's path or "system". */
char *subject_label(const struct capture *capture, const struct capture_sample *sample);
/* A node's name, and a worker's labels: "host loader 3 (tag)". */
char *worker_label(const struct capture *capture, uint32_t id);
/* A bare function name, else "object+0xoffset", else LABEL_UNKNOWN. */
char *frame_label(const struct capture *capture, uint32_t frame);

#endif
