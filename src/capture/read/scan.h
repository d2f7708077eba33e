/* Picking facts out of tools' output, whose lines may have anything before and after them. */
#ifndef RSPN_READ_SCAN_H
#define RSPN_READ_SCAN_H

#include <stdint.h>

#include "base/util/buffer.h"
#include "base/util/words.h"

#define RSPN_DIGITS "0123456789"
#define RSPN_NAME_CHARACTERS RSPN_LETTERS RSPN_DIGITS "._-"

enum { RSPN_LONGEST_LINE = 16 << 20 };

typedef struct {
    const char *next;
    int number;
    bool unfinished; /* the text ends without ending this line */
    rspn_buffer line;
} rspn_lines;

rspn_lines rspn_lines_begin(rspn_arena *scratch, const rspn_source *source);

/* The next line, or NULL. Colour codes are gone, and tabs, mpirun's tags and the marks of Markdown
 * are spaces. The caller may write to it. It is cut at RSPN_LONGEST_LINE, which only JSON passes.
 */
char *rspn_lines_next(rspn_lines *lines);

/* What follows the label and any spaces or colons after it; NULL if the label is absent. */
const char *rspn_scan_after(const char *text, const char *label);

/* The whole number at the start of text, which may be NULL. RSPN_NONE if none, or above 2^24. */
int rspn_scan_count(const char *text);

/* A tool's figure lies between these, or is 0, so that products and ratios of a few stay finite. */
#define RSPN_LEAST_AMOUNT 1e-12
#define RSPN_MOST_AMOUNT 1e18

/* The number that is all of text; 0 if it is outside those bounds or no number. */
double rspn_scan_amount(const char *text);

/* A trimmed copy of at most 255 characters, with '?' for what is not printable ASCII. */
const char *rspn_scan_keep(rspn_arena *arena, const char *text, size_t length);

/* Each skips spaces and moves *at past what it takes. On failure *at stays. */
bool rspn_take_count(const char **at, int *count);
bool rspn_take_hex(const char **at, uint64_t *number);          /* 0x2c9, 2c9 or 0002:c903:... */
const char *rspn_take_word(rspn_arena *arena, const char **at); /* "" at the end */

/* Whether the text needs no quoting in a hostlist, a file name or a shell word. */
bool rspn_scan_is_name(const char *text);

/* The first word that is named like a network interface (eth0, ens1f0np0), or NULL. */
const char *rspn_scan_interface(rspn_arena *arena, const char *text);

/* rspn_scan_keep, up to the first of these characters. */
static inline const char *rspn_scan_until(rspn_arena *arena, const char *text, const char *ends)
{
    return rspn_scan_keep(arena, text, strcspn(text, ends));
}

static inline int rspn_count_after(const char *text, const char *label)
{
    return rspn_scan_count(rspn_scan_after(text, label));
}

/* rspn_scan_keep, of a whole string. */
static inline const char *rspn_scan_copy(rspn_arena *arena, const char *text)
{
    return rspn_scan_keep(arena, text, strlen(text));
}

static inline bool rspn_scan_has(const char *text, const char *part)
{
    return strstr(text, part) != NULL;
}

static inline bool rspn_scan_starts(const char *text, const char *start)
{
    return *start == '\0' || (*text == *start && strncmp(text, start, strlen(start)) == 0);
}

/* Whether the text starts with one of the words, which end with NULL. */
static inline bool rspn_scan_starts_any(const char *text, const char *const *words)
{
    while (*words != NULL && !rspn_scan_starts(text, *words))
        words++;
    return *words != NULL;
}

/* Skips spaces and takes the literal. Inline, since every reader tries it on every line. */
static inline bool rspn_take(const char **at, const char *literal)
{
    const char *text = *at;
    while (*text == ' ')
        text++;
    if (!rspn_scan_starts(text, literal))
        return false;
    *at = text + strlen(literal);
    return true;
}

#endif
