// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/html/html_files.h"

/* The paths start where the compiler runs. The scripts are joined into one. */
__asm__(".pushsection .rodata\n"
	"html_style: .incbin \"formats/html/page.css\"\n"
	".byte 0\n"
	"html_body: .incbin \"formats/html/page.html\"\n"
	".byte 0\n"
	"html_script: .incbin \"formats/html/common.js\"\n"
	".incbin \"formats/html/listing.js\"\n"
	".incbin \"formats/html/charts.js\"\n"
	".incbin \"formats/html/plots.js\"\n"
	".incbin \"formats/html/flame.js\"\n"
	".incbin \"formats/html/page.js\"\n"
	".byte 0\n"
	".globl html_style, html_body, html_script\n"
	".popsection");
