/* Where output goes, and in which format. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "cli.h"

static const char *const formats[] = {[RSPN_FORMAT_TABLE] = "table",
                                      [RSPN_FORMAT_JSON] = "json",
                                      [RSPN_FORMAT_CSV] = "csv",
                                      [RSPN_FORMAT_TRACE] = "trace",
                                      [RSPN_FORMAT_HTML] = "html"};

enum { MOST_QUOTED_FILES = 8, LONGEST_QUOTED_BYTES = 32 << 10 };

const char *extension_of(const char *path)
{
    const char *dot = path != NULL ? strrchr(path, '.') : NULL;
    return dot != NULL && strchr(dot, '/') == NULL ? dot + 1 : "";
}

static bool ends_with(const char *path, const char *ending)
{
    return path != NULL && strlen(path) >= strlen(ending) &&
           strcasecmp(path + strlen(path) - strlen(ending), ending) == 0;
}

/* -o is a file to sbatch and a reduction to nccl-tests. */
static bool check_not_mistaken(const char *value, rspn_error *err)
{
    static const char *const reductions[] = {"sum", "prod", "min", "max", "avg", "all"};
    if (value == NULL)
        return true;
    if (strpbrk(value, "./") != NULL)
        return misuse(err, "to write a file, use --out FILE",
                      "-o is a format, and `%.80s` looks like a file", value);
    for (int i = 0; i < COUNT(reductions); i++)
        if (strcmp(value, reductions[i]) == 0)
            return misuse(err, "leave it out: the reduction does not change the time",
                          "-o is a format here, not nccl-tests' reduction");
    return true;
}

bool names_page(const char *path)
{
    return ends_with(path, ".html") || ends_with(path, ".htm");
}

bool names_format(const invocation *call, const char *path)
{
    return call->values[FLAG_OUTPUT] != NULL || call->values[FLAG_JSON] != NULL ||
           ends_with(path, ".json") || ends_with(path, ".csv") || names_page(path);
}

bool choose_format(const invocation *call, const char *path, rspn_render_options *options,
                   rspn_error *err)
{
    invocation settled = *call;
    const char *extension = extension_of(path);
    const char **format = &settled.values[FLAG_OUTPUT];
    if (!check_not_mistaken(*format, err))
        return false;
    if (call->values[FLAG_JSON] != NULL && *format != NULL && strcasecmp(*format, "json") != 0)
        return misuse(err, "keep one", "--json and -o %.80s disagree", *format);
    if (call->values[FLAG_JSON] != NULL)
        *format = "json";
    if (*format == NULL && ends_with(path, ".trace.json"))
        *format = "trace";
    if (*format == NULL && names_page(path))
        *format = "html";
    if (*format == NULL &&
        (strcasecmp(extension, "json") == 0 || strcasecmp(extension, "csv") == 0))
        *format = extension;
    if (*format == NULL && *extension != '\0' && strcasecmp(extension, "txt") != 0)
        return misuse(err, "end the name in .json, .csv, .html or .txt, or give -o FORMAT",
                      "--out has no format for `.%.40s`", extension);
    const char *preferred = getenv("RAILSPINE_OUTPUT");
    if (*format == NULL && *extension == '\0' && preferred != NULL && *preferred != '\0')
        *format = preferred;
    int chosen = RSPN_FORMAT_TABLE;
    if (!flag_choice(&settled, FLAG_OUTPUT, formats, COUNT(formats), &chosen, err))
        return false;
    options->format = (rspn_format)chosen;
    options->no_headers = call->values[FLAG_NO_HEADERS] != NULL;
    return true;
}

bool check_destination(const invocation *call, rspn_error *err)
{
    struct stat target;
    if (call->values[FLAG_OUT] == NULL || stat(call->values[FLAG_OUT], &target) != 0)
        return true;
    static const flag inputs[] = {FLAG_CLUSTER, FLAG_TRACE, FLAG_TRACED_ON};
    for (int i = 0; i < call->operand_count + COUNT(inputs); i++) {
        const char *path = i < call->operand_count ? call->operands[i]
                                                   : call->values[inputs[i - call->operand_count]];
        struct stat input;
        if (path != NULL && stat(path, &input) == 0 && input.st_dev == target.st_dev &&
            input.st_ino == target.st_ino)
            return misuse(err, "choose another name", "--out would overwrite the input `%.200s`",
                          path);
    }
    return true;
}

/* The text of a short input file that an argument names, for the caller to free; or NULL. */
static char *quoted_file(const char *path)
{
    struct stat file;
    if (!(ends_with(path, ".yaml") || ends_with(path, ".yml") || ends_with(path, ".json") ||
          ends_with(path, ".csv")) ||
        stat(path, &file) != 0 || !S_ISREG(file.st_mode) || file.st_size > LONGEST_QUOTED_BYTES)
        return NULL;
    FILE *stream = fopen(path, "rb");
    if (stream == NULL)
        return NULL;
    size_t size = (size_t)file.st_size;
    char *text = calloc(size + 1, 1);
    bool whole = text != NULL && fread(text, 1, size, stream) == size && strlen(text) == size;
    fclose(stream);
    if (whole)
        return text;
    free(text);
    return NULL;
}

bool render_report(const invocation *call, const rspn_result *result, rspn_render_options options,
                   rspn_output **report, rspn_error *err)
{
    rspn_page_input inputs[MOST_QUOTED_FILES];
    char *texts[MOST_QUOTED_FILES];
    int count = 0;
    for (int i = 0; options.format == RSPN_FORMAT_HTML && i < call->argument_count &&
                    count < MOST_QUOTED_FILES;
         i++) {
        const char *path = call->arguments[i];
        if (strncmp(path, "--", 2) == 0 && strchr(path, '=') != NULL)
            path = strchr(path, '=') + 1;
        texts[count] = path != call->values[FLAG_OUT] ? quoted_file(path) : NULL;
        inputs[count] = (rspn_page_input){path, texts[count]};
        count += texts[count] != NULL;
    }
    options.arguments = call->arguments;
    options.argument_count = call->argument_count;
    options.inputs = inputs;
    options.input_count = count;
    bool done = rspn_result_render(result, &options, report, err) == RSPN_OK;
    while (count > 0)
        free(texts[--count]);
    return done;
}

bool deliver(const char *path, const char *text, rspn_error *err)
{
    clear_progress();
    if (path != NULL && strcmp(path, "-") != 0)
        return rspn_text_save(text, path, err) == RSPN_OK;
    if (fputs(text, stdout) != EOF && fflush(stdout) == 0 && !ferror(stdout))
        return true;
    *err = (rspn_error){.status = RSPN_E_SYSTEM, .code = "cannot-write"};
    snprintf(err->message, sizeof err->message, "cannot write the output: %s", strerror(errno));
    return false;
}
