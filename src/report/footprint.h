/* A trace's communication footprint as text for a terminal. */
#ifndef RSPN_REPORT_FOOTPRINT_H
#define RSPN_REPORT_FOOTPRINT_H

#include "report/views.h"

/* map was filled by rspn_footprint_describe. */
void rspn_view_footprint(const rspn_page *page, const rspn_value *map);

#endif
