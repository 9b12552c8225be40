/* SPDX-License-Identifier: GPL-2.0 */
/* Reads kernel settings from /proc and /sys. */
#ifndef _RINGLB_CLI_DOCTOR_SYSTEM_H
#define _RINGLB_CLI_DOCTOR_SYSTEM_H

/* Returned by value, like struct text, but longer. */
struct line {
	char s[512];
};

/* Omits the newline. Returns an empty line if @path cannot be read. */
struct line system_read_first_line(const char *path);

#endif /* _RINGLB_CLI_DOCTOR_SYSTEM_H */
