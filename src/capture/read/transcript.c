#include "capture/read/transcript.h"

#include <assert.h>

#include "base/util/map.h"

enum { LONGEST_COMMAND = 1024 };

/* The command after a switch's `leaf01#`, `leaf01(config)#`, `leaf01>` or `<leaf01>`; or NULL. Only
 * `show` and `display` count, since little else tells such a prompt from text. */
static const char *typed_at_switch(const char *line, const char **host, size_t *host_length)
{
    const char *name = line + (*line == '<');
    size_t length = strspn(name, RSPN_NAME_CHARACTERS);
    const char *at = name + length;
    if (*at == '(')
        at += strspn(at, RSPN_NAME_CHARACTERS "()");
    if (length == 0 || (*at != '#' && *at != '>'))
        return NULL;
    at += 1 + strspn(at + 1, " ");
    if (!rspn_scan_starts_any(at, RSPN_WORDS("show ", "sh ", "display ", "dis ")))
        return NULL;
    *host = name;
    *host_length = length;
    return at;
}

/* What follows `user@host:~$`, `[user@host ~]#` or a bare `$`; NULL if the line is no prompt. */
static const char *typed_command(const char *line, const char **host, size_t *host_length)
{
    *host_length = 0;
    if (line[0] == '$' && (line[1] == ' ' || line[1] == '\n' || line[1] == '\0'))
        return line + 1;
    const char *at = line;
    if (at[strcspn(at, "@\n")] != '@')
        return typed_at_switch(line, host, host_length);
    size_t environment = strcspn(at, ")\n");
    if (*at == '(' && at[environment] == ')' && at[environment + 1] == ' ')
        at += environment + 2;
    bool bracketed = *at == '[';
    size_t user = strspn(at + bracketed, RSPN_NAME_CHARACTERS);
    at += bracketed + user;
    if (user == 0 || *at != '@')
        return NULL;
    *host = at + 1;
    at = *host + strspn(*host, RSPN_NAME_CHARACTERS);
    const char *end = at + strcspn(at, "$#%>\n");
    if (*end == '\0' || *end == '\n' || (bracketed ? end[-1] != ']' : at[0] == ':' && at[1] == ' '))
        return NULL;
    *host_length = (size_t)(at - *host);
    return end + 1;
}

/* A prompt names the host only if the command ran there: `cat` and `srun` say nothing. */
static const char *host_of(rspn_arena *arena, const char *command, const char *host, size_t length)
{
    static const char *const elsewhere[] = {"cat",  "less",  "more", "head",    "tail",  "srun",
                                            "pdsh", "clush", "zcat", "kubectl", "mpirun"};
    rspn_take(&command, "sudo ");
    if (rspn_take(&command, "ssh ")) {
        const char *target = rspn_take_word(arena, &command);
        const char *user_end = strchr(target, '@');
        target = user_end != NULL ? user_end + 1 : target;
        return *target != '-' && rspn_scan_is_name(target) ? target : NULL;
    }
    const char *program = rspn_take_word(arena, &command);
    if (strcmp(program, "curl") == 0 && !rspn_scan_has(command, "localhost") &&
        !rspn_scan_has(command, "127.0.0.1"))
        return NULL;
    bool local_file = rspn_take(&command, "/etc/") || rspn_take(&command, "/proc/");
    for (int i = 0; i < RSPN_COUNT(elsewhere) && !local_file; i++)
        if (strcmp(program, elsewhere[i]) == 0)
            return NULL;
    return length > 0 ? rspn_scan_keep(arena, host, length) : NULL;
}

typedef struct {
    rspn_arena *arena;
    const rspn_source *source;
    rspn_excerpts parts;
    rspn_names hosts;
} excerpt_builder;

static int part_of(excerpt_builder *work, const char *hosts)
{
    const char *key = hosts != NULL ? hosts : "";
    if (rspn_names_add(work->arena, &work->hosts, key))
        RSPN_PUSH(work->arena, work->parts, (rspn_excerpt){.source = work->source, .hosts = hosts});
    return rspn_names_find(&work->hosts, key, strlen(key));
}

static void add_line(excerpt_builder *work, int part, rspn_line line)
{
    assert(work->parts.items != NULL);
    if (*line.text != '\0')
        RSPN_PUSH(work->arena, work->parts.items[part].lines, line);
}

static bool is_rule(const char *text)
{
    return strlen(text) >= 10 && text[strspn(text, "-")] == '\0';
}

/* The hostlist of a banner that ends the excerpt, which is then removed; else NULL. A banner is
 * `gpu[01-04]` or `gpu[01-04] (4)` between two lines of dashes. */
static const char *take_banner(rspn_arena *arena, rspn_excerpt *part)
{
    const rspn_line *end = part->lines.items + part->lines.count;
    const char *text = end[-2].text;
    size_t length = strspn(text, RSPN_NAME_CHARACTERS "[],");
    if (!is_rule(end[-1].text) || !is_rule(end[-3].text) || *text == '-' ||
        strcspn(text, RSPN_DIGITS) >= length ||
        (text[length] != '\0' && !rspn_scan_starts(text + length, " (")))
        return NULL;
    part->lines.count -= 3;
    return rspn_arena_text(arena, text, length);
}

static const char *trimmed(rspn_arena *arena, const char *text)
{
    text += strspn(text, " >");
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return rspn_arena_text(arena, text, length);
}

/* Whether the command lists all of NCCL's variables: `env`, perhaps through grep. rspn_lines_next
 * has turned pipes into spaces. */
static bool lists_variables(const char *command)
{
    if (!rspn_take(&command, "env") && !rspn_take(&command, "printenv"))
        return false;
    const char *nccl = strstr(command, "NCCL");
    return *command == '\0' || (rspn_take(&command, "grep ") && nccl != NULL &&
                                strpbrk(nccl + strlen("NCCL"), RSPN_LETTERS) == NULL);
}

rspn_excerpts rspn_split_by_prompt(rspn_arena *arena, const rspn_source *source)
{
    excerpt_builder work = {.arena = arena, .source = source};
    int part = part_of(&work, NULL);
    const char *typed = NULL;
    rspn_lines lines = rspn_lines_begin(arena, source);
    for (const char *text = NULL; (text = rspn_lines_next(&lines)) != NULL;) {
        text = trimmed(arena, text);
        const char *host = NULL;
        size_t length = 0;
        const char *command = typed_command(text, &host, &length);
        if (command != NULL) {
            part = part_of(&work, host_of(arena, command, host, length));
            /* Readers search it again for each line of its output. */
            command += strspn(command, " ");
            typed = rspn_arena_text(arena, command, strnlen(command, LONGEST_COMMAND));
            work.parts.items[part].ran_env |= lists_variables(typed);
            continue;
        }
        add_line(&work, part, (rspn_line){text, lines.number, typed});
        if (work.parts.items[part].lines.count >= 3 &&
            (host = take_banner(arena, &work.parts.items[part])) != NULL)
            part = part_of(&work, host);
    }
    return work.parts;
}

static size_t prefix_length(const char *text)
{
    size_t length = strspn(text, RSPN_NAME_CHARACTERS);
    return text[length] == ':' && (text[length + 1] == ' ' || text[length + 1] == '\0') ? length
                                                                                        : 0;
}

static void add_prefixed(excerpt_builder *work, rspn_line line)
{
    /* pdsh's own errors belong to the host that they name. */
    if (rspn_scan_starts(line.text, "pdsh@") && strchr(line.text, ' ') != NULL)
        line.text = strchr(line.text, ' ') + 1;
    size_t length = prefix_length(line.text);
    if (length == 0 || rspn_scan_starts(line.text, "srun:") ||
        rspn_scan_starts(line.text, "clush:"))
        return;
    int part = rspn_names_find(&work->hosts, line.text, length);
    if (part == RSPN_NONE)
        part = part_of(work, rspn_arena_text(work->arena, line.text, length));
    const char *text = line.text + length + 1;
    line.text = text + strspn(text, " ");
    add_line(work, part, line);
}

rspn_excerpts rspn_split_by_prefix(rspn_arena *arena, const rspn_excerpts *plain)
{
    excerpt_builder work = {.arena = arena, .source = plain->items[0].source};
    int surplus = 0;
    RSPN_EACH_OF (const rspn_excerpt, part, *plain)
        for (int k = 0; k < part->lines.count; k++)
            surplus += prefix_length(part->lines.items[k].text) > 0 ? 1 : -1;
    for (int i = 0; i < plain->count && surplus > 0; i++)
        for (int k = 0; k < plain->items[i].lines.count; k++)
            add_prefixed(&work, plain->items[i].lines.items[k]);
    for (int i = 0; i < work.parts.count; i++) {
        const char **hosts = &work.parts.items[i].hosts;
        if ((*hosts)[strspn(*hosts, RSPN_DIGITS)] == '\0')
            *hosts = rspn_arena_printf(arena, "task%s", *hosts);
    }
    return work.parts;
}

const rspn_source *rspn_without_prompts(rspn_arena *arena, const rspn_source *source)
{
    rspn_source *copy = RSPN_COPY(arena, rspn_source, source, 1);
    char *text = NULL;
    for (const char *line = source->text; *line != '\0';) {
        size_t length = strcspn(line, "\n");
        const char *host = NULL;
        size_t host_length = 0;
        if (rspn_scan_starts(line, "```") || typed_command(line, &host, &host_length) != NULL) {
            if (text == NULL)
                copy->text = text = rspn_arena_text(arena, source->text, source->length);
            memset(text + (line - source->text), ' ', length);
        }
        line += length + (line[length] != '\0');
    }
    return copy;
}

const char *rspn_option_value(rspn_arena *arena, const char *command, const char *program,
                              const char *option)
{
    const char *at = command != NULL ? strstr(command, program) : NULL;
    at = at != NULL ? rspn_scan_after(at, option) : NULL;
    size_t length = at != NULL ? strspn(at, RSPN_NAME_CHARACTERS) : 0;
    return length > 0 ? rspn_scan_keep(arena, at, length) : NULL;
}

bool rspn_excerpt_has(const rspn_excerpt *part, bool (*test)(const char *text))
{
    for (int i = 0; i < part->lines.count; i++)
        if (test(part->lines.items[i].text))
            return true;
    return false;
}

rspn_wiring *rspn_open_wiring(const rspn_tool_input *in)
{
    rspn_wiring *wiring = RSPN_NEW(in->arena, rspn_wiring, 1);
    wiring->infiniband = true;
    RSPN_PUSH(in->arena, in->capture->wirings, wiring);
    return wiring;
}

bool rspn_broken_line(const rspn_tool_input *in, int line, const char *tool)
{
    bool last = line + 1 == rspn_line_count(in);
    return rspn_fail(in->err, last ? "cut-off" : "bad-syntax", rspn_line_location(in, line),
                     "this line of %s is %s" RSPN_HELP
                     "save the tool's whole output with `>`, so that no line is cut or wrapped",
                     tool, last ? "cut off" : "broken");
}

rspn_counter_set *rspn_open_counters(const rspn_tool_input *in, int line, rspn_counter_tool tool,
                                     const char *part)
{
    RSPN_PUSH(in->arena, in->host->counters,
              (rspn_counter_set){tool, part, .location = rspn_line_location(in, line)});
    return &in->host->counters.items[in->host->counters.count - 1];
}

bool rspn_add_counter(const rspn_tool_input *in, int line, rspn_counter_set *set, const char *name,
                      size_t length, const char **at)
{
    enum { MOST_COUNTERS = 1024 };
    rspn_counter counter = rspn_counter_named(in->arena, set->tool, name, length);
    if (counter.name == NULL)
        return true;
    if (!rspn_take_counter(at, &counter.value))
        return rspn_fail(in->err, **at == '\0' ? "cut-off" : "bad-syntax",
                         rspn_line_location(in, line),
                         "%s has no whole number for %s here" RSPN_HELP
                         "save the tool's output as it is, with `>`",
                         rspn_counter_tool_names[set->tool], counter.name);
    if (set->counters.count == MOST_COUNTERS)
        return rspn_fail_at(in, line, "over-limit",
                            "one port or GPU has more than the limit of %d counters",
                            MOST_COUNTERS);
    counter.line = in->part->lines.items[line].number;
    RSPN_PUSH(in->arena, set->counters, counter);
    return true;
}
