/* Changes of bytes seldom leave a file valid. So every other change only moves one of its numbers
 * to the edge of some type, which reaches the arithmetic behind the parser. */
#include <ctype.h>
#include <stdint.h>

#include "base/arena.h"

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t length, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed);

static const char *const edges[] = {
    "0",     "1",      "-1",     "255", "65536", "2147483647", "4294967296", "18446744073709551615",
    "1e308", "1e-300", "1e-320", "nan", "inf"};

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed)
{
    const char *edge = edges[seed / 2 % RSPN_COUNT(edges)];
    size_t start = seed / 2 / RSPN_COUNT(edges) % (length + 1);
    while (start < length && !isdigit(bytes[start]))
        start++;
    if (seed % 2 == 0 || start == length || length + strlen(edge) > room)
        return LLVMFuzzerMutate(bytes, length, room);
    size_t end = start;
    while (start > 0 && (isdigit(bytes[start - 1]) || bytes[start - 1] == '.'))
        start--;
    while (end < length && (isdigit(bytes[end]) || bytes[end] == '.'))
        end++;
    memmove(bytes + start + strlen(edge), bytes + end, length - end);
    while (*edge != '\0')
        bytes[start++] = (uint8_t)*edge++;
    return start + length - end;
}
