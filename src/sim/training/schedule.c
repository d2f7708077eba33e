/* 1F1B and its interleaved form are from Narayanan et al. (2021), and zero-bubble is ZB-H1 from Qi
 * et al. (2023), which needs little more memory than 1F1B. DualPipe is DeepSeek's, in the form that
 * they call DualPipeV (deepseek-ai/DualPipe, cad2f9a). */
#include "sim/training/schedule.h"

#include <string.h>

#include "base/util/numeric.h"
#include "sim/training/layout.h"

/* The pass with this number among those forward or backward; or among both, for RSPN_DIRECTIONS.
 * F and B are passes through a stage's first chunk, and f and b through its second. */
static rspn_pass dualpipe_pass(const rspn_stage_order *order, rspn_direction direction, int number)
{
    static const char *const counted[] = {"Ff", "Bb", "Bb", "FfBb"};
    int later = order->stages - 1 - order->stage;
    int so_far = order->stage + 1;
    const struct {
        const char *passes;
        int times;
    } phases[] = {{"F", 2 * later}, {"Ff", so_far},
                  {"bf", later},    {"FbfB", order->micro_batches - order->stages - later},
                  {"bfB", later},   {"bB", so_far},
                  {"B", later}};
    int before[2] = {0, 0}; /* by chunk */
    for (int i = 0;; i++) {
        char letters[4] = "";
        int count = 0;
        for (const char *at = phases[i].passes; *at != '\0'; at++)
            if (strchr(counted[direction], *at) != NULL)
                letters[count++] = *at;
        int passed = rspn_min(number, count * phases[i].times);
        for (int k = 0; k < count; k++)
            before[letters[k] >= 'a'] += (passed + count - 1 - k) / count;
        if (count > 0 && number < count * phases[i].times) {
            char letter = letters[number % count];
            if (direction == RSPN_DIRECTIONS)
                direction = letter == 'F' || letter == 'f' ? RSPN_FORWARD : RSPN_BACKWARD;
            return (rspn_pass){direction, letter >= 'a', before[letter >= 'a']};
        }
        number -= passed;
    }
}

/* Micro-batches that do not divide among the rounds go to the first ones. */
static void move_on(const rspn_stage_order *order, rspn_pass_cursor *at)
{
    if (at->done++ > 0 && ++at->micro_batch < at->round_end)
        return;
    if (at->done == 1 || ++at->chunk == order->chunks) {
        int size = order->micro_batches / order->rounds;
        int in_larger = order->micro_batches % order->rounds * (size + 1);
        at->chunk = 0;
        at->round_first = at->round_end;
        at->round_end += size + (at->round_first < in_larger);
    }
    at->micro_batch = at->round_first;
}

static rspn_pass latest_pass(const rspn_stage_order *order, rspn_direction direction,
                             const rspn_pass_cursor *at)
{
    if (order->stages > 0)
        return dualpipe_pass(order, direction, at->done - 1);
    return (rspn_pass){direction,
                       direction == RSPN_FORWARD ? at->chunk : order->chunks - 1 - at->chunk,
                       at->micro_batch};
}

static inline bool next_pass(const rspn_stage_order *order, rspn_pass_cursor *cursors,
                             rspn_pass *pass)
{
    int forward = cursors[RSPN_FORWARD].done;
    int backward = cursors[RSPN_BACKWARD].done;
    int weights = cursors[RSPN_WEIGHTS].done;
    rspn_direction direction = RSPN_BACKWARD;
    /* DualPipe puts off the weights' gradients only as it drains. */
    bool lags = order->stages == 0 || backward > order->passes[RSPN_BACKWARD] - order->stages;
    if (weights < order->passes[RSPN_WEIGHTS] &&
        (backward == order->passes[RSPN_BACKWARD] || backward - weights > lags * order->lag))
        direction = RSPN_WEIGHTS;
    else if (forward < order->passes[RSPN_FORWARD] && order->stages > 0)
        direction = dualpipe_pass(order, RSPN_DIRECTIONS, forward + backward).direction;
    else if (forward < order->passes[RSPN_FORWARD] && forward - backward < order->lead)
        direction = RSPN_FORWARD;
    if (cursors[direction].done == order->passes[direction])
        return false;
    move_on(order, &cursors[direction]);
    *pass = latest_pass(order, direction, &cursors[direction]);
    return true;
}

bool rspn_next_pass(const rspn_stage_order *order, rspn_pass_cursor *cursors, rspn_pass *pass)
{
    return next_pass(order, cursors, pass);
}

_Static_assert(sizeof((rspn_position){0}.counters) == RSPN_DIRECTIONS * sizeof(rspn_pass_cursor),
               "a position's counters are the cursors");

static bool advance(const rspn_block_order *blocks, rspn_position *position)
{
    const rspn_stage_order *order = (const rspn_stage_order *)blocks;
    rspn_pass pass;
    if (position->block == RSPN_CLOSING_BLOCK)
        return false;
    position->block = RSPN_CLOSING_BLOCK;
    if (next_pass(order, (rspn_pass_cursor *)position->counters, &pass)) {
        int edge = pass.direction == RSPN_FORWARD ? 0 : order->micro_batches - 1;
        position->block = rspn_pass_block(pass.chunk, pass.direction, pass.micro_batch == edge);
    }
    return true;
}

static const char *name_block(rspn_arena *arena, const rspn_block_order *blocks,
                              const rspn_position *position)
{
    static const char *const directions[] = {"forward", "backward", "weights"};
    if (position->block < RSPN_FIRST_PASS_BLOCK)
        return position->block == RSPN_OPENING_BLOCK ? "step" : "update";
    const rspn_stage_order *order = (const rspn_stage_order *)blocks;
    int direction = (position->block - RSPN_FIRST_PASS_BLOCK) / 2 % RSPN_DIRECTIONS;
    rspn_pass pass = latest_pass(order, (rspn_direction)direction,
                                 (const rspn_pass_cursor *)position->counters + direction);
    return rspn_arena_printf(arena, order->chunks > 1 ? "%s %d, chunk %d" : "%s %d",
                             directions[direction], pass.micro_batch, pass.chunk);
}

rspn_stage_order rspn_stage_order_of(const rspn_job_spec *job, int stage)
{
    int micro_batches = rspn_job_micro_batches(job);
    int passes = micro_batches * rspn_stage_chunks(job);
    bool training = job->mode == RSPN_TRAINING;
    bool parted = training && rspn_parts_backward(job);
    const int traits[] = {micro_batches,      passes,  (int)job->mode,
                          (int)job->schedule, job->pp, stage};
    rspn_stage_order order = {.blocks = {advance, name_block,
                                         2 + passes * (1.0 + training + parted),
                                         rspn_hash_ints(traits, RSPN_COUNT(traits))},
                              .micro_batches = micro_batches,
                              .chunks = rspn_stage_chunks(job),
                              .rounds = 1,
                              .passes = {passes, training ? passes : 0, parted ? passes : 0},
                              .lead = passes,
                              .lag = stage};
    if (job->schedule == RSPN_GPIPE)
        return order;
    if (rspn_is_dualpipe(job)) {
        order.stage = stage;
        order.stages = job->pp;
    }
    /* A round needs a micro-batch for every stage, or the first would wait for the last. */
    order.rounds = rspn_max(1, micro_batches / job->pp);
    int later_stages = job->pp - 1 - stage;
    order.lead = later_stages + 1;
    if (order.chunks > 1)
        order.lead +=
            later_stages + (order.chunks - 1) * rspn_divide_up(micro_batches, order.rounds);
    return order;
}
