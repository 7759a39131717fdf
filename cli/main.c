#include "complete.h"
#include "help.h"
#include "output.h"
#include "verb.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>

static const struct verb *find_verb(const char *name)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	const struct verb *found = verb_find(name);

	if (found)
		return found;
	for (const struct verb *const *verb = verbs; *verb; verb++)
		g_ptr_array_add(names, (void *)(*verb)->name);
	g_ptr_array_add(names, NULL);

	const char *meant = text_closest(name, (const char *const *)names->pdata);
	if (name[0] == '-')
		tell("cowfs: unknown option '%s': options follow the verb", name);
	else if (meant)
		tell("cowfs: unknown verb '%s'; did you mean '%s'?", name, meant);
	else
		tell("cowfs: unknown verb '%s'", name);
	tell("See 'cowfs --help'.");
	return NULL;
}

static int run_verb(const struct verb *verb, int argc, char **argv)
{
	struct args args;
	int code = args_parse(&args, verb, argc, argv);

	if (code == 0 && args_has(&args, "help"))
		help_verb(verb);
	else if (code == 0)
		code = verb->run(&args);
	args_clear(&args);
	return code;
}

static int dispatch(int argc, char **argv)
{
	if (argc == 0) {
		help_overview(stderr);
		return EXIT_USAGE;
	}
	if (strcmp(argv[0], "--version") == 0) {
		puts("cowfs " COWFS_VERSION);
		return 0;
	}
	if (strcmp(argv[0], "__complete") == 0) {
		complete(argc - 1, argv + 1);
		return 0;
	}

	bool wants_help =
		g_strv_contains((const char *[]){ "help", "--help", "-h", NULL }, argv[0]);
	if (wants_help && argc == 1) {
		help_overview(stdout);
		return 0;
	}
	const struct verb *verb = find_verb(argv[wants_help]);
	if (!verb)
		return EXIT_USAGE;
	if (!wants_help)
		return run_verb(verb, argc, argv);
	help_verb(verb);
	return 0;
}

/* A file that took the number of a closed stream would receive what is printed. */
static void fill_closed_streams(void)
{
	for (int fd = 0; fd < 3; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDWR);
}

int main(int argc, char **argv)
{
	fill_closed_streams();

	int code = dispatch(argc - 1, argv + 1);
	if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE) {
		tell("cowfs: cannot write the output: %s", g_strerror(errno));
		return code ?: EXIT_FAILED;
	}
	return code;
}
