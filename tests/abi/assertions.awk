# SPDX-License-Identifier: GPL-2.0-or-later
#
# Turns each line of a .pins file into C that compiles only while the line is true.

function check(condition) {
	printf "_Static_assert(%s, \"%s has changed\");\n", condition, $1 == "struct" ? $2 : $1
}

/^#/ || !NF { next }

$1 == "struct" { check("sizeof(struct " $2 ") == " $3); next }

$1 ~ /\./ {
	split($1, part, ".")
	member = "((struct " part[1] " *)0)->" part[2]
	type = $0
	sub(/^[^ ]+ +[0-9]+ +[0-9]+ +/, "", type)
	check("__builtin_offsetof(struct " part[1] ", " part[2] ") == " $2)
	check("sizeof(" member ") == " $3)
	check("__builtin_types_compatible_p(__typeof__(" member "), " type ")")
	next
}

$2 ~ /^"/ { check("!__builtin_strcmp(" $1 ", " $2 ")"); next }

{ check("(" $1 ") == " $2) }
