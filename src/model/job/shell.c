#include "model/job/shell.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/util/words.h"

enum { MOST_BYTES = 16 << 20, DEEPEST_CALL = 8, LONGEST_PATTERN = 64 };

#define WORD_ENDS " \t\n;&|()<>"

/* Ordered, so that `and` is the lesser and `or` the greater. */
typedef enum { NO, MAYBE, YES } truth;

static truth both(truth a, truth b)
{
    return a < b ? a : b;
}

static truth negated(truth a)
{
    return (truth)(YES - a);
}

static truth either(truth a, truth b)
{
    return a > b ? a : b;
}

/* An `if`, a `case`, a loop or a group. */
typedef struct {
    truth entered, runs, taken; /* the block, its present branch, and any branch so far */
    const char *cause;          /* the place that makes `runs` a MAYBE */
    const char *subject;        /* of a `case` */
} shell_block;

typedef struct {
    rspn_shell shell;
    rspn_script *out;
    RSPN_VEC(shell_block) blocks; /* the first is the script */
    truth status;                 /* of the commands so far that && and || join */
    char joint;                   /* '&' or '|' after those, and else 0 */
    bool negate;
    const char *delimiter; /* of a here-document that starts on the next line */
    int calls;
} script_reader;

static bool is(const char *word, const char *const *words)
{
    for (; *words != NULL; words++)
        if (strcmp(word, *words) == 0)
            return true;
    return false;
}

static shell_block *innermost(const script_reader *in)
{
    return &in->blocks.items[in->blocks.count - 1];
}

static truth runs_now(const script_reader *in)
{
    truth joined = in->joint == '&' ? in->status : in->joint == '|' ? negated(in->status) : YES;
    return both(innermost(in)->runs, joined);
}

static const char *cause_now(const script_reader *in)
{
    return innermost(in)->runs == MAYBE ? innermost(in)->cause : in->shell.at;
}

static void open_block(script_reader *in, truth runs)
{
    shell_block block = {runs, runs, NO, cause_now(in), NULL};
    RSPN_PUSH(in->shell.arena, in->blocks, block);
    in->joint = 0;
}

static void take_branch(script_reader *in, truth condition)
{
    shell_block *block = innermost(in);
    block->runs = both(block->entered, both(negated(block->taken), condition));
    block->taken = either(block->taken, condition);
}

/* Also takes spaces after a backslash, and a comment among continued lines, as they were meant. */
static void skip_blanks(rspn_shell *shell, bool lines)
{
    for (bool continued = false;;) {
        shell->at += strspn(shell->at, lines ? " \t\n" : " \t");
        const char *end = shell->at + (*shell->at == '\\' ? 1 + strspn(shell->at + 1, " \t") : 0);
        if (end > shell->at && *end == '\n') {
            shell->at = end + 1;
            continued = true;
        } else if (*shell->at == '#') {
            shell->at += strcspn(shell->at, "\n");
            shell->at += continued && *shell->at == '\n' && shell->at[-1] == '\\';
        } else {
            return;
        }
    }
}

static void put_doubted(rspn_buffer *out, const char *words, const char *mark)
{
    while (*(words += strspn(words, " \t\n")) != '\0') {
        size_t length = strcspn(words, " \t\n");
        bool marked = words[length - 1] == *RSPN_MARK_END;
        rspn_buffer_put(out, " ");
        rspn_buffer_add(out, words, length);
        rspn_buffer_put(out, marked ? "" : mark);
        words += length;
    }
}

/* In a branch that may not run, only the words that both values start with stay certain. */
static void assign(script_reader *in, const char *name, const char *value)
{
    rspn_shell *shell = &in->shell;
    const char *old = rspn_shell_get(shell, name);
    if (runs_now(in) == YES)
        rspn_shell_set(shell, name, value);
    if (runs_now(in) != MAYBE || (old != NULL && strcmp(old, value) == 0))
        return;
    const char *mark = rspn_shell_mark(shell, RSPN_UNKNOWN, cause_now(in));
    rspn_buffer out = {.arena = shell->arena};
    size_t length = old != NULL ? strlen(old) : 0;
    if (length > 0 && strncmp(value, old, length) == 0 && strchr(" \t\n", value[length]) != NULL)
        rspn_buffer_add(&out, value, length);
    else if (length > 0)
        put_doubted(&out, old, mark);
    bool extends = out.bytes.count > 0 && strncmp(value, rspn_buffer_text(&out), length) == 0;
    put_doubted(&out, value + (extends ? length : 0), mark);
    shell->budget -= (long)length + out.bytes.count;
    rspn_shell_set(shell, name, out.bytes.count > 0 ? rspn_buffer_text(&out) : mark);
}

static const char *array_items(rspn_shell *shell)
{
    rspn_buffer items = {.arena = shell->arena};
    for (shell->at++; skip_blanks(shell, true), strchr(")", *shell->at) == NULL;) {
        rspn_buffer_printf(&items, " %s",
                           *shell->at == '(' ? rspn_shell_enclosed(shell)
                                             : rspn_shell_word(shell, " \t\n)"));
        if (shell->budget < 0)
            break;
    }
    shell->at += *shell->at == ')';
    return rspn_buffer_text(&items);
}

/* Reads NAME=VALUE or NAME+=VALUE, if that is next. */
static bool read_assignment(script_reader *in)
{
    rspn_shell *shell = &in->shell;
    size_t length = strspn(shell->at, RSPN_NAME_LETTERS);
    bool appends = shell->at[length] == '+';
    if (length == 0 || shell->at[length + appends] != '=')
        return false;
    const char *name = rspn_arena_text(shell->arena, shell->at, length);
    const char *old = appends ? rspn_shell_get(shell, name) : NULL;
    shell->at += length + appends + 1;
    const char *value = *shell->at == '(' ? array_items(shell) : rspn_shell_word(shell, WORD_ENDS);
    shell->budget -= old != NULL ? (long)strlen(old) : 0;
    assign(in, name, old != NULL ? rspn_arena_printf(shell->arena, "%s%s", old, value) : value);
    return true;
}

/* `let N=2*M`, or the same in double parentheses. */
static truth calculate(script_reader *in, const char *text)
{
    text += strspn(text, "( ");
    size_t length = strspn(text, RSPN_NAME_LETTERS);
    const char *sign = text + length + strspn(text + length, " ");
    const char *name = rspn_arena_text(in->shell.arena, text, length);
    if (*sign == '=' && sign[1] != '=')
        assign(in, name, rspn_shell_arithmetic(&in->shell, sign + 1));
    else if (*sign != '\0' && strchr("+-*/", *sign) != NULL && (sign[1] == '=' || sign[1] == *sign))
        assign(in, name, rspn_shell_mark(&in->shell, RSPN_UNKNOWN, in->shell.at));
    const char *value = rspn_shell_arithmetic(&in->shell, text);
    return *value == *RSPN_UNKNOWN ? MAYBE : strcmp(value, "0") != 0 ? YES : NO;
}

static truth matches(const char *text, const char *pattern)
{
    if (strcmp(pattern, "*") == 0)
        return YES;
    if (strpbrk(text, RSPN_MARKS) != NULL || strpbrk(pattern, RSPN_MARKS) != NULL)
        return MAYBE;
    bool plain = strlen(pattern) > LONGEST_PATTERN || strlen(text) > LONGEST_PATTERN;
    return (plain ? strcmp(pattern, text) : fnmatch(pattern, text, 0)) == 0 ? YES : NO;
}

static truth compare(script_reader *in, const char *a, const char *sign, const char *b)
{
    static const char *const signs[][2] = {{"-eq", "=="}, {"-ne", "!="}, {"-lt", "<"},
                                           {"-le", "<="}, {"-gt", ">"},  {"-ge", ">="}};
    for (int i = 0; i < RSPN_COUNT(signs); i++)
        if (strcmp(sign, signs[i][0]) == 0)
            return calculate(in, rspn_arena_printf(in->shell.arena, "0+%s %s %s",
                                                   *a != '\0' ? a : "0", signs[i][1], b));
    if (is(sign, RSPN_WORDS("=", "==")))
        return matches(a, b);
    return strcmp(sign, "!=") == 0 ? negated(matches(a, b)) : MAYBE;
}

/* The words between a test's brackets. */
static truth test(script_reader *in, const char *const *words, int count)
{
    enum { MOST_WORDS = 64 };
    if (count == 0 || count > MOST_WORDS)
        return MAYBE;
    for (int ands = 0; ands <= 1; ands++)
        for (int i = 1; i < count - 1; i++)
            if (is(words[i], ands ? RSPN_WORDS("&&", "-a") : RSPN_WORDS("||", "-o")))
                return (ands ? both : either)(test(in, words, i),
                                              test(in, words + i + 1, count - i - 1));
    if (strcmp(words[0], "!") == 0)
        return negated(test(in, words + 1, count - 1));
    const char *last = rspn_shell_tested(&in->shell, words[count - 1]);
    if (count == 3)
        return compare(in, rspn_shell_tested(&in->shell, words[0]), words[1], last);
    if (count == 2 && strcmp(words[0], "-z") == 0)
        return matches(last, "");
    return count == 1 || (count == 2 && strcmp(words[0], "-n") == 0) ? negated(matches(last, ""))
                                                                     : MAYBE;
}

static void skip_redirection(script_reader *in)
{
    rspn_shell *shell = &in->shell;
    size_t length = strspn(shell->at, "<>&-");
    bool is_document = strspn(shell->at, "<") == 2;
    shell->at += length;
    skip_blanks(shell, false);
    const char *target =
        *shell->at == '(' ? rspn_shell_enclosed(shell) : rspn_shell_word(shell, WORD_ENDS);
    if (is_document)
        in->delimiter = target;
}

/* A here-document that starts a job is followed as part of the script. Any other is data. */
static void skip_here_document(script_reader *in)
{
    const char *end = in->shell.at;
    size_t length = strlen(in->delimiter);
    for (bool found = false; !found && *end != '\0'; end += *end == '\n') {
        end += strspn(end, " \t");
        found = strncmp(end, in->delimiter, length) == 0 && strchr(" \n", end[length]) != NULL;
        end += strcspn(end, "\n");
    }
    const char *body = rspn_arena_text(in->shell.arena, in->shell.at, (size_t)(end - in->shell.at));
    in->shell.budget -= end - in->shell.at;
    if (strstr(body, "srun ") == NULL && strstr(body, "torchrun ") == NULL)
        in->shell.at = end;
    in->delimiter = NULL;
}

static void read_words(script_reader *in, rspn_texts *words)
{
    rspn_shell *shell = &in->shell;
    bool declares = is(words->items[0], RSPN_WORDS("export", "local", "declare", "readonly"));
    bool bracketed = strcmp(words->items[0], "[[") == 0;
    while (skip_blanks(shell, bracketed), shell->budget-- >= 0 && *shell->at != '\0') {
        const char *after_number = shell->at + strspn(shell->at, "12&");
        const char *word = NULL;
        if (bracketed) {
            word = rspn_shell_word(shell, " \t\n;");
            bracketed = strcmp(word, "]]") != 0 && *shell->at != ';';
        } else if (*after_number == '<' || *after_number == '>') {
            shell->at = after_number;
            skip_redirection(in);
        } else if (*shell->at == '(') {
            word = rspn_shell_enclosed(shell);
        } else if (strchr(WORD_ENDS, *shell->at) != NULL) {
            return;
        } else if (!declares || !read_assignment(in)) {
            word = rspn_shell_word(shell, WORD_ENDS);
        }
        if (word != NULL)
            RSPN_PUSH(shell->arena, *words, word);
    }
}

static const char *joined(rspn_arena *arena, const rspn_texts *words, int first)
{
    rspn_buffer text = {.arena = arena};
    for (int i = first; i < words->count; i++)
        rspn_buffer_printf(&text, "%s ", words->items[i]);
    return rspn_buffer_text(&text);
}

static void follow(script_reader *in, int floor);

/* A function is kept as a variable that no script can name, and whose value is its body. */
static const char *function_key(const script_reader *in, const char *name)
{
    return rspn_arena_printf(in->shell.arena, "%s()", name);
}

static void set_parameters(rspn_shell *shell, const rspn_texts *words)
{
    for (char name[] = "1"; *name <= '9'; ++*name)
        rspn_shell_set(shell, name, *name - '0' < words->count ? words->items[*name - '0'] : NULL);
    rspn_shell_set(shell, "@", joined(shell->arena, words, 1));
}

static void call(script_reader *in, const char *offset, const rspn_texts *words)
{
    script_reader caller = *in;
    open_block(in, runs_now(in));
    set_parameters(&in->shell, words);
    const char *body = in->shell.start + strtol(offset, NULL, 10);
    in->shell.at = body;
    in->calls++;
    follow(in, caller.blocks.count);
    in->shell.budget -= in->shell.at - body; /* its comments, blanks and names too */
    set_parameters(&in->shell, &(rspn_texts){0});
    in->calls--;
    in->blocks.count = caller.blocks.count;
    in->shell.at = caller.shell.at;
    in->status = caller.status;
    in->joint = caller.joint;
}

static void define(script_reader *in, const char *name)
{
    rspn_shell *shell = &in->shell;
    shell->at += strspn(shell->at, " \t\n()");
    shell->at += *shell->at == '{';
    rspn_shell_set(shell, function_key(in, name),
                   rspn_arena_printf(shell->arena, "%td", shell->at - shell->start));
    open_block(in, NO);
}

/* Returns the command's status. */
static truth run(script_reader *in, const rspn_texts *words, const char *start)
{
    rspn_shell *shell = &in->shell;
    const char *name = words->items[0];
    const char *rest = joined(shell->arena, words, 1);
    const char *body = rspn_shell_get(shell, function_key(in, name));
    if (is(name, RSPN_WORDS("[", "[[", "test")))
        return test(in, words->items + 1, words->count - 1 - (*name == '[' && words->count > 1));
    if (is(name, RSPN_WORDS("true", "false")))
        return *name == 't' ? YES : NO;
    if (runs_now(in) == NO || is(name, RSPN_WORDS("echo", "printf")))
        return MAYBE;
    if (strcmp(name, "let") == 0)
        return calculate(in, rest);
    if (is(name, RSPN_WORDS("read", "unset")))
        for (int i = 1; i < words->count; i++)
            assign(in, words->items[i],
                   rspn_shell_mark(shell, *name == 'r' ? RSPN_UNKNOWN : RSPN_UNSET, start));
    if (is(name, RSPN_WORDS("source", ".")) && in->out->first_input == NULL &&
        !rspn_word_mentions(rest, RSPN_WORDS("activate", "conda", "bashrc", "profile")))
        in->out->first_input = start;
    if (body != NULL && in->calls < DEEPEST_CALL)
        call(in, body, words);
    else
        RSPN_PUSH(shell->arena, in->out->commands, joined(shell->arena, words, 0));
    return MAYBE;
}

/* The patterns of a `case`, up to their parenthesis. */
static void read_patterns(script_reader *in)
{
    rspn_shell *shell = &in->shell;
    const char *subject = innermost(in)->subject;
    truth match = NO;
    skip_blanks(shell, true);
    if (subject == NULL || strncmp(shell->at, "esac", 4) == 0)
        return;
    do {
        shell->at += strspn(shell->at, "(| \t");
        shell->budget -= (long)strlen(subject);
        match = either(match, matches(subject, rspn_shell_word(shell, WORD_ENDS)));
        skip_blanks(shell, false);
    } while (*shell->at == '|' && shell->budget >= 0);
    take_branch(in, match);
}

static const char *next_word(rspn_shell *shell)
{
    skip_blanks(shell, true);
    return rspn_shell_word(shell, WORD_ENDS);
}

/* A loop's body is followed once, as one that may not run. */
static bool read_keyword(script_reader *in, const char *word)
{
    rspn_shell *shell = &in->shell;
    if (is(word, RSPN_WORDS("if", "while", "until", "for", "case", "{")))
        open_block(in, runs_now(in));
    if (strcmp(word, "for") == 0) {
        assign(in, next_word(shell), rspn_shell_mark(shell, RSPN_UNKNOWN, shell->at));
        in->status = MAYBE;
    } else if (strcmp(word, "case") == 0) {
        innermost(in)->subject = rspn_shell_tested(shell, next_word(shell));
        next_word(shell);
        read_patterns(in);
    } else if (is(word, RSPN_WORDS("then", "do", "else"))) {
        take_branch(in, *word == 'e' ? YES : both(in->status, *word == 'd' ? MAYBE : YES));
    } else if (strcmp(word, "elif") == 0) {
        innermost(in)->runs = innermost(in)->entered;
    } else if (is(word, RSPN_WORDS("fi", "done", "esac", "}"))) {
        in->blocks.count -= in->blocks.count > 1;
    } else if (is(word, RSPN_WORDS("!", "until"))) {
        in->negate = true;
    } else if (strcmp(word, "function") == 0) {
        define(in, next_word(shell));
    } else {
        return is(word, RSPN_WORDS("if", "while", "{"));
    }
    return true;
}

static void read_command(script_reader *in)
{
    rspn_shell *shell = &in->shell;
    const char *start = shell->at;
    truth status = MAYBE;
    if (read_assignment(in))
        return;
    if (*start == '(') {
        char *inner = rspn_shell_enclosed(shell);
        if (*inner != '\0')
            inner[strlen(inner) - 1] = '\0';
        status = calculate(in, inner);
    } else {
        rspn_texts words = {0};
        RSPN_PUSH(shell->arena, words, rspn_shell_word(shell, WORD_ENDS));
        if (read_keyword(in, words.items[0]))
            return;
        if (strncmp(shell->at + strspn(shell->at, " "), "()", 2) == 0) {
            define(in, words.items[0]);
            return;
        }
        read_words(in, &words);
        status = run(in, &words, start);
    }
    status = in->negate ? negated(status) : status;
    in->status = in->joint == 0 ? status : (in->joint == '&' ? both : either)(in->status, status);
    in->negate = false;
}

/* Up to the end, or until only `floor` blocks are open. */
static void follow(script_reader *in, int floor)
{
    rspn_shell *shell = &in->shell;
    while (skip_blanks(shell, false),
           *shell->at != '\0' && in->blocks.count > floor && shell->budget-- >= 0) {
        char sign = *shell->at;
        bool doubled = shell->at[1] == sign;
        if (sign == '<' || sign == '>') {
            skip_redirection(in);
        } else if (strchr("\n;&|()", sign) == NULL || (sign == '(' && doubled)) {
            read_command(in);
        } else if (doubled && (sign == '&' || sign == '|')) {
            in->joint = sign;
            shell->at += 2;
            skip_blanks(shell, true);
        } else {
            in->joint = 0;
            shell->at += doubled && sign == ';' ? 2 : 1;
            if (doubled && sign == ';')
                read_patterns(in);
            else if (sign == '\n' && in->delimiter != NULL)
                skip_here_document(in);
        }
    }
}

/* The count that an #SBATCH line gives one of the options: the 8 of --gres=gpu:h100:8 too. */
static const char *batch_count(rspn_arena *arena, const char *text, const char *const *options)
{
    for (const char *at = text; (at = strstr(at, "\n#SBATCH")) != NULL;) {
        at += strlen("\n#SBATCH");
        const char *line = rspn_arena_text(arena, at, strcspn(at, "#\n"));
        for (const char *const *option = options; *option != NULL; option++) {
            const char *value = strstr(line, *option);
            if (value == NULL)
                continue;
            value += strlen(*option);
            value += strspn(value, "= \t");
            value = rspn_arena_text(arena, value, strcspn(value, " \t"));
            value = strrchr(value, ':') != NULL ? strrchr(value, ':') + 1 : value;
            if (*value != '\0' && value[strspn(value, "0123456789")] == '\0')
                return value;
        }
    }
    return NULL;
}

bool rspn_script_follow(rspn_arena *arena, const rspn_source *source, rspn_script *out,
                        rspn_error *err)
{
    *out = (rspn_script){
        .nodes = batch_count(arena, source->text, RSPN_WORDS("--nodes", " -N")),
        .node_gpus = batch_count(arena, source->text, RSPN_WORDS("--gpus-per-node", "--gres=gpu"))};
    script_reader in = {
        .shell = {.arena = arena, .start = source->text, .at = source->text, .budget = MOST_BYTES},
        .out = out};
    RSPN_PUSH(arena, in.blocks, (shell_block){YES, YES, NO, source->text, NULL});
    rspn_shell_set(&in.shell, "SLURM_NNODES", out->nodes);
    rspn_shell_set(&in.shell, "SLURM_JOB_NUM_NODES", out->nodes);
    rspn_shell_set(&in.shell, "SLURM_GPUS_ON_NODE", out->node_gpus);
    rspn_shell_set(&in.shell, "SLURM_GPUS_PER_NODE", out->node_gpus);
    rspn_shell_set(&in.shell, "#", "0");
    rspn_shell_set(&in.shell, "@", "");
    follow(&in, 0);
    for (int i = 0; i < in.shell.values.count; i++)
        if (in.shell.values.items[i] != NULL)
            RSPN_PUSH(arena, out->values, in.shell.values.items[i]);
    return in.shell.budget >= 0 ||
           rspn_fail(err, "over-limit", (rspn_location){source, 0, 0},
                     "the script is too long, or nests too deeply, to follow" RSPN_HELP
                     "give a file with only the command that starts the training");
}
