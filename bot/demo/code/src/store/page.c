#include <stdlib.h>

#include "../util/buffer.h"
#include "page.h"

struct page *page_new(size_t capacity)
{
    struct page *page = calloc(1, sizeof *page);
    page->capacity = capacity;
    page->bytes = malloc(capacity);
    return page;
}

/* Returns 0 if the page has no room for the record. */
int page_append(struct page *page, const char *record)
{
    size_t size = strlen(record);

    if (page->used + size > page->capacity)
        return 0;
    buffer_copy(page->bytes + page->used, record, size + 1);
    page->used += size + 1;
    return 1;
}
