/* SPDX-License-Identifier: GPL-2.0-only */
/* How to get from a return address to its caller's, on ORC kernels. */
#ifndef KONTEND_DESCRIBE_FRAME_RULE_H
#define KONTEND_DESCRIBE_FRAME_RULE_H

#include <linux/types.h>

/* Where the frame ends; its return address is the word before that. */
enum kontend_rule_kind {
	RULE_SP, /* at sp + bytes */
	RULE_BP, /* at bp + bytes: it has a variable size */
	RULE_SWITCH, /* at *sp + bytes: it moved to the interrupt stack */
	RULE_REALIGNED, /* at *(bp - bytes), and the caller's bp is at bp */
	RULE_REGS, /* entry code, with a struct pt_regs at sp + bytes */
	RULE_END, /* the stack's first frame */
};

/* Every kind but RULE_SP has this added to @bytes, so that the bounds check catches it too. */
#define RULE_UNUSUAL 0x8000U

struct kontend_frame_rule {
	s32 ip; /* kernel text is in the top 2 GiB, so this extends to the whole address */
	u16 bytes;
	u8 kind : 7;
	u8 lock_text : 1;
	u8 bp_bytes; /* how far before the frame's end the caller's bp is saved, if it is */
};

void kontend_frame_rule_init(void);
bool kontend_frame_rule_derive(unsigned long ip, struct kontend_frame_rule *rule);

#endif
