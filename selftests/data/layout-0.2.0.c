// SPDX-License-Identifier: GPL-2.0-only
/*
 * What release 0.2.0's headers gave the programs built on them: each member's offset and size,
 * and each constant's value. It must compile as it is.
 */
#include <kontend/kontend.h>
#include <kontend/locks.h>
#include <kontend/sampler.h>
#include <kontend/trace.h>
#include <linux/kontend_annotation.h>
#include <stddef.h>

#define MEMBER(type, name, offset, size)                                   \
	_Static_assert(offsetof(struct type, name) == (offset) &&          \
			       sizeof(((struct type *)0)->name) == (size), \
		       #type "." #name)
#define VALUE(name, value) _Static_assert((name) == (value), #name)

MEMBER(kontend_record, type, 0, 2);
MEMBER(kontend_record, size, 2, 2);
MEMBER(kontend_record, context, 4, 1);
MEMBER(kontend_record, cpu, 8, 4);
MEMBER(kontend_record, tid, 12, 4);
MEMBER(kontend_record, seq, 16, 8);
MEMBER(kontend_record, time, 24, 8);

MEMBER(kontend_task, tid, 0, 4);
MEMBER(kontend_task, pid, 4, 4);
MEMBER(kontend_task, cgroup_id, 8, 8);
MEMBER(kontend_task, comm, 16, 16);

MEMBER(kontend_key, lock, 0, 8);
MEMBER(kontend_key, class_id, 8, 8);
MEMBER(kontend_key, class_offset, 16, 4);
MEMBER(kontend_key, class_kind, 20, 1);
MEMBER(kontend_key, type, 21, 1);
MEMBER(kontend_key, context, 22, 1);
MEMBER(kontend_key, holder_state, 23, 1);
MEMBER(kontend_key, waiter, 24, 32);
MEMBER(kontend_key, holder, 56, 32);

MEMBER(kontend_stack, offset, 0, 2);
MEMBER(kontend_stack, nr_kernel, 2, 1);
MEMBER(kontend_stack, nr_user, 3, 1);

MEMBER(kontend_loss_record, header, 0, 32);
MEMBER(kontend_loss_record, count, 32, 8);
MEMBER(kontend_loss_record, reason, 40, 4);

MEMBER(kontend_wait_record, header, 0, 32);
MEMBER(kontend_wait_record, key, 32, 88);
MEMBER(kontend_wait_record, wait_ns, 120, 8);
MEMBER(kontend_wait_record, spin_ns, 128, 8);
MEMBER(kontend_wait_record, nested_ns, 136, 8);
MEMBER(kontend_wait_record, result, 144, 4);
MEMBER(kontend_wait_record, stack, 148, 4);

MEMBER(kontend_row_record, header, 0, 32);
MEMBER(kontend_row_record, key, 32, 88);
MEMBER(kontend_row_record, count, 120, 8);
MEMBER(kontend_row_record, failed, 128, 8);
MEMBER(kontend_row_record, wait_ns, 136, 8);
MEMBER(kontend_row_record, spin_ns, 144, 8);
MEMBER(kontend_row_record, min_ns, 152, 8);
MEMBER(kontend_row_record, max_ns, 160, 8);
MEMBER(kontend_row_record, stack, 168, 4);
MEMBER(kontend_row_record, buckets_offset, 172, 2);
MEMBER(kontend_row_record, first_bucket, 174, 1);
MEMBER(kontend_row_record, nr_buckets, 175, 1);

MEMBER(kontend_waiter_record, header, 0, 32);
MEMBER(kontend_waiter_record, key, 32, 88);
MEMBER(kontend_waiter_record, wait_id, 120, 8);
MEMBER(kontend_waiter_record, elapsed_ns, 128, 8);
MEMBER(kontend_waiter_record, stack, 136, 4);
MEMBER(kontend_waiter_record, holder_stack, 140, 4);

MEMBER(kontend_annotation, header, 0, 32);
MEMBER(kontend_annotation, name, 32, 4);
MEMBER(kontend_annotation, pid, 36, 4);

MEMBER(kontend_message_record, annotation, 0, 40);
MEMBER(kontend_message_record, text_offset, 40, 2);
MEMBER(kontend_message_record, text_bytes, 42, 2);
MEMBER(kontend_message_record, flags, 44, 4);

MEMBER(kontend_entry_record, annotation, 0, 40);
MEMBER(kontend_entry_record, key, 40, 8);
MEMBER(kontend_entry_record, data, 48, 8);

MEMBER(kontend_interval_record, annotation, 0, 40);
MEMBER(kontend_interval_record, length_ns, 40, 8);
MEMBER(kontend_interval_record, end_ns, 48, 8);
MEMBER(kontend_interval_record, level, 56, 4);

MEMBER(kontend_counter_record, annotation, 0, 40);
MEMBER(kontend_counter_record, value, 40, 8);

MEMBER(kontend_name_record, header, 0, 32);
MEMBER(kontend_name_record, id, 32, 4);
MEMBER(kontend_name_record, text_offset, 36, 2);
MEMBER(kontend_name_record, text_bytes, 38, 2);

MEMBER(kontend_timer_record, header, 0, 32);
MEMBER(kontend_timer_record, id, 32, 8);
MEMBER(kontend_timer_record, name, 40, 4);
MEMBER(kontend_timer_record, description, 44, 4);
MEMBER(kontend_timer_record, owner, 48, 4);
MEMBER(kontend_timer_record, flags, 52, 4);
MEMBER(kontend_timer_record, count, 56, 8);
MEMBER(kontend_timer_record, total_ns, 64, 8);
MEMBER(kontend_timer_record, min_ns, 72, 8);
MEMBER(kontend_timer_record, max_ns, 80, 8);
MEMBER(kontend_timer_record, buckets_offset, 88, 2);
MEMBER(kontend_timer_record, first_bucket, 90, 1);
MEMBER(kontend_timer_record, nr_buckets, 91, 1);

MEMBER(kontend_clock, seq, 0, 4);
MEMBER(kontend_clock, id, 4, 4);
MEMBER(kontend_clock, mult, 8, 4);
MEMBER(kontend_clock, shift, 12, 4);
MEMBER(kontend_clock, base_ticks, 16, 8);
MEMBER(kontend_clock, base_ns, 24, 8);

MEMBER(kontend_ring_header, size, 0, 4);
MEMBER(kontend_ring_header, flags, 4, 4);
MEMBER(kontend_ring_header, cpu, 8, 4);
MEMBER(kontend_ring_header, data_offset, 12, 4);
MEMBER(kontend_ring_header, data_bytes, 16, 8);
MEMBER(kontend_ring_header, clock, 24, 32);
MEMBER(kontend_ring_header, head, 64, 8);
MEMBER(kontend_ring_header, tail, 72, 8);
MEMBER(kontend_ring_header, written, 80, 8);
MEMBER(kontend_ring_header, dropped, 88, 8);

MEMBER(kontend_ring_consumer, position, 0, 8);

MEMBER(kontend_counter_info, size, 0, 4);
MEMBER(kontend_counter_info, index, 4, 4);
MEMBER(kontend_counter_info, scope, 8, 4);
MEMBER(kontend_counter_info, bit, 12, 4);
MEMBER(kontend_counter_info, unit, 16, 4);
MEMBER(kontend_counter_info, flags, 20, 4);
MEMBER(kontend_counter_info, name, 24, 32);
MEMBER(kontend_counter_info, absent, 56, 96);

MEMBER(kontend_sampler_config, size, 0, 4);
MEMBER(kontend_sampler_config, flags, 4, 4);
MEMBER(kontend_sampler_config, period_ns, 8, 8);
MEMBER(kontend_sampler_config, fast_period_ns, 16, 8);
MEMBER(kontend_sampler_config, repeat_ns, 24, 8);

MEMBER(kontend_sampler_state, size, 0, 4);
MEMBER(kontend_sampler_state, flags, 4, 4);
MEMBER(kontend_sampler_state, period_ns, 8, 8);
MEMBER(kontend_sampler_state, fast_period_ns, 16, 8);
MEMBER(kontend_sampler_state, repeat_ns, 24, 8);
MEMBER(kontend_sampler_state, passes, 32, 8);
MEMBER(kontend_sampler_state, missed, 40, 8);
MEMBER(kontend_sampler_state, fast_passes, 48, 8);
MEMBER(kontend_sampler_state, fast_missed, 56, 8);
MEMBER(kontend_sampler_state, cpu_ns, 64, 8);
MEMBER(kontend_sampler_state, undelivered, 72, 8);
MEMBER(kontend_sampler_state, sampling, 80, 4);
MEMBER(kontend_sampler_state, nr_threads, 84, 4);
MEMBER(kontend_sampler_state, nr_left_out, 88, 4);
MEMBER(kontend_sampler_state, nr_watched, 92, 4);
MEMBER(kontend_sampler_state, watched, 96, 1024);

MEMBER(kontend_watch, size, 0, 4);
MEMBER(kontend_watch, action, 4, 4);
MEMBER(kontend_watch, tid, 8, 4);

MEMBER(kontend_sample_record, header, 0, 32);
MEMBER(kontend_sample_record, task, 32, 32);
MEMBER(kontend_sample_record, time_ns, 64, 8);
MEMBER(kontend_sample_record, held_ns, 72, 8);
MEMBER(kontend_sample_record, mask, 80, 8);
MEMBER(kontend_sample_record, held_mask, 88, 8);
MEMBER(kontend_sample_record, id, 96, 4);
MEMBER(kontend_sample_record, scope, 100, 1);
MEMBER(kontend_sample_record, flags, 101, 1);
MEMBER(kontend_sample_record, values_offset, 102, 2);

MEMBER(kontend_info, size, 0, 4);
MEMBER(kontend_info, abi_version, 4, 4);
MEMBER(kontend_info, features, 8, 8);
MEMBER(kontend_info, hook, 16, 4);
MEMBER(kontend_info, blind, 20, 4);
MEMBER(kontend_info, clock, 24, 4);
MEMBER(kontend_info, nr_cpus, 28, 4);
MEMBER(kontend_info, max_recorders, 32, 4);
MEMBER(kontend_info, nr_recorders, 36, 4);
MEMBER(kontend_info, max_waiters, 40, 4);
MEMBER(kontend_info, resident_enables, 44, 4);
MEMBER(kontend_info, resident_unflushed, 48, 4);
MEMBER(kontend_info, missed, 56, 8);
MEMBER(kontend_info, stacks_cached, 64, 8);
MEMBER(kontend_info, stacks_unwound, 72, 8);
MEMBER(kontend_info, stacks_checked, 80, 8);
MEMBER(kontend_info, stacks_wrong, 88, 8);

MEMBER(kontend_config, size, 0, 4);
MEMBER(kontend_config, flags, 4, 4);
MEMBER(kontend_config, stack_depth, 8, 4);
MEMBER(kontend_config, user_stack_depth, 12, 4);
MEMBER(kontend_config, table_bytes, 16, 4);
MEMBER(kontend_config, ring_bytes, 20, 4);
MEMBER(kontend_config, wakeup_bytes, 24, 4);
MEMBER(kontend_config, type_mask, 28, 4);
MEMBER(kontend_config, min_wait_ns, 32, 8);
MEMBER(kontend_config, cgroup_id, 40, 8);
MEMBER(kontend_config, nr_pids, 48, 4);
MEMBER(kontend_config, nr_tids, 52, 4);
MEMBER(kontend_config, pids, 56, 256);
MEMBER(kontend_config, tids, 312, 256);
MEMBER(kontend_config, cpu_mask, 568, 1024);

MEMBER(kontend_state, size, 0, 4);
MEMBER(kontend_state, enabled, 4, 4);
MEMBER(kontend_state, blind, 8, 4);
MEMBER(kontend_state, missed, 16, 8);
MEMBER(kontend_state, memory_bytes, 24, 8);
MEMBER(kontend_state, ring_stride, 32, 8);
MEMBER(kontend_state, ring_map_bytes, 40, 8);
MEMBER(kontend_state, consumer_offset, 48, 8);

MEMBER(kontend_batch, buffer, 0, 8);
MEMBER(kontend_batch, cursor, 8, 8);
MEMBER(kontend_batch, capacity, 16, 4);
MEMBER(kontend_batch, used, 20, 4);

MEMBER(kontend_read_stats, size, 0, 4);
MEMBER(kontend_read_stats, flags, 4, 4);
MEMBER(kontend_read_stats, batch, 8, 24);
MEMBER(kontend_read_stats, dropped_count, 32, 8);
MEMBER(kontend_read_stats, dropped_wait_ns, 40, 8);
MEMBER(kontend_read_stats, dropped_spin_ns, 48, 8);
MEMBER(kontend_read_stats, missed, 56, 8);
MEMBER(kontend_read_stats, duration_ns, 64, 8);
MEMBER(kontend_read_stats, blind, 72, 4);

MEMBER(kontend_read_waiters, size, 0, 4);
MEMBER(kontend_read_waiters, flags, 4, 4);
MEMBER(kontend_read_waiters, batch, 8, 24);

MEMBER(kontend_read_list, size, 0, 4);
MEMBER(kontend_read_list, from, 4, 4);
MEMBER(kontend_read_list, batch, 8, 24);

MEMBER(kontend_totals, size, 0, 4);
MEMBER(kontend_totals, type, 4, 4);
MEMBER(kontend_totals, count, 8, 8);
MEMBER(kontend_totals, wait_ns, 16, 8);
MEMBER(kontend_totals, duration_ns, 24, 8);
MEMBER(kontend_totals, buckets, 32, 1280);

MEMBER(kontend_cache, size, 0, 4);
MEMBER(kontend_cache, object_bytes, 4, 4);
MEMBER(kontend_cache, class_id, 8, 8);
MEMBER(kontend_cache, slot_bytes, 16, 4);
MEMBER(kontend_cache, name, 24, 64);

MEMBER(kontend_region, size, 0, 4);
MEMBER(kontend_region, index, 4, 4);
MEMBER(kontend_region, kind, 8, 4);
MEMBER(kontend_region, id, 12, 4);
MEMBER(kontend_region, start, 16, 8);
MEMBER(kontend_region, bytes, 24, 8);

MEMBER(kontend_cost, size, 0, 4);
MEMBER(kontend_cost, wait_ns, 8, 8);

MEMBER(kontend_accounts, size, 0, 4);
MEMBER(kontend_accounts, written, 8, 8);
MEMBER(kontend_accounts, read, 16, 8);
MEMBER(kontend_accounts, dropped, 24, 8);
MEMBER(kontend_accounts, overwritten, 32, 8);
MEMBER(kontend_accounts, unread, 40, 8);

MEMBER(kontend_timer_summary, size, 0, 4);
MEMBER(kontend_timer_summary, count, 8, 8);
MEMBER(kontend_timer_summary, total_ns, 16, 8);
MEMBER(kontend_timer_summary, min_ns, 24, 8);
MEMBER(kontend_timer_summary, max_ns, 32, 8);
MEMBER(kontend_timer_summary, p50_ns, 40, 8);
MEMBER(kontend_timer_summary, p90_ns, 48, 8);
MEMBER(kontend_timer_summary, p99_ns, 56, 8);

MEMBER(kontend_interval, name, 0, 8);
MEMBER(kontend_interval, start_ns, 8, 8);
MEMBER(kontend_interval, end_ns, 16, 8);
MEMBER(kontend_interval, level, 24, 4);
MEMBER(kontend_interval, tid, 28, 4);

VALUE(KONTEND_ABI_VERSION, 1);
VALUE(KONTEND_DEFAULT_STACK_DEPTH, 16);
VALUE(KONTEND_MAX_FILTER_IDS, 64);
VALUE(KONTEND_MAX_CPUS, 0x2000);
VALUE(KONTEND_MIN_TABLE_BYTES, 0x8000);
VALUE(KONTEND_MAX_TABLE_BYTES, 0x10000000);
VALUE(KONTEND_MAX_RING_BYTES, 0x40000000);
VALUE(KONTEND_MIN_READ_BYTES, 0x10000);
VALUE(KONTEND_FEATURE_TOTALS, 1);
VALUE(KONTEND_FEATURE_FRAME_CACHE, 2);
VALUE(KONTEND_FEATURE_SLAB_CLASSES, 4);
VALUE(KONTEND_FEATURE_USER_STACKS, 8);
VALUE(KONTEND_FEATURE_TASK_STACKS, 16);
VALUE(KONTEND_FEATURE_ANNOTATIONS, 32);
VALUE(KONTEND_FEATURE_SAMPLER, 64);
VALUE(KONTEND_FEATURE_COST, 128);
VALUE(KONTEND_HOOK_IDLE, 0);
VALUE(KONTEND_HOOK_FTRACE, 1);
VALUE(KONTEND_HOOK_KRETPROBE, 2);
VALUE(KONTEND_HOOK_TRACEPOINT, 3);
VALUE(KONTEND_HOOK_PARAVIRT, 4);
VALUE(KONTEND_BLIND_SPINLOCKS, 1);
VALUE(KONTEND_BLIND_CLOCK, 2);
VALUE(KONTEND_CONFIG_STATS, 1);
VALUE(KONTEND_CONFIG_EVENTS, 2);
VALUE(KONTEND_CONFIG_OVERWRITE, 4);
VALUE(KONTEND_CONFIG_NO_STACKS, 8);
VALUE(KONTEND_CONFIG_CPU_FILTER, 16);
VALUE(KONTEND_CONFIG_MERGE_TASKS, 32);
VALUE(KONTEND_CONFIG_MERGE_HOLDERS, 64);
VALUE(KONTEND_CONFIG_MERGE_INSTANCES, 128);
VALUE(KONTEND_CONFIG_ANNOTATIONS, 0x100);
VALUE(KONTEND_CONFIG_NO_WAITS, 0x200);
VALUE(KONTEND_STATS_CLEAR, 1);
VALUE(KONTEND_WAITERS_SLEEPERS, 1);
VALUE(KONTEND_CACHE_NAME_BYTES, 64);
VALUE(KONTEND_REGION_PERCPU, 1);
VALUE(KONTEND_REGION_NODE, 2);
VALUE(KONTEND_REGION_ZONE_LOCK, 3);
VALUE(KONTEND_REGION_PAGES, 4);
VALUE(KONTEND_IOC_TYPE, 189);
VALUE(KONTEND_IOC_GET_INFO, 0xbd00);
VALUE(KONTEND_IOC_CONFIGURE, 0xbd01);
VALUE(KONTEND_IOC_ENABLE, 0xbd02);
VALUE(KONTEND_IOC_DISABLE, 0xbd03);
VALUE(KONTEND_IOC_GET_CONFIG, 0xbd04);
VALUE(KONTEND_IOC_GET_STATE, 0xbd05);
VALUE(KONTEND_IOC_READ_STATS, 0xbd06);
VALUE(KONTEND_IOC_READ_WAITERS, 0xbd07);
VALUE(KONTEND_IOC_GET_TOTALS, 0xbd08);
VALUE(KONTEND_IOC_GET_CACHE, 0xbd09);
VALUE(KONTEND_IOC_GET_REGION, 0xbd0a);
VALUE(KONTEND_IOC_RESIDENT_ENABLE, 0xbd0b);
VALUE(KONTEND_IOC_RESIDENT_DISABLE, 0xbd0c);
VALUE(KONTEND_IOC_RESIDENT_ATTACH, 0xbd0d);
VALUE(KONTEND_IOC_READ_NAMES, 0xbd0e);
VALUE(KONTEND_IOC_READ_TIMERS, 0xbd0f);
VALUE(KONTEND_IOC_GET_COUNTER, 0xbd10);
VALUE(KONTEND_IOC_SET_SAMPLER, 0xbd11);
VALUE(KONTEND_IOC_GET_SAMPLER, 0xbd12);
VALUE(KONTEND_IOC_WATCH, 0xbd13);
VALUE(KONTEND_IOC_MEASURE_COST, 0xbd14);
VALUE(KONTEND_MAX_MESSAGE_BYTES, 0x1000);
VALUE(KONTEND_MAX_NAME_BYTES, 255);
VALUE(KONTEND_LEVEL_DEBUG, 0);
VALUE(KONTEND_LEVEL_INFO, 1);
VALUE(KONTEND_LEVEL_IMPORTANT, 2);
VALUE(KONTEND_MESSAGE_TRUNCATED, 1);
VALUE(KONTEND_TIMER_UNLOADED, 1);
VALUE(KONTEND_MAX_STACK_DEPTH, 64);
VALUE(KONTEND_COMM_BYTES, 16);
VALUE(KONTEND_LOCK_SPINLOCK, 0);
VALUE(KONTEND_LOCK_RWLOCK_READ, 1);
VALUE(KONTEND_LOCK_RWLOCK_WRITE, 2);
VALUE(KONTEND_LOCK_MUTEX, 3);
VALUE(KONTEND_LOCK_RWSEM_READ, 4);
VALUE(KONTEND_LOCK_RWSEM_WRITE, 5);
VALUE(KONTEND_LOCK_PERCPU_RWSEM_READ, 6);
VALUE(KONTEND_LOCK_PERCPU_RWSEM_WRITE, 7);
VALUE(KONTEND_LOCK_RT_MUTEX, 8);
VALUE(KONTEND_LOCK_SEMAPHORE, 9);
VALUE(KONTEND_LOCK_USER, 16);
VALUE(KONTEND_LOCK_PTHREAD_MUTEX, 17);
VALUE(KONTEND_LOCK_PTHREAD_SPINLOCK, 18);
VALUE(KONTEND_LOCK_PTHREAD_RWLOCK_READ, 19);
VALUE(KONTEND_LOCK_PTHREAD_RWLOCK_WRITE, 20);
VALUE(KONTEND_CONTEXT_TASK, 0);
VALUE(KONTEND_CONTEXT_SOFTIRQ, 1);
VALUE(KONTEND_CONTEXT_HARDIRQ, 2);
VALUE(KONTEND_CONTEXT_NMI, 3);
VALUE(KONTEND_CLASS_NONE, 0);
VALUE(KONTEND_CLASS_SLAB, 1);
VALUE(KONTEND_CLASS_MMAP_LOCK, 2);
VALUE(KONTEND_CLASS_SIGLOCK, 3);
VALUE(KONTEND_HOLDER_UNKNOWN, 0);
VALUE(KONTEND_HOLDER_READERS, 1);
VALUE(KONTEND_HOLDER_RUNNING, 2);
VALUE(KONTEND_HOLDER_PREEMPTED, 3);
VALUE(KONTEND_HOLDER_IO, 4);
VALUE(KONTEND_HOLDER_ASLEEP, 5);
VALUE(KONTEND_HOLDER_LOCK_WAIT, 6);
VALUE(KONTEND_RECORD_PAD, 0);
VALUE(KONTEND_RECORD_LOSS, 1);
VALUE(KONTEND_RECORD_WAIT, 2);
VALUE(KONTEND_RECORD_ROW, 3);
VALUE(KONTEND_RECORD_WAITER, 4);
VALUE(KONTEND_RECORD_SLEEPER, 5);
VALUE(KONTEND_RECORD_MESSAGE, 6);
VALUE(KONTEND_RECORD_ENTRY, 7);
VALUE(KONTEND_RECORD_CALL, 8);
VALUE(KONTEND_RECORD_RETURN, 9);
VALUE(KONTEND_RECORD_INTERVAL, 10);
VALUE(KONTEND_RECORD_COUNTER, 11);
VALUE(KONTEND_RECORD_NAME, 12);
VALUE(KONTEND_RECORD_TIMER, 13);
VALUE(KONTEND_RECORD_SAMPLE, 14);
VALUE(KONTEND_MAX_RECORD_BYTES, 0xfff8);
VALUE(KONTEND_LOSS_DROPPED, 0);
VALUE(KONTEND_LOSS_OVERWRITTEN, 1);
VALUE(KONTEND_NR_BUCKETS, 160);
VALUE(KONTEND_CLOCK_MONOTONIC, 0);
VALUE(KONTEND_CLOCK_CYCLES, 1);
VALUE(KONTEND_RING_OVERWRITE, 1);
VALUE(KONTEND_DEFAULT_PERIOD_NS, 0x2faf080);
VALUE(KONTEND_DEFAULT_FAST_PERIOD_NS, 0x6acfc0);
VALUE(KONTEND_DEFAULT_REPEAT_NS, 0x3b9aca00);
VALUE(KONTEND_MIN_PERIOD_NS, 0xf4240);
VALUE(KONTEND_MAX_PERIOD_NS, 0x34630b8a000);
VALUE(KONTEND_MAX_WATCHED, 0x100);
VALUE(KONTEND_MAX_SAMPLED_THREADS, 0x20000);
VALUE(KONTEND_SCOPE_THREAD, 0);
VALUE(KONTEND_SCOPE_PROCESS, 1);
VALUE(KONTEND_SCOPE_SYSTEM, 2);
VALUE(KONTEND_SCOPE_CPU, 3);
VALUE(KONTEND_UNIT_COUNT, 0);
VALUE(KONTEND_UNIT_NS, 1);
VALUE(KONTEND_UNIT_BYTES, 2);
VALUE(KONTEND_UNIT_HERTZ, 3);
VALUE(KONTEND_UNIT_THOUSANDTHS, 4);
VALUE(KONTEND_UNIT_LETTER, 5);
VALUE(KONTEND_COUNTER_CUMULATIVE, 1);
VALUE(KONTEND_COUNTER_NAME_BYTES, 32);
VALUE(KONTEND_COUNTER_REASON_BYTES, 96);
VALUE(KONTEND_SAMPLER_HIGH_FREQUENCY, 1);
VALUE(KONTEND_SAMPLER_NOT_CALLER, 2);
VALUE(KONTEND_SAMPLER_ALL_THREADS, 4);
VALUE(KONTEND_SAMPLER_PAUSED, 8);
VALUE(KONTEND_WATCH_ADD, 0);
VALUE(KONTEND_WATCH_REMOVE, 1);
VALUE(KONTEND_WATCH_TARGET, 2);
VALUE(KONTEND_SAMPLE_FIRST, 1);
VALUE(KONTEND_SAMPLE_CLOSING, 2);
VALUE(KONTEND_READER_DRAIN, 1);
VALUE(KONTEND_ALL_CPUS, -1);
VALUE(KONTEND_LEVEL_OFF, 3);
VALUE(KONTEND_TIMER_NO_SUMMARY, 1);
