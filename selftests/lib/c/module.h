/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Loads and unloads ringlb.ko, and sets its parameters. Every function
 * terminates the test case if it fails.
 */
#ifndef TEST_MODULE_H
#define TEST_MODULE_H

/*
 * Loads the module if it is absent. Sets force_slow_path if the environment has
 * RINGLB_SLOW_PATH=1, and clears it otherwise.
 */
void module_load(void);
/* Waits until the namespaces of earlier cases have released the module. */
void module_unload(void);

void module_set_parameter(const char *name, const char *value);
/* Saves the parameters that tests change, and restores them at exit(). */
void module_save_parameters(void);
void module_restore_parameter(const char *name);

#endif /* TEST_MODULE_H */
