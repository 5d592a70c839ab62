/* The least that a stream can cost: the record that sdttrace sends for `--print arg0,str(arg1)`, made by hand. */
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "records.h"

/* Words of x86-64's struct pt_regs. */
#define SI 13
#define DI 14
#define TEXT_SIZE 64

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 32 << 20);
} events SEC(".maps");

SEC("uprobe")
int stream(const __u64 *registers)
{
	struct pk_event *event = bpf_ringbuf_reserve(&events, sizeof(*event) + 2 * sizeof(__u64) + TEXT_SIZE, 0);

	if (!event)
		return 0;
	__u64 ids = bpf_get_current_pid_tgid();

	*event = (struct pk_event){
		.time_ns = bpf_ktime_get_ns(), .pid = ids >> 32, .tid = ids, .cpu = bpf_get_smp_processor_id()
	};
	bpf_get_current_comm(event->comm, sizeof(event->comm));
	event->slots[0] = registers[DI];
	event->slots[1] = bpf_probe_read_user_str(&event->slots[2], TEXT_SIZE, (const void *)registers[SI]);
	bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
	return 0;
}

char licence[] SEC("license") = "Dual BSD/GPL";
