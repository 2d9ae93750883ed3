/* SPDX-License-Identifier: GPL-2.0-only */
/* What the tests of the sampler share: a recorder that samples, and all that was read from it. */
#ifndef SELFTESTS_SAMPLING_H
#define SELFTESTS_SAMPLING_H

#include <kontend/sampler.h>
#include <sys/prctl.h>

#include "recording.h"

#define THREAD KONTEND_SCOPE_THREAD
#define PROCESS KONTEND_SCOPE_PROCESS
#define SYSTEM KONTEND_SCOPE_SYSTEM
#define CPU KONTEND_SCOPE_CPU

struct sample {
	uint64_t time_ns;
	int64_t value;
	uint32_t id;
	uint8_t scope;
	uint8_t bit;
	uint8_t flags;
	bool held;
};

struct session {
	struct kontend *device;
	struct kontend_reader *reader;
	struct kontend_sampler_config config;
	struct kontend_counter_info counters[128];
	size_t nr_counters;
	struct sample *samples;
	size_t nr_samples;
	size_t capacity;
	uint64_t lost;
	struct kontend_task last_thread;
};

static inline struct kontend_sampler_state state_of(struct session *session)
{
	struct kontend_sampler_state state = { .size = sizeof(state) };

	MUST(kontend_get_sampler(session->device, &state));
	return state;
}

static inline void set_flags(struct session *session, uint32_t flags)
{
	session->config.flags = flags;
	MUST(kontend_set_sampler(session->device, &session->config));
}

static inline struct session *start_session(struct kontend_config config,
					    struct kontend_sampler_config sampler)
{
	struct session *session = calloc(1, sizeof(*session));

	if (!session)
		err(KSFT_FAIL, "starting a session");
	config.flags |= KONTEND_CONFIG_EVENTS | KONTEND_CONFIG_NO_WAITS;
	session->device = start_recorder(config);
	MUST(kontend_reader_open(session->device, &session->reader));
	session->config = sampler;
	session->config.size = sizeof(sampler);
	session->config.period_ns = sampler.period_ns ?: 10 * MS;
	set_flags(session, sampler.flags);
	for (;; session->nr_counters++) {
		struct kontend_counter_info *info = &session->counters[session->nr_counters];

		*info = (struct kontend_counter_info){ sizeof(*info), session->nr_counters };
		if (kontend_get_counter(session->device, info))
			return session;
	}
}

#define OF_PROCESS(pid, ...) ((struct kontend_config){ .nr_pids = 1, .pids = { pid }, __VA_ARGS__ })
#define RATES(...) ((struct kontend_sampler_config){ .size = 0, __VA_ARGS__ })

static inline int keep_value(const struct kontend_sample_record *record, unsigned int bit,
			     uint64_t time_ns, int64_t value, void *data)
{
	struct session *session = data;

	if (session->nr_samples == session->capacity) {
		session->capacity = 2 * session->capacity + 4096;
		session->samples =
			reallocarray(session->samples, session->capacity, sizeof(struct sample));
		if (!session->samples)
			err(KSFT_FAIL, "keeping samples");
	}
	session->samples[session->nr_samples++] = (struct sample){ time_ns,
								   value,
								   record->id,
								   record->scope,
								   bit,
								   record->flags,
								   time_ns != record->time_ns };
	if (record->scope == THREAD)
		session->last_thread = record->task;
	return 0;
}

static inline void drain(struct session *session, uint32_t flags)
{
	const struct kontend_record *record;
	int found;

	while ((found = kontend_reader_next(session->reader, flags, &record)) > 0) {
		if (record->type == KONTEND_RECORD_LOSS)
			session->lost += ((const struct kontend_loss_record *)record)->count;
		else
			MUST(kontend_sample_values((const void *)record, keep_value, session));
	}
	MUST(found);
}

static inline void read_a_while(struct session *session)
{
	drain(session, 0);
	usleep(3000);
}

/* Read on until @count passes have both begun and ended. */
static inline void await_passes(struct session *session, unsigned int count)
{
	uint64_t goal = state_of(session).passes + count + 1;

	while (state_of(session).passes < goal)
		read_a_while(session);
	drain(session, KONTEND_READER_DRAIN);
}

/* Get the closing values. */
static inline void pause_session(struct session *session)
{
	set_flags(session, session->config.flags | KONTEND_SAMPLER_PAUSED);
	while (state_of(session).sampling)
		read_a_while(session);
	drain(session, KONTEND_READER_DRAIN);
}

static inline const struct kontend_counter_info *counter_of(struct session *session,
							    unsigned int scope, const char *name)
{
	for (size_t i = 0; i < session->nr_counters; i++)
		if (session->counters[i].scope == scope && !strcmp(session->counters[i].name, name))
			return &session->counters[i];
	errx(KSFT_FAIL, "there is no counter %s", name);
}

/* What was read of one counter of one subject. */
struct history {
	size_t count;
	size_t firsts, closings; /* samples in such records */
	size_t changes;
	size_t disorders; /* samples no later than the one before */
	size_t decreases;
	struct sample first, before_last, last;
};

static inline struct history history_of(struct session *session, unsigned int scope, uint32_t id,
					const char *name)
{
	unsigned int bit = counter_of(session, scope, name)->bit;
	struct history history = { 0 };

	for (size_t i = 0; i < session->nr_samples; i++) {
		const struct sample *sample = &session->samples[i];

		if (sample->id != id || sample->scope != scope || sample->bit != bit)
			continue;
		if (history.count++) {
			history.changes += sample->value != history.last.value;
			history.decreases += sample->value < history.last.value;
			history.disorders += sample->time_ns <= history.last.time_ns;
		} else {
			history.first = *sample;
		}
		history.firsts += !!(sample->flags & KONTEND_SAMPLE_FIRST);
		history.closings += !sample->held && (sample->flags & KONTEND_SAMPLE_CLOSING);
		history.before_last = history.last;
		history.last = *sample;
	}
	return history;
}

static inline int64_t latest(struct session *session, unsigned int scope, uint32_t id,
			     const char *name)
{
	struct history history = history_of(session, scope, id, name);

	if (!history.count)
		errx(KSFT_FAIL, "there is no sample of %s for %u", name, id);
	return history.last.value;
}

/* A child that sleeps, wakes briefly for SIGUSR1, and dies with us. With @pid, it gets that id. */
static inline pid_t start_sleeper(pid_t pid)
{
	char text[32];
	int ready[2];

	if (pid) {
		snprintf(text, sizeof(text), "%d", pid - 1);
		write_file("/proc/sys/kernel/ns_last_pid", text);
	}
	signal(SIGUSR1, ignore_signal);
	pid = pipe(ready) ? -1 : fork();
	if (pid < 0)
		err(KSFT_FAIL, "starting a sleeper");
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		close(ready[1]);
		for (;;)
			pause();
	}
	close(ready[1]);
	MUST(read(ready[0], text, 1));
	close(ready[0]);
	return pid;
}

static inline void end_child(pid_t pid)
{
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

/* Wait until a thread is seen asleep, and then through a whole pass that found nothing new. */
static inline void await_rest(struct session *session, uint32_t tid)
{
	size_t count;

	await_passes(session, 1);
	do {
		count = history_of(session, THREAD, tid, "voluntary_switches").changes;
		await_passes(session, 2);
	} while (latest(session, THREAD, tid, "state") != 'S' ||
		 history_of(session, THREAD, tid, "voluntary_switches").changes != count);
}

#endif
