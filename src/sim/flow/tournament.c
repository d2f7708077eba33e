#include "sim/flow/tournament.h"

void rspn_tournament_grow(rspn_arena *arena, rspn_tournament *tree)
{
    size_t old = (size_t)tree->slots;
    size_t slots = old > 0 ? 4 * old : 4;
    RSPN_RESERVE(arena, tree->nodes, 2 * slots);
    double *nodes = tree->nodes.items;
    for (size_t i = 0; i < slots; i++)
        nodes[slots + i] = i < old ? nodes[old + i] : INFINITY;
    for (size_t row = slots / 4; row > 0; row /= 4)
        for (size_t i = row; i < 2 * row; i++)
            nodes[i] = rspn_lesser(rspn_lesser(nodes[4 * i], nodes[4 * i + 1]),
                                   rspn_lesser(nodes[4 * i + 2], nodes[4 * i + 3]));
    tree->slots = (int)slots;
}
