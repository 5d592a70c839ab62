/* Before Linux 6.7 a link does not tell how many hits its kprobe missed, so the count is read where the kernel has it.
 */
#pragma once

#include "core/task.h"
#include "kprobes.h"

#define CONTAINER_OF(member, type, field) ((type *)((char *)(member)-bpf_core_field_offset(type, field)))

static __always_inline void *object_behind(__u64 descriptor)
{
	struct task_struct *task = current_task();
	const __u64 *files = (const __u64 *)BPF_CORE_READ(task, files, fdt, fd);
	struct file *file = (struct file *)kernel_word(files + descriptor);

	return BPF_CORE_READ(file, private_data);
}

static __always_inline __u64 kprobe_misses(struct bpf_perf_link *link)
{
	struct perf_event *event = BPF_CORE_READ(link, perf_file, private_data);
	struct trace_probe_event *owner = CONTAINER_OF(BPF_CORE_READ(event, tp_event), struct trace_probe_event, call);
	struct trace_kprobe *probe = CONTAINER_OF(BPF_CORE_READ(owner, probes.next), struct trace_kprobe, tp.list);

	return BPF_CORE_READ(probe, rp.nmissed) + BPF_CORE_READ(probe, rp.kp.nmissed);
}

static __always_inline __u64 kprobe_multi_misses(struct bpf_kprobe_multi_link *link)
{
	return bpf_core_field_exists(link->fp.nmissed) ? BPF_CORE_READ(link, fp.nmissed) : 0;
}
