#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

static const command *const commands[] = {
    &simulate_command,  &collective_command, &flows_command,  &estimate_command, &profile_command,
    &calibrate_command, &inspect_command,    &design_command, &tune_command,     &sweep_command,
    &compare_command,   &place_command,      &submit_command, &replay_command,   &import_command,
    &check_command,     &export_command,     &init_command,   &list_command,
};

static void print_overview(FILE *to)
{
    fputs("Examples:\n"
          "  railspine simulate dgx-h100:32 llama3-70b\n"
          "  railspine collective cluster.yaml --op all_reduce -b 8 -e 8G -f 2\n"
          "  railspine inspect cluster.yaml\n"
          "  railspine check captures/ --job llama3-70b\n"
          "  railspine design --gpus 4096 --budget 25M --out cluster.yaml\n\n"
          "Usage: railspine VERB CLUSTER [flags]\n\n",
          to);
    for (int i = 0; i < COUNT(commands); i++)
        fprintf(to, "  %-11s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nA CLUSTER is a file, a cable list, a node type and a count, or a preset.\n`railspine "
          "VERB --help` lists a "
          "verb's flags.\n",
          to);
}

static void print_help(const command *verb)
{
    printf("Examples:\n%s\nUsage: railspine %s %s [flags]\n%s\n\n", verb->examples, verb->name,
           verb->operands, verb->summary);
    print_flags(verb);
}

static bool find_command(const char *name, const command **verb, rspn_error *err)
{
    const char *names[COUNT(commands)];
    for (int i = 0; i < COUNT(commands); i++) {
        names[i] = commands[i]->name;
        *verb = commands[i];
        if (strcmp(name, names[i]) == 0)
            return true;
    }
    const char *nearest = rspn_suggest(name, names, COUNT(commands));
    char help[64] = "see `railspine --help`";
    if (nearest != NULL)
        snprintf(help, sizeof help, "did you mean `%s`?", nearest);
    return misuse(err, help, "there is no verb `%.80s`", name);
}

static bool choose_color(invocation *call, rspn_error *err)
{
    enum { AUTO, ALWAYS, NEVER };
    static const char *const choices[] = {"auto", "always", "never"};
    const char *refused = getenv("NO_COLOR");
    int when = AUTO;
    bool done = flag_choice(call, FLAG_COLOR, choices, COUNT(choices), &when, err);
    call->color = when == ALWAYS ||
                  (when == AUTO && stderr_is_screen() && (refused == NULL || *refused == '\0'));
    return done;
}

static const char *report_path(const command *verb, const invocation *call)
{
    return verb->writes_cluster && !names_page(call->values[FLAG_OUT]) ? NULL
                                                                       : call->values[FLAG_OUT];
}

/* A hostlist is for `$(...)`, so the report on it goes to stderr. */
static bool show(const command *verb, const invocation *call, const rspn_result *result,
                 rspn_render_options rendering, bool bare, rspn_error *err)
{
    rspn_output *report = NULL;
    bool quiet = call->values[FLAG_QUIET] != NULL;
    const char *output = rspn_result_text(result, "output");
    if (!render_report(call, result, rendering, &report, err))
        return false;
    if (bare && !quiet && !rendering.no_headers)
        fputs(rspn_output_text(report), stderr);
    if (!quiet && !verb->reports_findings)
        print_findings(result, call->color);
    const char *text = bare ? output : rspn_output_text(report);
    bool done = text == NULL || deliver(report_path(verb, call), text, err);
    rspn_output_free(report);
    return done;
}

static bool answer(const command *verb, const invocation *call, const rspn_cluster *cluster,
                   bool *found, rspn_error *err)
{
    static const char *const levels[] = {"error", "warning"};
    int fail_on_warning = 0;
    rspn_render_options rendering = RSPN_RENDER_OPTIONS_INIT;
    rspn_result *result = NULL;
    bool bare = (call->values[FLAG_PLAN] != NULL ||
                 (verb->prints_output && call->values[FLAG_KUBERNETES] == NULL)) &&
                !names_format(call, report_path(verb, call));
    invocation asked = *call;
    if (verb->writes_cluster && report_path(verb, call) != NULL)
        asked.values[FLAG_OUT] = NULL; /* it is for the page, so no cluster is written */
    bool done = flag_choice(call, FLAG_FAIL_ON, levels, COUNT(levels), &fail_on_warning, err) &&
                choose_format(call, bare ? NULL : report_path(verb, call), &rendering, err) &&
                verb->ask(&asked, cluster, &result, err);
    clear_progress();
    bool idle = done && call->values[FLAG_LOOP] != NULL && rspn_result_count(result, "gangs") == 0;
    done = done && (idle || show(verb, call, result, rendering, bare, err));
    if (done && verb->tidy != NULL)
        verb->tidy(call);
    *found = done &&
             (has_finding(result, "error") || (fail_on_warning && has_finding(result, "warning")));
    rspn_result_free(result);
    return done;
}

/* With --loop, a scheduler that fails is tried again. Only bad input ends it. */
static bool answer_on(const command *verb, const invocation *call, const rspn_cluster *cluster,
                      bool *found, rspn_error *err)
{
    int pause_s = 0;
    if (!flag_count(call, FLAG_LOOP, &pause_s, err))
        return false;
    for (;; sleep((unsigned)pause_s)) {
        bool done = answer(verb, call, cluster, found, err);
        if (pause_s == 0 || (!done && err->status == RSPN_E_INPUT))
            return done;
        if (!done)
            print_error(err, call->color);
    }
}

static bool run(const command *verb, const invocation *call, bool *found, rspn_error *err)
{
    rspn_load_options loading = load_options(call);
    const char *source = verb->reads_captures ? call->values[FLAG_CLUSTER] : call->operands[0];
    rspn_cluster *cluster = NULL;
    rspn_output *output = NULL;
    bool writes = verb->ask == NULL || (verb->write != NULL && call->values[FLAG_SLURM] != NULL);
    bool done = check_destination(call, err) && set_conduct(call, err) &&
                (source == NULL || rspn_cluster_load(source, &loading, &cluster, err) == RSPN_OK) &&
                (!writes ? answer_on(verb, call, cluster, found, err)
                         : verb->write(call, cluster, &output, err) &&
                               deliver(report_path(verb, call), rspn_output_text(output), err));
    rspn_output_free(output);
    rspn_cluster_free(cluster);
    return done;
}

static bool dispatch(int count, char **arguments, invocation *call, bool *found, rspn_error *err)
{
    bool help = strcmp(arguments[0], "help") == 0 || strcmp(arguments[0], "--help") == 0 ||
                strcmp(arguments[0], "-h") == 0;
    if (help && count == 1) {
        print_overview(stdout);
        return true;
    }
    if (strcmp(arguments[0], "--version") == 0) {
        puts("railspine " RSPN_VERSION);
        return true;
    }
    if (strcmp(arguments[0], "--completion") == 0)
        return print_completion(commands, COUNT(commands), count == 2 ? arguments[1] : "", err);
    const command *verb = NULL;
    if (strcmp(arguments[0], "--manual") == 0)
        return (count == 1 || find_command(arguments[1], &verb, err)) &&
               print_manual(commands, COUNT(commands), verb, err);
    if (!find_command(arguments[help], &verb, err) ||
        (!help &&
         !(parse_flags(verb, count - 1, arguments + 1, call, err) && choose_color(call, err))))
        return false;
    if (!help && call->values[FLAG_HELP] == NULL)
        return run(verb, call, found, err);
    print_help(verb);
    return true;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_BAD_INPUT;
    }
    rspn_error err = {0};
    invocation call = {.arguments = (const char *const *)argv + 1,
                       .argument_count = argc - 1,
                       .operands = calloc((size_t)argc, sizeof(char *)),
                       .settings = calloc((size_t)argc, sizeof(char *)),
                       .listed = calloc((size_t)argc, sizeof(char *))};
    bool found = false;
    bool done = call.operands != NULL && call.settings != NULL && call.listed != NULL
                    ? dispatch(argc - 1, argv + 1, &call, &found, &err) && deliver(NULL, "", &err)
                    : out_of_memory(&err);
    clear_progress();
    if (!done)
        print_error(&err, call.color);
    free(call.operands);
    free(call.settings);
    free(call.listed);
    if (done)
        return found ? EXIT_FINDINGS : EXIT_CLEAN;
    return err.status == RSPN_E_INPUT ? EXIT_BAD_INPUT : EXIT_FAILED;
}
