// SPDX-License-Identifier: GPL-2.0-only
/* The ioctls' rules, access, and many recorders at once. */
#include <linux/capability.h>
#include <sys/mman.h>

#include "guest/recording.h"

#define STATS KONTEND_CONFIG_STATS
#define EVENTS KONTEND_CONFIG_EVENTS

static int call(struct kontend *device, unsigned long command, void *argument)
{
	return ioctl(kontend_fd(device), command, argument) ? errno : 0;
}

TEST(structures_can_grow_on_either_side)
{
	struct kontend *device = open_device();
	struct {
		struct kontend_info info;
		uint64_t newer;
	} big = { .info.size = sizeof(big) };
	struct kontend_info small = { .size = 8, .features = 42 };

	EXPECT_EQ(call(device, KONTEND_IOC_GET_INFO, &big), 0);
	EXPECT_EQ(big.info.abi_version, KONTEND_ABI_VERSION);
	EXPECT_EQ(big.info.nr_cpus, 2);
	EXPECT_EQ(big.info.size, sizeof(big.info));
	big.info.size = sizeof(big);
	big.newer = 1;
	EXPECT_EQ(call(device, KONTEND_IOC_GET_INFO, &big), E2BIG);

	EXPECT_EQ(call(device, KONTEND_IOC_GET_INFO, &small), 0);
	EXPECT_EQ(small.abi_version, KONTEND_ABI_VERSION);
	EXPECT_EQ(small.features, 42);
	small.size = 0;
	EXPECT_EQ(call(device, KONTEND_IOC_GET_INFO, &small), EINVAL);

	EXPECT_EQ(call(device, KONTEND_IOC_GET_INFO, NULL), EFAULT);
	EXPECT_EQ(call(device, _IO(KONTEND_IOC_TYPE, 200), &big), ENOTTY);
	EXPECT_EQ(call(device, KONTEND_IOC_ENABLE, NULL), ENXIO);
	kontend_close(device);
}

static int configure(struct kontend_config config)
{
	struct kontend *device = open_device();
	int result;

	config.size = sizeof(config);
	result = call(device, KONTEND_IOC_CONFIGURE, &config);
	kontend_close(device);
	return result;
}

#define CONFIGURE(...) configure((struct kontend_config){ __VA_ARGS__ })

TEST(bad_configurations_are_refused)
{
	EXPECT_EQ(CONFIGURE(.flags = STATS), 0);
	EXPECT_EQ(CONFIGURE(.flags = 0), EINVAL);
	EXPECT_EQ(CONFIGURE(.flags = STATS | 1U << 31), EINVAL);
	EXPECT_EQ(CONFIGURE(.flags = STATS | KONTEND_CONFIG_OVERWRITE), EINVAL);
	EXPECT_EQ(CONFIGURE(.flags = STATS, .stack_depth = 65), EINVAL);
	EXPECT_EQ(CONFIGURE(.flags = STATS, .user_stack_depth = 65), EINVAL);
	EXPECT_EQ(CONFIGURE(.flags = STATS, .type_mask = 1 << 15), EINVAL);
	EXPECT_EQ(CONFIGURE(.flags = STATS, .table_bytes = 1), EINVAL);
	EXPECT_EQ(CONFIGURE(.flags = EVENTS, .ring_bytes = ~0U), EINVAL);
	EXPECT_EQ(CONFIGURE(.flags = EVENTS, .ring_bytes = KONTEND_MAX_RING_BYTES), ENOMEM);
	EXPECT_EQ(CONFIGURE(.flags = EVENTS, .ring_bytes = 8192, .wakeup_bytes = 8192), EINVAL);
	EXPECT_EQ(CONFIGURE(.flags = STATS, .nr_pids = 65), EINVAL);
	EXPECT_EQ(CONFIGURE(.flags = STATS, .nr_pids = 1, .pids = { 4000000 }), ESRCH);
	EXPECT_EQ(CONFIGURE(.flags = STATS, .nr_tids = 2, .tids = { 1, ~0U }), ESRCH);
	EXPECT_EQ(CONFIGURE(.flags = STATS, .cgroup_id = 123456789), ENOENT);
	EXPECT_EQ(CONFIGURE(.flags = STATS | KONTEND_CONFIG_CPU_FILTER, .cpu_mask = { 4 }), ENODEV);
}

TEST(a_bad_buffer_clears_nothing)
{
	struct kontend *device = START();
	uint64_t lock = PASS_THROUGH(.rounds = 10).address;
	void *buffer = mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct kontend_read_stats read = { .size = sizeof(read),
					   .flags = KONTEND_STATS_CLEAR,
					   .batch = { (uintptr_t)buffer, 0, 1 << 20 } };

	EXPECT_EQ(call(device, KONTEND_IOC_READ_STATS, &read), EFAULT);
	read.batch.capacity = 100;
	EXPECT_EQ(call(device, KONTEND_IOC_READ_STATS, &read), EINVAL);
	EXPECT_EQ(SUM(device, .lock = lock).count, 10);
	kontend_close(device);
}

TEST(recorders_do_not_affect_each_other)
{
	struct kontend *devices[8];
	uint64_t lock;

	for (int i = 0; i < 8; i++)
		devices[i] = START(.stack_depth = 8 * (i + 1));
	lock = PASS_THROUGH(.rounds = 100, .index = 70).address;
	SUM(devices[0], .stats.flags = KONTEND_STATS_CLEAR);
	MUST(kontend_disable(devices[1]));
	kontend_close(devices[7]);
	PASS_THROUGH(.rounds = 50, .index = 70);

	for (int i = 0; i < 7; i++) {
		struct sum sum = SUM(devices[i], .lock = lock);

		EXPECT_EQ(sum.count, i == 0 ? 50 : i == 1 ? 100 : 150);
		EXPECT_EQ(sum.top.stack.nr_kernel, 8 * (i + 1));
		kontend_close(devices[i]);
	}
}

TEST(one_recorder_too_many_is_refused)
{
	struct kontend_config config = { .size = sizeof(config),
					 .flags = STATS,
					 .table_bytes = KONTEND_MIN_TABLE_BYTES };
	struct kontend *extra = open_device();

	for (uint32_t i = 0; i < module_info().max_recorders; i++)
		start_recorder(config);
	MUST(kontend_configure(extra, &config));
	EXPECT_EQ(kontend_configure(extra, &config), -EBUSY);
	EXPECT_EQ(kontend_enable(extra), -EUSERS);
}

static int open_with(uint64_t capabilities)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[2];
	int fd;

	MUST(syscall(SYS_capget, &header, data) ? -errno : 0);
	data[0].effective = capabilities;
	data[1].effective = capabilities >> 32;
	MUST(syscall(SYS_capset, &header, data) ? -errno : 0);
	fd = open(KONTEND_DEVICE, O_RDWR);
	return fd < 0 ? errno : close(fd);
}

TEST(opening_needs_capabilities)
{
	EXPECT_EQ(open_with(0), EACCES);
	EXPECT_EQ(open_with(1ULL << CAP_PERFMON), EACCES);
	EXPECT_EQ(open_with(1ULL << CAP_SYSLOG), EACCES);
	EXPECT_EQ(open_with(1ULL << CAP_PERFMON | 1ULL << CAP_SYSLOG), 0);
	EXPECT_EQ(open_with(1ULL << CAP_SYS_ADMIN), 0);
}

TEST(the_resident_recorder_nests_and_outlives_its_callers)
{
	struct kontend_config config = { .size = sizeof(config), .flags = STATS }, other = config;
	struct kontend *device = open_device();
	uint64_t lock;

	other.stack_depth = 4;
	EXPECT_EQ(kontend_resident_attach(device), -ENOENT);
	EXPECT_EQ(kontend_resident_disable(device), -EALREADY);
	EXPECT_EQ(kontend_resident_enable(device, &config), 0);
	EXPECT_EQ(kontend_resident_enable(device, &config), 0);
	EXPECT_EQ(kontend_resident_enable(device, &other), -EBUSY);
	EXPECT_EQ(kontend_resident_disable(device), 0);
	kontend_close(device);

	lock = PASS_THROUGH(.rounds = 10).address;
	device = open_device();
	EXPECT_EQ(kontend_resident_disable(device), 0);
	EXPECT_EQ(kontend_resident_disable(device), -EALREADY);
	PASS_THROUGH(.rounds = 10);
	EXPECT_EQ(module_info().resident_unflushed, 1);
	EXPECT_EQ(kontend_resident_enable(device, &other), -ENOTEMPTY);

	MUST(kontend_resident_attach(device));
	EXPECT_EQ(kontend_enable(device), -EPERM);
	EXPECT_EQ(SUM(device, .lock = lock, .stats.flags = KONTEND_STATS_CLEAR).count, 10);
	EXPECT_EQ(module_info().resident_unflushed, 0);
	EXPECT_EQ(kontend_resident_enable(device, &other), 0);

	/* The attached device follows it to its new options. */
	PASS_THROUGH(.rounds = 7);
	EXPECT_EQ(SUM(device, .lock = lock).count, 7);
	kontend_close(device);
}

TEST(module_parameters_enable_the_resident_recorder)
{
	struct kontend_accounts before = { .size = sizeof(before) }, after = before;
	struct kontend_reader *reader;
	struct kontend *device;
	struct sum sum;

	EXPECT_EQ(reload_module("resident=1 resident_depth=65"), -EINVAL);
	EXPECT_EQ(reload_module("hook=nonsense"), -EINVAL);
	EXPECT_EQ(reload_module("clock=nonsense"), -EINVAL);
	MUST(reload_module("resident=1 resident_depth=3 resident_ring_kb=256"));
	device = open_device();
	MUST(kontend_resident_attach(device));
	MUST(kontend_reader_open(device, &reader));
	sum = SUM(device, .lock = PASS_THROUGH(.rounds = 10).address);
	EXPECT_EQ(sum.count, 10);
	EXPECT_EQ(sum.top.stack.nr_kernel, 3);

	/* A flush leaves the events for their readers. */
	MUST(kontend_resident_disable(device));
	MUST(kontend_reader_accounts(reader, KONTEND_ALL_CPUS, &before));
	SUM(device, .stats.flags = KONTEND_STATS_CLEAR);
	MUST(kontend_reader_accounts(reader, KONTEND_ALL_CPUS, &after));
	EXPECT_GE(before.unread, 10);
	EXPECT_EQ(after.unread, before.unread);
	kontend_reader_close(reader);
	kontend_close(device);
}

TEST_HARNESS_MAIN
