#include "import/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/buffer.h"
#include "base/source.h"

enum { CHUNK_BYTES = 256 << 10 };

typedef struct rspn_input_state {
    gzFile file;
    rspn_encoding encoding;
    uint64_t read_bytes;
    unsigned char raw[CHUNK_BYTES];
    char text[CHUNK_BYTES / 2 * 3 + 1];
} state;

static void release(void *object)
{
    state *in = object;
    if (in->file != NULL)
        gzclose(in->file);
}

/* Nothing that we read lies outside the basic plane, so a surrogate need not find its pair. */
static char *put_unit(char *to, unsigned unit)
{
    if (unit >= 0xD800 && unit <= 0xDFFF)
        unit = 0xFFFD;
    if (unit >= 0x800) {
        *to++ = (char)(0xE0 | unit >> 12);
        *to++ = (char)(0x80 | (unit >> 6 & 0x3F));
    } else if (unit >= 0x80) {
        *to++ = (char)(0xC0 | unit >> 6);
    }
    if (unit != 0)
        *to++ = (char)(unit < 0x80 ? unit : 0x80 | (unit & 0x3F));
    return to;
}

/* NULs are dropped: writers that share a log over NFS leave runs of them. */
static size_t convert(state *in, size_t length)
{
    char *to = in->text;
    size_t high = in->encoding == RSPN_UTF16_LITTLE;
    if (in->encoding == RSPN_UTF8) {
        for (size_t i = 0; i < length; i++) {
            *to = (char)in->raw[i];
            to += in->raw[i] != 0;
        }
    } else {
        for (size_t i = 0; i + 1 < length; i += 2)
            to = put_unit(to, (unsigned)in->raw[i + high] << 8 | in->raw[i + 1 - high]);
    }
    *to = '\0';
    return (size_t)(to - in->text);
}

/* A gzip file that is cut off reads as a plain end, and only gzerror tells. */
static bool check_read(const rspn_input *input, rspn_error *err)
{
    int code = Z_OK;
    gzerror(input->state->file, &code);
    switch (code) {
    case Z_OK:
        return true;
    case Z_ERRNO:
        return rspn_cannot_read(input->place.source->name, errno, err);
    case Z_MEM_ERROR:
        return rspn_out_of_memory(err);
    case Z_BUF_ERROR:
        return rspn_fail(err, "cut-off", input->place,
                         "the gzip file is cut off" RSPN_HELP
                         "copy it again, once its writer has finished");
    default:
        return rspn_fail(err, "bad-gzip", input->place,
                         "the gzip file is damaged" RSPN_HELP "copy it again, in binary mode");
    }
}

bool rspn_input_next(rspn_input *input, rspn_error *err)
{
    state *in = input->state;
    int length = gzread(in->file, in->raw, CHUNK_BYTES);
    if (!check_read(input, err))
        return false;
    size_t bytes = length > 0 ? (size_t)length : 0;
    if (in->read_bytes == 0)
        in->encoding = rspn_encoding_of(in->raw, bytes);
    in->read_bytes += bytes;
    if (in->read_bytes > (uint64_t)RSPN_MOST_STREAMED_GIB << 30)
        return rspn_fail(err, "over-limit", input->place,
                         "the file unpacks to more than the limit of %d GiB" RSPN_HELP
                         "profile fewer steps",
                         RSPN_MOST_STREAMED_GIB);
    input->chunk = in->text;
    input->length = convert(in, bytes);
    input->ended = bytes == 0;
    return true;
}

bool rspn_input_open(rspn_arena *arena, rspn_arena *scratch, const char *path, rspn_input *input,
                     rspn_error *err)
{
    bool piped = strcmp(path, "-") == 0;
    state *in = RSPN_NEW(scratch, state, 1);
    *input = (rspn_input){.place = rspn_place_named(arena, piped ? "<stdin>" : path), .state = in};
    rspn_arena_defer(scratch, release, in);
    int descriptor =
        piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return rspn_cannot_read(input->place.source->name, errno, err);
    in->file = gzdopen(descriptor, "rb");
    if (in->file == NULL) {
        close(descriptor);
        return rspn_out_of_memory(err);
    }
    if (!rspn_input_next(input, err))
        return false;
    if (strncmp(input->chunk, "\xEF\xBB\xBF", 3) == 0) {
        input->chunk += 3;
        input->length -= 3;
    }
    return true;
}

bool rspn_input_rest(rspn_arena *arena, rspn_input *input, const rspn_source **out, rspn_error *err)
{
    rspn_buffer bytes = {.arena = rspn_arena_child(arena)};
    while (!input->ended) {
        if (input->state->read_bytes > RSPN_MOST_FILE_BYTES)
            return rspn_fail(err, "over-limit", input->place,
                             "the text is larger than the limit of %d MiB" RSPN_HELP
                             "keep the start of the log, or the lines of one run",
                             RSPN_MOST_FILE_BYTES >> 20);
        rspn_buffer_add(&bytes, input->chunk, input->length);
        if (!rspn_input_next(input, err))
            return false;
    }
    const char *text = rspn_buffer_text(&bytes);
    bool done = rspn_source_decode(arena, input->place.source->name, text,
                                   (size_t)bytes.bytes.count, out, err);
    rspn_arena_free(bytes.arena);
    return done;
}
