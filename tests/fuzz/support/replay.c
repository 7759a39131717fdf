/* Takes libFuzzer's place in `make test`: gives a target each file named, and reports in TAP. */

#include "fuzz.h"

#include <stdio.h>

int main(int argc, char **argv)
{
	if (argc < 2) {
		puts("not ok - the target has no seeds");
		return 1;
	}
	for (int i = 1; i < argc; i++) {
		g_autofree char *content = NULL;
		size_t size;

		printf("# %s\n", argv[i]);
		fflush(stdout);
		if (!g_file_get_contents(argv[i], &content, &size, NULL)) {
			puts("not ok - cannot read that seed");
			return 1;
		}
		/* Without the NUL that GLib appends, a sanitizer sees a read past the end. */
		g_autofree uint8_t *data = g_malloc(MAX(size, 1));
		LLVMFuzzerTestOneInput(memcpy(data, content, size), size);
	}
	printf("ok - %d seeds\n", argc - 1);
	return 0;
}
