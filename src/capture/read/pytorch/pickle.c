/* The instructions are those of CPython's Lib/pickletools.py. */
#include "capture/read/pytorch/pickle.h"

#include "base/io/document.h"

typedef struct {
    rspn_arena *arena;
    const unsigned char *start, *at, *end;
    RSPN_VEC(rspn_value *) stack;
    RSPN_VEC(const rspn_value *) memo;
    rspn_ints marks; /* heights of the stack */
    int values;
    bool cut_off;
} unpickler;

/* NULL if the pickle ends first. */
static const unsigned char *take(unpickler *in, uint64_t bytes)
{
    in->cut_off |= bytes > (uint64_t)(in->end - in->at);
    if (in->cut_off)
        return NULL;
    in->at += bytes;
    return in->at - bytes;
}

static uint64_t take_unsigned(unpickler *in, int bytes)
{
    const unsigned char *at = take(in, (uint64_t)bytes);
    uint64_t number = 0;
    for (int i = bytes - 1; at != NULL && i >= 0; i--)
        number = number << 8 | at[i];
    return number;
}

static rspn_value *push(unpickler *in, rspn_value_kind kind)
{
    rspn_value *value = rspn_value_new(in->arena, kind);
    RSPN_PUSH(in->arena, in->stack, value);
    in->values++;
    return value;
}

/* Two's complement, lowest byte first. */
static bool push_signed(unpickler *in, uint64_t bytes)
{
    const unsigned char *at = take(in, bytes);
    if (at == NULL)
        return false;
    double number = bytes > 0 && at[bytes - 1] >= 0x80 ? -1 : 0;
    while (bytes > 0)
        number = number * 256 + at[--bytes];
    push(in, RSPN_NUMBER)->number = number;
    return true;
}

static bool push_float(unpickler *in)
{
    uint64_t bits = __builtin_bswap64(take_unsigned(in, 8));
    memcpy(&push(in, RSPN_NUMBER)->number, &bits, sizeof bits);
    return true;
}

static bool push_text(unpickler *in, int length_bytes)
{
    uint64_t length = take_unsigned(in, length_bytes);
    const unsigned char *at = take(in, length);
    if (at != NULL)
        push(in, RSPN_TEXT)->text = rspn_arena_text(in->arena, (const char *)at, length);
    return at != NULL;
}

/* Picklers number what they remember from 0 or 1, so a larger gap is damage. */
static bool remember(unpickler *in, uint64_t index)
{
    if (in->stack.count == 0 || index > (uint64_t)in->memo.count + 1)
        return false;
    while ((uint64_t)in->memo.count <= index)
        RSPN_PUSH(in->arena, in->memo, NULL);
    in->memo.items[index] = in->stack.items[in->stack.count - 1];
    return true;
}

static bool recall(unpickler *in, uint64_t index)
{
    if (index >= (uint64_t)in->memo.count || in->memo.items[index] == NULL)
        return false;
    rspn_value *copy = push(in, RSPN_NULL);
    *copy = *in->memo.items[index];
    copy->next = NULL;
    copy->key = NULL;
    return true;
}

static int pop_mark(unpickler *in)
{
    return in->marks.count > 0 ? in->marks.items[--in->marks.count] : RSPN_NONE;
}

/* Moves the stack's items from `from` up into a list or map, which leaves the stack at `from`. */
static bool fill(unpickler *in, rspn_value *parent, int from)
{
    int step = parent->kind == RSPN_MAP ? 2 : 1;
    if ((in->stack.count - from) % step != 0)
        return false;
    for (int i = from; i < in->stack.count; i += step) {
        rspn_value *child = in->stack.items[i + step - 1];
        if (step == 2)
            child->key = in->stack.items[i]->kind == RSPN_TEXT ? in->stack.items[i]->text : "";
        *(parent->last != NULL ? &parent->last->next : &parent->first) = child;
        parent->last = child;
        parent->count++;
    }
    in->stack.count = from;
    return true;
}

static bool extend(unpickler *in, rspn_value_kind kind, int from)
{
    return from >= 1 && from <= in->stack.count && in->stack.items[from - 1]->kind == kind &&
           fill(in, in->stack.items[from - 1], from);
}

static bool push_tuple(unpickler *in, int from)
{
    rspn_value *tuple = rspn_value_new(in->arena, RSPN_LIST);
    if (from < 0 || from > in->stack.count || !fill(in, tuple, from))
        return false;
    RSPN_PUSH(in->arena, in->stack, tuple);
    in->values++;
    return true;
}

/* False for any instruction but those of plain data. */
static bool step(unpickler *in, int code)
{
    int height = in->stack.count;
    switch (code) {
    case 0x80: /* PROTO */
        return take(in, 1) != NULL;
    case 0x95: /* FRAME */
        return take(in, 8) != NULL;
    case '(': /* MARK */
        RSPN_PUSH(in->arena, in->marks, height);
        in->values++;
        return true;
    case 'N': /* NONE */
        push(in, RSPN_NULL);
        return true;
    case 0x88: /* NEWTRUE */
    case 0x89: /* NEWFALSE */
        push(in, RSPN_FLAG)->flag = code == 0x88;
        return true;
    case 'K': /* BININT1 */
    case 'M': /* BININT2 */
        push(in, RSPN_NUMBER)->number = (double)take_unsigned(in, code == 'K' ? 1 : 2);
        return true;
    case 'J': /* BININT */
        return push_signed(in, 4);
    case 0x8A: /* LONG1 */
        return push_signed(in, take_unsigned(in, 1));
    case 'G': /* BINFLOAT */
        return push_float(in);
    case 0x8C: /* SHORT_BINUNICODE */
    case 'U':  /* SHORT_BINSTRING */
    case 'C':  /* SHORT_BINBYTES */
        return push_text(in, 1);
    case 'X': /* BINUNICODE */
    case 'T': /* BINSTRING */
    case 'B': /* BINBYTES */
        return push_text(in, 4);
    case '}': /* EMPTY_DICT */
        push(in, RSPN_MAP);
        return true;
    case ']':  /* EMPTY_LIST */
    case ')':  /* EMPTY_TUPLE */
    case 0x8F: /* EMPTY_SET */
        push(in, RSPN_LIST);
        return true;
    case 0x85: /* TUPLE1 */
    case 0x86:
    case 0x87:
        return push_tuple(in, height - (code - 0x84));
    case 't':  /* TUPLE */
    case 0x91: /* FROZENSET */
        return push_tuple(in, pop_mark(in));
    case 'a': /* APPEND */
        return extend(in, RSPN_LIST, height - 1);
    case 'e':  /* APPENDS */
    case 0x90: /* ADDITEMS */
        return extend(in, RSPN_LIST, pop_mark(in));
    case 's': /* SETITEM */
        return extend(in, RSPN_MAP, height - 2);
    case 'u': /* SETITEMS */
        return extend(in, RSPN_MAP, pop_mark(in));
    case 'q': /* BINPUT */
    case 'r': /* LONG_BINPUT */
        return remember(in, take_unsigned(in, code == 'q' ? 1 : 4));
    case 0x94: /* MEMOIZE */
        in->values++;
        return remember(in, (uint64_t)in->memo.count);
    case 'h': /* BINGET */
    case 'j': /* LONG_BINGET */
        return recall(in, take_unsigned(in, code == 'h' ? 1 : 4));
    default:
        return false;
    }
}

static bool refuse(const unpickler *in, const unsigned char *instruction, rspn_location location,
                   rspn_error *err)
{
    /* GLOBAL, INST, OBJ, REDUCE, BUILD, PERSID, BINPERSID, NEWOBJ, EXT1 to EXT4, NEWOBJ_EX and
     * STACK_GLOBAL. */
    static const char calls[] = "cioRbPQ\x81\x82\x83\x84\x92\x93";
    if (instruction == NULL || in->cut_off)
        return rspn_fail(err, "cut-off", location, "the pickle is cut off");
    long offset = instruction - in->start;
    if (memchr(calls, *instruction, sizeof calls - 1) != NULL)
        return rspn_fail(err, "unsafe-pickle", location,
                         "this pickle would call code, at byte %ld, and is refused" RSPN_HELP
                         "a flight recorder's dump holds only plain data; do not load this file in "
                         "Python unless you trust it",
                         offset);
    return rspn_fail(err, "bad-syntax", location, "the pickle is damaged at byte %ld", offset);
}

bool rspn_unpickle(rspn_arena *arena, const char *bytes, size_t length, rspn_location location,
                   rspn_value **out, rspn_error *err)
{
    const unsigned char *start = (const unsigned char *)bytes;
    unpickler in = {arena, start, start, .end = start + length};
    while (in.values <= RSPN_MOST_VALUES && in.memo.count <= RSPN_MOST_VALUES) {
        const unsigned char *instruction = take(&in, 1);
        if (instruction != NULL && *instruction == '.' && in.stack.count == 1) {
            *out = in.stack.items[0];
            return true;
        }
        if (instruction == NULL || !step(&in, *instruction))
            return refuse(&in, instruction, location, err);
    }
    return rspn_fail(err, "over-limit", location,
                     "the pickle has more than the limit of %d values" RSPN_HELP
                     "lower TORCH_FR_BUFFER_SIZE",
                     RSPN_MOST_VALUES);
}
