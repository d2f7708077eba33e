#include "capture/read/scan.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/util/unicode.h"

rspn_lines rspn_lines_begin(rspn_arena *scratch, const rspn_source *source)
{
    return (rspn_lines){.next = source->text, .line = {.arena = scratch}};
}

/* mpirun tags each write, so "[1,0]<stdout>:" can come in the middle of a row. */
static char *tag_start(const char *line, char *end)
{
    if (end == line || end[-1] != ']')
        return end;
    for (char *at = end; at > line && end - at < 128; at--)
        if (at[-1] == '[')
            return at - 1;
    return end;
}

/* True if the line is not all ASCII. */
static bool clean(char *line)
{
    char *to = line;
    unsigned char bits = 0;
    for (const char *at = line; *at != '\0';) {
        if (at[0] == '\x1b' && at[1] == '[') {
            at += 2 + strspn(at + 2, RSPN_DIGITS ";?");
            at += *at != '\0';
        } else if (*at == '<' && rspn_scan_starts(at, "<stdout>:")) {
            at += strlen("<stdout>:");
            to = tag_start(line, to);
            *to++ = ' ';
        } else if (at[0] == '*' && at[1] == '*') {
            at += 2;
            *to++ = ' ';
        } else if (*at == '\t' || *at == '|' || *at == '`') {
            at++;
            *to++ = ' ';
        } else {
            bits |= (unsigned char)*at;
            *to++ = *at++;
        }
    }
    *to = '\0';
    return bits >= 0x80;
}

char *rspn_lines_next(rspn_lines *lines)
{
    if (*lines->next == '\0')
        return NULL;
    size_t length = strcspn(lines->next, "\n");
    lines->line.bytes.count = 0;
    size_t kept = length < RSPN_LONGEST_LINE ? length : RSPN_LONGEST_LINE;
    rspn_buffer_add(&lines->line, lines->next, kept);
    lines->unfinished = lines->next[length] == '\0';
    lines->next += length + !lines->unfinished;
    lines->number++;
    char *line = rspn_buffer_text(&lines->line);
    if (clean(line))
        rspn_copy_as_ascii(line, kept + 1, line);
    return line;
}

const char *rspn_scan_after(const char *text, const char *label)
{
    const char *at = strstr(text, label);
    if (at == NULL)
        return NULL;
    at += strlen(label);
    return at + strspn(at, " :");
}

int rspn_scan_count(const char *text)
{
    if (text == NULL || *text < '0' || *text > '9')
        return RSPN_NONE;
    long count = strtol(text, NULL, 10);
    return count <= 1 << 24 ? (int)count : RSPN_NONE;
}

double rspn_scan_amount(const char *text)
{
    char *end = NULL;
    double amount = strtod(text, &end);
    return *end == '\0' && amount > RSPN_LEAST_AMOUNT && amount < RSPN_MOST_AMOUNT ? amount : 0;
}

const char *rspn_scan_keep(rspn_arena *arena, const char *text, size_t length)
{
    for (; length > 0 && *text == ' '; length--)
        text++;
    length = length < 255 ? length : 255;
    while (length > 0 && text[length - 1] == ' ')
        length--;
    char *copy = rspn_arena_text(arena, text, length);
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)copy[i] < ' ' || (unsigned char)copy[i] > '~')
            copy[i] = '?';
    return copy;
}

bool rspn_take_count(const char **at, int *count)
{
    const char *start = *at + strspn(*at, " ");
    int number = rspn_scan_count(start);
    if (number == RSPN_NONE)
        return false;
    *count = number;
    *at = start + strspn(start, RSPN_DIGITS);
    return true;
}

bool rspn_take_hex(const char **at, uint64_t *number)
{
    const char *next = *at + strspn(*at, " ");
    rspn_take(&next, "0x");
    uint64_t sum = 0;
    int digits = 0;
    for (; isxdigit((unsigned char)*next); digits++) {
        int digit = tolower((unsigned char)*next++);
        sum = sum << 4 | (uint64_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
        next += next[0] == ':' && isxdigit((unsigned char)next[1]);
    }
    if (digits == 0 || digits > 16)
        return false;
    *number = sum;
    *at = next;
    return true;
}

const char *rspn_take_word(rspn_arena *arena, const char **at)
{
    const char *start = *at + strspn(*at, " ");
    *at = start + strcspn(start, " ");
    return rspn_scan_keep(arena, start, (size_t)(*at - start));
}

bool rspn_scan_is_name(const char *text)
{
    size_t length = strspn(text, RSPN_NAME_CHARACTERS);
    return length > 0 && length <= 200 && text[length] == '\0';
}

const char *rspn_scan_interface(rspn_arena *arena, const char *text)
{
    static const char *const starts[] = {"eth", "eno", "ens", "enp",  "enP",
                                         "ib",  "ibp", "ibs", "bond", "rdma"};
    while (*(text += strcspn(text, RSPN_LETTERS RSPN_DIGITS)) != '\0') {
        size_t letters = strspn(text, RSPN_LETTERS);
        size_t length = strspn(text, RSPN_LETTERS RSPN_DIGITS);
        for (int i = 0; length > letters && i < RSPN_COUNT(starts); i++)
            if (strlen(starts[i]) == letters && rspn_scan_starts(text, starts[i]))
                return rspn_scan_keep(arena, text, length);
        text += length;
    }
    return NULL;
}
