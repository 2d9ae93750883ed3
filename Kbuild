# SPDX-License-Identifier: GPL-2.0-only
obj-m += kontend.o

ccflags-y += -I$(src)/uapi

# These run inside a lock's slow path, where a function tracer must not follow.
kontend-hot := dispatch.o ring.o table.o totals.o filter.o recorder_write.o pidns.o
kontend-hot += $(addprefix source/,wait.o pending.o hook_ftrace.o hook_kretprobe.o tracepoints.o)
kontend-hot += $(addprefix describe/,class.o holder.o stack.o frame_cache.o user_stack.o)

kontend-cold := main.o device.o recorder.o recorder_config.o resident.o waiters.o clock.o symbol.o
kontend-cold += source/attach.o $(addprefix describe/,lock_text.o regions.o slab_layout.o)

kontend-y := $(addprefix module/,$(kontend-hot) $(kontend-cold))

$(foreach object,$(kontend-hot),$(eval CFLAGS_REMOVE_module/$(object) = $(CC_FLAGS_FTRACE)))
