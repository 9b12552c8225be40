// SPDX-License-Identifier: GPL-2.0
/* Encodes a health check as a list of NUL-terminated keywords and values. */
#include <stdio.h>

#include "lib/schema/check_codec.h"
#include "lib/schema/tables.h"

int check_encode(const struct check *check, char data[RINGLB_MAX_CHECK_LEN])
{
	char value[VALUE_SIZE];
	int len = 0;
	u64 used;

	if (check->type == CHECK_NONE)
		return 0;
	used = check_get_used_keywords(check);
	for_each_keyword(keyword, &check_keywords) {
		if (!(used & keyword_get_bit(&check_keywords, keyword)))
			continue;
		len += 1 + snprintf(data + len, RINGLB_MAX_CHECK_LEN - len,
				    "%s%c%s", keyword->name, '\0',
				    keyword_format(keyword, check, value));
		if (len > RINGLB_MAX_CHECK_LEN)
			return -1;
	}
	return len;
}

/* Keeps only the first @name. An empty @name means malformed data. */
static void record_unknown_keyword(struct check *check, const char *name)
{
	if (*check->unknown)
		return;
	snprintf(check->unknown, sizeof(check->unknown), "%s",
		 *name ? name : "encoding");
	text_sanitize(check->unknown);
}

void check_decode(struct check *check, const void *data, size_t len)
{
	const char *name = data, *end = name + len;
	struct error err;

	check_init(check);
	if (!len)
		return;
	check->type = CHECK_UNKNOWN;
	while (name < end && !end[-1]) {
		const char *value = name + strlen(name) + 1;

		if (value == end)
			break;
		if (keyword_set(&check_keywords, check, name, value, nullptr,
				&err))
			record_unknown_keyword(check, name);
		name = value + strlen(value) + 1;
	}
	if (name != end || check->type == CHECK_UNKNOWN)
		record_unknown_keyword(check, "");
}
