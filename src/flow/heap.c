#include "flow/heap.h"

static void place(rspn_heap *heap, int at, rspn_heap_entry entry)
{
    heap->entries.items[at] = entry;
    heap->positions.items[entry.id] = at;
}

/* Puts the entry where it belongs, starting from a hole. */
static void sift(rspn_heap *heap, int hole, rspn_heap_entry entry)
{
    const rspn_heap_entry *entries = heap->entries.items;
    int count = heap->entries.count;
    for (; hole > 0 && entry.key < entries[(hole - 1) / 2].key; hole = (hole - 1) / 2)
        place(heap, hole, entries[(hole - 1) / 2]);
    for (int child = 2 * hole + 1; child < count; child = 2 * hole + 1) {
        child += child + 1 < count && entries[child + 1].key < entries[child].key;
        if (entries[child].key >= entry.key)
            break;
        place(heap, hole, entries[child]);
        hole = child;
    }
    place(heap, hole, entry);
}

void rspn_heap_set(rspn_arena *arena, rspn_heap *heap, int id, double key)
{
    while (heap->positions.count <= id)
        RSPN_PUSH(arena, heap->positions, RSPN_NONE);
    rspn_heap_entry entry = {key, id};
    int hole = heap->positions.items[id];
    if (hole == RSPN_NONE) {
        hole = heap->entries.count;
        RSPN_PUSH(arena, heap->entries, entry);
    }
    sift(heap, hole, entry);
}

int rspn_heap_pop(rspn_heap *heap)
{
    int id = heap->entries.items[0].id;
    heap->positions.items[id] = RSPN_NONE;
    if (--heap->entries.count > 0)
        sift(heap, 0, heap->entries.items[heap->entries.count]);
    return id;
}
