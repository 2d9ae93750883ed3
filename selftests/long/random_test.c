// SPDX-License-Identifier: GPL-2.0-only
/*
 * Threads share a few open devices, and make random requests and mappings of them, good and
 * bad. RANDOM_SEED repeats each thread's choices, though not how the threads interleave.
 */
#include <limits.h>
#include <poll.h>
#include <sys/mman.h>

#include "long/requests.h"

#define THREADS 4
#define DEVICES 3
#define STEPS 10000
#define CANARY 0x5a5a5a5a

static int devices[DEVICES];
static unsigned int successes[ARRAY_SIZE(requests)], mappings;

struct player {
	pthread_t thread;
	char *buffer; /* KONTEND_MIN_READ_BYTES, and then a page that faults */
	char *mapping; /* or NULL */
	size_t mapping_bytes;
	bool is_consumer_page;
	unsigned int seed;
};

#define CHECK(condition) ((condition) ? (void)0 : err(KSFT_FAIL, "not true: %s", #condition))
#define PICK(player, array) ((array)[below(player, ARRAY_SIZE(array))])

static unsigned int below(struct player *player, unsigned int limit)
{
	return (rand_r(&player->seed) >> 4) % limit;
}

/* Sizes stay small or impossible, since filling the guest's memory would only be slow. */
static void mutate(struct player *player, uint32_t *word)
{
	static const uint32_t edges[] = { 0,	 1,	  2,	   3,	     7,	   8,
					  63,	 64,	  65,	   255,	     4095, 4096,
					  65536, 1000000, INT_MAX, 1U << 31, ~1U,  ~0U };

	if (below(player, 2))
		*word = PICK(player, edges);
	else
		*word ^= 1U << below(player, below(player, 2) ? 10 : 22);
}

static bool is_documented(int error)
{
	static const int errors[] = { EINVAL, E2BIG,	 EFAULT,     ENXIO,   EBUSY, ESRCH,
				      ENOENT, ENODEV,	 ENOMEM,     EUSERS,  EPERM, ENODATA,
				      ENOSPC, ENOTEMPTY, EOPNOTSUPP, EALREADY };

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++) {
		if (error == errors[i])
			return true;
	}
	return false;
}

static void check_records(const struct kontend_batch *batch)
{
	const char *next = (const char *)(uintptr_t)batch->buffer, *end = next + batch->used;

	CHECK(batch->used <= batch->capacity);
	while (next < end) {
		const struct kontend_record *record = (const void *)next;

		CHECK(record->size >= sizeof(*record) && record->size % 8 == 0);
		next += record->size;
	}
	CHECK(next == end);
}

static void send_request(struct player *player, int fd)
{
	const struct request *request = &PICK(player, requests);
	uint32_t words = request->size / sizeof(uint32_t), size;
	const uint64_t buffers[] = { 0, 8, ~0ULL << 12,
				     (uintptr_t)player->buffer + KONTEND_MIN_READ_BYTES - 64,
				     (uintptr_t)player->buffer + 1 };
	union argument argument;
	struct kontend_batch *batch = batch_of(request, &argument);

	fill_argument(request, &argument, player->buffer);
	/* The fields that matter most come first. */
	for (int changes = words ? below(player, 3) : 0; changes; changes--)
		mutate(player, &argument.words[below(
				       player, below(player, 4) && words > 16 ? 16 : words + 2)]);
	if (batch)
		batch->buffer = below(player, 8) ? (uintptr_t)player->buffer :
						   PICK(player, buffers);
	size = argument.size;
	if (size < sizeof(argument) - 8)
		argument.words[size / 4 + 1] = CANARY;

	if (ioctl(fd, request->command, below(player, 50) ? &argument : NULL)) {
		CHECK(is_documented(errno));
		return;
	}
	__atomic_fetch_add(&successes[request - requests], 1, __ATOMIC_RELAXED);
	CHECK(size >= sizeof(argument) - 8 || argument.words[size / 4 + 1] == CANARY);
	if (batch)
		check_records(batch);
}

static void unmap(struct player *player)
{
	if (player->mapping)
		CHECK(!munmap(player->mapping, player->mapping_bytes));
	player->mapping = NULL;
}

static void map(struct player *player, int fd)
{
	static const int protections[] = { PROT_READ, PROT_READ, PROT_READ | PROT_WRITE,
					   PROT_READ | PROT_EXEC };
	struct kontend_state state = { .size = sizeof(state) };
	size_t page = getpagesize();
	uint64_t offset, within[3];
	void *mapping;

	unmap(player);
	ioctl(fd, KONTEND_IOC_GET_STATE, &state);
	within[0] = 0;
	within[1] = state.consumer_offset;
	within[2] = below(player, 8) * page;
	offset = PICK(player, within);
	player->mapping_bytes = offset || below(player, 2) ? (1 + below(player, 2)) * page :
							     state.ring_map_bytes;
	offset += below(player, 20) ? below(player, 3) * state.ring_stride :
				      1ULL << (20 + below(player, 43));
	mapping = mmap(NULL, player->mapping_bytes, PICK(player, protections),
		       below(player, 10) ? MAP_SHARED : MAP_PRIVATE, fd, offset);
	if (mapping == MAP_FAILED) {
		CHECK(is_documented(errno) || errno == ESTALE || errno == EOVERFLOW);
		return;
	}
	__atomic_fetch_add(&mappings, 1, __ATOMIC_RELAXED);
	player->mapping = mapping;
	/* The device may have been replaced since, so ask the mapping what it is. */
	player->is_consumer_page = ((struct kontend_ring_header *)mapping)->data_offset != page;
}

static void use_mapping(struct player *player)
{
	static const int advice[] = { MADV_WILLNEED, MADV_DOFORK, MADV_COLD, MADV_PAGEOUT };
	size_t page = getpagesize();
	bool writable;

	switch (below(player, 4)) {
	case 0:
		writable = !mprotect(player->mapping, page, PROT_READ | PROT_WRITE);
		CHECK(writable == player->is_consumer_page);
		if (writable)
			mutate(player, (uint32_t *)player->mapping + below(player, 2));
		break;
	case 1:
		madvise(player->mapping, player->mapping_bytes, PICK(player, advice));
		break;
	case 2:
		CHECK(mremap(player->mapping, player->mapping_bytes, player->mapping_bytes + page,
			     MREMAP_MAYMOVE) == MAP_FAILED);
		break;
	default:
		CHECK(!mprotect(player->mapping, page, PROT_READ));
		if (player->mapping_bytes > page) {
			player->mapping_bytes -= page;
			CHECK(!munmap(player->mapping + player->mapping_bytes, page));
		}
	}
}

/* Other threads may be inside the old one. */
static void reopen(int fd)
{
	int fresh = open(KONTEND_DEVICE, O_RDWR | O_CLOEXEC);

	CHECK(fresh >= 0 && dup2(fresh, fd) == fd && !close(fresh));
}

static void *play(void *data)
{
	struct player *player = data;

	player->buffer = mmap(NULL, KONTEND_MIN_READ_BYTES + getpagesize(), PROT_NONE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(!mprotect(player->buffer, KONTEND_MIN_READ_BYTES, PROT_READ | PROT_WRITE));
	for (unsigned int step = scaled(STEPS); step; step--) {
		unsigned int choice = below(player, 200);
		int fd = PICK(player, devices);

		if (choice < 2)
			reopen(fd);
		else if (choice < 3)
			reset_resident();
		else if (choice < 8)
			CHECK(poll(&(struct pollfd){ fd, POLLIN }, 1, 1) >= 0);
		else if (choice < 30)
			map(player, fd);
		else if (choice < 50 && player->mapping)
			use_mapping(player);
		else
			send_request(player, fd);
	}
	unmap(player);
	return NULL;
}

/* clang-format off */
FIXTURE(random) {};
/* clang-format on */

FIXTURE_SETUP(random)
{
	MUST(insert_module(EXAMPLE_MODULE, ""));
}

FIXTURE_TEARDOWN(random)
{
	MUST(remove_module(basename(EXAMPLE_MODULE)));
}

TEST_F_TIMEOUT(random, requests_and_mappings_harm_nobody, 3000)
{
	unsigned int seed = strtoul(getenv("RANDOM_SEED") ?: "1", NULL, 10);
	struct player players[THREADS] = {};
	struct witness witness;

	printf("# RANDOM_SEED=%u\n", seed);
	fflush(stdout);
	expect_every_ioctl_listed(_metadata);
	witness_start(&witness);
	for (int i = 0; i < DEVICES; i++)
		devices[i] = open(KONTEND_DEVICE, O_RDWR | O_CLOEXEC);
	for (int i = 0; i < THREADS; i++) {
		players[i].seed = seed * THREADS + i;
		MUST(-pthread_create(&players[i].thread, NULL, play, &players[i]));
	}
	for (int i = 0; i < THREADS; i++)
		MUST(-pthread_join(players[i].thread, NULL));
	for (int i = 0; i < DEVICES; i++)
		close(devices[i]);
	reset_resident();
	EXPECT_EQ(module_info().nr_recorders, 1);
	witness_finish(_metadata, &witness, 0);

	/* Refusals alone would prove little. */
	printf("# %u mappings; requests that succeeded:", mappings);
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		printf(" %u", successes[i]);
		EXPECT_TRUE(successes[i] || finds_nothing(&requests[i]));
	}
	printf("\n");
	EXPECT_GT(mappings, 0);
}

TEST_HARNESS_MAIN
