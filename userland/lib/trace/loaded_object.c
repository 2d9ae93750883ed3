// SPDX-License-Identifier: LGPL-2.1-or-later
/* Finds the file that an address is in. Nothing is cached, since a library may be unloaded. */
#include <dlfcn.h>
#include <kontend/trace.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/trace/lock_wait.h"
#include "lib/trace/system.h"

#define OWN_PROGRAM "/proc/self/exe"

#define elf_header_t ElfW(Ehdr)
#define elf_segment_t ElfW(Phdr)
#define elf_note_t ElfW(Nhdr)

struct search {
	uint64_t address;
	struct app_object *object; /* its start and end are set, and its bias */
	const char *name; /* "" for the program itself */
	const elf_segment_t *segments;
	size_t nr_segments;
};

#ifdef DLFO_EH_SEGMENT_TYPE

/* _dl_find_object() takes no lock. */
static bool find_in_loader(struct search *search)
{
	struct dl_find_object found;
	const elf_header_t *header;

	if (_dl_find_object((void *)(uintptr_t)search->address, &found))
		return false;
	search->object->start = (uintptr_t)found.dlfo_map_start;
	search->object->end = (uintptr_t)found.dlfo_map_end;
	search->object->bias = found.dlfo_link_map->l_addr;
	search->name = found.dlfo_link_map->l_name;
	header = found.dlfo_map_start;
	if (!search->name[0]) {
		search->segments = (const void *)getauxval(AT_PHDR);
		search->nr_segments = getauxval(AT_PHNUM);
	} else if (!memcmp(header->e_ident, ELFMAG, SELFMAG) &&
		   header->e_phoff == sizeof(*header)) {
		search->segments = (const void *)(header + 1);
		search->nr_segments = header->e_phnum;
	}
	return true;
}

#else /* before glibc 2.35 */

static int try_object(struct dl_phdr_info *info, size_t size, void *data)
{
	struct search *search = data;

	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const elf_segment_t *segment = &info->dlpi_phdr[i];
		uint64_t start = info->dlpi_addr + segment->p_vaddr;

		if (segment->p_type != PT_LOAD || search->address - start >= segment->p_memsz)
			continue;
		search->object->start = start;
		search->object->end = start + segment->p_memsz;
		search->object->bias = info->dlpi_addr;
		search->name = info->dlpi_name;
		search->segments = info->dlpi_phdr;
		search->nr_segments = info->dlpi_phnum;
		return 1;
	}
	return 0;
}

static bool find_in_loader(struct search *search)
{
	return dl_iterate_phdr(try_object, search);
}

#endif

static void read_build_id(struct app_object *object, const elf_segment_t *segment)
{
	const char *notes = (const char *)(uintptr_t)(object->bias + segment->p_vaddr);
	size_t mask = segment->p_align == 8 ? 7 : 3;

	for (size_t at = 0; at + sizeof(elf_note_t) <= segment->p_filesz;) {
		const elf_note_t *note = (const void *)(notes + at);
		size_t value = (at + sizeof(*note) + note->n_namesz + mask) & ~mask;

		if (value + note->n_descsz > segment->p_filesz)
			return;
		if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(note + 1, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) &&
		    note->n_descsz >= sizeof(object->build_id)) {
			object->build_id_bytes = sizeof(object->build_id);
			memcpy(object->build_id, notes + value, sizeof(object->build_id));
			return;
		}
		at = (value + note->n_descsz + mask) & ~mask;
	}
}

/*
 * Name a path, made absolute. If the working directory has changed since the file was loaded, the
 * path is wrong, which the reader notices from the build id or inode.
 */
static uint32_t name_path(const char *path)
{
	char absolute[KONTEND_MAX_NAME_BYTES + 1];
	size_t length = strlen(path);
	long used;

	if (path[0] == '/')
		return kontend_name_n(path, length);
	used = syscall(SYS_getcwd, absolute, sizeof(absolute));
	if (used <= 0 || used + length >= sizeof(absolute))
		return 0;
	absolute[used - 1] = '/';
	memcpy(absolute + used, path, length + 1);
	return kontend_name_n(absolute, used + length);
}

static uint32_t name_program(void)
{
	static uint32_t known;
	uint32_t name = load_acquire(known);
	char path[KONTEND_MAX_NAME_BYTES];
	ssize_t length;

	if (name)
		return name;
	length = readlink(OWN_PROGRAM, path, sizeof(path));
	name = length > 0 ? kontend_name_n(path, length) :
			    name_path((const char *)getauxval(AT_EXECFN) ?: "");
	/* Pairs with the acquire above, so that other threads see the name complete. */
	store_release(known, name);
	return name;
}

bool kontend_find_object(uint64_t address, struct app_object *object)
{
	struct search search = { .address = address, .object = object };
	struct stat status;

	*object = (struct app_object){ 0 };
	/* The vDSO has a name but no path. */
	if (!find_in_loader(&search) || (search.name[0] && !strchr(search.name, '/')))
		return false;
	for (size_t i = 0; i < search.nr_segments && !object->build_id_bytes; i++) {
		if (search.segments[i].p_type == PT_NOTE)
			read_build_id(object, &search.segments[i]);
	}
	if (!object->build_id_bytes && !stat(search.name[0] ? search.name : OWN_PROGRAM, &status))
		object->inode = status.st_ino;
	object->path = search.name[0] ? name_path(search.name) : name_program();
	return true;
}
