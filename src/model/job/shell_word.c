#include "model/job/shell_word.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "base/util/words.h"

enum { DEEPEST = 32, LONGEST_NUMBER = 255 };

/* FNV-1a. rspn_names would not tell `tp` from `TP`. */
static uint64_t key_of(const char *name)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (; *name != '\0'; name++)
        hash = (hash ^ (unsigned char)*name) * 0x100000001b3U;
    return hash >> 1;
}

const char *rspn_shell_get(const rspn_shell *shell, const char *name)
{
    int index = rspn_map_find(&shell->by_name, key_of(name));
    return index != RSPN_NONE ? shell->values.items[index] : NULL;
}

void rspn_shell_set(rspn_shell *shell, const char *name, const char *value)
{
    int index = rspn_map_intern(shell->arena, &shell->by_name, key_of(name), shell->values.count);
    if (index == shell->values.count)
        RSPN_PUSH(shell->arena, shell->values, NULL);
    shell->values.items[index] = value;
}

const char *rspn_shell_mark(const rspn_shell *shell, const char *kind, const char *at)
{
    return rspn_arena_printf(shell->arena, "%s%td" RSPN_MARK_END, kind, at - shell->start);
}

const char *rspn_shell_tested(rspn_shell *shell, const char *text)
{
    char *kept = rspn_arena_string(shell->arena, text);
    char *to = kept;
    bool in_mark = false;
    for (; *text != '\0'; text++, shell->budget--) {
        in_mark |= *text == *RSPN_UNSET;
        if (!in_mark)
            *to++ = *text;
        in_mark &= *text != *RSPN_MARK_END;
    }
    *to = '\0';
    return kept;
}

typedef struct {
    const rspn_shell *shell;
    const char *at;
    const char *mark; /* of the first variable that is not known */
} expression;

static double binary(expression *in, int least_precedence, int depth);

/* NaN stands for what cannot be known. */
static double operand(expression *in, int depth)
{
    in->at += strspn(in->at, " \t\n");
    if (depth > DEEPEST)
        return NAN;
    if (*in->at == '-' || *in->at == '(') {
        if (*in->at++ == '-')
            return -operand(in, depth + 1);
        double inner = binary(in, 0, depth + 1);
        if (*in->at != ')')
            return NAN;
        in->at++;
        return inner;
    }
    size_t length = strspn(in->at, RSPN_NAME_LETTERS);
    const char *text = rspn_arena_text(in->shell->arena, in->at, length);
    in->at += length;
    if (!isdigit((unsigned char)*text))
        text = rspn_shell_get(in->shell, text);
    if (text == NULL || strnlen(text, LONGEST_NUMBER) == LONGEST_NUMBER)
        return NAN;
    char *end = NULL;
    double number = (double)strtoll(text, &end, 10);
    if (in->mark == NULL && *end != '\0' && strchr(RSPN_MARKS, *end) != NULL)
        in->mark = end;
    return end > text && *end == '\0' ? number : NAN;
}

static double binary(expression *in, int least_precedence, int depth)
{
    static const struct {
        const char *sign;
        int precedence;
    } operators[] = {{"**", 5}, {"*", 4},  {"/", 4}, {"%", 4}, {"+", 3},  {"-", 3},
                     {"<=", 2}, {">=", 2}, {"<", 2}, {">", 2}, {"==", 1}, {"!=", 1}};
    for (double a = operand(in, depth);;) {
        in->at += strspn(in->at, " \t\n");
        int i = 0;
        while (i < RSPN_COUNT(operators) &&
               strncmp(in->at, operators[i].sign, strlen(operators[i].sign)) != 0)
            i++;
        if (i == RSPN_COUNT(operators) || operators[i].precedence < least_precedence)
            return a;
        in->at += strlen(operators[i].sign);
        double b = binary(in, operators[i].precedence + 1, depth + 1);
        const double results[] = {pow(a, b),  a * b,  b != 0 ? trunc(a / b) : NAN,
                                  fmod(a, b), a + b,  a - b,
                                  a <= b,     a >= b, a<b, a> b,
                                  a == b,     a != b};
        a = isnan(a) || isnan(b) ? NAN : results[i];
    }
}

const char *rspn_shell_arithmetic(rspn_shell *shell, const char *text)
{
    expression in = {shell, text, strpbrk(text, RSPN_MARKS)};
    double value = binary(&in, 0, 0);
    if (*in.at == '\0' && fabs(value) < 0x1p53)
        return rspn_arena_printf(shell->arena, "%lld", (long long)value);
    return in.mark != NULL ? rspn_arena_printf(shell->arena, RSPN_UNKNOWN "%ld" RSPN_MARK_END,
                                               strtol(in.mark + 1, NULL, 10))
                           : rspn_shell_mark(shell, RSPN_UNKNOWN, shell->at);
}

static void put(rspn_shell *shell, rspn_buffer *out, const char *text)
{
    shell->budget -= (long)strlen(text);
    if (shell->budget >= 0)
        rspn_buffer_put(out, text);
}

static bool skip(rspn_shell *shell, const char *text)
{
    bool found = strncmp(shell->at, text, strlen(text)) == 0;
    shell->at += found ? strlen(text) : 0;
    return found;
}

char *rspn_shell_enclosed(rspn_shell *shell)
{
    rspn_buffer out = {.arena = shell->arena};
    shell->at++;
    for (int open = 1; open > 0 && shell->budget >= 0;) {
        put(shell, &out, rspn_shell_word(shell, "()"));
        if (*shell->at == '\0')
            break;
        open += *shell->at == '(' ? 1 : -1;
        rspn_buffer_add(&out, shell->at++, open > 0);
    }
    return rspn_buffer_text(&out);
}

/* A name, or one of the special parameters. */
static const char *take_name(rspn_shell *shell)
{
    size_t length = strspn(shell->at, RSPN_NAME_LETTERS);
    if (length == 0 && *shell->at != '\0' && strchr("@*#?$!", *shell->at) != NULL)
        length = 1;
    shell->at += length;
    return rspn_arena_text(shell->arena, shell->at - length, length);
}

/* What follows `${`. */
static const char *braced(rspn_shell *shell, const char *dollar)
{
    const char *name = take_name(shell);
    const char *value = rspn_shell_get(shell, name);
    if (!skip(shell, "[@]"))
        skip(shell, "[*]");
    bool colon = skip(shell, ":");
    char sign = *shell->at;
    shell->at += sign != '\0' && sign != '}';
    const char *other = rspn_shell_word(shell, "}");
    skip(shell, "}");
    bool set = value != NULL && (!colon || *rspn_shell_tested(shell, value) != '\0');
    if (sign == '=' && !set)
        rspn_shell_set(shell, name, other);
    if (sign == '-' || sign == '=')
        return set ? value : other;
    if (sign == '+')
        return set ? other : "";
    if (sign != '}' && sign != '?')
        return rspn_shell_mark(shell, RSPN_UNKNOWN, dollar);
    return value != NULL ? value : rspn_shell_mark(shell, RSPN_UNSET, dollar);
}

/* What follows `$`. */
static const char *substitution(rspn_shell *shell)
{
    const char *dollar = shell->at - 1;
    if (skip(shell, "{"))
        return braced(shell, dollar);
    if (*shell->at == '(') {
        const char *inner = rspn_shell_enclosed(shell);
        if (dollar[2] == '(')
            return rspn_shell_arithmetic(shell, inner);
        return strncmp(inner, "expr ", 5) == 0 ? rspn_shell_arithmetic(shell, inner + 5)
                                               : rspn_shell_mark(shell, RSPN_UNKNOWN, dollar);
    }
    const char *name = take_name(shell);
    const char *value = *name != '\0' ? rspn_shell_get(shell, name) : "$";
    return value != NULL ? value : rspn_shell_mark(shell, RSPN_UNSET, dollar);
}

static void put_literal(rspn_shell *shell, rspn_buffer *out)
{
    bool is_mark = strchr(RSPN_MARKS RSPN_MARK_END, *shell->at) != NULL;
    rspn_buffer_add(out, is_mark ? "?" : shell->at, 1);
    shell->at++;
    shell->budget--;
}

static void expand(rspn_shell *shell, rspn_buffer *out, const char *stops, bool quoted)
{
    if (++shell->depth > DEEPEST)
        shell->budget = -1;
    while (strchr(stops, *shell->at) == NULL && shell->budget-- >= 0) {
        if (skip(shell, "\\")) {
            if (!skip(shell, "\n") && *shell->at != '\0')
                put_literal(shell, out);
        } else if (!quoted && skip(shell, "'")) {
            while (*shell->at != '\0' && !skip(shell, "'"))
                put_literal(shell, out);
        } else if (skip(shell, "\"")) {
            expand(shell, out, "\"", true);
            skip(shell, "\"");
        } else if (skip(shell, "`")) {
            put(shell, out, rspn_shell_mark(shell, RSPN_UNKNOWN, shell->at - 1));
            shell->at += strcspn(shell->at, "`");
            skip(shell, "`");
        } else if (skip(shell, "$")) {
            put(shell, out, substitution(shell));
        } else {
            put_literal(shell, out);
        }
    }
    shell->depth--;
}

char *rspn_shell_word(rspn_shell *shell, const char *stops)
{
    rspn_buffer out = {.arena = shell->arena};
    shell->budget -= 64; /* for the buffer */
    expand(shell, &out, stops, false);
    return rspn_buffer_text(&out);
}
