// SPDX-License-Identifier: GPL-2.0-only
/*
 * A way into the spinlock slow path that leaves no frame of the module's on the stack. Each call
 * here is a jump, for which Kbuild asks even where the kernel is built without such.
 */
#include "source/hook.h"

#ifdef KONTEND_HAVE_FRAMELESS_HOOK

#include <asm/nops.h>
#include <asm/text-patching.h>

/* This has a kretprobe. Unwinders know the return address that a kretprobe has replaced. */
static noinline __noclone void probed_slow_path(struct qspinlock *lock, u32 value)
{
	static_call(kontend_slow_path)(lock, value);
}

static void frameless_slow_path(struct qspinlock *lock, u32 value)
{
	if (kontend_will_queue(value))
		static_call(kontend_slow_path)(lock, value);
	else
		probed_slow_path(lock, value);
}

/*
 * Returns the address to send waiters to, or 0. A BPF trampoline on the slow path has it for its
 * return address, so the byte before it needs a rule for unwinding. ftrace's call has one. A
 * function that must be entered at its ENDBR has one for its padding.
 */
unsigned long kontend_frameless_prepare(void)
{
	static const u8 nop[] = { BYTES_NOP5 };
	const u8 *entry = (const u8 *)frameless_slow_path;

	if (kontend_kretprobe_own(probed_slow_path))
		return 0;
	if (*entry == CALL_INSN_OPCODE || !memcmp(entry, nop, sizeof(nop)))
		entry += CALL_INSN_SIZE;
	return (unsigned long)entry;
}

#endif
