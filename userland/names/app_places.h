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
};

struct app_places *app_places_new(struct capture *capture);
void app_places_free(struct app_places *places);

/*
 * Up to @capacity frame ids for the return address @address in @file, which is loaded at
 * @bias: those of inlined functions first. Returns how many. @file may be NULL.
 */
size_t app_places_frames(struct app_places *places, const struct app_file *file, uint64_t bias,
			 uint64_t address, uint32_t *frames, size_t capacity);
/* How many of @frames, from the first, only pass on their caller's wish for a lock. */
size_t app_places_wrappers(const struct app_places *places, const uint32_t *frames, size_t count);

#endif
