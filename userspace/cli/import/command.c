// SPDX-License-Identifier: GPL-2.0
/* ringlb import: runs an importer, and prints its YAML and notes. */
#include "cli/commands/commands.h"
#include "cli/import/command.h"
#include "cli/import/ipvsadm.h"
#include "cli/import/keepalived.h"
#include "lib/format/config_file.h"
#include "lib/schema/validate.h"

static int build_config(struct import_context *import, importer_fn *importer,
			FILE *file)
{
	const struct source_location file_location = import->location;

	if (!import->notes || !import->service_locations ||
	    !import->include_paths)
		return error_set_no_memory(import->err);
	if (importer(import, file))
		return -1;
	import->location = file_location;
	if (!import->config.nr_services)
		return error_set_input(import->err,
				       "the file defines no virtual service");
	if (fflush(import->notes))
		return error_set_no_memory(import->err);
	return config_finalize(&import->config, import->err);
}

int import_run(importer_fn *importer, FILE *file, const char *path,
	       const char *config_id, FILE *out, FILE *notes, struct error *err)
{
	char *note_text = nullptr;
	size_t note_size = 0;
	struct import_context import = {
		.location.file = path,
		.err = err,
		.notes = open_memstream(&note_text, &note_size),
		.config_id = config_id,
		.service_locations = json_object(),
		.include_paths = json_array(),
	};
	int ret = build_config(&import, importer, file);

	if (!ret) {
		fwrite(note_text, 1, note_size, notes);
		ret = config_write(&import.config, out, err);
	} else if (import.location.line) {
		error_add_prefix(err, "%s:%u", import.location.file,
				 import.location.line);
	} else {
		error_add_prefix(err, "%s", import.location.file);
	}
	if (import.notes)
		fclose(import.notes);
	free(note_text);
	json_decref(import.service_locations);
	json_decref(import.include_paths);
	config_free(&import.config);
	return ret;
}

static int import_file(struct cli *cli, importer_fn *importer, const char *path,
		       const char *config_id)
{
	FILE *file = cli_open_input(cli, path);
	int ret;

	if (!file)
		return -1;
	ret = import_run(importer, file, file == stdin ? "stdin" : path,
			 config_id, stdout, stderr, &cli->err);
	fclose(file);
	return ret;
}

int cmd_import_ipvsadm(struct cli *cli, int, char **argv)
{
	return import_file(cli, import_ipvsadm, argv[0], nullptr);
}

int cmd_import_keepalived(struct cli *cli, int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "config-id") != 0)
		return cli_set_usage_error(cli, argv[1]);
	if (argc == 2)
		return cli_set_usage_error(cli, nullptr);
	return import_file(cli, import_keepalived, argv[0],
			   argc > 1 ? argv[2] : nullptr);
}
