/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The functions at places in applications' files, remembered from one process to the next. */
#ifndef NAMES_APP_PLACES_H
#define NAMES_APP_PLACES_H

#include "capture/capture.h"
#include "names/binaries.h"

struct app_places;

struct app_file {
	struct binary *binary;
	struct file_identity identity; /* which tells apart the files that an inode has held */
	bool is_urgent; /* better do without DWARF than wait long for it */
};

struct app_places *app_places_new(struct capture *capture);
void app_places_free(struct app_places *places);

/*
 * Up to @capacity frame ids for a stack's @address, those of inlined functions first. Returns how
 * many. @code is the address that @file, which may be NULL, has for the instruction: one byte
 * less if it @is_return.
 */
size_t app_places_frames(struct app_places *places, const struct app_file *file, uint64_t code,
			 uint64_t address, bool is_return, uint32_t *frames, size_t capacity);

#endif
