/* SPDX-License-Identifier: GPL-2.0 */
/* Parses the global options and runs the selected command. */
#ifndef _RINGLB_CLI_DISPATCH_H
#define _RINGLB_CLI_DISPATCH_H

/* Runs a complete command line, and returns the exit status. */
int cli_run(int argc, char **argv);

#endif /* _RINGLB_CLI_DISPATCH_H */
