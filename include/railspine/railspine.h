/* Railspine: GPU clusters, their networks, and the jobs that wait on them.
 *
 * Inputs come first, then outputs, then the error, which may be NULL. Outputs are written only on
 * success. What arrives through a pointer to a pointer is the caller's to free, and every _free
 * accepts NULL. Option structs start with their size: begin with their _INIT. */
#ifndef RAILSPINE_RAILSPINE_H
#define RAILSPINE_RAILSPINE_H

#include <railspine/accept.h>
#include <railspine/catalog.h>
#include <railspine/check.h>
#include <railspine/cluster.h>
#include <railspine/compare.h>
#include <railspine/conduct.h>
#include <railspine/error.h>
#include <railspine/fabric.h>
#include <railspine/import.h>
#include <railspine/job.h>
#include <railspine/place.h>
#include <railspine/profile.h>
#include <railspine/result.h>
#include <railspine/slowdown.h>
#include <railspine/sweep.h>
#include <railspine/text.h>
#include <railspine/traffic.h>
#include <railspine/version.h>

#endif
