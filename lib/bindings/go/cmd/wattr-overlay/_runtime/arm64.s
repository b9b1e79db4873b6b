// SPDX-License-Identifier: MIT

TEXT runtime·wattrRawSyscall(SB),NOSPLIT|NOFRAME,$0-56
	MOVD	number+0(FP), R8
	MOVD	a+8(FP), R0
	MOVD	b+16(FP), R1
	MOVD	c+24(FP), R2
	MOVD	d+32(FP), R3
	MOVD	e+40(FP), R4
	MOVD	ZR, R5
	SVC
	MOVD	R0, ret+48(FP)
	RET

TEXT runtime·wattrRawStamp(SB),NOSPLIT|NOFRAME,$0-8
	MRS	CNTVCT_EL0, R0
	MOVD	R0, ret+0(FP)
	RET
