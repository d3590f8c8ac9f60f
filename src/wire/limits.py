"""Every limit that a caller can meet, named with its unit."""

KIB = 1024
MIB = 1024 * KIB

PAGE_DEFAULT = 20
PAGE_MAX = 100
EVENT_PAGE_DEFAULT = 100
EVENT_PAGE_MAX = 1000

TITLE_CHARACTERS = 200
NAME_CHARACTERS = 64
FOLLOWS = 32  # in a home; each takes two threads, and one of a user's 128 inotify instances
QUERY_CHARACTERS = 1000
FILE_NAME_BYTES = 240  # file systems allow 255, and a taken name needs room for a number
PATH_BYTES = KIB  # in a workspace; so its folders nest no deeper than Python can walk and remove them
NESTING_LEVELS = 100  # of stored JSON, so that reading it back never depends on how much stack is left
JSON_VALUES = 250_000  # in one body, or in one line of an import

HEADER_BYTES = 64 * KIB
PIPELINED_REQUESTS = 100
# A request that is still arriving has to bring this much in each such period.
ARRIVAL_BYTES = 16 * KIB
ARRIVAL_SECONDS = 20
UNREAD_BYTES = MIB  # of a reply, kept for a client that reads none of it in such a period
UNREAD_FILE_PERIODS = 3  # for as many, a download's temporary file is kept for such a client

BODY_BYTES = MIB
MESSAGE_BYTES = MIB
ATTACHMENT_COUNT = 16
ATTACHMENT_BYTES = 25 * MIB
# JSON may spell one byte of a message with six, and base64 spells three with four.
MESSAGE_BODY_BYTES = 6 * MESSAGE_BYTES + 64 * KIB
ATTACHMENT_BODY_BYTES = MESSAGE_BODY_BYTES + ATTACHMENT_BYTES * 4 // 3
RECORDING_BYTES = 16 * MIB  # the body of one recorded turn
RECORDING_WAIT_SECONDS = 30  # for other work in its conversation

CONCURRENT_RUNS = 500  # of one Agent
WAITING_INPUTS = 20  # for each run that an Agent may have at once
HELD_INPUTS = 100
WAKE_CHAIN = 4
RUNNING_JOBS = 4
EXPORT_BYTES = 1024 * MIB
EXPORT_SECONDS = 3600
ROW_BYTES = 16 * MIB  # from a source
QUERY_FILES = 20
QUERY_ROWS = 100  # in a tool's answer
QUERY_BYTES = 16 * KIB
TOOL_RESULT_BYTES = 256 * KIB
RESULT_BYTES = 25 * MIB
TEXT_PREVIEW_BYTES = 256 * KIB
IMAGE_PREVIEW_BYTES = 10 * MIB

# Of the child process that reads and makes documents, tables and charts.
FILE_JOBS_AT_ONCE = 4
FILE_JOB_SECONDS = 120
FILE_JOB_MEMORY_BYTES = 2048 * MIB
FILE_JOB_SCRATCH_BYTES = 2048 * MIB  # in one file
FILE_JOB_OUTPUT_BYTES = 256 * MIB
FILE_JOB_REPLY_BYTES = 8 * MIB

IMPORT_BYTES = 16 * 1024 * MIB  # a session file that is sent
IMPORT_LINE_BYTES = 8 * MIB  # in a longer line, long strings are cut for the transcript
TRANSCRIPT_BYTES = 64 * MIB
TRANSCRIPT_FULL_BYTES = 56 * MIB  # no run starts beyond this, so that the last one has room to finish

HEARTBEAT_SECONDS = 15


def size_text(size: int) -> str:
    """A size for people: `512 bytes`, `1.5 KiB`, `25 MiB`."""
    for unit, name in ((1024 * MIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")):
        if size >= unit or (unit > KIB and round(size / (unit // 1024), 1) >= 1024):
            return f"{size / unit:.1f}".removesuffix(".0") + f" {name}"
    return "1 byte" if size == 1 else f"{size} bytes"
