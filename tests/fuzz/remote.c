/* Whatever a .gitmodules file holds, no part of a URL can be an option or add to an address. */

#include "support/fuzz.h"

#include "git/remotes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
	g_auto(GStrv) lines = g_strsplit(text, "\n", 2);
	g_autofree char *resolved =
		lines[0] && lines[1] ? remote_url_resolve(lines[0], lines[1]) : NULL;
	scoped(remote_url) url = remote_url_parse(resolved ?: text);

	if (!url)
		return 0;
	g_assert(*url->host && *url->host != '-' && *url->text != '-');
	g_assert(!url->port[strspn(url->port, G_CSET_DIGITS)] && !strchr(url->path, '\n'));
	if (strcmp(url->scheme, "ssh") == 0)
		g_assert(*url->login != '-' && *url->path != '-' && !strpbrk(url->login, "\n $`'"));
	return 0;
}
