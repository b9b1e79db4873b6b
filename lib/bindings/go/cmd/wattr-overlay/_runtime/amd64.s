// SPDX-License-Identifier: MIT

TEXT runtime·wattrRawSyscall(SB),NOSPLIT,$0-56
	MOVQ	number+0(FP), AX
	MOVQ	a+8(FP), DI
	MOVQ	b+16(FP), SI
	MOVQ	c+24(FP), DX
	MOVQ	d+32(FP), R10
	MOVQ	e+40(FP), R8
	XORL	R9, R9
	SYSCALL
	MOVQ	AX, ret+48(FP)
	RET

TEXT runtime·wattrRawStamp(SB),NOSPLIT,$0-8
	RDTSC
	SHLQ	$32, DX
	ORQ	DX, AX
	MOVQ	AX, ret+0(FP)
	RET
