/* No document that counts as reading can hide a mutation on the line after it. */

#include "support/fuzz.h"

#include "net/swap.h"

#include <jansson.h>

static bool only_reads(const char *document)
{
	json_auto_t *request = json_pack("{ss}", "query", document);
	g_autofree char *body = json_dumps(request, 0);

	return body && graphql_only_reads(body, strlen(body));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *document = g_strndup(size ? (const char *)data : "", size);
	g_autofree char *longer = g_strconcat(document, "\nmutation { a }", NULL);

	graphql_only_reads(document, strlen(document));
	g_assert(!only_reads(document) || !only_reads(longer));
	return 0;
}
