/* SPDX-License-Identifier: GPL-2.0 */
/* Writes Prometheus's text format. Each @name gets the prefix "ringlb_". */
#ifndef _RINGLBD_CORE_METRICS_WRITER_H
#define _RINGLBD_CORE_METRICS_WRITER_H

#include <event2/buffer.h>
#include <ringlb/env.h>

/* Starts a metric family: a counter if @name ends in "_total", else a gauge. */
void metrics_write_family(struct evbuffer *out, const char *name,
			  const char *help);
/*
 * Writes one sample. The variable arguments are pairs of a label's name and its
 * unescaped value, then nullptr.
 */
[[gnu::sentinel]] void metrics_write_sample(struct evbuffer *out,
					    const char *name, u64 value, ...);
/* Writes a family that has one sample and no labels. */
void metrics_write_scalar(struct evbuffer *out, const char *name,
			  const char *help, u64 value);

#endif /* _RINGLBD_CORE_METRICS_WRITER_H */
