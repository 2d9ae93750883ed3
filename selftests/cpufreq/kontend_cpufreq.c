// SPDX-License-Identifier: GPL-2.0-only
/* A cpufreq driver for guests, which have none. Its frequency is a module parameter. */
#include <linux/cpufreq.h>
#include <linux/module.h>

#define MIN_KHZ 400000
#define MAX_KHZ 4800000

static unsigned int khz = 1000000;
module_param(khz, uint, 0644);
MODULE_PARM_DESC(khz, "CPU 0's frequency; each further CPU is 1 kHz faster");

static bool reads = true;
module_param(reads, bool, 0444);
MODULE_PARM_DESC(
	reads,
	"Report the frequency; if not, leave the minimum in its place, as intel_pstate does");

static unsigned int get_frequency(unsigned int cpu)
{
	return READ_ONCE(khz) + cpu;
}

static int init_policy(struct cpufreq_policy *policy)
{
	policy->min = MIN_KHZ;
	policy->max = MAX_KHZ;
	policy->cpuinfo.min_freq = MIN_KHZ;
	policy->cpuinfo.max_freq = MAX_KHZ;
	policy->policy = CPUFREQ_POLICY_PERFORMANCE;
	return 0;
}

static int verify_policy(struct cpufreq_policy_data *policy)
{
	cpufreq_verify_within_cpu_limits(policy);
	return 0;
}

static int set_policy(struct cpufreq_policy *policy)
{
	if (!reads)
		policy->cur = policy->min;
	return 0;
}

static struct cpufreq_driver pretend_cpufreq = {
	.name = "kontend",
	.flags = CPUFREQ_CONST_LOOPS,
	.init = init_policy,
	.verify = verify_policy,
	.setpolicy = set_policy,
};

static int __init register_driver(struct cpufreq_driver *driver)
{
	driver->get = reads ? get_frequency : NULL;
	return cpufreq_register_driver(driver);
}

module_driver(pretend_cpufreq, register_driver, cpufreq_unregister_driver);

MODULE_DESCRIPTION("A pretend cpufreq driver for kontend's tests");
MODULE_LICENSE("GPL");
