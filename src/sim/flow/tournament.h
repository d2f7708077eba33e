/* The least of some keys, each in a numbered slot: a tree whose nodes hold the least of their four
 * children. A change takes the same steps whatever the keys, so its branches are predicted, which a
 * heap's are not. */
#ifndef RSPN_FLOW_TOURNAMENT_H
#define RSPN_FLOW_TOURNAMENT_H

#include <math.h>

#include "base/util/arena.h"
#include "base/util/numeric.h"

/* The root is node 1, node i has children from 4i, and slot i is node `slots` + i. */
typedef struct {
    rspn_doubles nodes;
    int slots; /* the key of an empty one is infinite */
} rspn_tournament;

/* Makes the first slots, if there are none, or four times as many. */
void rspn_tournament_grow(rspn_arena *arena, rspn_tournament *tree);

static inline void rspn_tournament_set(rspn_tournament *tree, int slot, double key)
{
    double *nodes = tree->nodes.items;
    size_t at = (size_t)tree->slots + (size_t)slot;
    nodes[at] = key;
    for (; at > 1; at /= 4) {
        double siblings = rspn_lesser(rspn_lesser(nodes[at ^ 1], nodes[at ^ 2]), nodes[at ^ 3]);
        key = rspn_lesser(key, siblings);
        nodes[at / 4] = key;
    }
}

static inline double rspn_tournament_least(const rspn_tournament *tree)
{
    return tree->nodes.items[1];
}

/* The first slot with the least key. */
static inline int rspn_tournament_winner(const rspn_tournament *tree)
{
    double least = rspn_tournament_least(tree);
    size_t at = 1;
    while (at < (size_t)tree->slots) {
        const double *children = &tree->nodes.items[4 * at];
        size_t past_one = children[0] > least;
        size_t past_two = past_one & (children[1] > least);
        at = 4 * at + past_one + past_two + (past_two & (children[2] > least));
    }
    return (int)at - tree->slots;
}

#endif
