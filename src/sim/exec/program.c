#include "sim/exec/program.h"

#include <string.h>

#include "base/util/map.h"
#include "base/util/numeric.h"

uint64_t rspn_hash_program(uint64_t hash, const rspn_program *program)
{
    hash = rspn_hash(hash, program->order != NULL ? program->order->hash : 0);
    for (int block = 0; block < program->block_count; block++) {
        uint64_t tasks = (uint64_t)block;
        RSPN_EACH_OF (const rspn_task, task, program->blocks[block]) {
            int number = task->kind == RSPN_WAIT ? task->max_pending : task->message;
            uint64_t what = rspn_key_of(task->port * (RSPN_FUSED + 1) + (int)task->kind, number);
            tasks = rspn_hash(tasks, rspn_hash_double(what, task->duration_s));
        }
        hash += tasks;
    }
    return rspn_hash(hash, 0);
}

rspn_program_writer rspn_program_new(rspn_arena *arena, const char *name, int block_count,
                                     int port_count)
{
    rspn_program *program = RSPN_NEW(arena, rspn_program, 1);
    *program =
        (rspn_program){name, RSPN_NEW(arena, rspn_block, block_count), .block_count = block_count};
    program->ports.items = RSPN_NEW(arena, rspn_lane_port, port_count);
    program->ports.count = program->ports.capacity = port_count;
    return (rspn_program_writer){arena, program, program->blocks, 1,
                                 .posted = RSPN_NEW(arena, int, port_count)};
}

void rspn_begin_block(rspn_program_writer *writer, int block, int times)
{
    enum { USUAL_TASKS = 4 };
    writer->block = &writer->program->blocks[block];
    RSPN_RESERVE(writer->arena, *writer->block, USUAL_TASKS);
    writer->times = times;
    writer->unawaited = 0;
    memset(writer->posted, 0, (size_t)writer->program->ports.count * sizeof *writer->posted);
}

void rspn_write_compute(rspn_program_writer *writer, double duration_s)
{
    rspn_block *block = writer->block;
    writer->program->compute_s += writer->times * duration_s;
    if (block->count > 0 && block->items[block->count - 1].kind == RSPN_COMPUTE)
        block->items[block->count - 1].duration_s += duration_s;
    else if (duration_s > 0)
        RSPN_PUSH(writer->arena, *block,
                  (rspn_task){.kind = RSPN_COMPUTE, .duration_s = duration_s});
}

static bool are_alike(const rspn_message *a, const rspn_message *b)
{
    return a->op == b->op && a->bytes == b->bytes && a->skew == b->skew;
}

int rspn_write_post(rspn_program_writer *writer, rspn_posting posting)
{
    rspn_messages *known = &writer->program->ports.items[posting.port].messages;
    int index = 0;
    while (index < known->count && !(are_alike(&known->items[index], &posting.message) &&
                                     known->items[index].repeat == posting.message.repeat))
        index++;
    if (index == known->count)
        RSPN_PUSH(writer->arena, *known, posting.message);
    known->items[index].per_step += writer->times;
    writer->program->ports.items[posting.port].posts++;
    writer->unawaited = 1 + (posting.port == writer->last_port ? writer->unawaited : 0);
    writer->last_port = posting.port;
    RSPN_PUSH(writer->arena, *writer->block,
              (rspn_task){.kind = RSPN_POST,
                          .port = posting.port,
                          .message = index,
                          .duration_s = posting.lateness_s});
    return writer->posted[posting.port]++;
}

void rspn_write_drain(rspn_program_writer *writer, int port, int max_pending)
{
    rspn_lane_port *end = &writer->program->ports.items[port];
    if (end->messages.count == 0)
        return;
    end->waits = true;
    if (port == writer->last_port && max_pending == 0) {
        end->blocking_posts += writer->unawaited;
        writer->unawaited = 0;
    }
    RSPN_PUSH(writer->arena, *writer->block,
              (rspn_task){.kind = RSPN_WAIT, .port = port, .max_pending = max_pending});
}

void rspn_write_await(rspn_program_writer *writer, int port, int ticket)
{
    rspn_write_drain(writer, port, writer->posted[port] - 1 - ticket);
}

void rspn_write_receive(rspn_program_writer *writer, int port)
{
    writer->program->ports.items[port].waits = true;
    RSPN_PUSH(writer->arena, *writer->block, (rspn_task){.kind = RSPN_RECEIVE, .port = port});
}

static void defer(rspn_program_writer *writer, rspn_posting posting)
{
    for (int i = 0; i < writer->deferred.count; i++) {
        rspn_posting *earlier = &writer->deferred.items[i];
        if (earlier->port == posting.port && are_alike(&earlier->message, &posting.message)) {
            earlier->message.repeat += posting.message.repeat;
            return;
        }
    }
    RSPN_PUSH(writer->arena, writer->deferred, posting);
}

void rspn_write_exchange(rspn_program_writer *writer, rspn_posting posting, double overlap_s)
{
    if (overlap_s <= 0) {
        defer(writer, posting);
        return;
    }
    int ticket = rspn_write_post(writer, posting);
    rspn_write_compute(writer, overlap_s);
    rspn_write_await(writer, posting.port, ticket);
}

void rspn_write_deferred(rspn_program_writer *writer)
{
    for (int i = 0; i < writer->deferred.count; i++) {
        rspn_posting posting = writer->deferred.items[i];
        rspn_write_await(writer, posting.port, rspn_write_post(writer, posting));
    }
    writer->deferred.count = 0;
}
