#include "textflag.h"

// MARK stores the bits of 32 bytes. As signed bytes, both control characters and those beyond ASCII lie below a space.
#define MARK(from, to) \
	VMOVDQU   from(SI), Y3 \
	VPCMPEQB  Y3, Y0, Y4   \
	VPCMPEQB  Y3, Y1, Y5   \
	VPCMPGTB  Y3, Y2, Y3   \
	VPOR      Y4, Y5, Y4   \
	VPOR      Y4, Y3, Y3   \
	VPMOVMSKB Y3, AX       \
	MOVL      AX, to(DI)

#define SPREAD(character, narrow, wide) \
	MOVQ         $character, AX \
	VMOVQ        AX, narrow     \
	VPBROADCASTB narrow, wide

// func markVector(out, text []byte)
TEXT ·markVector(SB), NOSPLIT, $0-48
	MOVQ out_base+0(FP), DI
	MOVQ text_base+24(FP), SI
	MOVQ text_len+32(FP), CX
	SHRQ $6, CX
	JZ   done
	SPREAD(0x22, X0, Y0) // a quote
	SPREAD(0x5c, X1, Y1) // a backslash
	SPREAD(0x20, X2, Y2) // a space

loop:
	MARK(0, 0)
	MARK(32, 4)
	ADDQ $64, SI
	ADDQ $8, DI
	DECQ CX
	JNZ  loop
	VZEROUPPER

done:
	RET
