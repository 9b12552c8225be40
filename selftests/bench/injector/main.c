// SPDX-License-Identifier: GPL-2.0
/*
 * Measures the time that packets take through a gateway, from receive to
 * transmit. This file implements the interface, /proc/injector.
 *
 * Each open file is one fixture. Each write() is one command:
 *
 *   attach NETNS_FD 4|6 tcp|udp MODE NR_SERVICES NR_BACKENDS MAX_FLOWS
 *	Add the virtual NICs "wan" and "lan" to the namespace. Must come first.
 *   baseline [input|table]
 *	Register a hook that only transmits: see enum baseline_type.
 *   noop
 *	Register hooks that accept every packet.
 *   poll | one-interface | same-ttl | unmodified
 *	Set an option: see enum option.
 *   TRAFFIC COUNT [NR_CPUS [profile]]
 *	Send COUNT packets or connections on each CPU. Fails if a packet is lost
 *	or forwarded incorrectly. read() then returns the mean and the median
 *	picoseconds per packet or connection, the total nanoseconds, and the
 *	number of timed packets for each enum tx_path.
 */
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/sort.h>

#include "baseline.h"
#include "nic.h"
#include "profile.h"
#include "traffic.h"

static const char *const mode_names[] = {
	[MODE_NAT] = "nat",	  [MODE_FULL_NAT] = "full-nat",
	[MODE_DIRECT] = "direct", [MODE_IPIP] = "ipip",
	[MODE_GUE] = "gue",
};

static const char *const option_names[] = {
	[OPTION_POLL] = "poll",
	[OPTION_ONE_INTERFACE] = "one-interface",
	[OPTION_SAME_TTL] = "same-ttl",
	[OPTION_UNMODIFIED] = "unmodified",
};

static const struct traffic_type {
	const char *name;
	int (*run_batch)(struct job *job, u32 count);
	bool supports_multiple_cpus;
} traffic_types[] = {
	{ "new", traffic_send_new },
	{ "established", traffic_send_established, true },
	{ "reply", traffic_send_reply, true },
	{ "short", traffic_send_short },
	{ "flood", traffic_send_flood },
	{ "transit", traffic_send_transit },
	{ "input", traffic_send_input },
	{ "output", traffic_send_output },
};

static DEFINE_MUTEX(command_lock);

static int fixture_attach(struct fixture *fixture, const char *line)
{
	char protocol[4], mode_name[9];
	int fd, family, mode;
	struct net *net;

	if (sscanf(line, "attach %d %d %3s %8s %u %u %u", &fd, &family,
		   protocol, mode_name, &fixture->nr_services,
		   &fixture->nr_backends, &fixture->max_flows) != 7)
		return -EINVAL;
	mode = match_string(mode_names, ARRAY_SIZE(mode_names), mode_name);
	if (mode < 0 || !fixture->nr_services)
		return -EINVAL;
	net = get_net_ns_by_fd(fd);
	if (IS_ERR(net))
		return PTR_ERR(net);

	fixture->net = net;
	fixture->mode = mode;
	fixture->ipv6 = family == 6;
	fixture->protocol = strcmp(protocol, "udp") ? IPPROTO_TCP : IPPROTO_UDP;
	fixture->flows = kvcalloc(fixture->max_flows, sizeof(*fixture->flows),
				  GFP_KERNEL);
	return fixture->flows ? nic_attach(fixture) : -ENOMEM;
}

static void run_job(struct work_struct *work)
{
	struct job *job = container_of(work, struct job, work);

	for (u32 done = 0; done < job->total_count && !job->err;
	     done += BATCH_SIZE) {
		u32 count = min(job->total_count - done, BATCH_SIZE);
		u64 previous_ns = job->elapsed_ns;

		job->err = job->run_batch(job, count);
		job->samples[done / BATCH_SIZE] =
			min((job->elapsed_ns - previous_ns) * 1000 / count,
			    U32_MAX);
		cond_resched();
	}
}

static int compare_samples(const void *a, const void *b)
{
	return (*(u32 *)a > *(u32 *)b) - (*(u32 *)a < *(u32 *)b);
}

static int run_traffic(struct fixture *fixture,
		       const struct traffic_type *traffic, u32 count,
		       u32 nr_cpus)
{
	u32 nr_batches = DIV_ROUND_UP(count, BATCH_SIZE);
	struct job *jobs __free(kvfree) = NULL;
	u32 *samples __free(kvfree) = NULL;
	u64 elapsed_ns = 0, wall_ns;
	int err = 0;

	jobs = kvcalloc(nr_cpus, sizeof(*jobs), GFP_KERNEL);
	samples = kvcalloc(nr_batches, nr_cpus * sizeof(*samples), GFP_KERNEL);
	if (!samples || !jobs)
		return -ENOMEM;

	wall_ns = ktime_get_ns();
	for (u32 cpu = 0; cpu < nr_cpus; cpu++) {
		struct job *job = &jobs[cpu];

		job->fixture = fixture;
		job->run_batch = traffic->run_batch;
		job->total_count = count;
		job->cpu = cpu;
		job->nr_cpus = nr_cpus;
		job->cursor = get_random_u32() >> 1;
		job->samples = samples + cpu * nr_batches;
		INIT_WORK(&job->work, run_job);
		queue_work_on(cpu, system_long_wq, &job->work);
	}
	for (u32 cpu = 0; cpu < nr_cpus; cpu++) {
		flush_work(&jobs[cpu].work);
		elapsed_ns += jobs[cpu].elapsed_ns;
		err = err ?: jobs[cpu].err;
	}
	wall_ns = ktime_get_ns() - wall_ns;

	sort(samples, nr_batches * nr_cpus, sizeof(*samples), compare_samples,
	     NULL);
	snprintf(fixture->result, sizeof(fixture->result),
		 "%llu %u %llu %u %u %u\n", elapsed_ns * 1000 / count / nr_cpus,
		 samples[nr_batches * nr_cpus / 2], wall_ns,
		 jobs->path_counts[TX_PATH_STACK],
		 jobs->path_counts[TX_PATH_XDP_TX],
		 jobs->path_counts[TX_PATH_REDIRECT]);
	return err;
}

static int run_command(struct fixture *fixture, const char *line)
{
	char name[16], profile[8] = "";
	u32 count, nr_cpus = 1;
	int option, err;

	if (!fixture->net)
		return fixture_attach(fixture, line);
	if (!fixture->socket)
		return -ENODEV;
	if (sysfs_streq(line, "baseline"))
		return baseline_register_hook(fixture, BASELINE_PRE_ROUTING);
	if (sysfs_streq(line, "baseline input"))
		return baseline_register_hook(fixture, BASELINE_LOCAL_IN);
	if (sysfs_streq(line, "baseline table"))
		return baseline_register_hook(fixture, BASELINE_TABLE);
	if (sysfs_streq(line, "noop"))
		return baseline_register_noop_hooks(fixture);
	option = sysfs_match_string(option_names, line);
	if (option >= 0) {
		fixture->options |= BIT(option);
		return 0;
	}
	if (sscanf(line, "%15s %u %u %7s", name, &count, &nr_cpus, profile) <
		    2 ||
	    !count || !nr_cpus || nr_cpus > num_online_cpus())
		return -EINVAL;
	if (nr_cpus > 1 && has_option(fixture, OPTION_POLL))
		return -EOPNOTSUPP;

	for (u32 i = 0; i < ARRAY_SIZE(traffic_types); i++) {
		if (strcmp(name, traffic_types[i].name) ||
		    (nr_cpus > 1 && !traffic_types[i].supports_multiple_cpus))
			continue;
		if (*profile)
			profile_start();
		err = run_traffic(fixture, &traffic_types[i], count, nr_cpus);
		if (*profile)
			profile_stop();
		return err;
	}
	return -EINVAL;
}

static ssize_t fixture_write(struct file *file, const char __user *buf,
			     size_t len, loff_t *pos)
{
	char *line __free(kfree) = memdup_user_nul(buf, len);

	if (IS_ERR(line))
		return PTR_ERR(line);
	guard(mutex)(&command_lock);
	*pos = 0;
	return run_command(file->private_data, line) ?: len;
}

static ssize_t fixture_read(struct file *file, char __user *buf, size_t len,
			    loff_t *pos)
{
	struct fixture *fixture = file->private_data;

	return simple_read_from_buffer(buf, len, pos, fixture->result,
				       strlen(fixture->result));
}

static int fixture_open(struct inode *inode, struct file *file)
{
	file->private_data = kzalloc(sizeof(struct fixture), GFP_KERNEL);
	return file->private_data ? 0 : -ENOMEM;
}

static int fixture_release(struct inode *inode, struct file *file)
{
	struct fixture *fixture = file->private_data;

	if (fixture->net) {
		baseline_unregister_hooks(fixture);
		nic_detach(fixture);
		put_net(fixture->net);
	}
	kvfree(fixture->flows);
	kfree(fixture);
	return 0;
}

static const struct proc_ops fixture_ops = {
	.proc_open = fixture_open,
	.proc_read = fixture_read,
	.proc_write = fixture_write,
	.proc_lseek = default_llseek,
	.proc_release = fixture_release,
};

/* There is no module_exit(): the guest shuts down after the benchmark. */
static int __init injector_init(void)
{
	if (!proc_create("injector", 0600, NULL, &fixture_ops))
		return -ENOMEM;
	proc_create_single("injector_profile", 0400, NULL, profile_show);
	return 0;
}
module_init(injector_init);

MODULE_DESCRIPTION("Packet injector for ringlb's benchmark");
MODULE_LICENSE("GPL");
