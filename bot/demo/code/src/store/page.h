#include <stddef.h>

struct page {
    size_t used;
    size_t capacity;
    char *bytes;
};

struct page *page_new(size_t capacity);
int page_append(struct page *page, const char *record);
