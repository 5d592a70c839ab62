/*
 * FUNCTIONS functions, f0000 and onwards, each with a marker of the same name. All are called once.
 * SYMBOLS more functions only fill the symbol table.
 */
#include <sys/sdt.h>

#include "../fixtures/cli/raw_marker.h"

#define TEXT(number) #number
#define NUMBER(macro) TEXT(macro)

#ifndef FUNCTIONS
#define FUNCTIONS 1
#endif
#ifndef SYMBOLS
#define SYMBOLS 0
#endif

/* Each starts as a compiled function does, and has a body of about fifty instructions to analyse. */
/* clang-format off */
__asm__(".macro traced name\n"
	".type \\name, @function\n"
	"\\name: endbr64; push %rbx\n"
	RAW_MARKER("many", "\\name", "-8@%rdi")
	".rept 10; mov %rdi, %rbx; test %rbx, %rbx; jz 1f; lea 1(%rbx), %rdi; 1: add $3, %rbx; .endr\n"
	"pop %rbx; ret\n"
	".size \\name, . - \\name\n"
	".pushsection .text.calls, \"ax\"; call \\name; .popsection\n"
	".endm\n"
	".macro filler; .type filler\\@, @function; filler\\@: ret; .size filler\\@, 1; .endm\n"

	".pushsection .text.calls, \"ax\"; call_all: .popsection\n"
	".pushsection .text\n"
	".irpc a, 0123456789; .irpc b, 0123456789; .irpc c, 0123456789; .irpc d, 0123456789\n"
	".if 1\\a\\b\\c\\d - 10000 < " NUMBER(FUNCTIONS) "; traced f\\a\\b\\c\\d; .endif\n"
	".endr; .endr; .endr; .endr\n"
	".rept " NUMBER(SYMBOLS) "; filler; .endr\n"
	".popsection\n"
	".pushsection .text.calls, \"ax\"; ret; .popsection\n");
/* clang-format on */

void call_all(void);

int main(void)
{
	STAP_PROBE(once, main);
	call_all();
	return 0;
}
