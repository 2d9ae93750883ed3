// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/message.h"
#include "util/sudo.h"

/* Such a name stands for a file that is open already, and must not be replaced. */
static bool names_a_descriptor(const char *path)
{
	return !fnmatch("/dev/std*", path, 0) || !fnmatch("/dev/fd/*", path, 0) ||
	       !fnmatch("/proc/*/fd/*", path, 0);
}

static mode_t current_umask(void)
{
	mode_t mask = umask(077);

	umask(mask);
	return mask;
}

/* Each of these returns a descriptor, or -1 with errno set. */

static int open_temporary(struct output *output, mode_t mode)
{
	int fd;

	/* The suffix hides the unfinished file from a collector of "*.prom". */
	output->temporary = xasprintf("%s.XXXXXX", output->path);
	fd = mkostemp(output->temporary, O_CLOEXEC);
	/* fchmod() fails only where the file system keeps no modes. */
	if (fd >= 0)
		fchmod(fd, mode);
	return fd;
}

/* A replacement is a new file, so that it has @mode and nobody else has it open. */
static int create_file(struct output *output, mode_t mode, unsigned int flags, bool exists)
{
	if (flags & OUTPUT_ATOMIC)
		return open_temporary(output, mode);
	if (exists)
		return open_temporary(output, mode & ~current_umask());
	return open(output->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

static int open_directory(const char *path)
{
	char *place = xasprintf("%.*s.", (int)(basename(path) - path), path);
	int fd = open(place, O_PATH | O_DIRECTORY | O_CLOEXEC);

	free(place);
	return fd;
}

static int open_regular(struct output *output, mode_t mode, unsigned int flags, bool exists)
{
	struct stat old;
	bool may_give;
	int fd;

	output->directory = open_directory(output->path);
	if (output->directory < 0)
		return -1;
	may_give = fstatat(output->directory, basename(output->path), &old, AT_SYMLINK_NOFOLLOW) ||
		   sudo_user_is(old.st_uid);
	fd = create_file(output, mode, flags, exists);
	if (fd >= 0 && may_give)
		sudo_give_file(fd, output->directory, basename(output->temporary ?: output->path));
	return fd;
}

static void release(struct output *output)
{
	if (output->path && output->directory >= 0)
		close(output->directory);
	free(output->path);
	free(output->temporary);
	output->file = NULL;
	output->path = NULL;
	output->temporary = NULL;
}

static int open_path(struct output *output, const char *path, mode_t mode, unsigned int flags)
{
	struct stat old;
	bool exists = !stat(path, &old);
	bool as_it_is = names_a_descriptor(path) || (exists && !S_ISREG(old.st_mode));
	int fd;

	if (exists && !as_it_is && old.st_size && !(flags & OUTPUT_FORCE)) {
		message("%s exists; choose another name, or add --force to replace it", path);
		return -EEXIST;
	}
	if (as_it_is) {
		fd = open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
	} else {
		output->path = xasprintf("%s", path);
		output->replace = exists || (flags & OUTPUT_FORCE);
		fd = open_regular(output, mode, flags, exists);
	}
	if (fd >= 0)
		output->file = fdopen(fd, "w");
	if (!output->file) {
		int err = -errno;

		message("cannot write %s: %s; choose another place with -o", path, strerror(-err));
		if (fd >= 0)
			close(fd);
		release(output);
		return err;
	}
	return 0;
}

int output_open(struct output *output, const char *path, mode_t mode, unsigned int flags)
{
	int err = 0;

	*output = (struct output){ .name = path };
	if (flags & OUTPUT_UMASK)
		mode &= ~current_umask();
	if (path && strcmp(path, "-") != 0 && strcmp(path, "/dev/stdout") != 0)
		err = open_path(output, path, mode, flags);
	else
		*output = (struct output){ .file = stdout, .name = "standard output" };
	if (!err && (flags & OUTPUT_BINARY) && isatty(fileno(output->file))) {
		message("this output is binary, and %s is a terminal; use -o FILE or a pipe",
			output->name);
		output_discard(output);
		return -EINVAL;
	}
	return err;
}

int stream_error(FILE *stream)
{
	return ferror(stream) ? -(errno ?: EIO) : 0;
}

static int finish_writing(struct output *output)
{
	int err = stream_error(output->file);

	if (fflush(output->file))
		err = -errno;
	if (!err && output->temporary && fsync(fileno(output->file)))
		err = -errno;
	if (output->file == stdout)
		clearerr(stdout);
	else if (fclose(output->file) && !err)
		err = -errno;
	return err;
}

/* Another file may have taken the name while this one was being written. */
static int publish(const struct output *output)
{
	const char *from = basename(output->temporary), *to = basename(output->path);
	/* The file's owner was chosen for this directory, wherever its path leads by now. */
	int directory = output->directory;

	if (!output->replace) {
		if (!renameat2(directory, from, directory, to, RENAME_NOREPLACE))
			return 0;
		/* Any other error may only mean that the file system lacks the flag. */
		if (errno == EEXIST)
			return -EEXIST;
	}
	return renameat(directory, from, directory, to) ? -errno : 0;
}

int output_publish(struct output *output)
{
	int err = output->temporary ? publish(output) : 0;

	if (err) {
		message("cannot replace %s: %s; choose another place with -o", output->name,
			strerror(-err));
		return err;
	}
	free(output->temporary);
	output->temporary = NULL;
	return 0;
}

int output_close(struct output *output)
{
	int err = finish_writing(output);

	if (!err && output->temporary)
		err = publish(output);
	if (err && output->temporary)
		unlinkat(output->directory, basename(output->temporary), 0);
	if (err && err != -EPIPE)
		message("cannot write %s: %s; %schoose another place with -o", output->name,
			strerror(-err), err == -ENOSPC || err == -EDQUOT ? "make room, or " : "");
	release(output);
	return err;
}

void output_discard(struct output *output)
{
	if (output->file != stdout)
		fclose(output->file);
	if (output->path)
		unlinkat(output->directory, basename(output->temporary ?: output->path), 0);
	release(output);
}
