#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Tests of scripts/check-layers. Each case adds one fault to a small valid tree.

# shellcheck source=../vm/cases.sh
source "$(dirname "$0")/../vm/cases.sh"

# write_source PATH LINE...
write_source()
{
	mkdir -p "${1%/*}"
	printf '%s\n' "${@:2}" >"$1"
}

create_valid_tree()
{
	printf '%s\n' '.: src' 'src: low high left|right main' >order
	write_source src/low/a.h 'int a(void);'
	write_source src/low/a.c '#include "a.h"' 'int a(void) { return 1; }'
	write_source src/low/b.h '#include "low/a.h"' 'int b(void);'
	write_source src/low/b.c '#include "b.h"' 'int b(void) { return a(); }'
	write_source src/high/c.h 'int c(void);'
	write_source src/high/c.c '#include "../low/b.h"' 'int c(void) { return b(); }'
	write_source src/left/d.c 'int d(void) { return 0; }'
	write_source src/right/e.c 'int e(void) { return 0; }'
	write_source src/main.c '#include "high/c.h"' 'int main(void) { return c(); }'
}

# add_call PATH FUNCTION: call FUNCTION without including its header.
add_call()
{
	echo "int $2(void); int call_$2(void) { return $2(); }" >>"$1"
}

compile_tree()
{
	local source

	for source in src/*.c src/*/*.c; do
		cc -Isrc -c -o "${source%.c}.o" "$source"
	done
}

check_layers()
{
	"$ROOT/scripts/check-layers" order src=src
}

# assert_layer_error TEXT...
assert_layer_error()
{
	compile_tree
	assert_error check_layers "$@"
}

test_valid_tree_passes()
{
	create_valid_tree
	compile_tree
	check_layers
}

test_include_cycle_fails()
{
	create_valid_tree
	write_source src/low/x.h '#pragma once' '#include "y.h"'
	write_source src/low/y.h '#pragma once' '#include "x.h"'
	assert_layer_error 'dependency cycle' 'src/low/x.h includes src/low/y.h' \
		'src/low/y.h includes src/low/x.h'
}

test_include_cycle_through_a_c_file_fails()
{
	create_valid_tree
	echo '#include "b.h"' >>src/low/a.c
	assert_layer_error 'dependency cycle' 'src/low/a.c includes src/low/b.h'
}

test_symbol_cycle_fails()
{
	create_valid_tree
	write_source src/low/x.c 'int x(void) { return 0; }'
	write_source src/low/y.c 'int y(void) { return 0; }'
	write_source src/low/z.c 'int z(void) { return 0; }'
	add_call src/low/x.c y
	add_call src/low/y.c z
	add_call src/low/z.c x
	assert_layer_error 'dependency cycle' 'src/low/x.c uses y of src/low/y.c' \
		'src/low/y.c uses z of src/low/z.c' 'src/low/z.c uses x of src/low/x.c'
}

test_cycle_of_an_include_and_a_symbol_fails()
{
	create_valid_tree
	add_call src/low/a.c b
	assert_layer_error 'dependency cycle' 'src/low/a.c uses b of src/low/b.c' \
		'includes src/low/a.h'
}

test_shell_source_cycle_fails()
{
	create_valid_tree
	write_source src/low/x.sh '# shellcheck source=y.sh'
	write_source src/low/y.sh '# shellcheck source=x.sh'
	assert_layer_error 'dependency cycle' 'src/low/x.sh includes src/low/y.sh'
}

test_include_of_a_later_layer_fails()
{
	create_valid_tree
	echo '#include "high/c.h"' >>src/low/a.c
	assert_layer_error 'src/low may not use src/high'
}

test_symbol_of_a_later_layer_fails()
{
	create_valid_tree
	add_call src/high/c.c d
	assert_layer_error 'uses d of src/left/d.c' 'src/high may not use src/left'
}

test_use_of_a_peer_fails()
{
	create_valid_tree
	add_call src/right/e.c d
	assert_layer_error 'src/right may not use src/left'
}

test_peers_may_define_the_same_symbol()
{
	create_valid_tree
	write_source src/right/d.c 'int d(void) { return 0; }'
	add_call src/right/e.c d
	compile_tree
	check_layers
}

test_unlisted_directory_fails()
{
	create_valid_tree
	write_source src/other/f.c 'int f;'
	assert_layer_error 'order does not list src/other'
}

test_missing_object_fails()
{
	create_valid_tree
	compile_tree
	rm src/low/b.o
	assert_error check_layers 'src/low/b.o is missing'
}

run_cases
