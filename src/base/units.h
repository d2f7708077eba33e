/* Reading numbers with units. Inside the library everything is bytes, seconds and FLOPs. */
#ifndef RSPN_BASE_UNITS_H
#define RSPN_BASE_UNITS_H

#include "base/arena.h"

typedef enum {
    RSPN_UNIT_NONE,
    RSPN_UNIT_WHOLE,   /* a count */
    RSPN_UNIT_SIZE,    /* whole bytes; a bare number is bytes */
    RSPN_UNIT_RATE,    /* bytes per second */
    RSPN_UNIT_TIME,    /* seconds */
    RSPN_UNIT_SECONDS, /* the same, where the name gives the unit: a bare number is seconds */
    RSPN_UNIT_FLOPS,   /* per second */
} rspn_unit;

typedef struct {
    const char *text;
    const char *what; /* names the value in errors */
    rspn_place place;
    bool decimal_comma; /* the file's own convention settles "1,500" as 1.5 */
} rspn_typed;

/* Takes digit grouping and decimal commas where they can mean only one thing. Always finite. */
bool rspn_quantity_parse(rspn_typed typed, rspn_unit unit, double *out, rspn_error *err);

#endif
