#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Every command that writes a file replaces it atomically, and keeps its owner,
# its mode and the symbolic links to it.

# shellcheck source=../lib/sh/tool.sh
source "$(dirname "$0")/../lib/sh/tool.sh"

setup()
{
	create_topology 1
}

# write_file config|flows|svg PATH
write_file()
{
	case $1 in
	config) run_ringlb save "$2" ;;
	flows) run_ringlb flow save "$2" ;;
	svg) run_ringlb ring web --svg "$2" ;;
	esac
}

# Add a service, and mount a file system of two pages on DIRECTORY.
prepare_case()
{
	add_service web tcp 4 nat
	DIRECTORY=$(mktemp -d -p "$TMP")
	mount -t tmpfs -o size=8k none "$DIRECTORY"
	defer umount "$DIRECTORY"
}

test_full_disk_keeps_the_file()
{
	prepare_case
	echo old >"$DIRECTORY/file"
	echo filler >"$DIRECTORY/filler"
	assert_error 2 "$DIRECTORY/file&No space left" write_file "$1" "$DIRECTORY/file"
	assert_equal "$(<"$DIRECTORY/file")" old
	assert_equal "$(ls -A "$DIRECTORY")" $'file\nfiller'
}

# test_metadata_is_kept TYPE NEW_FILE_MODE
test_metadata_is_kept()
{
	prepare_case
	mount -o remount,size=8m "$DIRECTORY"
	umask 022
	mkdir "$DIRECTORY/links"
	ln -s ../file "$DIRECTORY/links/relative"
	ln -s "$DIRECTORY/links/relative" "$DIRECTORY/absolute"
	write_file "$1" "$DIRECTORY/absolute"
	assert_equal "$(stat -c %a "$DIRECTORY/file")" "$2"

	mv "$DIRECTORY/file" "$DIRECTORY/expected"
	echo old >"$DIRECTORY/file"
	chown 12:34 "$DIRECTORY/file"
	chmod 640 "$DIRECTORY/file"
	write_file "$1" "$DIRECTORY/absolute"
	cmp "$DIRECTORY/file" "$DIRECTORY/expected"
	assert_equal "$(stat -c %u:%g:%a "$DIRECTORY/file")" 12:34:640
	[[ -L $DIRECTORY/absolute && -L $DIRECTORY/links/relative ]]
}

test_save_writes_what_it_prints()
{
	prepare_case
	cd "$DIRECTORY"
	defer cd /
	run_ringlb save file
	run_ringlb save | cmp - file
	run_ringlb save - | cmp - file
	assert_cli_error 2 "absent/file&No such file" save absent/file
	ln -s loop loop
	assert_cli_error 2 "loop&symbolic links" save loop
}

for type in config flows svg; do
	add_case test_full_disk_keeps_the_file $type
done
add_case test_metadata_is_kept config 600
add_case test_metadata_is_kept flows 600
add_case test_metadata_is_kept svg 644
add_case test_save_writes_what_it_prints
run_cases "$@"
