#include "model/job/launch.h"

#include <stdio.h>

#include "base/io/folder.h"
#include "base/io/load.h"
#include "base/io/override.h"
#include "base/io/source.h"
#include "base/util/words.h"
#include "model/job/translation.h"

typedef void translator(rspn_translation *work);

#define MEGATRON_FLAGS "num-layers hidden-size micro-batch-size tensor-model-parallel-size"
#define DEEPSPEED_KEYS                                                                             \
    "train_batch_size train_micro_batch_size_per_gpu gradient_accumulation_steps "                 \
    "zero_optimization.stage"

static bool has_toml_section(const char *text)
{
    for (; *text != '\0'; text += strcspn(text, "\n")) {
        char name[16] = "";
        text += strspn(text, " \t\n");
        if (*text != '[')
            continue;
        const char *start = text + 1 + strspn(text + 1, " ");
        size_t length = strcspn(start, " ]\n");
        memcpy(name, start, length < sizeof name ? length : 0);
        if (rspn_word_find(name, RSPN_WORDS("model", "training", "parallelism")) != RSPN_NONE)
            return true;
    }
    return false;
}

/* torchtitan's flags override the file that one of them names. A script is usually started in its
 * own folder. */
static bool include_toml(rspn_translation *work, rspn_error *err)
{
    const rspn_argument *named = rspn_argument_find(&work->arguments, "job.config_file");
    if (named == NULL)
        return true;
    const char *path = rspn_path_beside(work->arena, named->location.source->name, named->value);
    path = rspn_source_exists(path) ? path : named->value;
    const char *extension = strrchr(path, '.');
    if (named->unresolved || extension == NULL || strcmp(extension, ".toml") != 0 ||
        !rspn_source_exists(path))
        return rspn_fail(err, "unresolved", named->location,
                         "the file that `--job.config_file` names cannot be found" RSPN_HELP
                         "give that TOML file as the job, or put it where the script says");
    const rspn_source *source = NULL;
    rspn_arguments all = {.unread = work->arguments.unread};
    if (!rspn_source_read(work->arena, path, &source, err) ||
        !rspn_arguments_of_toml(work->arena, source, &all, err))
        return false;
    RSPN_EACH_OF (const rspn_argument, flag, work->arguments.list)
        RSPN_PUSH(work->arena, all.list, *flag);
    work->arguments = all;
    return true;
}

/* Leaves *translate alone if the source is in no framework's form. `map` may be NULL. */
static bool read_arguments(rspn_translation *work, const rspn_source *source, const rspn_value *map,
                           translator **translate, rspn_error *err)
{
    static const char *const telling[] = {"--num-layers",       "--hidden-size",
                                          "--micro-batch-size", "--tensor-model-parallel-size",
                                          "--job.config",       "--model.flavor",
                                          "--parallelism.",     "--training.",
                                          "torchtitan.train",   NULL};
    rspn_arguments *found = &work->arguments;
    rspn_arguments_of_map(work->arena, map, "", found);
    if (rspn_argument_find(found, DEEPSPEED_KEYS) != NULL) {
        *translate = rspn_translate_deepspeed;
        return true;
    }
    *found = (rspn_arguments){0};
    if (!rspn_find_servers(work, source, err))
        return false;
    if (work->servers.count > 0) {
        *translate = rspn_translate_servers;
        return true;
    }
    if (has_toml_section(source->text) && strncmp(source->text, "#!", 2) != 0) {
        *translate = rspn_translate_torchtitan;
        return rspn_arguments_of_toml(work->arena, source, found, err);
    }
    rspn_arguments_of_dump(work->arena, source, found);
    if (rspn_argument_find(found, MEGATRON_FLAGS) == NULL) {
        *found = (rspn_arguments){0};
        if (!rspn_arguments_of_script(work->arena, source, telling, found, err))
            return false;
    }
    if (rspn_argument_find(found, MEGATRON_FLAGS) != NULL)
        *translate = rspn_translate_megatron;
    else if (rspn_argument_find(found, "job.config_file model.flavor module training.seq_len "
                                       "parallelism.tensor_parallel_degree") != NULL)
        *translate = rspn_translate_torchtitan;
    return *translate != rspn_translate_torchtitan || include_toml(work, err);
}

static bool is_script(const rspn_source *source)
{
    const char *extension = strrchr(source->name, '.');
    return strncmp(source->text, "#!", 2) == 0 ||
           (extension != NULL && strcmp(extension, ".sh") == 0);
}

bool rspn_job_document_read(rspn_arena *arena, const rspn_source *source,
                            const rspn_load_options *options, rspn_job_origin *origin,
                            rspn_value **root, rspn_error *err)
{
    rspn_error as_job;
    if (is_script(source) && !rspn_arguments_check_length(source, err))
        return false;
    bool is_map = rspn_loading_parse_source(arena, source, root, &as_job);
    if (is_map &&
        (rspn_value_get(*root, "model") != NULL || rspn_value_get(*root, "model_type") != NULL))
        return true;
    rspn_value *settings = rspn_value_new(arena, RSPN_MAP);
    rspn_translation work = {.arena = arena,
                             .settings = settings,
                             .job = rspn_value_new(arena, RSPN_MAP),
                             .findings = origin->findings,
                             .lacking = {.arena = arena}};
    work.at = work.job->location = (rspn_location){source, 0, 0};
    translator *translate = NULL;
    if (!read_arguments(&work, source, is_map ? *root : NULL, &translate, err))
        return false;
    if (translate == NULL && is_script(source))
        return rspn_fail(
            err, "wrong-file", work.at,
            "this script has no command of Megatron, torchtitan, vLLM or SGLang" RSPN_HELP
            "give the script that holds them, or the arguments from Megatron's log");
    if (translate == NULL) {
        if (!is_map)
            *err = as_job;
        return is_map;
    }
    if (!rspn_arguments_check_count(source, work.arguments.list.count, err) ||
        !rspn_override(arena, settings, "job", options->settings, options->setting_count, err))
        return false;
    origin->is_torchtitan = translate == rspn_translate_torchtitan;
    origin->is_megatron = translate == rspn_translate_megatron;
    translate(&work);
    work.at = work.arguments.unread;
    if (work.at.source != NULL)
        rspn_caution(&work, "unresolved",
                     "this line may add or change arguments, and is not followed" RSPN_HELP
                     "give any that change the step with --set job.KEY=VALUE");
    *root = work.job;
    if (work.fault.status == RSPN_OK)
        return true;
    *err = work.fault;
    if (strcmp(err->code, "unresolved") == 0)
        snprintf(err->help, sizeof err->help, "add%s", rspn_buffer_text(&work.lacking));
    return false;
}
