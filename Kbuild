# SPDX-License-Identifier: GPL-2.0-only
obj-m += kontend.o

ccflags-y += -I$(src)/uapi -I$(src)/module -I$(src)/module/include -D__KONTEND_ITSELF

# Feature tests for module/compat.h: define $(1) if one of the kernel's files $(3) has the word $(2).
kontend-have = $(shell grep -qsw $(2) $(3) && echo -DKONTEND_HAVE_$(1))
kontend-ftrace-headers := $(addprefix $(srctree)/,include/linux/ftrace.h include/linux/ftrace_regs.h arch/$(SRCARCH)/include/asm/ftrace.h)
kontend-features := \
	$(call kontend-have,FTRACE_GET_ARGUMENT,ftrace_regs_get_argument,$(kontend-ftrace-headers)) \
	$(call kontend-have,VM_FLAGS_MOD,vm_flags_mod,$(srctree)/include/linux/mm.h) \
	$(call kontend-have,HRTIMER_SETUP,hrtimer_setup,$(srctree)/include/linux/hrtimer.h) \
	$(call kontend-have,PV_SLOW_PATH_POINTER,queued_spin_lock_slowpath,$(srctree)/arch/$(SRCARCH)/include/asm/paravirt_types.h) \
	$(call kontend-have,PV_SLOW_PATH_CALL,__SCT__queued_spin_lock_slowpath,$(objtree)/Module.symvers) \
	$(call kontend-have,EXIT_GROUP_DEAD,group_dead,$(srctree)/include/trace/events/sched.h) \
	$(call kontend-have,SYSTEM_DFL_WQ,system_dfl_wq,$(srctree)/include/linux/workqueue.h) \
	$(call kontend-have,NODE_PGSTEAL,PGSTEAL_KSWAPD,$(srctree)/include/linux/mmzone.h) \
	$(call kontend-have,STACK_TRACE_SAVE_TSK,stack_trace_save_tsk,$(objtree)/Module.symvers) \
	$(call kontend-have,SNAPSHOT_ID,ktime_get_snapshot_id,$(objtree)/Module.symvers) \
	$(call kontend-have,DENTRY_UNION,d_u,$(srctree)/include/linux/dcache.h) \
	$(call kontend-have,FILELOCK_H,file_lock,$(srctree)/include/linux/filelock.h) \
	$(call kontend-have,FILE_LOCK_CORE,file_lock_core,$(srctree)/include/linux/filelock.h) \
	$(call kontend-have,GUP_WITHOUT_VMAS,get_user_page_vma_remote,$(srctree)/include/linux/mm.h) \
	$(call kontend-have,RT_MUTEX_SCHEDULE,rt_mutex_schedule,$(srctree)/include/linux/sched/rt.h) \
	$(call kontend-have,TASK_THROTTLE,sched_throttle_work,$(srctree)/include/linux/sched.h) \
	$(call kontend-have,CONTENDED_RELEASE,__tracepoint_contended_release,$(objtree)/Module.symvers) \
	$(call kontend-have,UNLOCK_IRQ_ENABLE,_raw_spin_unlock_irq_enable,$(objtree)/Module.symvers) \
	$(call kontend-have,FIRST_WAITER,first_waiter,$(srctree)/include/linux/mutex_types.h)
subdir-ccflags-y += $(kontend-features)

# dkms.conf and "kontend doctor" ask the same of a kernel, whatever its version.
ifeq ($(call kontend-have,LOCK_TRACEPOINTS,contention_begin,$(srctree)/include/trace/events/lock.h),)
$(error kontend needs the lock:contention_begin tracepoint, which this kernel lacks; Linux 6.1 and later have it)
endif

# These run inside a lock's slow path or the guard, where a function tracer must not follow.
kontend-hot := abandoned.o sleeper_table.o
kontend-hot += $(addprefix describe/,class.o holder.o task.o stack.o frame_cache.o frame_rule.o)
kontend-hot += describe/frame_pointers.o
kontend-hot += $(addprefix describe/,app_stack.o futex.o unwind_rules.o user_stack.o)
kontend-hot += $(addprefix describe/,sleep_call.o sleep_kernel.o sleep_place.o sleep_stack.o)
kontend-hot += describe/trampolines.o describe/user_memory.o
kontend-hot += $(addprefix describe/,grace_period.o throttles.o)
kontend-hot += $(addprefix blame/,chain.o demand.o track.o)
kontend-hot += $(addprefix describe/,object.o object_file.o object_read.o object_socket.o object_store.o)
kontend-hot += $(addprefix recorder/,add_wait.o dispatch.o filter.o ring.o stack_samples.o)
kontend-hot += $(addprefix recorder/,table.o table_read.o fold.o holds.o)
kontend-hot += $(addprefix blame/,history.o holder_stack.o ledger.o release.o store.o)
kontend-hot += blame/older.o blame/turns.o
kontend-hot += $(addprefix timing/,sleep.o spin.o traced.o)
kontend-hot += $(addprefix source/,hook_ftrace.o hook_kretprobe.o selfcheck.o tracepoints.o)
kontend-hot += recorder/thread_table.o source/thread_times.o
kontend-hot += source/rwsem.o source/scheduler.o blame/spinners.o
kontend-hot += $(addprefix annotate/,annotations.o timer.o)
kontend-cold := main.o batch.o clock.o guard.o symbol.o
kontend-cold += $(addprefix describe/,lock_text.o regions.o slab_layout.o)
kontend-cold += blame/blame.o source/callbacks.o source/stragglers.o source/unlocks.o
kontend-cold += recorder/config.o timing/pairing.o source/slow_path.o source/sources.o
kontend-cold += $(addprefix control/,early_waits.o lifecycle.o resident.o spin_watch.o totals.o)
kontend-cold += control/unload.o source/frameless.o source/onlookers.o
kontend-cold += $(addprefix device/,device.o ioctl.o mapping.o sleeps.o stats.o waiters.o)
kontend-cold += device/holders.o device/tables.o device/visit.o
kontend-cold += $(addprefix annotate/,level.o modules.o names.o oops.o profiler.o timers.o)
kontend-cold += $(addprefix sampler/,catalog.o follow.o machine.o sampler.o series.o tasks.o ticks.o watch.o)

kontend-y := $(addprefix module/,$(kontend-hot) $(kontend-cold))

$(foreach object,$(kontend-hot),$(eval CFLAGS_REMOVE_module/$(object) = $(CC_FLAGS_FTRACE)))
CFLAGS_module/source/frameless.o += -foptimize-sibling-calls
