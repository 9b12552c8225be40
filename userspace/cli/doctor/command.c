// SPDX-License-Identifier: GPL-2.0
/* ringlb doctor: reads the module's state, and runs the checks. */
#include "cli/commands/commands.h"
#include "cli/common/output.h"
#include "cli/doctor/checks.h"
#include "cli/system/kernel_module.h"

/* In the order of their output. */
static doctor_check_fn *const service_checks[] = {
	doctor_check_health,   doctor_check_flow_table, doctor_check_routes,
	doctor_check_clients,  doctor_check_replies,	doctor_check_ipvs,
	doctor_check_firewall, doctor_check_drops,	doctor_check_xdp,
};

static int run_checks(struct doctor *doctor)
{
	struct cli *cli = doctor->cli;
	bool is_loaded;

	/* cli_connect() would make the kernel load the module. */
	if (kernel_module_get_presence("ringlb", &is_loaded, &cli->err))
		return -1;
	if (!is_loaded)
		return doctor_check_module(doctor);

	if (cli_connect(cli) ||
	    kernel_get_stats(cli->client, &doctor->stats, &cli->err) ||
	    kernel_get_config(cli->client, &doctor->config, &cli->err))
		return -1;
	if (!doctor->config.nr_services)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(service_checks); i++)
		if (service_checks[i](doctor))
			return -1;
	return 0;
}

int cmd_doctor(struct cli *cli, int, char **)
{
	struct doctor doctor = { .cli = cli };
	int ret;

	if (cli->json) {
		output_begin_object(nullptr);
		output_begin_list("findings");
	}
	ret = run_checks(&doctor);
	if (cli->json) {
		output_end();
		output_bool("complete", !ret);
		output_end();
	} else if (!ret && !doctor.problem_count && !doctor.warning_count) {
		printf("no problem found in %u service%s\n",
		       doctor.config.nr_services,
		       get_plural_suffix(doctor.config.nr_services));
	}
	config_free(&doctor.config);
	if (!ret && doctor.problem_count) {
		/* An error with no message only sets the exit status. */
		cli->err = (struct error){ .status = STATUS_FAILED };
		return -1;
	}
	return ret;
}
