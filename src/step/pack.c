/* Lanes take turns on the engine, so a large run waits mostly for memory. This puts all that a
 * transfer needs side by side, and numbers the resources that are left in the order of use. */
#include "step/world.h"

/* Up to this many uses, a stream is a send and not a ring. Sends start most often, so they are
 * numbered first. */
enum { SHORT_SHAPE = 64 };

typedef struct {
    rspn_world *world;
    int *numbers; /* by the ledger's resource */
} packing;

static rspn_shape renumbered(const packing *work, rspn_shape shape)
{
    rspn_world *world = work->world;
    rspn_use *uses = RSPN_COPY(world->arena, rspn_use, shape.uses, shape.count);
    for (int i = 0; i < shape.count; i++) {
        int *number = &work->numbers[uses[i].resource];
        if (*number == RSPN_NONE) {
            *number = world->origins.count;
            RSPN_PUSH(world->arena, world->origins, uses[i].resource);
            RSPN_PUSH(world->arena, world->capacities,
                      world->router->ledger.capacities.items[uses[i].resource]);
        }
        uses[i].resource = *number;
    }
    return (rspn_shape){uses, shape.count};
}

static void pack_message(const packing *work, const rspn_queue *queue, int message)
{
    rspn_prepared *prepared = &queue->prepared[message];
    const rspn_prepared *twin = queue->prepared;
    while (twin->transfer.plan != prepared->transfer.plan)
        twin++;
    prepared->stream_count = prepared->transfer.plan->streams.count;
    prepared->streams = RSPN_NEW(work->world->arena, rspn_stream, prepared->stream_count);
    for (int i = 0; i < prepared->stream_count; i++) {
        rspn_stream stream = rspn_stream_of(&prepared->transfer, i, prepared->repeat);
        if (twin != prepared)
            stream.shape = twin->streams[i].shape;
        else if (work->numbers != NULL)
            stream.shape = renumbered(work, stream.shape);
        prepared->streams[i] = stream;
    }
}

static void pack_queues(const packing *work, bool sends)
{
    for (int index = 0; index < work->world->queues.count; index++) {
        const rspn_queue *queue = &work->world->queues.items[index];
        for (int i = 0; queue->posters > 0 && i < queue->group->messages->count; i++) {
            const rspn_plan *plan = queue->prepared[i].transfer.plan;
            if (queue->prepared[i].fixed_s < 0 && plan->streams.count > 0 &&
                (plan->streams.items[0].shape.count <= SHORT_SHAPE) == sends)
                pack_message(work, queue, i);
        }
    }
}

void rspn_world_pack(rspn_world *world)
{
    rspn_arena *scratch = rspn_arena_child(world->arena);
    packing work = {world, NULL};
    if (world->options.exact)
        world->capacities = world->router->ledger.capacities;
    else
        work.numbers = rspn_arena_unset(scratch, world->router->ledger.capacities.count);
    pack_queues(&work, true);
    pack_queues(&work, false);
    rspn_arena_free(scratch);
}
