// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/lock_helpers.h"

#include "shared/lock_functions.h"

static const char lock_helpers[] =
	"__wake_up __wake_up_common_lock __wake_up_sync __wake_up_sync_key __wake_up_on_current_cpu __wake_up_pollfree prepare_to_wait prepare_to_wait_event prepare_to_wait_exclusive finish_wait prepare_to_swait_event prepare_to_swait_exclusive finish_swait swake_up_one swake_up_all percpu_counter_set percpu_counter_sync percpu_counter_add_batch __percpu_counter_sum __percpu_counter_limited_add add_wait_queue add_wait_queue_exclusive add_wait_queue_priority add_wait_queue_priority_exclusive remove_wait_queue complete complete_all complete_on_current_cpu up_read up_write downgrade_write rwsem_wake mutex_unlock __mutex_unlock_slowpath percpu_rwsem_wait atomic_dec_and_lock _atomic_dec_and_lock _atomic_dec_and_lock_irqsave atomic_dec_and_raw_lock _atomic_dec_and_raw_lock _atomic_dec_and_raw_lock_irqsave atomic_dec_and_mutex_lock refcount_dec_and_lock refcount_dec_and_lock_irqsave refcount_dec_and_mutex_lock";

bool is_lock_helper(const char *function)
{
	return kontend_has_word(lock_helpers, function);
}

uint32_t lock_helpers_caller(const struct capture *capture, uint32_t stack)
{
	size_t count;
	const uint32_t *frames = capture_stack(capture, stack, &count);

	for (size_t i = 0; i < count; i++) {
		const struct capture_frame *frame = capture_frame(capture, frames[i]);

		/* A mark, such as that of a cut, has a name and no address. */
		if (frame->user || !frame->function || !frame->address)
			break;
		if (!is_lock_helper(capture_string(capture, frame->function)))
			return i ? frames[i] : 0;
	}
	return 0;
}
