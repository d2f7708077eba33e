/* Small integer helpers, and the one hash that every seeded choice is made with. */
#ifndef RSPN_UTIL_NUMERIC_H
#define RSPN_UTIL_NUMERIC_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static inline int rspn_min(int a, int b)
{
    return a < b ? a : b;
}

static inline int rspn_max(int a, int b)
{
    return a > b ? a : b;
}

/* For inner loops: fmin and fmax are calls, for the sake of NaN. */
static inline double rspn_lesser(double a, double b)
{
    return a < b ? a : b;
}

static inline double rspn_larger(double a, double b)
{
    return a > b ? a : b;
}

static inline int rspn_divide_up(int count, int size)
{
    return (count + size - 1) / size;
}

static inline int rspn_common_divisor(int a, int b)
{
    return b == 0 ? a : rspn_common_divisor(b, a % b);
}

static inline int rspn_common_multiple(int a, int b)
{
    return a / rspn_max(1, rspn_common_divisor(a, b)) * b;
}

/* For qsort: -1, 0 or 1. */
static inline int rspn_order(double a, double b)
{
    return (a > b) - (a < b);
}

/* rspn_order of the first pair that differs. */
static inline int rspn_order_by(const double (*pairs)[2], int count)
{
    for (int i = 0; i < count; i++)
        if (pairs[i][0] != pairs[i][1])
            return rspn_order(pairs[i][0], pairs[i][1]);
    return 0;
}

/* qsort, for items that are usually in order already. */
static inline void rspn_sort(void *items, int count, size_t size,
                             int (*order)(const void *, const void *))
{
    for (size_t i = 1; i < (size_t)count; i++) {
        if (order((char *)items + (i - 1) * size, (char *)items + i * size) > 0) {
            qsort(items, (size_t)count, size, order);
            return;
        }
    }
}

/* For qsort on doubles. */
static inline int rspn_ascending(const void *left, const void *right)
{
    return rspn_order(*(const double *)left, *(const double *)right);
}

/* Equal sums that were added up in another order differ in their last bits. This rounds `count`
 * bits off. */
static inline double rspn_without_last_bits(double number, int count)
{
    uint64_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    bits = (bits + ((uint64_t)1 << (count - 1))) >> count << count;
    memcpy(&number, &bits, sizeof bits);
    return number;
}

enum { RSPN_LINE_BYTES = 64 }; /* of the processor's cache */

/* Asks for memory that will be needed soon. */
static inline void rspn_prefetch(const void *start, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += RSPN_LINE_BYTES)
        __builtin_prefetch((const char *)start + at);
}

/* Folds a word into a hash, with the finaliser of SplitMix64 (Steele, Lea and Flood, 2014). */
static inline uint64_t rspn_hash(uint64_t hash, uint64_t word)
{
    uint64_t mixed = (hash ^ (hash >> 29)) * 0xD6E8FEB86659FD93U + word + 0x9E3779B97F4A7C15U;
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9U;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EBU;
    return mixed ^ (mixed >> 31);
}

static inline bool rspn_is_power_of_two(int number)
{
    return (number & (number - 1)) == 0;
}

/* A sum, so that the processor can work on all the terms at once. */
static inline uint64_t rspn_hash_ints(const int *numbers, int count)
{
    uint64_t hash = 0;
    for (int i = 0; i < count; i++)
        hash += rspn_hash((uint64_t)i, (uint64_t)numbers[i]);
    return hash;
}

static inline uint64_t rspn_hash_text(uint64_t hash, const char *text)
{
    for (; *text != '\0'; text++)
        hash = rspn_hash(hash, (unsigned char)*text);
    return hash;
}

static inline uint64_t rspn_hash_double(uint64_t hash, double number)
{
    uint64_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    return rspn_hash(hash, bits);
}

#endif
