/* Preloaded into a daemon, this fails writes and syncs below the folder FAILING_FOLDER, as the file FAILING_PLAN says. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { WRITE, SYNC };

/* The twin of `Plan` in disk.py. */
static struct {
    int error, kind, calls_left, lasts, failures;
    char first[PATH_MAX];
} *plan;
static char *folder;

__attribute__((constructor)) static void map_the_plan(void) {
    int file = open(getenv("FAILING_PLAN"), O_RDWR);
    folder = strdup(getenv("FAILING_FOLDER"));
    plan = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (plan == MAP_FAILED) abort();
    close(file);
}

static int fails(int kind, const char *call, int file) {
    char link[32], path[PATH_MAX] = "";
    int error = plan ? plan->error : 0;
    if (!error) return 0;
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) < 0 || strncmp(path, folder, strlen(folder))) return 0;
    if (kind == plan->kind && __sync_sub_and_fetch(&plan->calls_left, 1) == 0)
        snprintf(plan->first, sizeof plan->first, "%s of %s", call, path + strlen(folder));
    else if (!(plan->lasts && plan->failures))
        return 0;
    __sync_add_and_fetch(&plan->failures, 1);
    errno = error;
    return 1;
}

#define FAILING(kind, type, name, parameters, ...)                 \
    type name parameters {                                         \
        static type(*real) parameters;                             \
        if (!real) real = dlsym(RTLD_NEXT, #name);                 \
        return fails(kind, #name, file) ? -1 : real(__VA_ARGS__);  \
    }

FAILING(WRITE, ssize_t, write, (int file, const void *data, size_t size), file, data, size)
FAILING(WRITE, ssize_t, pwrite, (int file, const void *data, size_t size, off_t at), file, data, size, at)
FAILING(WRITE, ssize_t, pwrite64, (int file, const void *data, size_t size, off64_t at), file, data, size, at)
FAILING(WRITE, int, ftruncate, (int file, off_t size), file, size)
FAILING(WRITE, int, ftruncate64, (int file, off64_t size), file, size)
FAILING(SYNC, int, fsync, (int file), file)
FAILING(SYNC, int, fdatasync, (int file), file)
