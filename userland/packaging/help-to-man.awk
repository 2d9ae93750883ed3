# SPDX-License-Identifier: GPL-2.0-or-later
# Turn "kontend NAME --help" into a man page. Needs -v name= and -v release=.

function roff(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	return "\\&" text
}

# Indented lines, which are examples and tables, keep their shape.
function set_verbatim(wanted) {
	if (wanted != verbatim)
		print (wanted ? ".EX" : ".EE")
	verbatim = wanted
}

NR == 1 {
	sub(/^[^:]*: /, "")
	printf ".TH KONTEND-%s 1 \"\" \"%s\"\n.SH NAME\nkontend\\-%s \\- %s\n", toupper(name), release, name, $0
	next
}

NR == 3 {
	sub(/^Usage: /, "")
	print ".SH SYNOPSIS\n" roff($0) "\n.SH DESCRIPTION"
	next
}

NR < 5 { next }

/^Options:$/ {
	set_verbatim(0)
	in_options = 1
	print ".SH OPTIONS"
	next
}

in_options && match($0, /^  (-., |    )--[a-z-]+( [^ ]+)?/) {
	option = substr($0, 1, RLENGTH)
	$0 = substr($0, RLENGTH + 1)
	sub(/^ +/, "", option)
	print ".TP\n\\fB" roff(option) "\\fP"
}

in_options {
	sub(/^ +/, "")
	if (NF)
		print roff($0)
	next
}

{ set_verbatim($0 ~ /^ /) }
NF { if (blank) print ".PP"; blank = 0; print roff($0) }
!NF { blank = 1 }

END { print ".SH \"SEE ALSO\"\n.BR kontend (1)" }
