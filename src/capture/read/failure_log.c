#include "capture/read/failure_log.h"

static bool read_job_log(rspn_failure_reader *in)
{
    bool found = rspn_read_nccl_warnings(in);
    found |= rspn_read_watchdog(in);
    found |= rspn_read_exceptions(in);
    found |= rspn_read_srun_errors(in);
    return found;
}

/* Returns whether the text has the output of any of the tools. */
static bool read_all(const rspn_reader_input *from, rspn_capture *capture)
{
    rspn_failure_reader in = {from->arena, from->scratch, from->source, .out = &capture->failures};
    bool found = read_job_log(&in);
    found |= rspn_read_ras(&in);
    found |= rspn_read_xids(&in);
    return found;
}

void rspn_read_failures(const rspn_reader_input *from, rspn_capture *capture)
{
    read_all(from, capture);
}

static bool finds(const rspn_reader_input *from, bool (*read)(rspn_failure_reader *in))
{
    return read(&(rspn_failure_reader){from->scratch, from->scratch, from->source,
                                       .out = RSPN_NEW(from->scratch, rspn_failures, 1)});
}

bool rspn_ras_log_recognise(const rspn_reader_input *from)
{
    return finds(from, rspn_read_ras);
}

bool rspn_kernel_log_recognise(const rspn_reader_input *from)
{
    return finds(from, rspn_read_xids);
}

bool rspn_job_log_recognise(const rspn_reader_input *from)
{
    return finds(from, read_job_log);
}

bool rspn_ras_log_read(rspn_reader_input *from, rspn_capture *capture, rspn_error *err)
{
    return read_all(from, capture) ||
           rspn_fail(err, "wrong-format", from->input.location,
                     "the file has no line of a hang or a crash" RSPN_HELP
                     "leave the format out, and it is told by content");
}

/* A saved terminal may have a log among the output of other tools. */
bool rspn_job_log_read(rspn_reader_input *from, rspn_capture *capture, rspn_error *err)
{
    const char *format = capture->format;
    if (!rspn_ras_log_read(from, capture, err))
        return false;
    if (!rspn_terminal_recognise(from))
        return true;
    bool done = rspn_terminal_read(from, capture, err);
    RSPN_PUSH(from->arena, capture->formats, format);
    return done;
}
