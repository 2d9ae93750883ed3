// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "capture/labels.h"
#include "formats/explanation.h"
#include "formats/site_json.h"

/* Frees @text, which may be NULL. */
static void write_text(struct json *json, const char *key, char *text)
{
	if (text)
		json_string(json, key, text);
	else
		json_null(json, key);
	free(text);
}

static void write_string(struct json *json, const char *key, const struct capture *capture,
			 uint32_t string)
{
	write_text(json, key, string ? string_label(capture, string) : NULL);
}

static void write_party(struct json *json, const char *key, const struct capture *capture,
			const struct party *party)
{
	const struct capture_task *task = capture_task(capture, party->task);
	enum party_kind kind = party->kind ?: PARTY_MIXED;

	json_object_begin(json, key);
	json_uint(json, "wait_ns", party->ns);
	json_uint(json, "threads", party->nr_threads);
	json_uint(json, "processes", party->nr_processes);
	json_bool(json, "at_least", party->has_more);
	write_text(json, "thread",
		   kind == PARTY_THREAD ? task_label(capture, task->comm, task->tid) : NULL);
	write_text(json, "process",
		   kind <= PARTY_PROCESS ?
			   actor_label(capture, KEY_PROCESS, party->task, KONTEND_CONTEXT_TASK) :
			   NULL);
	write_string(json, "program", capture,
		     kind <= PARTY_PROGRAM ? task->process_comm ?: task->comm : 0);
	write_string(json, "cgroup", capture, party->cgroup);
	json_object_end(json);
}

static void write_code(struct json *json, const struct capture *capture, const struct code *code)
{
	if (!code->frame) {
		json_null(json, "code");
		return;
	}
	json_object_begin(json, "code");
	json_uint(json, "wait_ns", code->ns);
	write_text(json, "function", frame_label(capture, code->frame));
	write_text(json, "from", code->app_frame ? frame_label(capture, code->app_frame) : NULL);
	site_json_stack(json, "stack", capture, code->stack);
	json_object_end(json);
}

/* How many values there are, and the heaviest, as the key @label names it. */
static void write_heaviest(struct json *json, const char *key, const struct capture *capture,
			   const struct heaviest *heaviest, enum key label)
{
	json_object_begin(json, key);
	json_uint(json, "count", heaviest->nr_values);
	if (label != NR_KEYS)
		write_text(json, "largest",
			   heaviest->ns ? key_label(capture, label, heaviest->share.site, 0) :
					  NULL);
	json_uint(json, "largest_wait_ns", heaviest->ns);
	json_object_end(json);
}

static void write_cause(struct json *json, const char *key, const struct capture *capture,
			const struct cause *cause)
{
	const struct capture_site *state = capture_site(capture, cause->state_site);

	json_newline(json);
	json_object_begin(json, key);
	write_text(json, "lock", key_label(capture, KEY_LOCK, cause->site, 0));
	write_text(json, "object",
		   cause->object_site ? key_label(capture, KEY_OBJECT, cause->object_site, 0) :
					NULL);
	json_uint(json, "wait_ns", cause->wait_ns);
	write_party(json, "holders", capture, &cause->holders);
	json_bool(json, "each_other", cause->is_each_other);
	write_code(json, capture, &cause->code);
	write_heaviest(json, "intervals", capture, &cause->interval, KEY_HOLDER_INTERVAL);
	json_string(json, "state", holder_state_name(state->holder_state));
	json_uint(json, "state_wait_ns", cause->state_ns);
	write_string(json, "throttled_by", capture, state->throttled_by);
	if (cause->longest_hold_ns)
		json_uint(json, "max_hold_ns", cause->longest_hold_ns);
	else
		json_null(json, "max_hold_ns");
	json_bool(json, "hold_at_least", cause->hold_is_lower_bound);
	json_object_end(json);
}

static void write_lock(struct json *json, const struct summary *summary,
		       const struct explained_lock *lock)
{
	static const char *const reasons[NR_UNKNOWN_REASONS] = {
		[UNKNOWN_UNSEEN] = "unseen",	   [UNKNOWN_READERS] = "readers",
		[UNKNOWN_FOLDED] = "folded",	   [UNKNOWN_OLD_CAPTURE] = "old-capture",
		[UNKNOWN_UNWATCHED] = "unwatched", [UNKNOWN_OWN_RECORDS] = "own-records",
		[UNKNOWN_NOBODY] = "nobody",
	};
	const struct capture *capture = summary->capture;
	char *text;

	json_newline(json);
	json_object_begin(json, NULL);
	json_array_begin(json, "text");
	for (unsigned int i = 0; (text = explanation_sentence(summary, lock, i)); i++)
		write_text(json, NULL, text);
	json_array_end(json);
	json_newline(json);
	site_json_keys(json, capture, &(struct query){ .keys = { KEY_LOCK }, .nr_keys = 1 },
		       lock->site, 0);
	json_uint(json, "wait_ns", lock->wait_ns);
	write_heaviest(json, "instances", capture, &lock->instance, NR_KEYS);
	write_heaviest(json, "objects", capture, &lock->object, KEY_OBJECT);
	write_heaviest(json, "nodes", capture, &lock->machine, KEY_NODE);
	write_party(json, "waiters", capture, &lock->waiters);
	json_uint(json, "interrupt_wait_ns", lock->interrupt_ns);
	write_code(json, capture, &lock->code);
	json_array_begin(json, "chain");
	for (size_t i = 0; i < lock->chain_length && lock->chain[0].holders.kind; i++)
		write_cause(json, NULL, capture, &lock->chain[i]);
	json_array_end(json);
	if (lock->others.holders.kind)
		write_cause(json, "others", capture, &lock->others);
	else
		json_null(json, "others");
	json_uint(json, "first_owner_wait_ns", lock->first_owner_ns);
	json_uint(json, "unknown_wait_ns", lock->unknown_ns);
	if (lock->unknown_ns)
		json_string(json, "unknown_reason", reasons[lock->unknown_reason]);
	else
		json_null(json, "unknown_reason");
	json_uint(json, "unfinished", lock->nr_open);
	json_bool(json, "in_cycle", lock->is_in_cycle);
	json_object_end(json);
}

void explanation_json(struct json *json, const struct summary *summary)
{
	static const char *const verdicts[] = {
		[VERDICT_NONE] = "none",     [VERDICT_SLEEPS] = "sleeps",
		[VERDICT_SMALL] = "small",   [VERDICT_SMALL_SEEN] = "small-seen",
		[VERDICT_SPREAD] = "spread", [VERDICT_LOCKS] = "locks",
	};
	struct explanation explanation;

	explain(&explanation, summary);
	json_newline(json);
	json_object_begin(json, "explanation");
	json_string(json, "verdict", verdicts[explanation.verdict]);
	write_text(json, "text", explanation_verdict(&explanation));
	json_uint(json, "wait_ns", explanation.wait_ns);
	json_array_begin(json, "locks");
	for (size_t i = 0; i < explanation.nr_locks; i++)
		write_lock(json, summary, &explanation.locks[i]);
	json_array_end(json);
	json_object_end(json);
}
