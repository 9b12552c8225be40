// SPDX-License-Identifier: GPL-2.0
/* Fuzzes "import ipvsadm", whose output must be valid input for "apply". */
#include "lib/fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	return fuzz_importer(import_ipvsadm, data, size);
}
