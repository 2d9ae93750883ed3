/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decides which memory the applications' source follows, from its opening on. */
#ifndef SOURCE_APPS_FOLLOWING_H
#define SOURCE_APPS_FOLLOWING_H

#include "source/apps/apps_state.h"

/* Take up the memory that processes have offered. When it is due, look for more and for exits. */
void following_search(struct apps *apps);
/* The memory of @pid counts as read until the period ends. */
void following_note(struct apps *apps, uint32_t pid);
/* The caller takes @app out of the list. */
void following_free_app(struct apps *apps, struct app *app);

/* These are the source's set_command() and follows(). */
int following_set_command(struct source *source, uint32_t pid);
bool following_includes(struct source *source, uint32_t pid);

#endif
