/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the x86 BPF JIT needs from arch/x86 and User-Mode Linux does not have.
 * UML has one CPU, writable code and no mitigations, so code is patched with
 * memcpy(). A fault in a BPF program is not fixed up.
 */
#ifndef _UML_JIT_SHIMS_H
#define _UML_JIT_SHIMS_H

#include <asm/cpufeature.h>
#include <asm/nops.h>
#include <uapi/asm/vsyscall.h>

#define x86_nops uml_nops
static const u8 uml_nops[][ASM_NOP_MAX] = {
	{},
	{ BYTES_NOP1 },
	{ BYTES_NOP2 },
	{ BYTES_NOP3 },
	{ BYTES_NOP4 },
	{ BYTES_NOP5 },
	{ BYTES_NOP6 },
	{ BYTES_NOP7 },
	{ BYTES_NOP8 },
	{ BYTES_NOP9 },
	{ BYTES_NOP10 },
	{ BYTES_NOP11 },
};

#define text_poke_set memset
#define text_poke_copy memcpy
#define text_poke_bp(address, code, len, ...) memcpy(address, code, len)

/* The JIT uses cpu_feature_enabled() only for mitigations. */
#undef cpu_feature_enabled
#define cpu_feature_enabled(...) false
#define cpu_wants_rethunk() false
#define cfi_mode CFI_OFF
#define x86_call_depth_emit_accounting(...) ({ 0; })
#define its_static_thunk(...) NULL
#define x86_return_thunk NULL
#define clear_bhb_loop NULL
#define __x86_indirect_thunk_array ((u8 *)NULL)
#define __x86_indirect_jump_thunk_array ((u8 *)NULL)

/* Only for ex_handler_bpf(), which UML never calls. */
struct x86_registers {
	unsigned long ax, bx, cx, dx, si, di, r8, r13, r14, r15, ip;
};

#define pt_regs x86_registers

bool ex_handler_bpf(const struct exception_table_entry *entry,
		    struct pt_regs *regs);

#endif /* _UML_JIT_SHIMS_H */
