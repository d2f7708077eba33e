/* Directives are read as sbatch reads them (src/sbatch/opt.c of Slurm): up to the first command or
 * the second part of a heterogeneous job, and the last of each kind counts. */
#include "analysis/scheduler/batch_script.h"

#include <sys/stat.h>

#include "analysis/scheduler/program.h"
#include "base/io/source.h"
#include "capture/read/scan.h"

enum { NODES, NODELIST, EXCLUDE, PARTITION, NODEFILE, WAIT, OPTIONS };

static const char *const options[OPTIONS][2] = {
    [NODES] = {"-N", "--nodes"},       [NODELIST] = {"-w", "--nodelist"},
    [EXCLUDE] = {"-x", "--exclude"},   [PARTITION] = {"-p", "--partition"},
    [NODEFILE] = {"-F", "--nodefile"}, [WAIT] = {"-W", "--wait"}};

/* RSPN_NONE for any other word. *value is what the word itself has after the option's name. */
static int option_of(const char *word, const char **value)
{
    bool is_long = rspn_scan_starts(word, "--");
    size_t length = is_long ? strcspn(word, "=") : 2;
    for (int i = 0; i < OPTIONS; i++) {
        if (strlen(options[i][is_long]) == length && rspn_scan_starts(word, options[i][is_long])) {
            *value = word + length + (is_long && word[length] == '=');
            return i;
        }
    }
    return RSPN_NONE;
}

/* The script's name ends sbatch's options. After an option that may take a value, an argument is
 * the script only if it names a file. */
static bool is_script(const char *const *arguments, int index)
{
    static const char *const with_file[] = {"-o", "-e", "-i", "--output", "--error", "--input"};
    const char *before = index > 0 ? arguments[index - 1] : "";
    struct stat status;
    if (*arguments[index] == '-')
        return false;
    for (int i = 0; i < RSPN_COUNT(with_file); i++)
        if (strcmp(before, with_file[i]) == 0)
            return false;
    bool takes_value =
        *before == '-' && (before[1] == '-' ? strchr(before, '=') == NULL : strlen(before) == 2);
    return !takes_value || (stat(arguments[index], &status) == 0 && S_ISREG(status.st_mode));
}

/* Adds a line's words, without their quotes, up to any comment. */
static void add_words(rspn_arena *arena, const char *line, rspn_words *words)
{
    while (*(line += strspn(line, " \t")) != '\0' && *line != '#') {
        rspn_buffer word = {.arena = arena};
        for (char quote = '\0'; *line != '\0' && (quote != '\0' || !strchr(" \t#", *line)); line++)
            if (quote != '\0' ? *line == quote : *line == '"' || *line == '\'')
                quote = (char)(quote != '\0' ? '\0' : *line);
            else
                rspn_buffer_add(&word, line, 1);
        RSPN_PUSH(arena, *words, rspn_buffer_text(&word));
    }
}

static bool read_words(rspn_arena *arena, const rspn_source *script, rspn_words *words,
                       bool *heterogeneous, rspn_error *err)
{
    enum { LONGEST_HEAD = 1 << 20 };
    for (const char *text = script->text;
         *text != '\0' && strchr("#\n", text[strspn(text, " \t")]) != NULL; text += *text == '\n') {
        size_t length = strcspn(text, "\n");
        if (text + length - script->text > LONGEST_HEAD)
            return rspn_fail(err, "over-limit", ((rspn_location){script, 0, 0}),
                             "the directives and comments before the script's first command are "
                             "limited to %d MiB",
                             LONGEST_HEAD >> 20);
        const char *line = rspn_arena_text(arena, text, length);
        text += length;
        if (!rspn_scan_starts(line, "#SBATCH"))
            continue;
        line += strlen("#SBATCH");
        *heterogeneous = rspn_take(&line, "hetjob") || rspn_take(&line, "packjob");
        if (*heterogeneous)
            break;
        add_words(arena, line, words);
    }
    return true;
}

/* A list with a slash is the name of a file, which is left to sbatch. */
static const char *unless_file(const char *hostlist)
{
    return hostlist != NULL && strchr(hostlist, '/') == NULL ? hostlist : NULL;
}

static bool read_directives(rspn_arena *arena, const rspn_source *script, rspn_batch_script *out,
                            rspn_error *err)
{
    rspn_words words = {0};
    if (!read_words(arena, script, &words, &out->heterogeneous, err))
        return false;
    const char *values[OPTIONS] = {NULL};
    for (int i = 0; i < words.count; i++) {
        const char *value = NULL;
        int option = option_of(words.items[i], &value);
        if (option == RSPN_NONE)
            continue;
        if (*value == '\0' && value[-1] != '=' && i + 1 < words.count)
            value = words.items[++i];
        values[option] = *value != '\0' ? value : NULL;
    }
    int nodes = rspn_scan_count(values[NODES]);
    out->nodes = nodes != RSPN_NONE ? nodes : 0;
    out->partition = values[PARTITION];
    out->nodelist = unless_file(values[NODELIST]);
    out->exclude = unless_file(values[EXCLUDE]);
    return true;
}

static bool orders_ranks(const char *text)
{
    return rspn_scan_has(text, "RAILSPINE_HOSTFILE") || rspn_scan_has(text, "RAILSPINE_NODES");
}

bool rspn_batch_script_read(rspn_arena *arena, const char *const *arguments, int count,
                            rspn_batch_script *out, rspn_error *err)
{
    *out = (rspn_batch_script){0};
    if (count <= 0)
        return rspn_fail(err, "usage", RSPN_NOWHERE,
                         "there is nothing to submit" RSPN_HELP "end with `-- train.sh`");
    int index = 0;
    for (; index < count && !is_script(arguments, index); index++) {
        /* Such an option would silently override the chosen nodes, since sbatch keeps the last. */
        int option = option_of(arguments[index], &(const char *){NULL});
        if (option != RSPN_NONE)
            return rspn_fail(err, "usage", RSPN_NOWHERE,
                             "sbatch's `%s` cannot follow the `--`" RSPN_HELP
                             "the nodes are chosen here: give -N, -p, -x or --free before the `--`",
                             options[option][arguments[index][1] == '-']);
        out->orders_ranks |= orders_ranks(arguments[index]);
    }
    out->option_count = index;
    /* A pipe can be read only once, and what is wrong with a script is for sbatch to say. */
    struct stat status;
    const rspn_source *script = NULL;
    if (index < count && stat(arguments[index], &status) == 0 && S_ISREG(status.st_mode) &&
        rspn_source_read(arena, arguments[index], &script, &(rspn_error){0})) {
        out->orders_ranks |= orders_ranks(script->text);
        return read_directives(arena, script, out, err);
    }
    return true;
}
