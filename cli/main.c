/* The cowfs command: finds the verb, parses its options and calls it. */

#include "output.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

/* Each verb is defined in the file of its name; unmount is in mount.c. */

extern const struct verb run_verb;
extern const struct verb status_verb;
extern const struct verb diff_verb;
extern const struct verb review_verb;
extern const struct verb apply_verb;
extern const struct verb discard_verb;
extern const struct verb undo_verb;
extern const struct verb sync_verb;
extern const struct verb checkpoint_verb;
extern const struct verb rollback_verb;
extern const struct verb fork_verb;
extern const struct verb log_verb;
extern const struct verb watch_verb;
extern const struct verb list_verb;
extern const struct verb policy_verb;
extern const struct verb allow_verb;
extern const struct verb publish_verb;
extern const struct verb mount_verb;
extern const struct verb unmount_verb;
extern const struct verb doctor_verb;

/* Help lists them in this order. */
const struct verb *const verbs[] = {
	&run_verb,     &status_verb,  &diff_verb,  &review_verb,     &apply_verb,
	&discard_verb, &undo_verb,    &sync_verb,  &checkpoint_verb, &rollback_verb,
	&fork_verb,    &log_verb,     &watch_verb, &list_verb,       &policy_verb,
	&allow_verb,   &publish_verb, &mount_verb, &unmount_verb,    &doctor_verb,
	NULL,
};

/* The verb that word probably means, as a typo or as another tool's name for it; or NULL. */
static const char *guess_verb(const char *word)
{
	static const char *const synonyms[][2] = {
		{ "commit", "apply" },     { "exec", "run" },    { "shell", "run" },
		{ "ls", "list" },          { "rm", "discard" },  { "reset", "discard" },
		{ "restore", "rollback" }, { "revert", "undo" }, { "snapshot", "checkpoint" },
		{ "history", "log" },
	};
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	for (size_t i = 0; i < G_N_ELEMENTS(synonyms); i++)
		if (strcmp(word, synonyms[i][0]) == 0)
			return synonyms[i][1];
	for (const struct verb *const *verb = verbs; *verb; verb++)
		g_ptr_array_add(names, (void *)(*verb)->name);
	g_ptr_array_add(names, NULL);
	return text_closest(word, (const char *const *)names->pdata);
}

static int reject_verb(const char *word)
{
	static const char *const own_options[] = { "--help", "--version", NULL };
	const char *meant = word[0] == '-' ? text_closest(word, own_options) : guess_verb(word);
	const char *kind = word[0] == '-' ? "option" : "verb";
	g_autofree char *program = g_find_program_in_path(word);

	if (meant)
		tell("cowfs: unknown %s '%s'; did you mean '%s'?", kind, word, meant);
	else if (word[0] == '-')
		tell("cowfs: unknown option '%s': options follow the verb", word);
	else if (program)
		tell("cowfs: unknown verb '%s'; did you mean 'cowfs run %s'?", word, word);
	else
		tell("cowfs: unknown verb '%s'", word);
	tell("See 'cowfs --help'.");
	return EXIT_USAGE;
}

static int call_verb(const struct verb *verb, int argc, char **argv)
{
	struct args args;
	int code = args_parse(&args, verb, argc, argv);

	if (code == 0 && args_has(&args, "help"))
		help_verb(verb);
	else if (code == 0 && strcmp(verb->name, "checkpoint") != 0 && ws_is_in_sandbox())
		code = inside_ask(&args, argv);
	else if (code == 0)
		code = verb->run(&args);
	else if (verb->takes_command)
		code = EXIT_NO_SANDBOX;
	g_array_unref(args.given);
	return code;
}

static int connect_for_ssh(char **words)
{
	struct ws_error err = { 0 };

	return ws_connect(words[0], words[1], words[2], STDOUT_FILENO, &err) < 0 ? fail(&err) : 0;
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
	if (strcmp(argv[0], WS_FETCH) == 0)
		return ws_fetch_serve((const char *const *)argv + 1) < 0 ? EXIT_FAILED : 0;
	if (strcmp(argv[0], WS_CONNECT) == 0 && argc == 4)
		return connect_for_ssh(argv + 1);
	if (strcmp(argv[0], WS_CONFINED) == 0)
		return inside_answer(argc - 1, argv + 1);

	bool wants_help =
		g_strv_contains((const char *[]){ "help", "--help", "-h", NULL }, argv[0]);
	if (wants_help && argc == 1) {
		help_overview(stdout);
		return 0;
	}
	const struct verb *verb = verb_find(argv[wants_help]);
	if (!verb)
		return reject_verb(argv[wants_help]);
	if (!wants_help)
		return call_verb(verb, argc, argv);
	help_verb(verb);
	return 0;
}

/* Opens /dev/null on closed standard streams, or output would go to the next file opened. */
static void fill_closed_streams(void)
{
	for (int fd = 0; fd < 3; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDWR);
}

static int call_transport(char **argv)
{
	struct ws_error err = { 0 };
	int code = ws_transport((const char *const *)argv, &err);

	if (*err.message)
		fail(&err);
	return code;
}

int main(int argc, char **argv)
{
	fill_closed_streams();
	/* An ignored SIGCHLD is inherited, and would make waitpid() fail. */
	signal(SIGCHLD, SIG_DFL);

	if (argc && ws_is_transport(argv[0]))
		return call_transport(argv);

	int code = dispatch(argc - 1, argv + 1);
	if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE) {
		tell("cowfs: cannot write the output: %s", g_strerror(errno));
		return code ?: EXIT_FAILED;
	}
	return code;
}
