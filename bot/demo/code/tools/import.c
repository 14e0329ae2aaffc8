#include "../src/store/page.h"

void import_records(char **records)
{
    struct page *page = page_new(16);

    for (; *records; records++) {
        while (!page_append(page, *records))
            page = page_new(page->capacity * 2);
    }
}

int main(int argc, char **argv)
{
    import_records(argv + 1);
    return argc < 2;
}
