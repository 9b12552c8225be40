// SPDX-License-Identifier: GPL-2.0
/* Whatever `import keepalived` prints, `apply` must take. */
#include "lib/fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	return fuzz_importer(import_keepalived, data, size);
}
