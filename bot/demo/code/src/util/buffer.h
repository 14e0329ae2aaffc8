#include <stddef.h>
#include <string.h>

static inline void buffer_copy(char *to, const char *from, size_t size)
{
    memcpy(to, from, size);
}
