/* A binary min-heap of small integer ids whose keys can change. Zeroed, it is empty. */
#ifndef RSPN_FLOW_HEAP_H
#define RSPN_FLOW_HEAP_H

#include <math.h>

#include "base/arena.h"

typedef struct {
    double key;
    int id;
} rspn_heap_entry;

typedef struct {
    RSPN_VEC(rspn_heap_entry) entries;
    rspn_ints positions; /* by id; RSPN_NONE when absent */
} rspn_heap;

/* Inserts the id, or moves it. */
void rspn_heap_set(rspn_arena *arena, rspn_heap *heap, int id, double key);

/* Removes and returns the id with the least key. The heap is not empty. */
int rspn_heap_pop(rspn_heap *heap);

static inline double rspn_heap_least(const rspn_heap *heap)
{
    return heap->entries.count > 0 ? heap->entries.items[0].key : INFINITY;
}

static inline bool rspn_heap_has(const rspn_heap *heap, int id)
{
    return id < heap->positions.count && heap->positions.items[id] != RSPN_NONE;
}

#endif
