/* All memory belongs to an arena, and things that die together are freed together.
 *
 * Allocation never returns NULL. When memory runs out, control unwinds to the enclosing
 * rspn_guard, which frees the whole tree of arenas and reports RSPN_E_MEMORY. So anything held
 * across an allocation that is not memory must be registered with rspn_arena_defer. */
#ifndef RSPN_UTIL_ARENA_H
#define RSPN_UTIL_ARENA_H

#include <stdarg.h>
#include <string.h>

#include "base/util/error.h"

/* An index that refers to nothing. */
#define RSPN_NONE (-1)

#define RSPN_COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

typedef struct rspn_arena rspn_arena;
typedef struct rspn_context rspn_context; /* see context.h */

/* For rspn_guard: the first arena of a tree, with a copy of the context. NULL if memory is out. */
rspn_arena *rspn_arena_root(const rspn_context *context);
rspn_context *rspn_context_of(const rspn_arena *arena);

/* Includes the arena's children. */
size_t rspn_arena_bytes(const rspn_arena *arena);

/* Jumps to the enclosing rspn_guard, which reports RSPN_E_MEMORY or RSPN_E_STOPPED. */
_Noreturn void rspn_unwind(const rspn_arena *arena, rspn_status cause);

/* Likewise, with an error that no code on the way may ignore. */
_Noreturn void rspn_unwind_with(const rspn_arena *arena, const rspn_error *fault);

/* An arena for scratch work. It is freed with its parent, if not before. */
rspn_arena *rspn_arena_child(rspn_arena *parent);
void rspn_arena_free(rspn_arena *arena);

/* Calls release(object) when the arena is freed, or at once if memory runs out here. */
void rspn_arena_defer(rspn_arena *arena, void (*release)(void *), void *object);

/* Zeroed. */
__attribute__((returns_nonnull)) void *rspn_arena_array(rspn_arena *arena, size_t count,
                                                        size_t size);
__attribute__((returns_nonnull)) void *rspn_arena_copy(rspn_arena *arena, const void *items,
                                                       size_t count, size_t size);
char *rspn_arena_text(rspn_arena *arena, const char *text, size_t length);
char *rspn_arena_string(rspn_arena *arena, const char *text);
RSPN_PRINTF(2) char *rspn_arena_printf(rspn_arena *arena, const char *format, ...);

__attribute__((format(printf, 2, 0))) char *rspn_arena_vprintf(rspn_arena *arena,
                                                               const char *format, va_list args);

/* Zeroed, for an array of which little may be used: only the pages that are touched take memory. */
__attribute__((returns_nonnull)) void *rspn_arena_sparse(rspn_arena *arena, size_t count,
                                                         size_t size);

/* count ints, each RSPN_NONE. */
int *rspn_arena_unset(rspn_arena *arena, int count);

/* Moves items, which came from this call on this arena or is NULL, to room for at least
 * `needed`. The new part is not zeroed. */
__attribute__((returns_nonnull)) void *rspn_arena_grow(rspn_arena *arena, void *items,
                                                       int *capacity, size_t needed, size_t size);

#define RSPN_NEW(arena, type, count)                                                               \
    ((type *)rspn_arena_array(arena, (size_t)(count), sizeof(type)))
#define RSPN_COPY(arena, type, items, count)                                                       \
    ((type *)rspn_arena_copy(arena, items, (size_t)(count), sizeof(type)))

/* A growing array. Zeroed, it is empty. */
#define RSPN_VEC(type)                                                                             \
    struct {                                                                                       \
        type *items;                                                                               \
        int count, capacity;                                                                       \
    }

#define RSPN_RESERVE(arena, vec, needed)                                                           \
    ((void)((size_t)(needed) > (size_t)(vec).capacity &&                                           \
            ((vec).items = rspn_arena_grow(arena, (vec).items, &(vec).capacity, (size_t)(needed),  \
                                           sizeof *(vec).items))))

/* Appends a value, which must not itself read the vector. */
#define RSPN_PUSH(arena, vec, ...)                                                                 \
    (RSPN_RESERVE(arena, vec, (size_t)(vec).count + 1), (vec).items[(vec).count++] = (__VA_ARGS__))

/* The index of an item that is free for use: a spare one, as it was left, or a new one, zeroed. */
#define RSPN_RECYCLE(arena, vec, spares)                                                           \
    ((spares).count > 0                                                                            \
         ? (spares).items[--(spares).count]                                                        \
         : (RSPN_RESERVE(arena, vec, (size_t)(vec).count + 1),                                     \
            memset((vec).items + (vec).count, 0, sizeof *(vec).items), (vec).count++))

#define RSPN_EACH_OF(type, item, vec)                                                              \
    for (type *item = (vec).items; (vec).count && (item) < (vec).items + (vec).count; (item)++)

typedef RSPN_VEC(int) rspn_ints;
typedef RSPN_VEC(double) rspn_doubles;

/* Fills in err, and returns false. */
bool rspn_out_of_memory(rspn_error *err);

#endif
