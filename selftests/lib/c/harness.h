/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Adds case selection and timeouts to the kernel's kselftest_harness.h, whose
 * static lists require this code to be in the test's translation unit.
 *
 * A test file declares its cases with TEST_CASE() and ends with TEST_MAIN.
 */
#ifndef TEST_HARNESS_H
#define TEST_HARNESS_H

#include <err.h>

#include "kselftest_harness.h"
#include "module.h"
#include "selection.h"
#include "xdp.h"

constexpr int MAX_CASE_COUNT = 1024;

static struct test_case {
	struct __test_metadata *const *metadata;
	struct case_options options;
} test_cases[MAX_CASE_COUNT];

static int test_case_count;

/* TEST_F(), with designated initializers of struct case_options. */
#define TEST_CASE(fixture, name, ...)                                      \
	static struct __test_metadata *_##fixture##_##name##_object;       \
	[[gnu::constructor]] static void register_##fixture##_##name(void) \
	{                                                                  \
		test_cases[test_case_count++] =                            \
			(struct test_case){ &_##fixture##_##name##_object, \
					    { __VA_ARGS__ } };             \
	}                                                                  \
	TEST_F(fixture, name)

/*
 * Appends "-r NAME" to @argv for each selected variant of @test_case, and logs
 * the others. Returns the new argument count.
 */
static inline int select_variants(const struct test_case *test_case, int argc,
				  char **argv)
{
	const struct __test_metadata *test = *test_case->metadata;
	const struct __fixture_variant_metadata *variant;
	uint32_t index = 0, count = 0;

	for (variant = test->fixture->variant; variant; variant = variant->next)
		count++;
	variant = test->fixture->variant;
	do {
		char *name;

		if (argc > 2 * MAX_CASE_COUNT)
			errx(KSFT_FAIL, "more than %d cases", MAX_CASE_COUNT);
		if (asprintf(&name, "%s%s%s.%s", test->fixture->name,
			     variant ? "." : "", variant ? variant->name : "",
			     test->name) < 0)
			err(KSFT_FAIL, "asprintf");
		if (is_case_selected(&test_case->options, test->name, index++,
				     count ?: 1)) {
			argv[argc++] = "-r";
			argv[argc++] = name;
		} else {
			ksft_print_msg("omitted: %s\n", name);
			free(name);
		}
	} while (variant && (variant = variant->next));
	return argc;
}

/* Arguments, such as "-t NAME", replace the selection. */
static inline int run_test_cases(int argc, char **argv, bool uses_xdp)
{
	static char *selected[2 * MAX_CASE_COUNT + 2];
	int selected_count = 1, declared_count = 0;

	/* A plain TEST() or TEST_F() would never be selected. */
	for (auto fixture = __fixture_list; fixture; fixture = fixture->next)
		for (auto test = fixture->tests; test; test = test->next)
			declared_count++;
	if (declared_count != test_case_count)
		errx(KSFT_FAIL, "declare every case with TEST_CASE()");

	module_save_parameters();
	if (uses_xdp)
		xdp_load();
	for (int i = 0; i < test_case_count; i++)
		(*test_cases[i].metadata)->timeout =
			get_case_timeout(&test_cases[i].options);
	if (argc > 1)
		return test_harness_run(argc, argv);

	selected[0] = argv[0];
	for (int i = 0; i < test_case_count; i++)
		selected_count = select_variants(&test_cases[i], selected_count,
						 selected);
	return test_harness_run(selected_count, selected);
}

#define DEFINE_TEST_MAIN(uses_xdp)                          \
	int main(int argc, char **argv)                     \
	{                                                   \
		exit(run_test_cases(argc, argv, uses_xdp)); \
	}

#define TEST_MAIN DEFINE_TEST_MAIN(is_xdp_run())
/* For a test whose cases set topology.xdp. */
#define TEST_MAIN_WITH_XDP DEFINE_TEST_MAIN(true)

#endif /* TEST_HARNESS_H */
