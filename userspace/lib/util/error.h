/* SPDX-License-Identifier: GPL-2.0 */
/* Errors as values. The library never prints and never exits. */
#ifndef _RINGLB_LIB_UTIL_ERROR_H
#define _RINGLB_LIB_UTIL_ERROR_H

#include <ringlb/env.h>

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif
#ifndef __printf
#define __printf(fmt, args) __attribute__((format(printf, fmt, args)))
#endif

/* The exit statuses of ringlb(8). */
enum status {
	STATUS_DONE,
	STATUS_INPUT, /* invalid arguments or file contents */
	STATUS_FAILED,
	STATUS_TIMEOUT,
};

/*
 * A function with a struct error parameter returns 0 on success. On failure it
 * fills in the structure and returns -1.
 */
struct error {
	enum status status;
	int code; /* a positive errno, or 0 */
	u32 line; /* 1-based line of the input file, or 0 */
	u32 request; /* 1-based index in the batch or transaction, or 0 */
	char message[512]; /* one line, passed through text_sanitize() */
};

/* A nonzero @code appends ": " and strerror(@code) to the message. */
__printf(4, 5) void error_set(struct error *err, enum status status, int code,
			      const char *fmt, ...);
/* Prepends "PREFIX: " to @err->message. The other fields are unchanged. */
__printf(2, 3) void error_add_prefix(struct error *err, const char *fmt, ...);

/* Each of these macros evaluates to -1, for use in a return statement. */
#define error_set_input(err, ...) \
	(error_set(err, STATUS_INPUT, 0, __VA_ARGS__), -1)
#define error_set_failed(err, ...) \
	(error_set(err, STATUS_FAILED, 0, __VA_ARGS__), -1)
#define error_set_errno(err, code, ...) \
	(error_set(err, STATUS_FAILED, code, __VA_ARGS__), -1)
#define error_set_no_memory(err) error_set_failed(err, "out of memory")
#define error_prefix(err, ...) (error_add_prefix(err, __VA_ARGS__), -1)

/* Replaces the C0 and C1 control characters and DEL in @text with '?'. */
void text_sanitize(char *text);

#endif /* _RINGLB_LIB_UTIL_ERROR_H */
