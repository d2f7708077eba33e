#include "model/job/arguments.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/util/numeric.h"
#include "base/util/words.h"
#include "model/job/shell.h"

#define BLANKS " \t\n"

bool rspn_arguments_check_count(const rspn_source *source, int count, rspn_error *err)
{
    return count <= RSPN_MOST_ARGUMENTS ||
           rspn_fail(err, "over-limit", ((rspn_location){source, 0, 0}),
                     "the file has more than the limit of %d settings" RSPN_HELP
                     "give a file with only those of one job",
                     RSPN_MOST_ARGUMENTS);
}

bool rspn_arguments_check_length(const rspn_source *source, rspn_error *err)
{
    return source->length <= RSPN_LONGEST_SCRIPT ||
           rspn_fail(err, "over-limit", ((rspn_location){source, 0, 0}),
                     "a script or a TOML file is limited to %d KiB" RSPN_HELP
                     "give a file with only the command that starts the job, or its settings",
                     RSPN_LONGEST_SCRIPT >> 10);
}

static bool has_room(const rspn_arguments *arguments)
{
    return arguments->list.count <= RSPN_MOST_ARGUMENTS;
}

const rspn_argument *rspn_argument_find(const rspn_arguments *arguments, const char *names)
{
    const rspn_argument *last = NULL;
    for (char name[96]; *names != '\0'; names += strspn(names, " ")) {
        int length = (int)strcspn(names, " ");
        snprintf(name, sizeof name, "%.*s", length, names);
        names += length;
        RSPN_EACH_OF (const rspn_argument, each, arguments->list)
            if (rspn_word_equal(each->name, name) && strcmp(each->value, "None") != 0 &&
                (last == NULL || each > last))
                last = each;
    }
    return last;
}

static rspn_location location_at(const rspn_source *source, const char *place)
{
    rspn_location location = {source, 1, 1};
    for (const char *at = source->text; at < place && *at != '\0'; at++) {
        location.line += *at == '\n';
        location.column = *at == '\n' ? 1 : location.column + 1;
    }
    return location;
}

static rspn_location location_of_mark(const rspn_source *source, const char *mark)
{
    size_t offset = strtoul(mark + 1, NULL, 10);
    return location_at(source, source->text + (offset < source->length ? offset : source->length));
}

/* The flag's last mention outside a comment. */
static rspn_location location_of_flag(const rspn_source *source, const char *flag)
{
    const char *found = NULL;
    size_t length = strlen(flag);
    for (const char *at = source->text; *at != '\0'; at++) {
        if (*at == '#' && (at == source->text || isspace((unsigned char)at[-1])))
            at += strcspn(at, "\n") - 1;
        else if (*at == '-' && strncmp(at, flag, length) == 0 &&
                 strchr(BLANKS "=:\"')", at[length]) != NULL)
            found = at;
    }
    return found != NULL ? location_at(source, found) : (rspn_location){source, 0, 0};
}

static char *without(rspn_arena *arena, const char *text, const char *dropped)
{
    char *kept = rspn_arena_string(arena, text);
    char *to = kept;
    for (; *text != '\0'; text++)
        if (strchr(dropped, *text) == NULL)
            *to++ = *text;
    *to = '\0';
    return kept;
}

static void add_flag(rspn_arena *arena, const rspn_source *source, const char *word,
                     rspn_arguments *out)
{
    size_t length = strcspn(word, "=:" RSPN_MARKS);
    const char *flag = rspn_arena_text(arena, word, length);
    const char *mark = strpbrk(word, RSPN_MARKS);
    RSPN_PUSH(arena, out->list,
              (rspn_argument){
                  flag + 2, word[length] == '=' && mark == NULL ? word + length + 1 : "",
                  mark != NULL ? location_of_mark(source, mark) : location_of_flag(source, flag),
                  mark != NULL});
}

/* Quotes are gone by now, so a command inside `bash -c "..."` is split like any other. */
static void add_flags(rspn_arena *arena, const rspn_source *source, const char *command,
                      rspn_arguments *out)
{
    enum { MOST_VALUES = 256 };
    int values = MOST_VALUES; /* that the last flag has */
    rspn_buffer value = {0};  /* those, joined */
    bool started = false;     /* whether the words are the trainer's, and not its launcher's */
    for (const char *at = without(arena, command, "\"'\\");
         *(at += strspn(at, BLANKS)) != '\0' && has_room(out);) {
        const char *word = rspn_arena_text(arena, at, strcspn(at, BLANKS ";"));
        const char *mark = strpbrk(word, RSPN_MARKS);
        at += *word != '\0' ? strlen(word) : 1;
        if (strncmp(word, "--", 2) == 0) {
            add_flag(arena, source, word, out);
            value = (rspn_buffer){.arena = arena};
            rspn_buffer_put(&value, out->list.items[out->list.count - 1].value);
            values = mark != NULL ? MOST_VALUES : strchr(word, '=') != NULL;
            continue;
        }
        bool is_program = strstr(word, ".py") != NULL || strcmp(word, "-m") == 0;
        started |= is_program;
        if (mark == word && started && values > 0 && !is_program && out->unread.source == NULL &&
            word[strcspn(word, RSPN_MARK_END) + 1] == '\0')
            out->unread = location_of_mark(source, mark);
        if (is_program || *word == '\0' || strpbrk(word, "<>&") != NULL || strcmp(word, "|") == 0 ||
            (values > 0 && mark != NULL))
            values = MOST_VALUES;
        if (values == MOST_VALUES)
            continue;
        rspn_argument *last = &out->list.items[out->list.count - 1];
        rspn_buffer_printf(&value, "%s%s", values++ > 0 ? " " : "", word);
        last->value = rspn_buffer_text(&value);
        if (mark != NULL && !last->unresolved) {
            last->unresolved = true;
            last->location = location_of_mark(source, mark);
        }
    }
}

static bool mentions(const char *text, const char *const *any)
{
    for (; *any != NULL; any++)
        if (strstr(text, *any) != NULL)
            return true;
    return false;
}

static bool starts_with_flag(const char *text)
{
    return strncmp(text + strspn(text, BLANKS), "--", 2) == 0;
}

bool rspn_arguments_of_script(rspn_arena *arena, const rspn_source *source,
                              const char *const *telling, rspn_arguments *out, rspn_error *err)
{
    rspn_script script;
    if (!mentions(source->text, telling))
        return true;
    if (!rspn_arguments_check_length(source, err) ||
        !rspn_script_follow(arena, source, &script, err))
        return false;
    const char *const counts[][2] = {{"nnodes", script.nodes},
                                     {"nproc_per_node", script.node_gpus}};
    for (int i = 0; i < RSPN_COUNT(counts); i++)
        if (counts[i][1] != NULL)
            RSPN_PUSH(arena, out->list,
                      (rspn_argument){counts[i][0], counts[i][1],
                                      location_at(source, strstr(source->text, "#SBATCH")), false});
    const rspn_texts *commands = &script.commands;
    int first = commands->count - 1;
    while (first >= 0 && !mentions(commands->items[first], telling))
        first--;
    /* Lines that start with a flag belong to the command above, whose backslash is missing. */
    while (first > 0 && starts_with_flag(commands->items[first]))
        first--;
    for (int i = first; i >= 0 && i < commands->count; i++) {
        if (i > first && !starts_with_flag(commands->items[i]))
            break;
        add_flags(arena, source, commands->items[i], out);
    }
    for (int i = 0; first < 0 && i < script.values.count; i++)
        if (starts_with_flag(script.values.items[i]) || mentions(script.values.items[i], telling))
            add_flags(arena, source, script.values.items[i], out);
    if (out->unread.source == NULL && script.first_input != NULL)
        out->unread = location_at(source, script.first_input);
    return true;
}

bool rspn_arguments_of_commands(rspn_arena *arena, const rspn_source *source,
                                const char *const *telling, const char *const *renamed,
                                rspn_commands *out, rspn_error *err)
{
    rspn_script script = {0};
    if (source->length <= RSPN_LONGEST_SCRIPT && mentions(source->text, telling) &&
        !rspn_script_follow(arena, source, &script, err))
        return false;
    for (int i = 0, flags = 0; i < script.commands.count; i++) {
        if (!mentions(script.commands.items[i], telling))
            continue;
        rspn_buffer command = {.arena = arena};
        do {
            RSPN_EACH_LISTED (word, arena, script.commands.items[i], BLANKS) {
                const char *const *pair = renamed;
                while (*pair != NULL && strcmp(*pair, word) != 0)
                    pair += 2;
                rspn_buffer_printf(&command, "%s ", *pair != NULL ? pair[1] : word);
            }
        } while (i + 1 < script.commands.count && starts_with_flag(script.commands.items[i + 1]) &&
                 ++i > 0);
        RSPN_PUSH(arena, *out, (rspn_arguments){0});
        add_flags(arena, source, rspn_buffer_text(&command), &out->items[out->count - 1]);
        flags += rspn_max(1, out->items[out->count - 1].list.count);
        if (!rspn_arguments_check_count(source, flags, err))
            return false;
    }
    return true;
}

void rspn_arguments_of_dump(rspn_arena *arena, const rspn_source *source, rspn_arguments *out)
{
    enum { LONGEST_LINE = 64 << 10 };
    rspn_names names = {0};
    int line = 1;
    for (const char *at = source->text; *at != '\0'; at += *at == '\n', line++) {
        const char *start = at;
        at += strcspn(at, "\n");
        const char *dots = at - start <= LONGEST_LINE ? start : at;
        while (dots < at && strncmp(dots, " ..", 3) != 0)
            dots++;
        const char *name = dots;
        while (name > start && (isalnum((unsigned char)name[-1]) || name[-1] == '_'))
            name--;
        const char *value = dots < at ? dots + 1 + strspn(dots + 1, ".") : at;
        if (name == dots || *value != ' ')
            continue;
        value += strspn(value, " ");
        int index = rspn_names_find(&names, name, (size_t)(dots - name));
        if (index == RSPN_NONE && out->list.count == RSPN_MOST_ARGUMENTS)
            continue; /* Megatron's come first, and other lines may look like them */
        if (index == RSPN_NONE) {
            index = out->list.count;
            RSPN_PUSH(arena, out->list,
                      (rspn_argument){.name = rspn_arena_text(arena, name, (size_t)(dots - name))});
            rspn_names_add(arena, &names, out->list.items[index].name);
        }
        out->list.items[index].value = value;
        out->list.items[index].location = (rspn_location){source, line, (int)(name - start) + 1};
    }
    /* Only now are the values copied, since a log may repeat them without end. */
    RSPN_EACH_OF (rspn_argument, each, out->list) {
        size_t length = strcspn(each->value, "\n");
        while (length > 0 && isspace((unsigned char)each->value[length - 1]))
            length--;
        each->value = without(arena, rspn_arena_text(arena, each->value, length), "'");
    }
}

/* Up to one of `stops` outside quotes and brackets, without comments, quotes and blanks. NULL if a
 * quote or a bracket stays open. */
static const char *toml_text(rspn_arena *arena, const char **from, const char *stops)
{
    rspn_buffer text = {.arena = arena};
    const char *at = *from;
    int open = 0;
    while (*at != '\0' && (open > 0 || strchr(stops, *at) == NULL)) {
        if (*at == '#') {
            at += strcspn(at, "\n");
        } else if (*at == '"' || *at == '\'') {
            size_t width = at[1] == *at && at[2] == *at ? 3 : 1;
            const char *quote = at;
            for (at += width; strncmp(at, quote, width) != 0; at++) {
                at += *quote == '"' && *at == '\\' && at[1] != '\0';
                if (*at == '\0' || (*at == '\n' && width == 1))
                    return NULL;
                rspn_buffer_add(&text, at, 1);
            }
            at += width;
        } else {
            open += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
            rspn_buffer_add(&text, at, strchr(BLANKS, *at) == NULL);
            at++;
        }
    }
    *from = at;
    return open == 0 ? rspn_buffer_text(&text) : NULL;
}

/* An inline table gives an argument for each of its keys. */
static void add_toml_value(rspn_arena *arena, rspn_argument argument, rspn_arguments *out)
{
    const char *value = argument.value;
    if (*value == '{') {
        RSPN_EACH_LISTED (pair, arena, without(arena, value, "{}"), ",") {
            int length = (int)strcspn(pair, "=");
            RSPN_PUSH(
                arena, out->list,
                (rspn_argument){rspn_arena_printf(arena, "%.80s.%.*s", argument.name, length, pair),
                                pair + length + (pair[length] == '='), argument.location, false});
        }
        return;
    }
    if (value[strspn(value, "0123456789_")] == '\0')
        argument.value = without(arena, value, "_");
    RSPN_PUSH(arena, out->list, argument);
}

bool rspn_arguments_of_toml(rspn_arena *arena, const rspn_source *source, rspn_arguments *out,
                            rspn_error *err)
{
    if (!rspn_arguments_check_length(source, err))
        return false;
    const char *section = "";
    rspn_location location = {source, 1, 1};
    for (const char *at = source->text, *counted = at; *(at += strspn(at, BLANKS)) != '\0';) {
        for (; counted < at; counted++)
            location.line += *counted == '\n';
        const char *key = toml_text(arena, &at, "=\n");
        bool assigns = key != NULL && *at == '=';
        at += assigns;
        const char *value = assigns ? toml_text(arena, &at, "\n") : NULL;
        if (value != NULL)
            add_toml_value(arena,
                           (rspn_argument){rspn_arena_printf(arena, "%.80s%s", section, key), value,
                                           location, false},
                           out);
        else if (key != NULL && !assigns && *key == '[')
            section = rspn_arena_printf(arena, "%s.", without(arena, key, "[]"));
        else if (key == NULL || assigns || *key != '\0')
            return rspn_fail(err, "bad-syntax", location, "%s",
                             key == NULL || assigns
                                 ? "a quote or a bracket on this line of TOML has no partner"
                                 : "this line of TOML is neither `[section]` nor `key = value`");
    }
    return true;
}

void rspn_arguments_of_map(rspn_arena *arena, const rspn_value *map, const char *prefix,
                           rspn_arguments *out)
{
    for (const rspn_value *child = rspn_value_first(map); child != NULL && has_room(out);
         child = child->next) {
        const char *name = rspn_arena_printf(arena, "%.80s%s", prefix, child->key);
        if (child->kind == RSPN_MAP)
            rspn_arguments_of_map(arena, child, rspn_arena_printf(arena, "%s.", name), out);
        else if (child->kind == RSPN_TEXT)
            RSPN_PUSH(arena, out->list,
                      (rspn_argument){name, child->text, child->location,
                                      rspn_word_equal(child->text, "auto")});
    }
}
