// SPDX-License-Identifier: GPL-2.0-only
/*
 * A mapping pins its file, which pins the recorder and the module. So there is nothing
 * to do when one is split, moved or unmapped.
 */
#include "device/mapping.h"

#include <linux/vmalloc.h>

#include "compat.h"

/* The offsets follow each ring's own memory: the header's page, the data, the consumer's page. */
void kontend_mapping_get_layout(const struct kontend_recorder *recorder,
				struct kontend_state *state)
{
	u64 data_bytes = recorder->config.ring_bytes;

	state->ring_map_bytes = data_bytes ? PAGE_SIZE + data_bytes : 0;
	state->consumer_offset = state->ring_map_bytes;
	state->ring_stride = data_bytes ? state->consumer_offset + PAGE_SIZE : 0;
}

static int insert_pages(struct vm_area_struct *vma, void *memory)
{
	unsigned long offset;
	int err;

	for (offset = 0; offset < vma->vm_end - vma->vm_start; offset += PAGE_SIZE) {
		err = vm_insert_page(vma, vma->vm_start + offset, vmalloc_to_page(memory + offset));
		if (err)
			return err;
		cond_resched();
	}
	return 0;
}

int kontend_mapping_mmap(struct kontend_recorder *recorder, struct vm_area_struct *vma,
			 bool may_consume)
{
	unsigned long forbidden = VM_MAYEXEC, cpu, offset;
	unsigned long bytes = vma->vm_end - vma->vm_start;
	struct kontend_state layout;
	struct kontend_ring *ring;

	kontend_mapping_get_layout(recorder, &layout);
	if (!layout.ring_stride)
		return -ENXIO;
	cpu = vma->vm_pgoff / (layout.ring_stride >> PAGE_SHIFT);
	offset = (vma->vm_pgoff % (layout.ring_stride >> PAGE_SHIFT)) << PAGE_SHIFT;
	if (cpu >= nr_cpu_ids || !cpu_possible(cpu))
		return -ENXIO;
	ring = &kontend_recorder_cpu(recorder, cpu)->ring;
	if (!ring->header)
		return -ENXIO;

	if (offset == 0 && bytes <= layout.ring_map_bytes)
		forbidden |= VM_MAYWRITE;
	else if (offset != layout.consumer_offset || bytes != PAGE_SIZE)
		return -EINVAL;
	else if (!may_consume)
		return -ENXIO;

	/* A shared mapping of a read-only descriptor loses VM_SHARED, but keeps VM_MAYSHARE. */
	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	if ((vma->vm_flags & VM_EXEC) || ((vma->vm_flags & VM_WRITE) && (forbidden & VM_MAYWRITE)))
		return -EPERM;

	/* Without the VM_MAY flags, mprotect() cannot grant what was just refused. */
	kontend_vm_flags_mod(vma, VM_DONTEXPAND | VM_DONTDUMP | VM_DONTCOPY, forbidden);
	return insert_pages(vma, (void *)ring->header + offset);
}

/* The device is readable once a ring has wakeup_bytes unread, or any after the recorder stopped. */
__poll_t kontend_mapping_poll(const struct kontend_recorder *recorder)
{
	unsigned int cpu;
	u32 watermark;

	watermark = READ_ONCE(recorder->enabled) ? recorder->config.wakeup_bytes : 1;
	for_each_possible_cpu(cpu) {
		const struct kontend_ring *ring = &kontend_recorder_cpu(recorder, cpu)->ring;

		if (ring->header && kontend_ring_unread(ring) >= watermark)
			return EPOLLIN | EPOLLRDNORM;
	}
	return 0;
}
