/* cowfs doctor: prints what ws_doctor() finds. */

#include "output.h"

typedef void printer(const char *format, ...) G_GNUC_PRINTF(1, 2);

static void print_fix(printer *print, const struct ws_finding *finding, int indent)
{
	g_auto(GStrv) lines = g_strsplit(finding->fix ?: "", "\n", 0);

	for (char **line = lines; *line; line++)
		print("%*s%s", indent, "", *line);
}

void doctor_diagnose(void)
{
	g_autoptr(GPtrArray) findings = ws_doctor();

	for (guint i = 0; i < findings->len; i++) {
		const struct ws_finding *finding = findings->pdata[i];

		if (finding->health != WS_HEALTH_BROKEN)
			continue;
		tell("%s: %s. To fix it:", finding->subject, finding->text);
		print_fix(tell, finding, 4);
	}
}

static int doctor(G_GNUC_UNUSED const struct args *args)
{
	static const char *const marks[] = {
		[WS_HEALTH_FINE] = "ok",
		[WS_HEALTH_WEAK] = "warning",
		[WS_HEALTH_BROKEN] = "PROBLEM",
	};
	g_autoptr(GPtrArray) findings = ws_doctor();
	int problems = 0;

	for (guint i = 0; i < findings->len; i++) {
		const struct ws_finding *finding = findings->pdata[i];

		say("%-8s %-16s %s", marks[finding->health], finding->subject, finding->text);
		print_fix(say, finding, 13);
		problems += finding->health == WS_HEALTH_BROKEN;
	}
	if (problems)
		say("Fix the %d problem%s above, then try 'cowfs doctor' again.", problems,
		    plural(problems));
	else
		say("This machine is ready. Try 'cowfs run' in a project.");
	return problems ? EXIT_FAILED : 0;
}

const struct verb doctor_verb = {
	.name = "doctor",
	.summary = "Check this machine and print the fix for what is missing",
	.examples = "cowfs doctor",
	.no_workspace = true,
	.run = doctor,
};
