/* Errors and warnings on stderr, in the shape that rustc gives them. */
#include <stdarg.h>
#include <string.h>

#include "cli.h"

void describe_misuse(rspn_error *err, const char *help, const char *format, ...)
{
    *err = (rspn_error){.status = RSPN_E_INPUT, .code = "usage"};
    snprintf(err->help, sizeof err->help, "%s", help);
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    for (const char *at = err->message; *at != '\0'; at++)
        if ((unsigned char)*at >= 0x80)
            snprintf(err->help, sizeof err->help,
                     "the text is not all ASCII: type any curly quote, typographic dash or "
                     "no-break space again%s%s",
                     *help != '\0' ? "; otherwise: " : "", help);
}

bool out_of_memory(rspn_error *err)
{
    *err =
        (rspn_error){.status = RSPN_E_MEMORY, .code = "out-of-memory", .message = "out of memory"};
    return false;
}

static void print_line(const char *lead, const char *text)
{
    if (*text == '\0')
        return;
    fputs(lead, stderr);
    for (; *text != '\0'; text++)
        fputc((unsigned char)*text < ' ' ? ' ' : *text, stderr);
    fputc('\n', stderr);
}

static void print_title(const char *level, const char *code, const char *message, bool color)
{
    const char *tint = strcmp(level, "error") == 0     ? "\033[1;31m"
                       : strcmp(level, "warning") == 0 ? "\033[1;33m"
                                                       : "\033[1m";
    fprintf(stderr, "%s%s[%s]%s", color ? tint : "", level, code, color ? "\033[0m" : "");
    print_line(": ", message);
}

void print_error(const rspn_error *err, bool color)
{
    print_title("error", err->code, err->message, color);
    if (err->line > 0)
        fprintf(stderr, "  --> %s:%d:%d\n", err->file, err->line, err->column);
    else
        print_line("  --> ", err->file);
    if (err->excerpt[0] != '\0' && err->column <= (int)sizeof err->excerpt) {
        int gutter = snprintf(NULL, 0, "%2d", err->line);
        fprintf(stderr, "%*s |\n%2d | %s\n%*s | %*s\n", gutter, "", err->line, err->excerpt, gutter,
                "", err->column, "^");
    }
    bool starved = err->status == RSPN_E_MEMORY && *err->help == '\0';
    print_line("   = help: ", starved
                                  ? "give a smaller input or fewer --threads, or allow more memory"
                                  : err->help);
}

static const char *finding_part(const rspn_result *result, int index, const char *part)
{
    char path[48];
    snprintf(path, sizeof path, "findings[%d].%s", index, part);
    const char *text = rspn_result_text(result, path);
    return text != NULL ? text : "";
}

void print_findings(const invocation *call, const rspn_result *result)
{
    enum { MOST_SHOWN = 20 };
    int count = rspn_result_count(result, "findings");
    int shown = count < MOST_SHOWN || has_flag(call, FLAG_VERBOSE) ? count : MOST_SHOWN;
    for (int i = 0; i < shown; i++) {
        print_title(finding_part(result, i, "severity"), finding_part(result, i, "id"),
                    finding_part(result, i, "message"), call->color);
        print_line("  --> ", finding_part(result, i, "where"));
        print_line("   = help: ", finding_part(result, i, "fix"));
    }
    if (count > shown)
        fprintf(stderr, "and %d more; -v lists them all\n", count - shown);
}

/* A finding that the earlier capture had too, or that is acknowledged, does not count. */
bool has_finding(const rspn_result *result, const char *severity)
{
    for (int i = 0; i < rspn_result_count(result, "findings"); i++)
        if (strcmp(finding_part(result, i, "severity"), severity) == 0 &&
            strcmp(finding_part(result, i, "history"), "standing") != 0 &&
            *finding_part(result, i, "acknowledged") == '\0')
            return true;
    return false;
}
