/* The command line: flags in, a library call, a report out. */
#ifndef RSPN_CLI_CLI_H
#define RSPN_CLI_CLI_H

#include <railspine/railspine.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

typedef enum { EXIT_CLEAN, EXIT_FINDINGS, EXIT_BAD_INPUT, EXIT_FAILED } exit_status;

typedef enum {
    FLAG_CLUSTER,
    FLAG_PLAN,
    FLAG_ACCEPT,
    FLAG_OP,
    FLAG_BYTES,
    FLAG_NODE,
    FLAG_MINBYTES,
    FLAG_MAXBYTES,
    FLAG_STEPFACTOR,
    FLAG_STEPBYTES,
    FLAG_SIZES,
    FLAG_ALGORITHM,
    FLAG_PROTOCOL,
    FLAG_NODES,
    FLAG_NODELIST,
    FLAG_EXCLUDE,
    FLAG_GPUS,
    FLAG_GPUS_PER_NODE,
    FLAG_GPUS_PER_PROCESS,
    FLAG_NODE_TYPE,
    FLAG_HOSTS,
    FLAG_LOCAL,
    FLAG_JOB,
    FLAG_AGAINST,
    FLAG_KIND,
    FLAG_NETWORK,
    FLAG_SWITCH_PORTS,
    FLAG_TIERS,
    FLAG_OVERSUBSCRIPTION,
    FLAG_BUDGET,
    FLAG_POWER,
    FLAG_PICK,
    FLAG_BOM,
    FLAG_PRICES,
    FLAG_DOMAINS,
    FLAG_FAILURES,
    FLAG_NO_ADVICE,
    FLAG_STEPS,
    FLAG_SEEDS,
    FLAG_TRACE,
    FLAG_TRACED_ON,
    FLAG_STEP_TIME,
    FLAG_KEEP,
    FLAG_TOP,
    FLAG_SIMULATIONS,
    FLAG_VARY,
    FLAG_SCALE,
    FLAG_STEP_NODES,
    FLAG_MAX_NODES,

    FLAG_POINTS,
    FLAG_SHARD,
    FLAG_MERGE,
    FLAG_TASKS,
    FLAG_POLICY,
    FLAG_BASELINE,
    FLAG_FREE,
    FLAG_RUNNING,
    FLAG_SLURM,
    FLAG_PARTITION,
    FLAG_ORDER,
    FLAG_KUBERNETES,
    FLAG_NAMESPACE,
    FLAG_LOOP,
    FLAG_TIMEOUT,
    FLAG_DRY_RUN,
    FLAG_IDEAL,
    FLAG_PATHS,
    FLAG_STATS,
    FLAG_EXACT,
    FLAG_NO_FOLD,
    FLAG_EVEN_FAULTS,
    FLAG_THREADS,
    FLAG_SEED,
    FLAG_TO,
    FLAG_SET,
    FLAG_OUTPUT,
    FLAG_JSON,
    FLAG_NO_HEADERS,
    FLAG_OUT,
    FLAG_FAIL_ON,
    FLAG_COLOR,
    FLAG_QUIET,
    FLAG_HELP,
    FLAG_COUNT,
} flag;

__extension__ typedef unsigned __int128 flag_set;
_Static_assert(FLAG_COUNT <= 8 * sizeof(flag_set), "a flag_set has a bit for each flag");

#define TAKES(name) ((flag_set)1 << (name))
#define TAKES_BASICS                                                                               \
    (TAKES(FLAG_SET) | TAKES(FLAG_OUT) | TAKES(FLAG_COLOR) | TAKES(FLAG_QUIET) | TAKES(FLAG_HELP))
#define TAKES_REPORT                                                                               \
    (TAKES_BASICS | TAKES(FLAG_OUTPUT) | TAKES(FLAG_JSON) | TAKES(FLAG_NO_HEADERS) |               \
     TAKES(FLAG_FAIL_ON) | TAKES(FLAG_THREADS))

typedef struct {
    const char *values[FLAG_COUNT]; /* NULL if not given; "" for a flag that takes no value */
    const char *const *arguments;   /* all of them, from the verb on */
    int argument_count;
    const char **operands;
    int operand_count;
    const char *const *passed_on;
    int passed_on_count;
    const char **settings;
    int setting_count;
    const char **listed; /* every value of --vary, or of --job */
    int listed_count;
    char price_setting[4096]; /* what --prices stands for */
    bool color;
} invocation;

typedef struct {
    const char *name, *operands, *summary, *examples;
    int least_operands, most_operands;
    bool reads_captures; /* its cluster is --cluster, if any, and not its first operand */
    bool takes_job;      /* so `--set job.KEY` means something */
    bool passes_on;      /* what follows `--` is for another program */
    bool prints_output;  /* with no format given, stdout gets only the result's `output` */
    flag_set flags, required;
    bool writes_cluster;   /* --out is for that, and the report goes to stdout */
    bool reports_findings; /* they are its result, so they are not repeated on stderr */
    /* A result, or the output itself. A verb that has both writes under --slurm. */
    bool (*ask)(const invocation *call, const rspn_cluster *cluster, rspn_result **result,
                rspn_error *err);
    bool (*write)(const invocation *call, const rspn_cluster *cluster, rspn_output **output,
                  rspn_error *err);
    void (*tidy)(const invocation *call); /* once the result is delivered; may be NULL */
} command;

extern const command simulate_command, collective_command, flows_command, estimate_command,
    inspect_command, profile_command, calibrate_command, import_command, export_command,
    design_command, place_command, submit_command, replay_command, check_command, tune_command,
    sweep_command, compare_command, init_command, list_command;

/* accept.c. `profile` with --plan, --accept, or a flag that only they take. */
bool asks_acceptance(const invocation *call);
bool ask_acceptance(const invocation *call, const rspn_cluster *cluster, rspn_result **result,
                    rspn_error *err);
#define TAKES_ACCEPTANCE                                                                           \
    (TAKES(FLAG_PLAN) | TAKES(FLAG_ACCEPT) | TAKES(FLAG_SLURM) | TAKES(FLAG_KUBERNETES) |          \
     TAKES(FLAG_NODELIST) | TAKES(FLAG_EXCLUDE))

/* flags.c */
typedef struct {
    const char *name;
    char letter;
    const char *value, *help, *variable;
} flag_row;

const flag_row *describe_flag(flag which);
bool parse_flags(const command *verb, int count, char *const *arguments, invocation *call,
                 rspn_error *err);
void print_flags(const command *verb);
const char *flag_name(flag which);
rspn_load_options load_options(const invocation *call);
bool refuse_job_settings(const invocation *call, rspn_error *err);

/* Leaves *job alone if there is no such operand. */
bool load_optional_job(const invocation *call, int operand, rspn_job **job, rspn_error *err);

/* Each leaves *out alone if the flag was not given. */
bool flag_count(const invocation *call, flag which, int *out, rspn_error *err);
bool flag_size(const invocation *call, flag which, double *out, rspn_error *err);
bool flag_seed(const invocation *call, uint64_t *out, rspn_error *err);
bool flag_choice(const invocation *call, flag which, const char *const *choices, int count,
                 int *out, rspn_error *err);

/* jobs.c. The operands after the cluster. Free the list even if loading fails. */
typedef struct {
    const rspn_job **jobs;
    int count;
} job_list;

bool load_jobs(const invocation *call, job_list *list, rspn_error *err);
void free_jobs(const job_list *list);

/* progress.c */
bool stderr_is_screen(void);
bool set_conduct(const invocation *call, rspn_error *err);
void clear_progress(void);

/* manual.c. With no verb, the overview. */
bool print_manual(const command *const *verbs, int count, const command *verb, rspn_error *err);

/* completion.c */
bool print_completion(const command *const *verbs, int count, const char *shell, rspn_error *err);

/* baseline.c */
bool profile_against_baseline(const invocation *call, rspn_result **result, rspn_error *err);

/* import.c. Refuses an --out that is among the result's `files`. */
bool spares_inputs(const invocation *call, const rspn_result *result, rspn_error *err);

/* messages.c */
__attribute__((format(printf, 3, 4))) void describe_misuse(rspn_error *err, const char *help,
                                                           const char *format, ...);
#define misuse(...) (describe_misuse(__VA_ARGS__), false)
bool out_of_memory(rspn_error *err);
void print_error(const rspn_error *err, bool color);
void print_findings(const rspn_result *result, bool color);
bool has_finding(const rspn_result *result, const char *severity);

/* deliver.c */
bool choose_format(const invocation *call, const char *path, rspn_render_options *options,
                   rspn_error *err);
bool check_destination(const invocation *call, rspn_error *err);
bool names_format(const invocation *call, const char *path);
bool names_page(const char *path);
bool render_report(const invocation *call, const rspn_result *result, rspn_render_options options,
                   rspn_output **report, rspn_error *err);
bool deliver(const char *path, const char *text, rspn_error *err);
const char *extension_of(const char *path); /* without the dot; "" if none, or if path is NULL */

#endif
