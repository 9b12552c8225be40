# SPDX-License-Identifier: GPL-2.0
#
# Replace the C23 syntax that checkpatch cannot parse, keeping the line numbers.
# The expressions are extended regular expressions.

# Attributes
s/\[\[fallthrough\]\]/fallthrough/
s/^(\s*)(\[\[[a-z][^]]*\]\] ?)+$/\1\/* attribute *\//
s/ \[\[[a-z][^]]*\]\]([;,)])/\1/g
s/\[\[[a-z][^]]*\]\] //g

# Keywords
s/\bconstexpr const\b/const/g
s/\bconstexpr\b/const/g
s/\bnullptr\b/NULL/g
s/\bthread_local //g
s/^(\s*(const )?)auto /\1int /

# An enum's underlying type
s/\b(enum( \w+)?) : \w+( \w+)*( \{|;)/\1\4/

# Digit separators
:separator
s/(\b[0-9][0-9a-fA-Fx]*)'([0-9a-fA-F]{2})/\1\2/
t separator

# checkpatch mistakes a macro body that starts with an array designator for a
# subscript.
s/^(#define \w+\([^)]*\)) \[([^]]*)\] =/\1 .\2 =/

# It does not know that FILE and NAME_fn are types.
s/\bFILE \*/char */g
s/\b(\w+)_fn \*/\1_t */g

# It takes a macro that defines a variable for a statement.
s/^(#define \w+\([^)]*\) static .*);$/\1/

# A macro that selects one column of a table ignores its other parameters.
s/^(#define \w+)\(\w+, (\w+), \.\.\.\) \2$/\1(\2) \2/
