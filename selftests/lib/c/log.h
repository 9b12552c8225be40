/* SPDX-License-Identifier: GPL-2.0 */
/* KTAP diagnostic lines on standard error. */
#ifndef TEST_LOG_H
#define TEST_LOG_H

[[gnu::format(printf, 1, 2)]] void log_message(const char *format, ...);

/* Logs a message and evaluates to false, for the return value of a check. */
#define log_failure(...) (log_message(__VA_ARGS__), false)

#endif /* TEST_LOG_H */
