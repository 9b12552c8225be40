// SPDX-License-Identifier: GPL-2.0
/* Prints the findings of `ringlb doctor`, as text or as JSON. */
#include "cli/doctor/finding.h"

#include <stdarg.h>

#include "cli/common/output.h"

static __printf(3, 0) void print_field(const struct doctor *doctor,
				       const char *json_key, const char *fmt,
				       va_list args)
{
	char text[2048];

	vsnprintf(text, sizeof(text), fmt, args);
	text_sanitize(text);
	if (doctor->cli->json)
		output_string(json_key, text);
	else
		puts(text);
}

void finding_print(struct doctor *doctor, enum severity severity,
		   const char *id, const struct service *service,
		   const char *fmt, ...)
{
	static const char *const severity_names[] = {
		[SEVERITY_NOTE] = "note",
		[SEVERITY_WARNING] = "warning",
		[SEVERITY_PROBLEM] = "problem",
	};
	const char *severity_name = severity_names[severity];
	va_list args;

	doctor->problem_count += severity == SEVERITY_PROBLEM;
	doctor->warning_count += severity == SEVERITY_WARNING;
	if (doctor->cli->json) {
		output_begin_object(nullptr);
		output_string("id", id);
		output_string("severity", severity_name);
		output_string("service", service ? service->name : nullptr);
	} else if (service) {
		printf("%s: %s: ", severity_name, service->name);
	} else {
		printf("%s: ", severity_name);
	}
	va_start(args, fmt);
	print_field(doctor, "message", fmt, args);
	va_end(args);
}

void finding_print_fix(struct doctor *doctor, const char *fmt, ...)
{
	va_list args;

	if (!doctor->cli->json)
		printf("    fix: ");
	va_start(args, fmt);
	print_field(doctor, "fix", fmt, args);
	va_end(args);
	if (doctor->cli->json)
		output_end();
}
