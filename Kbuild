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

kontend-y += $(addprefix module/,abandoned.o batch.o clock.o guard.o main.o sleeper_table.o)
kontend-y += $(addprefix module/,symbol.o)
kontend-y += $(addprefix module/annotate/,annotations.o level.o modules.o names.o oops.o profiler.o)
kontend-y += $(addprefix module/annotate/,timer.o timers.o)
kontend-y += $(addprefix module/blame/,blame.o chain.o credit.o demand.o history.o holder_stack.o)
kontend-y += $(addprefix module/blame/,ledger.o older.o release.o spinners.o store.o track.o)
kontend-y += $(addprefix module/blame/,turns.o verdict.o)
kontend-y += $(addprefix module/control/,early_waits.o lifecycle.o resident.o spin_watch.o totals.o)
kontend-y += $(addprefix module/control/,unload.o)
kontend-y += $(addprefix module/describe/,app_stack.o class.o fingerprint.o frame_cache.o)
kontend-y += $(addprefix module/describe/,frame_pointers.o frame_rule.o futex.o grace_period.o)
kontend-y += $(addprefix module/describe/,holder.o known_stacks.o lock_text.o object.o object_file.o)
kontend-y += $(addprefix module/describe/,object_read.o object_socket.o object_store.o regions.o)
kontend-y += $(addprefix module/describe/,slab_layout.o sleep_call.o sleep_kernel.o sleep_place.o)
kontend-y += $(addprefix module/describe/,sleep_stack.o stack.o task.o throttles.o trampolines.o)
kontend-y += $(addprefix module/describe/,unwind_rules.o user_memory.o user_stack.o)
kontend-y += $(addprefix module/device/,device.o holders.o ioctl.o mapping.o sleeps.o stats.o)
kontend-y += $(addprefix module/device/,tables.o visit.o waiters.o)
kontend-y += $(addprefix module/recorder/,add_wait.o config.o dispatch.o filter.o fold.o holds.o)
kontend-y += $(addprefix module/recorder/,ring.o stack_samples.o table.o table_read.o)
kontend-y += $(addprefix module/recorder/,thread_table.o)
kontend-y += $(addprefix module/sampler/,catalog.o follow.o machine.o sampler.o series.o tasks.o)
kontend-y += $(addprefix module/sampler/,ticks.o watch.o)
kontend-y += $(addprefix module/source/,callbacks.o frameless.o hook_ftrace.o hook_kretprobe.o)
kontend-y += $(addprefix module/source/,onlookers.o rwsem.o scheduler.o selfcheck.o slow_path.o)
kontend-y += $(addprefix module/source/,sources.o stragglers.o thread_times.o tracepoints.o)
kontend-y += $(addprefix module/source/,unlocks.o)
kontend-y += $(addprefix module/timing/,pairing.o sleep.o spin.o traced.o)

# A function tracer must not follow what runs inside a lock's slow path or the guard. The rest is
# left out too, since loading looks up the symbol of each function that could be traced. These two
# have functions that the module itself hooks.
kontend-untraced := $(filter-out %/callbacks.o %/frameless.o,$(kontend-y))
$(foreach object,$(kontend-untraced),$(eval CFLAGS_REMOVE_$(object) = $(CC_FLAGS_FTRACE)))
CFLAGS_module/source/frameless.o += -foptimize-sibling-calls
