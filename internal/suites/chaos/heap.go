package chaos

/*
#include <stdlib.h>

#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 33)
#include <malloc.h>

static void heap(size_t *used, size_t *unused) {
	struct mallinfo2 info = mallinfo2();
	*used = info.uordblks + info.hblkhd;
	*unused = info.fordblks;
}
#else
static void heap(size_t *used, size_t *unused) {}
#endif
*/
import "C"

// CHeap returns the bytes that malloc has handed out, as to librdkafka, and those that it has taken back and keeps.
// Both are 0 without glibc 2.33. It is here because a test file cannot call C.
func CHeap() (used, free int) {
	var inUse, unused C.size_t
	C.heap(&inUse, &unused)
	return int(inUse), int(unused)
}
