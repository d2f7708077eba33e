/* What the flow engines take to be rounding. */
#ifndef RSPN_FLOW_TOLERANCE_H
#define RSPN_FLOW_TOLERANCE_H

/* Relative differences of load or rate below this are not passed on. */
#define RSPN_RATE_SLACK 1e-12

/* Times this close, relatively, are one instant that rounding has split. */
#define RSPN_INSTANT 1e-14

#endif
