/* SPDX-License-Identifier: GPL-2.0-only */
/* Driving the instrumented test module, selftests/annotated. */
#ifndef SELFTESTS_ANNOTATED_H
#define SELFTESTS_ANNOTATED_H

#include "guest/recording.h"

static inline void load_annotated(void)
{
	char path[4096];
	int fd;

	snprintf(path, sizeof(path), "%s/selftests/annotated/kontend_annotated.ko",
		 getenv("MODULES"));
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || syscall(SYS_finit_module, fd, "", 0))
		err(KSFT_FAIL, "%s", path);
	close(fd);
}

static inline void unload_annotated(void)
{
	if (syscall(SYS_delete_module, "kontend_annotated", O_NONBLOCK) && errno != ENOENT)
		err(KSFT_FAIL, "unloading kontend_annotated");
}

/* Returns 0 or a negative errno. */
static inline int play(const char *scenario, uint64_t argument)
{
	int fd = open("/proc/kontend_annotated", O_WRONLY | O_CLOEXEC);
	int result = fd < 0 || dprintf(fd, "%s %lu", scenario, argument) < 0 ? -errno : 0;

	close(fd);
	return result;
}

/* A scenario in a thread of its own. */
struct player {
	const char *scenario;
	uint64_t argument;
	int cpu; /* negative for any */
	bool done;
	pthread_t thread;
};

static inline void *player_main(void *data)
{
	struct player *player = data;

	MUST(pin_thread(0, player->cpu));
	MUST(play(player->scenario, player->argument));
	__atomic_store_n(&player->done, true, __ATOMIC_RELEASE);
	return NULL;
}

static inline void player_start(struct player *player)
{
	MUST(-pthread_create(&player->thread, NULL, player_main, player));
}

#define MAX_PLAYERS 8

/* Play it in @count threads at once, spread over two CPUs. */
static inline void play_together(const char *scenario, uint64_t argument, int count)
{
	struct player players[MAX_PLAYERS];

	for (int i = 0; i < count; i++) {
		players[i] = (struct player){ scenario, argument, i % 2 };
		player_start(&players[i]);
	}
	for (int i = 0; i < count; i++)
		pthread_join(players[i].thread, NULL);
}

static inline int copy_first_name(const struct kontend_record *record, void *text)
{
	const struct kontend_name_record *name = (const void *)record;

	sprintf(text, "%.*s", name->text_bytes, (const char *)record + name->text_offset);
	return 1;
}

/* Valid until the next call. */
static inline const char *name_of(struct kontend *device, uint32_t id)
{
	static char text[KONTEND_MAX_NAME_BYTES + 1];

	text[0] = '\0';
	if (id)
		MUST(kontend_read_names(device, id, copy_first_name, text));
	return text;
}

#endif
