// SPDX-License-Identifier: GPL-2.0-or-later
/* The records' layouts are those of perf_event_open(2). */
#include <asm/perf_regs.h>
#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "alloc.h"
#include "duration.h"
#include "file.h"
#include "profile.h"
#include "timestamp.h"

#define TRACEFS "/sys/kernel/tracing"
#define NEEDS_ROOT "a profile shows what any process has on its stack, so it needs root; use sudo"

/* The most that fits in a record.  The kernel copies only as much as a stack has. */
#define STACK_BYTES 65528
#define MAX_RAW_BYTES 256
#define MAX_RING_BYTES (4 << 20)
/* The rings of all CPUs together, unless each would then have under a quarter of the most. */
#define ALL_RINGS_BYTES (64 << 20)

#if defined(__x86_64__)
#define REGISTER_IP PERF_REG_X86_IP
#define REGISTER_SP PERF_REG_X86_SP
static const unsigned char register_of_dwarf[] = {
	PERF_REG_X86_AX,  PERF_REG_X86_DX,  PERF_REG_X86_CX,  PERF_REG_X86_BX,	PERF_REG_X86_SI,
	PERF_REG_X86_DI,  PERF_REG_X86_BP,  PERF_REG_X86_SP,  PERF_REG_X86_R8,	PERF_REG_X86_R9,
	PERF_REG_X86_R10, PERF_REG_X86_R11, PERF_REG_X86_R12, PERF_REG_X86_R13, PERF_REG_X86_R14,
	PERF_REG_X86_R15, PERF_REG_X86_IP,
};
#define NR_DWARF_REGISTERS ARRAY_SIZE(register_of_dwarf)
#define REGISTER_OF_DWARF(number) register_of_dwarf[number]
#elif defined(__aarch64__)
#define REGISTER_IP PERF_REG_ARM64_PC
#define REGISTER_SP PERF_REG_ARM64_SP
#define NR_DWARF_REGISTERS (PERF_REG_ARM64_SP + 1)
#define REGISTER_OF_DWARF(number) (number)
#else
#define REGISTER_IP 0
#define REGISTER_SP 0
#define NR_DWARF_REGISTERS 0
#define REGISTER_OF_DWARF(number) (number)
#endif

#define FIELD(name)                                                                            \
	{                                                                                      \
#name, offsetof(struct traced_work, name), sizeof((struct traced_work){}.name) \
	}

static const struct field {
	const char *name;
	size_t offset, bytes;
} fields[] = {
	FIELD(tag), FIELD(defer), FIELD(uid), FIELD(cgroup), FIELD(period_ns), FIELD(command)
};

struct ring {
	int sample_fd, defer_fd;
	struct perf_event_mmap_page *page;
	const char *data;
	size_t bytes;	/* a power of two */
	uint64_t until; /* how far it is being read */
};

struct events {
	struct ring *rings;
	size_t nr_rings;
	struct pollfd *polled;
	uint64_t sample_id;
	size_t field_offsets[ARRAY_SIZE(fields)]; /* in both tracepoints' raw data */
};

/* A place in a ring. */
struct cursor {
	const struct ring *ring;
	uint64_t at;
};

struct record {
	struct perf_event_header header;
	struct cursor body;
	uint64_t time_ns;
};

/* The caller frees it. */
static char *read_format(const char *event)
{
	char *path = xasprintf(TRACEFS "/events/wattr/%s/format", event);
	char *format = file_read(path, 1 << 16, NULL);

	if (!format && errno == EACCES)
		die(NEEDS_ROOT);
	if (!format && errno != ENOENT)
		die("%s: %m", path);
	if (!format && access(TRACEFS "/events", F_OK))
		die("tracefs is not mounted here; on the host, run 'sudo mount -t tracefs nodev " TRACEFS
		    "'");
	if (!format)
		die(MODULE_TOO_OLD);
	free(path);
	return format;
}

/* The first number after @word, which comes after @start. */
static uint64_t number_after(const char *format, const char *start, const char *word)
{
	const char *at = strstr(format, start);

	at = at ? strstr(at, word) : NULL;
	if (!at)
		die("the module's tracepoint lacks '%s'; reload the module, or upgrade wattrctl",
		    start);
	return strtoull(at + strlen(word), NULL, 10);
}

/* Returns the tracepoint's id.  Its fields follow a header whose size differs between kernels. */
static uint64_t find_tracepoint(struct events *events, const char *event)
{
	char *format = read_format(event);
	uint64_t id = number_after(format, "ID: ", "ID: ");

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		char *start = xasprintf(" %s", fields[i].name);

		events->field_offsets[i] = number_after(strchrnul(format, '\n'), start, "offset:");
		if (events->field_offsets[i] + fields[i].bytes > MAX_RAW_BYTES)
			die("the module's tracepoint is too large; upgrade wattrctl");
		free(start);
	}
	free(format);
	return id;
}

static uint64_t register_mask(void)
{
	uint64_t mask = 1ULL << REGISTER_IP;

	for (size_t i = 0; i != NR_DWARF_REGISTERS; i++)
		mask |= 1ULL << REGISTER_OF_DWARF(i);
	return mask;
}

/* Returns -1 if the CPU is offline. */
static int open_event(struct perf_event_attr *attributes, int cpu)
{
	int fd = (int)syscall(SYS_perf_event_open, attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd >= 0 || errno == ENODEV)
		return fd;
	if ((errno == EACCES || errno == EPERM) && geteuid())
		die(NEEDS_ROOT);
	if (errno == EACCES || errno == EPERM)
		die("the kernel refuses to sample: %m; that needs CAP_PERFMON or CAP_SYS_ADMIN, so run it on the host and not in a container");
	if (errno == ENOSYS)
		die("this kernel cannot sample; it needs CONFIG_PERF_EVENTS");
	die("cannot sample CPU %d: %m", cpu);
}

static void map_ring(struct ring *ring, size_t bytes)
{
	size_t page_bytes = getpagesize();

	ring->page = mmap(NULL, page_bytes + bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
			  ring->sample_fd, 0);
	if (ring->page == MAP_FAILED)
		die("cannot get %zu KiB for a CPU's samples: %m; raise 'ulimit -l', or use sudo",
		    bytes >> 10);
	ring->data = (char *)ring->page + page_bytes;
	ring->bytes = bytes;
	if (ioctl(ring->defer_fd, PERF_EVENT_IOC_SET_OUTPUT, ring->sample_fd))
		die("cannot join two events: %m");
}

static size_t choose_ring_bytes(long cpus)
{
	size_t bytes = MAX_RING_BYTES;

	while (bytes > MAX_RING_BYTES / 4 && bytes * cpus > ALL_RINGS_BYTES)
		bytes /= 2;
	return bytes;
}

struct events *events_open(unsigned int stride)
{
	struct events *events = xcalloc(1, sizeof(*events));
	size_t ring_bytes = choose_ring_bytes(sysconf(_SC_NPROCESSORS_ONLN));
	struct perf_event_attr defer = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(defer),
		.config = find_tracepoint(events, "defer_end"),
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
			       PERF_SAMPLE_RAW,
		.exclude_callchain_kernel = true,
		.exclude_callchain_user = true,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.watermark = true,
		.wakeup_watermark = ring_bytes / 4,
	};
	struct perf_event_attr sample = defer;

	events->sample_id = find_tracepoint(events, "sample");
	sample.config = events->sample_id;
	sample.sample_period = stride;
	sample.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	sample.sample_regs_user = register_mask();
	sample.sample_stack_user = STACK_BYTES;
	sample.exclude_callchain_kernel = false;
	sample.disabled = true;
	sample.mmap = sample.mmap2 = sample.comm = sample.comm_exec = sample.task = true;

	for (int cpu = 0, cpus = (int)sysconf(_SC_NPROCESSORS_CONF); cpu < cpus; cpu++) {
		struct ring ring = { open_event(&sample, cpu), open_event(&defer, cpu) };

		if (ring.sample_fd < 0 || ring.defer_fd < 0)
			continue;
		map_ring(&ring, ring_bytes);
		*XAPPEND(events->rings, events->nr_rings) = ring;
	}
	events->polled = xcalloc(events->nr_rings, sizeof(*events->polled));
	for (size_t i = 0; i < events->nr_rings; i++)
		events->polled[i] = (struct pollfd){ events->rings[i].sample_fd, POLLIN };
	return events;
}

static void switch_samples(struct events *events, unsigned long request)
{
	for (size_t i = 0; i < events->nr_rings; i++)
		if (ioctl(events->rings[i].sample_fd, request, 0))
			die("cannot start or stop sampling: %m");
}

void events_start(struct events *events)
{
	switch_samples(events, PERF_EVENT_IOC_ENABLE);
}

void events_stop(struct events *events)
{
	switch_samples(events, PERF_EVENT_IOC_DISABLE);
}

void events_wait(struct events *events, int64_t ns)
{
	struct timespec timeout = { ns / NS_PER_SECOND, ns % NS_PER_SECOND };

	if (ppoll(events->polled, events->nr_rings, &timeout, NULL) < 0 && errno != EINTR)
		die("cannot wait for samples: %m");
}

/* Passes over some bytes, and says where they are. */
static void take_pieces(struct cursor *cursor, size_t bytes, struct iovec pieces[2])
{
	const struct ring *ring = cursor->ring;
	size_t offset = cursor->at & (ring->bytes - 1), first = MIN(bytes, ring->bytes - offset);

	pieces[0] = (struct iovec){ (char *)ring->data + offset, first };
	pieces[1] = (struct iovec){ (char *)ring->data, bytes - first };
	cursor->at += bytes;
}

/* Passes over @bytes, of which it copies as many as there is room for. */
static void take_some(struct cursor *cursor, size_t bytes, void *to, size_t room)
{
	struct iovec pieces[2];

	take_pieces(cursor, MIN(bytes, room), pieces);
	memcpy(mempcpy(to, pieces[0].iov_base, pieces[0].iov_len), pieces[1].iov_base,
	       pieces[1].iov_len);
	cursor->at += bytes - MIN(bytes, room);
}

#define TAKE(cursor, type)                                              \
	({                                                              \
		type value_;                                            \
		take_some(cursor, sizeof(type), &value_, sizeof(type)); \
		value_;                                                 \
	})

static void take_kernel_frames(struct cursor *cursor, struct sample *sample)
{
	sample->nr_kernel_frames = 0;
	for (uint64_t left = TAKE(cursor, uint64_t); left; left--) {
		uint64_t address = TAKE(cursor, uint64_t);

		if (address < PERF_CONTEXT_MAX && sample->nr_kernel_frames < MAX_KERNEL_FRAMES)
			sample->kernel_frames[sample->nr_kernel_frames++] = address;
	}
}

/* Returns the id of the tracepoint. */
static uint16_t take_fields(const struct events *events, struct cursor *cursor,
			    struct traced_work *work)
{
	uint32_t bytes = TAKE(cursor, uint32_t);
	char raw[MAX_RAW_BYTES] = {};
	uint16_t id;

	take_some(cursor, bytes, raw, sizeof(raw));
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		memcpy((char *)work + fields[i].offset, raw + events->field_offsets[i],
		       fields[i].bytes);
	work->command[COMMAND_BYTES - 1] = '\0';
	memcpy(&id, raw, sizeof(id));
	return id;
}

static void take_registers(struct cursor *cursor, struct registers *registers)
{
	uint64_t abi = TAKE(cursor, uint64_t), values[64] = {};

	*registers = (struct registers){};
	for (uint64_t left = abi ? register_mask() : 0; left; left &= left - 1)
		values[__builtin_ctzll(left)] = TAKE(cursor, uint64_t);
	if (abi != PERF_SAMPLE_REGS_ABI_64)
		return;
	for (; registers->count != NR_DWARF_REGISTERS; registers->count++)
		registers->dwarf[registers->count] = values[REGISTER_OF_DWARF(registers->count)];
	registers->ip = values[REGISTER_IP];
	registers->sp = values[REGISTER_SP];
}

/* The number of bytes that the kernel could copy comes after the room for them. */
static void take_stack(struct cursor *cursor, struct iovec stack[2])
{
	uint64_t room = TAKE(cursor, uint64_t);
	struct cursor after = { cursor->ring, cursor->at + room };
	uint64_t bytes = room ? TAKE(&after, uint64_t) : 0;

	take_pieces(cursor, MIN(bytes, room), stack);
}

static void handle_sample(const struct events *events, struct cursor *cursor,
			  const struct event_handler *handler)
{
	struct sample sample;

	sample.pid = TAKE(cursor, pid_t);
	sample.tid = TAKE(cursor, pid_t);
	cursor->at += sizeof(uint64_t); /* the time */
	take_kernel_frames(cursor, &sample);
	if (take_fields(events, cursor, &sample.work) != events->sample_id) {
		handler->defer_end(handler->context, &sample.work);
		return;
	}
	take_registers(cursor, &sample.registers);
	take_stack(cursor, sample.stack);
	handler->sample(handler->context, &sample);
}

static void handle_mapping(struct record *record, struct maps *maps)
{
	struct {
		pid_t pid, tid;
		uint64_t start, bytes, offset;
		uint32_t major, minor;
		uint64_t inode, generation;
		uint32_t protection, flags;
		char path[PATH_MAX + 1];
	} event = {};

	take_some(&record->body, record->header.size - sizeof(record->header), &event,
		  offsetof(typeof(event), path) + PATH_MAX);
	maps_add(maps, event.pid,
		 &(struct mapped_file){ event.start, event.start + event.bytes, event.offset,
					event.inode, event.major, event.minor, event.path });
}

/* Returns how many events were lost, if the record says so. */
static uint64_t handle_record(const struct events *events, struct record *record,
			      const struct event_handler *handler)
{
	pid_t pid, parent;

	switch (record->header.type) {
	case PERF_RECORD_SAMPLE:
		handle_sample(events, &record->body, handler);
		break;
	case PERF_RECORD_MMAP2:
		handle_mapping(record, handler->maps);
		break;
	case PERF_RECORD_COMM:
		if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
			maps_exec(handler->maps, TAKE(&record->body, pid_t));
		break;
	case PERF_RECORD_FORK:
		pid = TAKE(&record->body, pid_t);
		parent = TAKE(&record->body, pid_t);
		if (pid != parent)
			maps_fork(handler->maps, parent, pid);
		break;
	case PERF_RECORD_LOST:
		maps_forget_processes(handler->maps);
		record->body.at += sizeof(uint64_t); /* the event's id */
		return TAKE(&record->body, uint64_t);
	default:
		break;
	}
	return 0;
}

/* Lists a ring's records up to a time. */
static void list_records(struct ring *ring, uint64_t until_ns, struct record **records,
			 size_t *count)
{
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);

	for (ring->until = ring->page->data_tail; ring->until != head;) {
		struct record record = { .body = { ring, ring->until } };
		struct cursor time = record.body;

		record.header = TAKE(&record.body, struct perf_event_header);
		/* It follows a sample's pid and tid, and ends any other record. */
		if (record.header.type == PERF_RECORD_SAMPLE)
			time.at = record.body.at + 2 * sizeof(pid_t);
		else
			time.at += record.header.size - sizeof(uint64_t);
		record.time_ns = TAKE(&time, uint64_t);
		if (record.time_ns > until_ns)
			break;
		*XAPPEND(*records, *count) = record;
		ring->until += record.header.size;
	}
}

static int compare_records(const void *left, const void *right)
{
	const struct record *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a->body.at > b->body.at) - (a->body.at < b->body.at);
}

uint64_t events_read(struct events *events, const struct event_handler *handler)
{
	/* A later record could depend on one that is yet to come in a ring that was passed. */
	uint64_t until_ns = timestamp_now(CLOCK_MONOTONIC), lost = 0;
	struct record *records = NULL;
	size_t count = 0;

	for (size_t i = 0; i < events->nr_rings; i++)
		list_records(&events->rings[i], until_ns, &records, &count);
	if (count)
		qsort(records, count, sizeof(*records), compare_records);
	for (size_t i = 0; i < count; i++)
		lost += handle_record(events, &records[i], handler);
	for (size_t i = 0; i < events->nr_rings; i++)
		__atomic_store_n(&events->rings[i].page->data_tail, events->rings[i].until,
				 __ATOMIC_RELEASE);
	free(records);
	return lost;
}

void events_close(struct events *events)
{
	for (size_t i = 0; i < events->nr_rings; i++) {
		struct ring *ring = &events->rings[i];

		munmap(ring->page, getpagesize() + ring->bytes);
		close(ring->defer_fd);
		close(ring->sample_fd);
	}
	free(events->polled);
	free(events->rings);
	free(events);
}
