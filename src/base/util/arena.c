/* For madvise. */
#define _DEFAULT_SOURCE /* NOLINT */

#include "base/util/arena.h"

#include <limits.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util/context.h"

/* Pages grow with the arena, since most arenas hold little and a few hold gigabytes. */
enum { FIRST_PAGE_BYTES = 4 << 10, LARGEST_PAGE_BYTES = 16 << 20, HUGE_PAGE_BYTES = 2 << 20 };

/* Smaller allocations share a page; under a sanitizer none do, so that overruns show. */
#ifdef RSPN_SANITIZED
enum { OWN_BLOCK_BYTES = 1 };
#else
enum { OWN_BLOCK_BYTES = 2048 };
#endif

typedef struct block {
    alignas(max_align_t) struct block *next;
    struct block **link; /* the pointer that points here */
} block;

typedef struct deferred {
    struct deferred *next;
    void (*release)(void *);
    void *object;
} deferred;

struct rspn_arena {
    rspn_context *context;
    block *blocks;
    char *page;
    size_t page_left, paged_bytes;
    size_t bytes; /* of all its blocks */
    deferred *deferred;
    rspn_arena *children, *sibling, **link;
};

void rspn_unwind_with(const rspn_arena *arena, const rspn_error *fault)
{
    *arena->context->err = *fault;
    longjmp(arena->context->landing, 1);
}

static const rspn_error out_of_memory = {RSPN_E_MEMORY, .code = "out-of-memory",
                                         .message = "out of memory"};

void rspn_unwind(const rspn_arena *arena, rspn_status cause)
{
    static const rspn_error stopped = {RSPN_E_STOPPED, .code = "stopped",
                                       .message = "stopped before the end"};
    rspn_unwind_with(arena, cause == RSPN_E_STOPPED ? &stopped : &out_of_memory);
}

static size_t bytes_for(const rspn_arena *arena, size_t count, size_t size)
{
    if (size != 0 && count > SIZE_MAX / 4 / size)
        rspn_unwind_with(arena, &out_of_memory);
    size_t unit = OWN_BLOCK_BYTES > 1 ? alignof(max_align_t) : 1;
    size_t bytes = (count * size + unit - 1) / unit * unit;
    return bytes > 0 ? bytes : unit;
}

static void *relink(block *moved)
{
    *moved->link = moved;
    if (moved->next != NULL)
        moved->next->link = &moved->next;
    return moved + 1;
}

/* Page faults are a quarter of a large run's time without this. It is only advice. */
static void ask_for_huge_pages(block *start, size_t bytes)
{
#ifdef MADV_HUGEPAGE
    size_t small_page = (size_t)sysconf(_SC_PAGESIZE);
    size_t offset = (uintptr_t)start % small_page;
    madvise((char *)start - offset, offset + bytes, MADV_HUGEPAGE);
#else
    (void)start, (void)bytes;
#endif
}

static void *new_block(rspn_arena *arena, size_t bytes, bool dense)
{
    block *fresh = calloc(1, sizeof *fresh + bytes);
    if (fresh == NULL)
        rspn_unwind_with(arena, &out_of_memory);
    if (dense && bytes >= HUGE_PAGE_BYTES)
        ask_for_huge_pages(fresh, sizeof *fresh + bytes);
    arena->bytes += bytes;
    fresh->next = arena->blocks;
    fresh->link = &arena->blocks;
    return relink(fresh);
}

void *rspn_arena_array(rspn_arena *arena, size_t count, size_t size)
{
    size_t bytes = bytes_for(arena, count, size);
    if (bytes >= OWN_BLOCK_BYTES)
        return new_block(arena, bytes, true);
    if (bytes > arena->page_left) {
        size_t page_bytes =
            FIRST_PAGE_BYTES + arena->paged_bytes / 4 / FIRST_PAGE_BYTES * FIRST_PAGE_BYTES;
        page_bytes = page_bytes < LARGEST_PAGE_BYTES ? page_bytes : LARGEST_PAGE_BYTES;
        arena->page = new_block(arena, page_bytes, true);
        arena->page_left = page_bytes;
        arena->paged_bytes += page_bytes;
    }
    void *memory = arena->page;
    arena->page += bytes;
    arena->page_left -= bytes;
    return memory;
}

void *rspn_arena_sparse(rspn_arena *arena, size_t count, size_t size)
{
    return new_block(arena, bytes_for(arena, count, size), false);
}

void *rspn_arena_grow(rspn_arena *arena, void *items, int *capacity, size_t needed, size_t size)
{
    if (needed > INT_MAX)
        rspn_unwind_with(arena, &out_of_memory);
    size_t old = (size_t)*capacity;
    size_t wanted = needed > 2 * old || 2 * old > INT_MAX ? needed : 2 * old;
    void *grown = NULL;
    if (items != NULL && bytes_for(arena, old, size) >= OWN_BLOCK_BYTES) {
        block *moved = realloc((block *)items - 1, sizeof *moved + bytes_for(arena, wanted, size));
        if (moved == NULL)
            rspn_unwind_with(arena, &out_of_memory);
        if (wanted * size >= HUGE_PAGE_BYTES)
            ask_for_huge_pages(moved, sizeof *moved + wanted * size);
        arena->bytes += (wanted - old) * size;
        grown = relink(moved);
    } else {
        grown = rspn_arena_array(arena, wanted, size);
        if (items != NULL)
            memcpy(grown, items, old * size);
    }
    *capacity = (int)wanted;
    return grown;
}

void *rspn_arena_copy(rspn_arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = rspn_arena_array(arena, count, size);
    if (count > 0)
        memcpy(copy, items, count * size);
    return copy;
}

int *rspn_arena_unset(rspn_arena *arena, int count)
{
    int *items = RSPN_NEW(arena, int, count);
    for (int i = 0; i < count; i++)
        items[i] = RSPN_NONE;
    return items;
}

char *rspn_arena_text(rspn_arena *arena, const char *text, size_t length)
{
    return memcpy(rspn_arena_array(arena, length + 1, 1), text, length);
}

char *rspn_arena_string(rspn_arena *arena, const char *text)
{
    return rspn_arena_text(arena, text, strlen(text));
}

char *rspn_arena_vprintf(rspn_arena *arena, const char *format, va_list args)
{
    va_list measured;
    va_copy(measured, args);
    size_t size = (size_t)vsnprintf(NULL, 0, format, measured) + 1;
    va_end(measured);
    char *text = rspn_arena_array(arena, size, 1);
    vsnprintf(text, size, format, args);
    return text;
}

char *rspn_arena_printf(rspn_arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = rspn_arena_vprintf(arena, format, args);
    va_end(args);
    return text;
}

void rspn_arena_defer(rspn_arena *arena, void (*release)(void *), void *object)
{
    deferred *entry = malloc(sizeof *entry);
    if (entry == NULL) {
        release(object);
        rspn_unwind(arena, RSPN_E_MEMORY);
    }
    *entry = (deferred){arena->deferred, release, object};
    arena->deferred = entry;
}

rspn_arena *rspn_arena_root(const rspn_context *context)
{
    struct {
        rspn_arena arena;
        rspn_context context;
    } *root = calloc(1, sizeof *root);
    if (root == NULL)
        return NULL;
    root->context = *context;
    root->arena.context = &root->context;
    return &root->arena;
}

rspn_context *rspn_context_of(const rspn_arena *arena)
{
    return arena->context;
}

size_t rspn_arena_bytes(const rspn_arena *arena)
{
    size_t bytes = arena->bytes;
    for (const rspn_arena *child = arena->children; child != NULL; child = child->sibling)
        bytes += rspn_arena_bytes(child);
    return bytes;
}

rspn_arena *rspn_arena_child(rspn_arena *parent)
{
    rspn_arena *child = calloc(1, sizeof *child);
    if (child == NULL)
        rspn_unwind_with(parent, &out_of_memory);
    child->context = parent->context;
    child->sibling = parent->children;
    child->link = &parent->children;
    if (child->sibling != NULL)
        child->sibling->link = &child->sibling;
    parent->children = child;
    return child;
}

void rspn_arena_free(rspn_arena *arena)
{
    if (arena == NULL)
        return;
    for (rspn_arena *child = arena->children, *next = NULL; child != NULL; child = next) {
        next = child->sibling;
        rspn_arena_free(child);
    }
    for (deferred *entry = arena->deferred, *next = NULL; entry != NULL; entry = next) {
        next = entry->next;
        entry->release(entry->object);
        free(entry);
    }
    for (block *each = arena->blocks, *next = NULL; each != NULL; each = next) {
        next = each->next;
        free(each);
    }
    if (arena->link != NULL)
        *arena->link = arena->sibling;
    if (arena->sibling != NULL)
        arena->sibling->link = arena->link;
    free(arena);
}

bool rspn_out_of_memory(rspn_error *err)
{
    *err = out_of_memory;
    return false;
}
