# SPDX-License-Identifier: GPL-2.0-only
obj-m += kontend.o

ccflags-y += -I$(src)/uapi -I$(src)/module -I$(src)/module/include -D__KONTEND_ITSELF

# Feature tests for module/compat.h: define $(1) if the kernel's file $(3) has the word $(2).
kontend-have = $(shell grep -qsw $(2) $(3) && echo -DKONTEND_HAVE_$(1))
kontend-features := \
	$(call kontend-have,HRTIMER_SETUP,hrtimer_setup,$(srctree)/include/linux/hrtimer.h) \
	$(call kontend-have,PV_SLOW_PATH_POINTER,queued_spin_lock_slowpath,$(srctree)/arch/$(SRCARCH)/include/asm/paravirt_types.h) \
	$(call kontend-have,EXIT_GROUP_DEAD,group_dead,$(srctree)/include/trace/events/sched.h) \
	$(call kontend-have,NODE_PGSTEAL,PGSTEAL_KSWAPD,$(srctree)/include/linux/mmzone.h) \
	$(call kontend-have,STACK_TRACE_SAVE_TSK,stack_trace_save_tsk,$(objtree)/Module.symvers) \
	$(call kontend-have,SNAPSHOT_ID,ktime_get_snapshot_id,$(objtree)/Module.symvers) \
	$(call kontend-have,FIRST_WAITER,first_waiter,$(srctree)/include/linux/mutex_types.h)
subdir-ccflags-y += $(kontend-features)

# These run inside a lock's slow path, where a function tracer must not follow.
kontend-hot := dispatch.o
kontend-hot += $(filter-out source/attach.o,$(patsubst $(src)/module/%.c,%.o,$(wildcard $(src)/module/source/*.c)))
kontend-hot += $(addprefix describe/,class.o holder.o task.o stack.o frame_cache.o user_stack.o)
kontend-hot += $(addprefix recorder/,filter.o sink.o table.o ring.o)

kontend-cold := main.o device.o batch.o waiters.o totals.o clock.o guard.o symbol.o source/attach.o
kontend-cold += $(addprefix describe/,lock_text.o regions.o slab_layout.o)
kontend-cold += $(addprefix recorder/,recorder.o config.o stats.o mapping.o resident.o)

kontend-hot += $(patsubst $(src)/module/%.c,%.o,$(wildcard $(src)/module/annotate/*.c))
kontend-cold += $(patsubst $(src)/module/%.c,%.o,$(wildcard $(src)/module/sampler/*.c $(src)/module/totals_read.c))

kontend-y := $(addprefix module/,$(kontend-hot) $(kontend-cold))

$(foreach object,$(kontend-hot),$(eval CFLAGS_REMOVE_module/$(object) = $(CC_FLAGS_FTRACE)))
