/* The network half of an all-to-all, summed rail by rail in place of pair by pair. */
#ifndef RSPN_COLLECTIVE_ALL_TO_ALL_H
#define RSPN_COLLECTIVE_ALL_TO_ALL_H

#include "collective/group.h"
#include "route/router.h"

/* Adds to the ledger what the odd channels of the pattern would. It takes adaptive routing, and
 * nodes that all have the same rails; otherwise it adds nothing and is false. */
bool rspn_all_to_all_summed(rspn_router *router, const rspn_group *group, double *wire_s);

#endif
