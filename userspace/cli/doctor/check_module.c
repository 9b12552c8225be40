// SPDX-License-Identifier: GPL-2.0
/* Finds the reason that the module is not loaded. */
#include <glob.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/doctor/checks.h"
#include "cli/doctor/system.h"
#include "cli/system/kernel_module.h"

static bool is_signature_required(void)
{
	const struct line sig_enforce = system_read_first_line(
		"/sys/module/module/parameters/sig_enforce");
	const struct line lockdown =
		system_read_first_line("/sys/kernel/security/lockdown");

	return sig_enforce.s[0] == 'Y' ||
	       (lockdown.s[0] && !strstr(lockdown.s, "[none]"));
}

static bool is_loading_disabled(void)
{
	const struct line modules_disabled =
		system_read_first_line("/proc/sys/kernel/modules_disabled");

	return modules_disabled.s[0] == '1';
}

/* The first step of a rebuild for kernel @release, or an empty line. */
static struct line format_headers_step(const char *release)
{
	struct line step = {};
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/lib/modules/%s/build/Makefile", release);
	if (access(path, F_OK))
		snprintf(step.s, sizeof(step.s),
			 "install linux-headers-%s, then ", release);
	return step;
}

/* Returns the path in @files that is under the directory @release, or null. */
static const char *find_file_for_release(const glob_t *files,
					 const char *release)
{
	char directory[PATH_MAX];

	snprintf(directory, sizeof(directory), "/%s/", release);
	for (size_t i = 0; i < files->gl_pathc; i++)
		if (strstr(files->gl_pathv[i], directory))
			return files->gl_pathv[i];
	return nullptr;
}

/* The module index of kernel @release has no usable entry for ringlb. */
static void report_not_indexed(struct doctor *doctor, const char *release)
{
	const struct line headers_step = format_headers_step(release);
	const char *unlisted_path;
	glob_t files = {};

	glob("/lib/modules/*/{updates,updates/dkms,extra}/ringlb.ko*",
	     GLOB_BRACE, nullptr, &files);
	unlisted_path = find_file_for_release(&files, release);

	if (unlisted_path) {
		finding_print(doctor, SEVERITY_PROBLEM, "module-unlisted",
			      nullptr, "%s is not in modprobe's index",
			      unlisted_path);
		finding_print_fix(doctor, "run 'depmod' and 'modprobe ringlb'");
	} else if (files.gl_pathc) {
		finding_print(
			doctor, SEVERITY_PROBLEM, "module-stale", nullptr,
			"the module was not rebuilt for Linux %s: there is only %s",
			release, files.gl_pathv[files.gl_pathc - 1]);
		finding_print_fix(
			doctor,
			"%srun 'dkms autoinstall', or 'make install' in ringlb's source",
			headers_step.s);
	} else {
		finding_print(doctor, SEVERITY_PROBLEM, "module-missing",
			      nullptr,
			      "the module is not installed for Linux %s",
			      release);
		finding_print_fix(
			doctor,
			"%sinstall ringlb-dkms, or run 'make install' in ringlb's source",
			headers_step.s);
	}
	globfree(&files);
}

static void report_signature(struct doctor *doctor,
			     const struct kernel_module_file *file)
{
	if (file->signer[0]) {
		finding_print(
			doctor, SEVERITY_PROBLEM, "module-untrusted", nullptr,
			"the module is not loaded, and this kernel loads only signed modules, as under Secure Boot; %s is signed by '%s'",
			file->path, file->signer);
		finding_print_fix(
			doctor,
			"run 'modprobe ringlb'; if the key is rejected, enrol it ('mokutil --import /var/lib/dkms/mok.pub') and reboot");
	} else {
		finding_print(
			doctor, SEVERITY_PROBLEM, "module-unsigned", nullptr,
			"this kernel loads only signed modules, as under Secure Boot, and %s is unsigned",
			file->path);
		finding_print_fix(
			doctor,
			"install ringlb-dkms, which signs the module; enrol its key ('mokutil --import /var/lib/dkms/mok.pub') and reboot");
	}
}

int doctor_check_module(struct doctor *doctor)
{
	struct kernel_module_file file;
	struct utsname host;

	if (kernel_module_get_file("ringlb", &file, &doctor->cli->err))
		return -1;
	uname(&host);

	if (!file.release[0]) {
		report_not_indexed(doctor, host.release);
	} else if (strcmp(file.release, host.release) != 0) {
		finding_print(
			doctor, SEVERITY_PROBLEM, "module-stale", nullptr,
			"%s was built for Linux %s, and the running kernel is %s",
			file.path, file.release, host.release);
		finding_print_fix(
			doctor,
			"delete the file, then run 'dkms autoinstall', or 'make install' in ringlb's source");
	} else if (is_loading_disabled()) {
		finding_print(
			doctor, SEVERITY_PROBLEM, "modules-disabled", nullptr,
			"the module is not loaded, and kernel.modules_disabled is set");
		finding_print_fix(
			doctor,
			"add ringlb to /etc/modules-load.d/ringlb.conf, and reboot");
	} else if (is_signature_required()) {
		report_signature(doctor, &file);
	} else {
		finding_print(doctor, SEVERITY_PROBLEM, "module-unloaded",
			      nullptr,
			      "the module is installed, but not loaded");
		finding_print_fix(
			doctor,
			"run 'modprobe ringlb', or 'systemctl enable --now ringlb'");
	}
	return 0;
}
