/* SPDX-License-Identifier: GPL-2.0 */
/* A sampling profiler for the timed intervals. */
#ifndef _INJECTOR_PROFILE_H
#define _INJECTOR_PROFILE_H

#include <linux/seq_file.h>

void profile_start(void);
void profile_stop(void);
int profile_show(struct seq_file *file, void *unused);

#endif /* _INJECTOR_PROFILE_H */
