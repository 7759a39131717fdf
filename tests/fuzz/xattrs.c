/* A damaged set of attributes is read within its bounds, and can still be added to. */

#include "support/fuzz.h"

#include "base/xattrs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) set = g_bytes_new_static(data, size);
	g_autoptr(GBytes) changed = xattrs_with(set, (struct xattr){ "user.a", "new", 3 });
	struct xattr found;

	g_assert(xattrs_find(changed, "user.a", &found));
	g_assert(found.size == 3 && memcmp(found.value, "new", 3) == 0);
	return 0;
}
