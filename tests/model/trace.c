#include "trace.h"

#include <stdio.h>
#include <unistd.h>

#define KEPT 25

static struct {
	int seed;
	bool verbose;
	unsigned count;
	char steps[KEPT][400];
} record;

void trace_start(int seed, bool verbose)
{
	record.seed = seed;
	record.verbose = verbose;
}

void trace(const char *format, ...)
{
	char *step = record.steps[record.count++ % KEPT];
	va_list values;

	va_start(values, format);
	g_vsnprintf(step, sizeof(record.steps[0]), format, values);
	va_end(values);
	if (record.verbose)
		fprintf(stderr, "%6u %s\n", record.count, step);
}

void trace_fail(const char *format, ...)
{
	va_list values;

	for (unsigned i = record.count - MIN(record.count, KEPT); i < record.count; i++)
		if (!record.verbose)
			fprintf(stderr, "%6u %s\n", i + 1, record.steps[i % KEPT]);
	va_start(values, format);
	g_autofree char *message = g_strdup_vprintf(format, values);
	va_end(values);
	fprintf(stderr, "%s\nFailed with SEED=%d.\n", g_strchomp(message), record.seed);
	_exit(1);
}
