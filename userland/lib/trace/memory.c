// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/memory.h"

#include <kontend/trace.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "lib/trace/backing.h"
#include "lib/trace/clock.h"
#include "lib/trace/internal.h"
#include "lib/trace/mapping.h"
#include "lib/trace/private_copy.h"
#include "lib/trace/reader_socket.h"
#include "lib/trace/settings.h"

#define FIRST_BLOCK round_up(sizeof(struct app_header), APP_BLOCK_ALIGN)
/* A window is at least this large, and at least this part of what is used already. */
#define MIN_WINDOW_BYTES (64U << 10)
#define WINDOW_SHARE 32
/* Any two windows in a row use up that least size, so APP_MAX_BYTES takes under 600. */
#define MAX_WINDOWS 640
/* Once half of the memory is used, a ring takes no more than this part of the rest. */
#define RING_SHARE 2048
/* Rings leave this part of the memory to timers, counters and names. */
#define SPARED_SHARE 64

/* The memory is mapped in windows, so that it takes no more address space than it needs. */
static struct window {
	char *start;
	uint32_t offset;
	uint32_t bytes;
} windows[MAX_WINDOWS];
static unsigned int nr_windows;
static bool is_shared;
static uint64_t capacity;
/* The header has a copy of this, which is never read back as another process may change it. */
static uint64_t used_bytes;

static struct app_header *header;
/* The header of a process that cannot map anything, where its drops are still counted. */
static struct app_header last_resort;
static struct publisher *publishers;
static uint32_t ring_bytes;
static bool forked;
/* Waits that were dropped before there was a header to count them in. */
static uint64_t early_drops;

/* The threshold is here until there is a header, where a reader can change it. */
static uint32_t early_level = KONTEND_LEVEL_INFO;
const uint32_t *kontend__threshold = &early_level;

/* A daemon may have closed the descriptor, but a shared mapping can be cloned without one. */
static char *clone_window(const struct window *last, uint64_t offset, size_t bytes)
{
	size_t overlap = getpagesize();
	char *start;

	if (offset == last->offset)
		overlap = 0;
	start = mremap(last->start + (offset - last->offset) - overlap, 0, overlap + bytes,
		       MREMAP_MAYMOVE);
	if (start == MAP_FAILED)
		return NULL;
	if (overlap)
		munmap(start, overlap);
	return start + overlap;
}

/* Unmap the pages of @window that nothing will use, as the next block did not fit. */
static void trim_window(struct window *window)
{
	uint32_t bytes = window->bytes, kept = round_up(used_bytes - window->offset, getpagesize());

	store_release(window->bytes, kept);
	if (kept < bytes)
		munmap(window->start + kept, bytes - kept);
}

/* Map the @bytes that follow the used ones, and return their address or NULL. */
static void *map_next(size_t bytes)
{
	struct window *window = &windows[nr_windows ? nr_windows - 1 : 0];
	size_t page = getpagesize();
	uint64_t offset = used_bytes - used_bytes % page;
	int fd;
	char *start;

	if (bytes > capacity - used_bytes || !kontend_backing_reserve(used_bytes, bytes))
		return NULL;
	if (nr_windows && used_bytes + bytes <= (uint64_t)window->offset + window->bytes)
		return window->start + (used_bytes - window->offset);
	if (nr_windows == MAX_WINDOWS)
		return NULL;

	bytes = MAX(bytes, MAX(MIN_WINDOW_BYTES, used_bytes / WINDOW_SHARE));
	bytes = round_up(used_bytes - offset + bytes, page);
	fd = kontend_backing_fd();
	if (is_shared && fd < 0)
		start = nr_windows ? clone_window(window, offset, bytes) : NULL;
	else
		start = kontend_map(fd, offset, bytes);
	if (!start)
		return NULL;
	if (nr_windows)
		trim_window(window);
	windows[nr_windows] = (struct window){ start, offset, bytes };
	store_release(nr_windows, nr_windows + 1);
	return start + (used_bytes - offset);
}

/* Create the memory in the file @path, in a memfd if it is empty, or privately if it is NULL. */
static struct app_header *map_header(const char *path)
{
	struct app_header *mapped;

	is_shared = path;
	capacity = path ? kontend_backing_create(path) : APP_MAX_BYTES;
	used_bytes = 0;
	mapped = map_next(FIRST_BLOCK);
	if (mapped) {
		used_bytes = FIRST_BLOCK;
		return mapped;
	}
	if (path && *path && capacity)
		kontend_warn("cannot keep rings in ", path, ": it cannot grow or be mapped; give ",
			     APP_ENV_RING, " another path", NULL);
	kontend_backing_forget();
	capacity = 0;
	return NULL;
}

static void read_line(const char *path, char *field, size_t capacity_bytes)
{
	char text[64];

	kontend_read_text(path, text, sizeof(text));
	text[*text ? strlen(text) - 1 : 0] = '\0';
	memcpy(field, text, strnlen(text, capacity_bytes - 1));
}

static void describe_process(struct app_header *new)
{
	struct utsname system;
	struct stat status;

	new->version = APP_VERSION;
	new->size = sizeof(*new);
	new->first_block = FIRST_BLOCK;
	new->used_bytes = FIRST_BLOCK;
	new->flags = forked ? APP_FORKED : 0;
	new->pid = getpid();
	new->parent_pid = getppid();
	if (!stat("/proc/self/ns/pid", &status))
		new->pid_namespace = status.st_ino;
	new->start_ns = kontend_clock_system_ns();
	new->wall_offset_ns = read_clock_ns(CLOCK_REALTIME) - new->start_ns;
	new->base_ns = new->start_ns;
	read_line("/proc/sys/kernel/random/boot_id", new->boot_id, sizeof(new->boot_id));
	read_line("/proc/self/comm", new->comm, sizeof(new->comm));
	if (!uname(&system))
		memcpy(new->node, system.nodename, strlen(system.nodename));
}

static void count_early_drops(struct app_header *memory)
{
	add_relaxed(memory->drops.measurements,
		    __atomic_exchange_n(&early_drops, 0, __ATOMIC_RELAXED));
}

static void create_memory(void)
{
	const struct settings *settings = kontend_settings();
	struct app_header *new = *settings->ring_path ? map_header(settings->ring_path) : NULL;

	if (!new)
		new = map_header("");
	if (!new)
		new = map_header(NULL);
	if (!new)
		new = &last_resort;
	describe_process(new);
	new->requests.level = load_relaxed(early_level);
	new->requests.flags = settings->publish_malloc ? APP_REQUEST_MALLOC : 0;
	ring_bytes = settings->ring_bytes;
	write_barrier(); /* for a reader that finds the magic */
	memcpy(new->magic, APP_MAGIC, sizeof(new->magic));

	store_release(header, new);
	store_release(kontend__threshold, &new->requests.level);
	for (struct publisher *publisher = publishers; publisher; publisher = publisher->next)
		publisher->publish(true);
	count_early_drops(new);
	kontend_send_memory(settings->reader, kontend_backing_fd());
}

struct app_header *kontend_memory_peek(void)
{
	return load_acquire(header);
}

struct app_header *kontend_memory(void)
{
	if (unlikely(!kontend_memory_peek())) {
		kontend_setup_lock();
		if (!header)
			create_memory();
		kontend_setup_unlock();
	}
	return kontend_memory_peek();
}

void kontend_waits_drop(void)
{
	struct app_header *memory;

	add_relaxed(early_drops, 1);
	memory = kontend_memory_peek();
	if (memory)
		count_early_drops(memory);
}

void *kontend_memory_add(enum app_block_kind kind, uint32_t id, size_t bytes)
{
	struct app_block *block;

	kontend_memory();
	bytes = round_up(bytes, APP_BLOCK_ALIGN);
	block = map_next(bytes);
	if (!block)
		return NULL;
	*block = (struct app_block){ .kind = kind, .id = id, .bytes = bytes };
	used_bytes += bytes;
	return block;
}

void kontend_memory_publish(void)
{
	store_release(header->used_bytes, used_bytes);
}

uint32_t kontend_memory_asked_ring_bytes(void)
{
	uint32_t requested = load_relaxed(kontend_memory()->requests.ring_bytes);

	return requested > ring_bytes ? kontend_fit_ring_bytes(requested) : ring_bytes;
}

uint32_t kontend_memory_fit_ring(uint32_t bytes)
{
	uint64_t room = capacity - used_bytes;

	while (bytes > APP_MIN_RING_BYTES && bytes > room / (room < capacity / 2 ? RING_SHARE : 2))
		bytes /= 2;
	return room >= bytes + capacity / SPARED_SHARE ? bytes : 0;
}

void kontend_memory_update(struct publisher *publisher)
{
	struct publisher **link = &publishers;

	while (*link && *link != publisher)
		link = &(*link)->next;
	*link = publisher;
	if (header)
		publisher->publish(false);
}

void kontend_set_level(unsigned int level)
{
	kontend_setup_lock();
	store_relaxed(*(header ? &header->requests.level : &early_level),
		      level < KONTEND_LEVEL_OFF ? level : KONTEND_LEVEL_OFF);
	kontend_setup_unlock();
}

unsigned int kontend_get_level(void)
{
	return load_relaxed(*load_acquire(kontend__threshold));
}

static void forget_memory(void)
{
	early_level = kontend_get_level();
	kontend__threshold = &early_level;
	header = NULL;
	last_resort = (struct app_header){ 0 };
	forked = true;
	early_drops = 0;
	for (; nr_windows; nr_windows--)
		munmap(windows[nr_windows - 1].start, windows[nr_windows - 1].bytes);
	kontend_backing_forget();
}

AT_LOAD static void start_process(void)
{
	if (stands_aside())
		return;
	pthread_atfork(NULL, NULL, forget_memory);
	kontend_setup_lock();
	kontend_set_level(kontend_settings()->level);
	kontend_setup_unlock();
}

/* The memory stays mapped at exit, as other threads may still be writing. */
AT_EXIT static void end_process(void)
{
	struct app_header *memory = load_relaxed(early_drops) ? kontend_memory() :
								kontend_memory_peek();

	if (memory)
		__atomic_fetch_or(&memory->flags, APP_EXITED, __ATOMIC_RELEASE);
}
