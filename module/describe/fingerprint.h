/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A walk of a stack depends only on its rules and on the words that it reads. So a stack that has
 * those words again has the same frames, and needs no rule. A fingerprint is the places of the
 * words and their hash. Places count from the stack pointer, so it serves every thread.
 */
#ifndef KONTEND_DESCRIBE_FINGERPRINT_H
#define KONTEND_DESCRIBE_FINGERPRINT_H

#include <linux/uaccess.h>

#include "compat.h"
#include "describe/frame_hash.h"

#define KONTEND_MAX_PLACES 64
/* A fingerprint has a multiple of this many places, for which it repeats the last. */
#define KONTEND_PLACES_AT_ONCE 4

/* What a walk has read. */
struct kontend_trail {
	u64 sp;
	u64 fp; /* the register */
	bool used_fp;
	unsigned int count;
	struct kontend_trail_word {
		u64 address;
		u64 value;
		bool is_fp; /* it points into the stack; otherwise it is a return address */
	} words[KONTEND_MAX_PLACES];
};

/* The hash is linear, so frame pointers add a multiple of the stack pointer to it. */
struct kontend_fingerprint {
	u64 hash;
	u64 sp_factor;
	u64 fp; /* how far above the stack pointer the register points, if @uses_fp */
	bool uses_fp;
	u8 nr_places;
	u16 bytes; /* up to the end of the last word */
	u16 places[KONTEND_MAX_PLACES];
};

bool kontend_fingerprint_take(struct kontend_fingerprint *print, const struct kontend_trail *trail);

static __always_inline void kontend_trail_begin(struct kontend_trail *trail, u64 sp, u64 fp)
{
	trail->sp = sp;
	trail->fp = fp;
	trail->used_fp = false;
	trail->count = 0;
}

/* This calls nothing, not even UBSAN's report of a bad index, so user access may be open. */
static __always_inline void kontend_trail_add(struct kontend_trail *trail, u64 address, u64 value,
					      bool is_fp)
{
	struct kontend_trail_word *word = trail->words + trail->count++ % KONTEND_MAX_PLACES;

	word->address = address;
	word->value = value;
	word->is_fp = is_fp;
}

static __always_inline u64 kontend_strip_signature(u64 address)
{
#ifdef CONFIG_ARM64
	return ptrauth_strip_user_insn_pac(address);
#else
	return address;
#endif
}

#ifdef CONFIG_X86_64

/* clang-format off */
#define KONTEND_HASH_PLACE(back)						\
	"	movzwl	-" #back "(%[places], %[count], 2), %k[place]\n"	\
	"2:	addq	(%[sp], %[place]), %[hash]\n"				\
	"	imulq	%[multiplier], %[hash]\n"				\
	_ASM_EXTABLE_UA(2b, 3f)
/* clang-format on */

/* This takes three instructions for a word, where unsafe_get_user() can take seven. */
static __always_inline u64 kontend_hash_places(const u16 *places, unsigned long count, u64 sp)
{
	u64 hash = 0, place;

	BUILD_BUG_ON(KONTEND_PLACES_AT_ONCE != 4);
	/* clang-format off */
	asm volatile("1:\n"
		     KONTEND_HASH_PLACE(2) KONTEND_HASH_PLACE(4)
		     KONTEND_HASH_PLACE(6) KONTEND_HASH_PLACE(8)
		     "	subq	$4, %[count]\n"
		     "	jnz	1b\n"
		     "3:"
		     : [hash] "+&r"(hash), [count] "+&r"(count), [place] "=&r"(place)
		     : [places] "r"(places), [sp] "r"(sp), [multiplier] "m"(kontend_frame_multiplier)
		     : "cc", "memory");
	/* clang-format on */
	return hash;
}

#else

static __always_inline u64 kontend_hash_places(const u16 *places, unsigned long count, u64 sp)
{
	u64 hash = 0, word;

	while (count--) {
		unsafe_get_user(word, (u64 __user *)u64_to_user_ptr(sp + places[count]), fault);
		hash = kontend_hash_frame(hash, kontend_strip_signature(word));
	}
fault:
	return hash;
}

#endif

/*
 * Does the stack with @sp and @fp have the words of @print? The caller has opened access to an
 * application's, where a fault spoils the hash. Only on x86 may it be the kernel's.
 */
static __always_inline bool kontend_fingerprint_matches(const struct kontend_fingerprint *print,
							u64 sp, u64 fp)
{
	if (print->uses_fp && fp - sp != print->fp)
		return false;
	return kontend_hash_places(print->places, print->nr_places, sp) ==
	       print->hash + sp * print->sp_factor;
}

#endif
