// SPDX-License-Identifier: GPL-2.0-only
/*
 * Such a function's entry calls a trampoline, which calls the rest of the function. So between that
 * and its caller lie the trampoline and, unless the entry jumped there, the entry.
 *
 * No exported function tells a trampoline's address from a module's. But the code that follows its
 * call is always the same: it saves the result, and leaves room for a jump.
 */
#include "describe/trampolines.h"

#include <linux/string.h>
#include <linux/uaccess.h>

/*
 * kontend_trampoline_frames() returns how many frames, from the return address @ip on, a trampoline
 * has added. @next is the following frame's.
 */
#if defined(CONFIG_BPF_JIT) && defined(CONFIG_X86)

#include <asm/text-patching.h>

unsigned int kontend_trampoline_frames(unsigned long ip, unsigned long next)
{
	/* mov %rax,-8(%rbp); nopl 0(%rax,%rax) */
	static const u8 after_call[] = { 0x48, 0x89, 0x45, 0xf8, 0x0f, 0x1f, 0x44, 0x00, 0x00 };
	struct {
		u8 opcode;
		s32 distance;
		u8 after[sizeof(after_call)];
	} __packed code;

	if (ip < MODULES_VADDR || get_kernel_nofault(code, (typeof(code) *)(ip - CALL_INSN_SIZE)) ||
	    memcmp(code.after, after_call, sizeof(after_call)))
		return 0;
	/* An indirect call goes to the address that the entry left on the stack. */
	return code.opcode != CALL_INSN_OPCODE || ip + code.distance == next ? 2 : 1;
}

#elif defined(CONFIG_BPF_JIT) && defined(CONFIG_ARM64)

#define RET_X10 0xd65f0140
#define NOP 0xd503201f

/* It calls by a return to x10, which no compiler does. */
unsigned int kontend_trampoline_frames(unsigned long ip, unsigned long next)
{
	__le32 code[3];

	if (copy_from_kernel_nofault(code, (void *)(ip - sizeof(*code)), sizeof(code)))
		return 0;
	return le32_to_cpu(code[0]) == RET_X10 && le32_to_cpu(code[2]) == NOP ? 2 : 0;
}

#else

unsigned int kontend_trampoline_frames(unsigned long ip, unsigned long next)
{
	return 0;
}

#endif

bool kontend_has_trampoline(const u64 *frames, unsigned int count)
{
	while (count--) {
		if (kontend_trampoline_frames(frames[count], 0))
			return true;
	}
	return false;
}

/* Returns how many of the @count frames are left. */
unsigned int kontend_drop_trampolines(u64 *frames, unsigned int count)
{
	unsigned int from = 0, to = 0;

	while (from < count) {
		unsigned int added = kontend_trampoline_frames(
			frames[from], from + 1 < count ? frames[from + 1] : 0);

		if (!added)
			frames[to++] = frames[from];
		from += added ?: 1;
	}
	return to;
}
