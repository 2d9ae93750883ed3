// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/explanation.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "capture/freeze.h"
#include "capture/labels.h"
#include "util/alloc.h"
#include "util/escape.h"

#define DEFAULT_COLUMNS 100
#define MIN_COLUMNS 40
#define FUNCTION_COLUMNS 60
/* Less than one part in this many of a lock's waiting is not worth a sentence. */
#define MENTIONED_PARTS 20

/* A sentence on one lock, while it is being put together. */
struct sentence {
	const struct summary *summary;
	const struct capture *capture;
	const struct explained_lock *lock;
	char *text;
};

#define say(sentence, ...) xappendf(&(sentence)->text, __VA_ARGS__)

/* Frees @name. */
static void say_name(struct sentence *s, const char *before, char *name)
{
	say(s, "%s%s", before, name);
	free(name);
}

static struct unit_text share_of_lock(const struct sentence *s, uint64_t ns)
{
	return format_percent(ns, s->lock->wait_ns);
}

static bool is_nearly_all(uint64_t part, uint64_t whole)
{
	return part >= whole - whole / 10;
}

static const char *how_much(uint64_t part, uint64_t whole)
{
	if (is_nearly_all(part, whole))
		return "";
	return part > whole / 2 ? "mostly " : "partly ";
}

static void say_function(struct sentence *s, const char *before, uint32_t frame)
{
	char *label = frame_label(s->capture, frame);

	say_name(s, before, escape_fit(*label == '/' ? basename(label) : label, FUNCTION_COLUMNS));
	free(label);
}

/* " mostly in vfs_write (from flush_log)" */
static void say_code(struct sentence *s, const struct code *code, uint64_t whole_ns)
{
	if (!code->frame)
		return;
	say(s, " %s", how_much(code->ns, whole_ns));
	say_function(s, code->is_outer ? "under " : "in ", code->frame);
	if (code->app_frame) {
		say_function(s, " (from ", code->app_frame);
		say(s, ")");
	}
}

static void say_lock_name(struct sentence *s, uint32_t id)
{
	const struct capture_site *site = capture_site(s->capture, id);
	const struct capture_lock *lock = capture_lock(s->capture, site->lock);
	const char *type = lock_type_name(site->type);

	if (!lock->name || lock->named_by == NAMED_BY_CALLER)
		say(s, "an unnamed %.*s%s", (int)strcspn(type, ":"), type,
		    lock->name ? " taken in " : "");
	say(s, "%s", capture_string(s->capture, lock->name));
}

static void say_object(struct sentence *s, const char *before, uint32_t site)
{
	say_name(s, before, key_label(s->capture, KEY_OBJECT, site, 0));
}

static void say_main_object(struct sentence *s, const char *before)
{
	say(s, "%s%s", before, share_of_lock(s, s->lock->object.ns).text);
	say_object(s, " on ", s->lock->object.share.site);
}

/* Some names mean little without this. */
static void say_purpose(struct sentence *s, uint32_t id)
{
	const struct capture_site *site = capture_site(s->capture, id);
	const struct capture_lock *lock = capture_lock(s->capture, site->lock);

	if (!strcmp(capture_string(s->capture, lock->name), FREEZE_LOCK))
		say(s, " (file system freeze)");
	else if (lock->named_by == NAMED_BY_TYPE && site->type != KONTEND_LOCK_GIL &&
		 lock_type_in(site->type, KONTEND_RUNTIME_TYPES))
		say(s, " (%s)", lock_type_name(site->type));
}

static void say_lock(struct sentence *s)
{
	const struct explained_lock *lock = s->lock;
	const struct heaviest *instance = &lock->instance, *machine = &lock->machine;
	const struct heaviest *object = &lock->object;

	say_lock_name(s, lock->site);
	if (object->ns == lock->wait_ns) {
		say_object(s, " of ", object->share.site);
	} else if (instance->nr_values > 1) {
		say(s, " (%s%s locks", instance->unknown_ns ? "at least " : "",
		    format_count(instance->nr_values).text);
		if (object->ns >= lock->wait_ns / EXPLAINED_PARTS && object->ns)
			say_main_object(s, ", ");
		else if (instance->ns > lock->wait_ns / 2)
			say(s, ", %s on one", share_of_lock(s, instance->ns).text);
		say(s, ")");
	} else if (object->ns) {
		say_main_object(s, " (");
		say(s, ")");
	}
	say_purpose(s, lock->site);
	if (!summary_has_several_names(s->summary))
		return;
	if (machine->nr_values > 1)
		say(s, " on %u machines, %s", machine->nr_values,
		    share_of_lock(s, machine->ns).text);
	say_name(s, " on ", key_label(s->capture, KEY_NODE, machine->share.site, 0));
}

static void say_cgroup(struct sentence *s, const struct party *party)
{
	uint32_t pod = capture_task(s->capture, party->task)->pod;

	say(s, " in %s%s", pod ? "pod " : "", capture_string(s->capture, pod ?: party->cgroup));
}

static void say_party(struct sentence *s, const struct party *party)
{
	const struct capture_task *task = capture_task(s->capture, party->task);
	const char *bound = party->has_more ? "at least " : "";
	bool by_process = party->kind > PARTY_PROCESS &&
			  (party->nr_processes >= party->nr_threads || party->has_more);
	uint32_t count = by_process ? party->nr_processes : party->nr_threads;

	if (party->kind == PARTY_THREAD) {
		say_name(s, "", task_label(s->capture, task->comm, task->tid));
		if (task->process_comm && task->process_comm != task->comm)
			say(s, " of %s", capture_string(s->capture, task->process_comm));
		return;
	}
	if (count > 1)
		say(s, "%s%s ", bound, format_count(count).text);
	say(s, "%s", by_process ? "processes" : "threads");
	if (party->kind == PARTY_PROCESS)
		say_name(s, " of ",
			 actor_label(s->capture, KEY_PROCESS, party->task, KONTEND_CONTEXT_TASK));
	else if (party->kind == PARTY_PROGRAM)
		say(s, " of %s", capture_string(s->capture, task->process_comm ?: task->comm));
	else if (party->kind == PARTY_CGROUP)
		say_cgroup(s, party);
	else if (!by_process)
		say(s, " of %s processes", format_count(party->nr_processes).text);
}

/* Has the lock's name told already where the waiters were? */
static bool is_named_by_code(const struct sentence *s)
{
	const struct capture_site *site = capture_site(s->capture, s->lock->site);
	const struct capture_lock *lock = capture_lock(s->capture, site->lock);
	char *function = frame_label(s->capture, s->lock->code.frame);
	bool is = lock->named_by == NAMED_BY_CALLER && !s->lock->code.app_frame &&
		  strcmp(function, capture_string(s->capture, lock->name)) == 0;

	free(function);
	return is;
}

static void say_waiters(struct sentence *s)
{
	const struct explained_lock *lock = s->lock;
	const struct party *waiters = &lock->waiters;
	bool is_counted = !lock->nameless_ns && !waiters->has_more && !waiters->has_more_others;
	bool has_others = lock->nameless_ns || waiters->ns + lock->interrupt_ns < lock->wait_ns;

	say_lock(s);
	say(s, ": ");
	if (waiters->kind)
		say_party(s, waiters);
	if (waiters->kind && has_others)
		say(s, "%s", lock->interrupt_ns ? ", " : " and ");
	if (has_others && is_counted && waiters->nr_others)
		say(s, "%s other%s", format_count(waiters->nr_others).text,
		    plural(waiters->nr_others));
	else if (has_others && waiters->kind)
		say(s, "%s", waiters->nr_others ? "others" : "unnamed threads");
	else if (has_others)
		say(s, "threads");
	if (lock->interrupt_ns)
		say(s, "%sinterrupts", waiters->kind || has_others ? " and " : "");
	say(s, " lost %s", format_duration(lock->wait_ns).text);
	if (lock->code.frame && !is_named_by_code(s)) {
		say(s, "%s", is_nearly_all(lock->code.ns, lock->wait_ns) ? "" : ",");
		say_code(s, &lock->code, lock->wait_ns);
	}
	say(s, ".");
}

static unsigned int state_of(const struct sentence *s, const struct cause *cause)
{
	return capture_site(s->capture, cause->state_site)->holder_state;
}

static const char *state_words(unsigned int state)
{
	static const char *const words[] = {
		[KONTEND_HOLDER_RUNNING] = "running on a CPU",
		[KONTEND_HOLDER_PREEMPTED] = "waiting for a CPU",
		[KONTEND_HOLDER_IO] = "waiting for I/O",
		[KONTEND_HOLDER_ASLEEP] = "asleep",
		[KONTEND_HOLDER_LOCK_WAIT] = "waiting for another lock",
		[KONTEND_HOLDER_THROTTLED] = "throttled by a CPU quota",
		[KONTEND_HOLDER_RCU] = "waiting for an RCU grace period",
	};

	return state < ARRAY_SIZE(words) ? words[state] : NULL;
}

/* @next is the link of the chain after @cause, or NULL. */
static void say_state(struct sentence *s, const struct cause *cause, const struct cause *next)
{
	uint32_t quota = capture_site(s->capture, cause->state_site)->throttled_by;
	const char *words = state_words(state_of(s, cause));

	if (!next && (!words || cause->state_ns < cause->holders.ns / MENTIONED_PARTS))
		return;
	say(s, ", %s", how_much(next ? next->wait_ns : cause->state_ns, cause->holders.ns));
	if (next) {
		say(s, "waiting for ");
		say_lock_name(s, next->site);
		if (next->object_site)
			say_object(s, " of ", next->object_site);
		say_purpose(s, next->site);
	} else if (quota) {
		say(s, "throttled by the CPU quota of %s", capture_string(s->capture, quota));
	} else {
		say(s, "%s", words);
	}
}

static void say_holders(struct sentence *s, const struct cause *cause)
{
	const struct party *holders = &cause->holders;

	if (state_of(s, cause) == KONTEND_HOLDER_PROCESS && holders->kind == PARTY_THREAD)
		say(s, "process ");
	say_party(s, holders);
	if (holders->cgroup && holders->kind != PARTY_CGROUP &&
	    holders->cgroup != s->lock->waiters.cgroup &&
	    holders->cgroup != capture_site(s->capture, cause->state_site)->throttled_by)
		say_cgroup(s, holders);
	if (state_of(s, cause) == CAPTURE_HOLDER_INFERRED)
		say(s, " (inferred)");
}

static void say_interval(struct sentence *s, const struct cause *cause)
{
	if (cause->interval.ns <= cause->holders.ns / 2)
		return;
	say(s, ", %s", how_much(cause->interval.ns, cause->holders.ns));
	say_name(s, "inside the interval ",
		 key_label(s->capture, KEY_HOLDER_INTERVAL, cause->interval.share.site, 0));
}

/* Monitoring agents cause this stall, and the function's name does not tell. */
static void say_activity(struct sentence *s, const struct cause *cause)
{
	uint32_t lock = capture_lock(s->capture, capture_site(s->capture, cause->site)->lock)->name;
	uint32_t function = capture_frame(s->capture, cause->code.frame)->function;

	if (!strcmp(capture_string(s->capture, lock), "mm.mmap_lock") &&
	    !strcmp(capture_string(s->capture, function), "m_stop"))
		say(s, ", reading /proc/PID/maps or smaps");
}

/* ", which held it for up to 310 ms in vfs_write, asleep" */
static void say_hold(struct sentence *s, const struct cause *cause, const struct cause *next,
		     const char *verb)
{
	if (cause->longest_hold_ns || cause->code.frame)
		say(s, "%s", verb);
	if (cause->longest_hold_ns)
		say(s, " for up to %s%s", format_duration(cause->longest_hold_ns).text,
		    cause->hold_is_lower_bound ? " (a lower bound)" : "");
	if (cause->longest_hold_ns && cause->code.frame &&
	    !is_nearly_all(cause->code.ns, cause->holders.ns))
		say(s, ",");
	say_code(s, &cause->code, cause->holders.ns);
	say_activity(s, cause);
	say_interval(s, cause);
	say_state(s, cause, next);
	say(s, ".");
}

static void say_cause(struct sentence *s, const struct cause *cause, const struct cause *next)
{
	const struct party *holders = &cause->holders;
	bool is_other = cause == &s->lock->others;

	if (!holders->kind ||
	    holders->ns < s->lock->wait_ns / (is_other ? EXPLAINED_PARTS : MENTIONED_PARTS))
		return;
	say(s, "%s%s was behind ", is_other ? "Another " : "", share_of_lock(s, holders->ns).text);
	if (cause->is_each_other &&
	    is_nearly_all(holders->ns, s->lock->wait_ns - s->lock->unknown_ns)) {
		say(s, "each other");
		say_hold(s, cause, next, ": they held it");
		return;
	}
	say_holders(s, cause);
	say_hold(s, cause, next, ", which held it");
}

static void say_main_cause(struct sentence *s)
{
	say_cause(s, s->lock->chain, s->lock->chain_length > 1 ? &s->lock->chain[1] : NULL);
}

static void say_other_cause(struct sentence *s)
{
	say_cause(s, &s->lock->others, NULL);
}

/* Links without holders come only at the end. */
static void say_root(struct sentence *s)
{
	const struct cause *first = &s->lock->chain[1];
	const struct cause *end = s->lock->chain + s->lock->chain_length, *root = end - 1;

	while (root >= first && root->holders.ns < MAX(s->lock->wait_ns / MENTIONED_PARTS, 1))
		root--;
	if (root < first || s->lock->is_in_cycle)
		return;
	say(s, "%s goes back", share_of_lock(s, root->holders.ns).text);
	for (const struct cause *link = first; link < root; link++) {
		say(s, "%s", link == first ? " through " : " and ");
		say_party(s, &link->holders);
	}
	say(s, " to ");
	say_holders(s, root);
	say(s, ", which held ");
	say_lock_name(s, root->site);
	say_hold(s, root, root + 1 < end ? root + 1 : NULL, "");
}

static void say_first_owners(struct sentence *s)
{
	if (s->lock->first_owner_ns > s->lock->wait_ns / MENTIONED_PARTS)
		say(s,
		    "Holders were noted as waits began, and the lock may have changed hands since.");
}

static void say_unknown(struct sentence *s)
{
	static const char *const reasons[NR_UNKNOWN_REASONS] = {
		[UNKNOWN_UNSEEN] = "no thread was seen to let go of it",
		[UNKNOWN_READERS] = "readers had it, and the lock does not name them",
		[UNKNOWN_FOLDED] = "rows were folded or merged to save room",
		[UNKNOWN_OLD_CAPTURE] = "the capture is from an older kontend",
		[UNKNOWN_UNWATCHED] = "a spinlock names its holder only while it is watched",
		[UNKNOWN_OWN_RECORDS] = "the program's own records name none",
		[UNKNOWN_NOBODY] = "the waiters had been woken, and were waiting for a CPU",
	};
	const struct explained_lock *lock = s->lock;
	const char *reason = reasons[lock->unknown_reason];

	if (lock->unknown_reason == UNKNOWN_UNSEEN &&
	    lock_type_in(capture_site(s->capture, lock->site)->type, KONTEND_RUNTIME_TYPES))
		reason = "such a lock shows its holder only when that wakes the waiter";
	if (!lock->unknown_ns || lock->unknown_ns < lock->wait_ns / MENTIONED_PARTS)
		return;
	say(s, "%s",
	    lock->unknown_reason == UNKNOWN_NOBODY ? "No holder is blamed" :
						     "The holder is unknown");
	if (lock->unknown_ns < lock->wait_ns)
		say(s, " for %s", share_of_lock(s, lock->unknown_ns).text);
	say(s, ", %sbecause %s.", how_much(lock->unknown_reason_ns, lock->unknown_ns), reason);
}

/* A busy lock has waiters at any moment, so only a long wait is news. */
static void say_open(struct sentence *s)
{
	const struct capture_waiter *longest = s->lock->longest_open;
	size_t count = s->lock->nr_open;

	if (!longest || longest->elapsed_ns < LONG_WAIT_NS)
		return;
	say(s, "%s wait%s still open at the end", format_count(count).text,
	    count == 1 ? " was" : "s were");
	if (longest->elapsed_ns != CAPTURE_ELAPSED_UNKNOWN)
		say(s, ", %safter %s", count == 1 ? "" : "the longest ",
		    format_duration(longest->elapsed_ns).text);
	say(s, ".");
}

/* One look cannot tell a deadlock from waits that were never open together. */
static void say_cycle(struct sentence *s)
{
	if (s->lock->is_in_cycle)
		say(s,
		    "Its holder is in a cycle of waits: a deadlock, if 'kontend waiters' still finds it.");
}

/* The stacks show a runtime's own functions, and not the code that it runs. */
static void say_runtime_tool(struct sentence *s)
{
	unsigned int type = capture_site(s->capture, s->lock->site)->type;

	if (type == KONTEND_LOCK_POSTGRES_LOCK)
		say(s, "pg_stat_activity has the statements, and pg_blocking_pids() the holders.");
	else if (type == KONTEND_LOCK_JAVA_MONITOR)
		say(s, "'jcmd PID Thread.print' has the Java methods, and each monitor's holder.");
	else if (type == KONTEND_LOCK_GIL)
		say(s, "'py-spy dump --pid PID' has each thread's Python functions.");
}

typedef void (*say_fn)(struct sentence *s);

char *explanation_sentence(const struct summary *summary, const struct explained_lock *lock,
			   unsigned int index)
{
	bool leads_unknown = lock->unknown_ns > lock->chain[0].holders.ns;
	const say_fn parts[] = {
		say_waiters,
		leads_unknown ? say_unknown : NULL,
		say_main_cause,
		say_root,
		say_other_cause,
		say_first_owners,
		leads_unknown ? NULL : say_unknown,
		say_open,
		say_cycle,
		say_runtime_tool,
	};

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		struct sentence sentence = { summary, summary->capture, lock, NULL };

		if (parts[i])
			parts[i](&sentence);
		if (sentence.text && index-- == 0)
			return sentence.text;
		free(sentence.text);
	}
	return NULL;
}

static void say_small(struct sentence *s, const struct explanation *explanation)
{
	bool is_all = explanation->verdict == VERDICT_SMALL;

	say(s, "%s: %s in %s",
	    is_all ? "The waiting is too small to matter" : "Little waiting was seen",
	    format_duration(explanation->wait_ns).text,
	    format_duration(s->summary->duration_ns).text);
	if (is_all)
		say(s, ", and %s at the longest.", format_duration(explanation->longest_ns).text);
	else if (s->summary->is_filtered)
		say(s, ". That says nothing of the waits that the filters leave out.");
	else
		say(s, ". That is no all-clear, since not every wait could be seen.");
}

static void say_spread(struct sentence *s, const struct explanation *explanation)
{
	say(s, "No lock %s a fifth of the waiting%s",
	    s->summary->dropped.count ? "is known to have" : "has",
	    s->summary->is_filtered ? " that passed the filters" : "");
	if (explanation->largest.ns) {
		say(s, "; the largest, ");
		say_lock_name(s, explanation->largest.share.site);
		say(s, ", has %s",
		    format_percent(explanation->largest.ns, explanation->wait_ns).text);
	}
	say(s, ".");
}

char *explanation_verdict(const struct explanation *explanation)
{
	struct sentence s = { explanation->summary, explanation->summary->capture, NULL, NULL };
	enum verdict verdict = explanation->verdict;

	if (verdict == VERDICT_SLEEPS)
		say(&s, "These sleeps are on no lock, so they have no holder.");
	else if (verdict == VERDICT_SMALL || verdict == VERDICT_SMALL_SEEN)
		say_small(&s, explanation);
	else if (verdict == VERDICT_SPREAD)
		say_spread(&s, explanation);
	else if (verdict == VERDICT_LOCKS && s.summary->is_filtered)
		say(&s, "Of the waits that passed the filters:");
	return s.text;
}

/* A space before a unit is no place to break a line. */
static size_t word_length(const char *text)
{
	size_t length = strcspn(text, " ");

	if (length && text[length] && strchr("0123456789", text[length - 1]) &&
	    strspn(text, "0123456789.,") == length)
		length += 1 + strcspn(text + length + 1, " ");
	return length;
}

/* Frees @text. A word that is longer than a line stays whole. */
static void write_wrapped(FILE *out, char *text, int indent, int hanging, size_t columns)
{
	char *escaped = escape_terminal(text);
	size_t column = fprintf(out, "%*s", indent, "");

	for (const char *at = escaped; *at;) {
		char *word = xasprintf("%.*s", (int)word_length(at), at);
		size_t width = escape_width(word);

		if (at != escaped && column + 1 + width > columns)
			column = fprintf(out, "\n%*s", hanging, "") - 1;
		else if (at != escaped)
			column += fprintf(out, " ");
		fputs(word, out);
		column += width;
		at += strlen(word);
		at += *at == ' ';
		free(word);
	}
	fputc('\n', out);
	free(escaped);
	free(text);
}

void explanation_write_lock(FILE *out, const struct summary *summary,
			    const struct explained_lock *lock, size_t columns)
{
	char *text;

	for (unsigned int i = 0; (text = explanation_sentence(summary, lock, i)); i++)
		write_wrapped(out, text, i ? 2 : 0, 4, columns);
}

static size_t columns_of(FILE *out)
{
	const char *wanted = getenv("COLUMNS") ?: "";
	int64_t columns = read_digits(wanted, strlen(wanted), INT_MAX);
	struct winsize size;

	if (columns > 0)
		return MAX(columns, MIN_COLUMNS);
	if (ioctl(fileno(out), TIOCGWINSZ, &size) || !size.ws_col)
		return DEFAULT_COLUMNS;
	return MAX(size.ws_col, MIN_COLUMNS);
}

void explanation_write(FILE *out, const struct summary *summary)
{
	size_t columns = columns_of(out);
	struct explanation explanation;
	char *verdict;

	explain(&explanation, summary);
	verdict = explanation_verdict(&explanation);
	if (verdict) {
		fputc('\n', out);
		write_wrapped(out, verdict, 0, 0, columns);
	}
	for (size_t i = 0; i < explanation.nr_locks; i++) {
		fputc('\n', out);
		explanation_write_lock(out, summary, &explanation.locks[i], columns);
	}
}
