/* The compiled parts of the default tagger. This file is their door from Python.
 *
 * _recurrence.h is a bi-LSTM's recurrence, for recurrence.py. _training.h is a whole step of plain
 * training, for compiled_training.py. Both are compiled once for each width of vector.
 * Sentences lie end to end, with no padding. Gates are in PyTorch's order: input, forget,
 * candidate, output. `units` is a multiple of 16.
 */
#define Py_LIMITED_API 0x030B0000
#include <Python.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

enum {
    TALL = 6, /* rows of a product, or a group's sentences, that share each load of a weight */
    AHEAD = 4, /* words whose vectors are on their way from memory */
    PANEL = 6400, /* floats of a matrix that fit in the first cache, with room to spare */
    IGNORED = -100,
};

typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));

/* Arrays hold both directions. */
typedef struct {
    Py_ssize_t sentences, units;
    int64_t *offsets;
    int64_t *rows;      /* each token's row of `projections` */
    float *projections; /* (rows, 2, 4 units): of the inputs; going back, their gradients */
    float *weights;     /* forward: (2, units, 4 units); back: (2, 4 units, units) */
    float *gates;       /* (2, tokens, 4 units), activated */
    float *cells;       /* (2, tokens, units) */
    float *hidden;      /* (tokens, 2, units) */
    float *d_hidden;    /* like `hidden`; NULL going forward */
    float *d_weights;   /* (2, units, 4 units) */
    int reverse;
    float *zeros;            /* (units): the state before the first step */
    float *carried;          /* (TALL, 2, units): gradients of the last cell and output */
    float *d_gates, *inputs; /* (a group's tokens, 4 units), and the outputs that led to them */
} Pass;

typedef struct {
    Py_ssize_t sentences, units, dimensions, classes;
    Py_ssize_t width; /* of an input: the dimensions, a 1 for each bias, zeros; a multiple of TALL */
    int64_t *words, *offsets, *ids; /* the batch */
    int64_t *labels;                /* by id, as are the next two */
    float *asked, *begins;
    float *vectors; /* (words, dimensions) */
    int64_t *slots; /* room for a number for each word */
    float *weights, *gradients, *means, *squares; /* each laid out as Layers */
    float rate, beta1, beta2, correction1, correction2, weight_decay;
    float dropout;
    int by_token;                        /* each mention of a word has an input of its own */
    int16_t *input_draws, *hidden_draws; /* dropout.py's, or NULL */
} Step;

/* Hands out memory in whole cache lines. With no `base`, it only adds up the sizes. */
typedef struct { char *base; size_t used; } Arena;

static void *take(Arena *arena, size_t count, size_t size) {
    uintptr_t start = ((uintptr_t)arena->base + arena->used + 63) & ~(uintptr_t)63;
    arena->used += count * size + 64;
    return (void *)start;
}

static float *floats(Arena *arena, size_t count) { return take(arena, count, sizeof(float)); }

INLINE int64_t longest_of(const int64_t *offsets, Py_ssize_t sentences) {
    int64_t longest = 0;
    for (Py_ssize_t s = 0; s < sentences; s++)
        if (offsets[s + 1] - offsets[s] > longest) longest = offsets[s + 1] - offsets[s];
    return longest;
}

/* The odd sentences make the first group, where they are shortest and idle for the fewest steps. */
INLINE Py_ssize_t group_at(Py_ssize_t first, Py_ssize_t sentences) {
    return (sentences - first - 1) % TALL + 1;
}

/* The token that a sentence reads at a step, or -1 where it has none. */
INLINE int64_t token_at(const Pass *p, Py_ssize_t sentence, int64_t step) {
    if (step < 0) return -1;
    int64_t start = p->offsets[sentence], end = p->offsets[sentence + 1];
    if (step >= end - start) return -1;
    return p->reverse ? end - 1 - step : start + step;
}

INLINE float *row_or(float *table, int64_t token, int width, float *otherwise) {
    return token < 0 ? otherwise : table + token * width;
}

INLINE void prefetch(const float *row, int count) {
    for (int j = 0; j < count; j += 16) __builtin_prefetch(row + j, 0, 2);
}

/* The projections are too many for the nearer caches, so ask for a token's one step early. */
INLINE void expect(const Pass *p, int64_t token) {
    if (token >= 0) prefetch(p->projections + p->rows[token] * 8 * p->units, 4 * p->units);
}

/* `room` is the most tokens that a group can have. */
static void furnish_pass(Pass *p, Arena *arena, int64_t room) {
    const Py_ssize_t n = p->units;
    p->zeros = floats(arena, n);
    p->carried = floats(arena, TALL * 2 * n);
    p->d_gates = floats(arena, room * 4 * n), p->inputs = floats(arena, room * n);
}

/* The parameters of a step, or their gradients. */
typedef struct {
    float *input;     /* (width, 2, 4 units) */
    float *recurrent; /* (2, units, 4 units) */
    float *head;      /* (classes + 1, 2 units) */
    float *head_bias, *end;
} Layers;

static Layers layers_of(const Step *t, float *flat) {
    Layers l = {flat, flat + t->width * 8 * t->units};
    l.head = l.recurrent + 8 * t->units * t->units;
    l.head_bias = l.head + (t->classes + 1) * 2 * t->units;
    l.end = l.head_bias + t->classes + 1;
    return l;
}

/* A step's memory. The pass holds one group of sentences at a time, which the cache can keep. */
typedef struct {
    Pass pass;
    int64_t *distinct, *rows;
    float *inputs, *projections, *d_projections; /* a row for each distinct word */
    float *transposed, *d_hidden, *logits;
} Desk;

static void furnish_desk(Desk *d, Arena *arena, const Step *t) {
    const int64_t n = t->units, rows = t->offsets[t->sentences] + TALL;
    const int64_t room = TALL * longest_of(t->offsets, t->sentences);
    d->pass = (Pass){.units = n};
    furnish_pass(&d->pass, arena, room);
    d->pass.gates = floats(arena, room * 8 * n), d->pass.cells = floats(arena, room * 2 * n);
    d->pass.hidden = floats(arena, room * 2 * n), d->d_hidden = floats(arena, room * 2 * n);
    d->distinct = take(arena, rows, sizeof(int64_t)), d->rows = take(arena, rows, sizeof(int64_t));
    d->inputs = floats(arena, rows * t->width);
    d->projections = floats(arena, rows * 8 * n), d->d_projections = floats(arena, rows * 8 * n);
    d->transposed = floats(arena, 8 * n * n), d->logits = floats(arena, t->classes + 1);
}

/* Each inclusion defines functions of its own: sigmoid_4, sigmoid_8 and so on. */
#define JOIN(name, lanes) name##_##lanes
#define WITH_LANES(name, lanes) JOIN(name, lanes)
#define SIZED(name) WITH_LANES(name, LANES)

#define LANES 4
#define TARGET
#include "_training.h"

#if defined(__x86_64__) && defined(__GLIBC__)
#define LANES 8
#define TARGET __attribute__((target("avx2,fma")))
#include "_training.h"
#define LANES 16
#define TARGET __attribute__((target("avx512f,fma")))
#include "_training.h"
/* With the widest vectors, of at most `lanes` floats, that the CPU has and `units` allows. */
#define WIDEST(name, lanes, units)                                                              \
    (lanes >= 16 && units % 32 == 0 && __builtin_cpu_supports("avx512f")             ? name##_16 \
     : lanes >= 8 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? name##_8  \
                                                                                     : name##_4)
#else
#define WIDEST(name, lanes, units) name##_4
#endif

static int address(PyObject *number, void **pointer) {
    *pointer = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

/* Goes forward or, given the addresses of `d_hidden` and `d_weights`, back. */
static PyObject *recur(PyObject *self, PyObject *arguments) {
    Pass p = {0};
    int lanes;
    if (!PyArg_ParseTuple(arguments, "innO&O&O&O&O&O&O&|O&O&", &lanes, &p.sentences, &p.units,
                          address, &p.rows, address, &p.offsets, address, &p.projections,
                          address, &p.weights, address, &p.gates, address, &p.cells,
                          address, &p.hidden, address, &p.d_hidden, address, &p.d_weights))
        return NULL;
    const int64_t room = p.d_hidden ? TALL * longest_of(p.offsets, p.sentences) : 0;
    Arena needed = {0};
    furnish_pass(&p, &needed, room);
    Arena arena = {PyMem_Malloc(needed.used)};
    if (!arena.base) return PyErr_NoMemory();
    furnish_pass(&p, &arena, room);
    Py_BEGIN_ALLOW_THREADS
    WIDEST(both_directions, lanes, p.units)(p);
    Py_END_ALLOW_THREADS
    PyMem_Free(arena.base);
    Py_RETURN_NONE;
}

static PyObject *train(PyObject *self, PyObject *arguments) {
    Step t = {0};
    int lanes;
    if (!PyArg_ParseTuple(arguments, "innnnnO&O&O&O&O&O&O&O&O&O&O&O&fffff|ffpO&O&", &lanes, &t.sentences,
                          &t.units, &t.dimensions, &t.width, &t.classes, address, &t.words,
                          address, &t.offsets, address, &t.ids, address, &t.labels, address,
                          &t.asked, address, &t.begins, address, &t.vectors, address, &t.slots,
                          address, &t.weights, address, &t.gradients, address, &t.means, address,
                          &t.squares, &t.rate, &t.beta1, &t.beta2, &t.correction1, &t.correction2,
                          &t.weight_decay, &t.dropout, &t.by_token, address, &t.input_draws,
                          address, &t.hidden_draws))
        return NULL;
    Desk desk;
    Arena needed = {0};
    furnish_desk(&desk, &needed, &t);
    Arena arena = {PyMem_Malloc(needed.used)};
    if (!arena.base) return PyErr_NoMemory();
    furnish_desk(&desk, &arena, &t);
    Py_BEGIN_ALLOW_THREADS
    WIDEST(train_step, lanes, t.units)(t, desk);
    Py_END_ALLOW_THREADS
    PyMem_Free(arena.base);
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"recur", recur, METH_VARARGS, NULL}, {"train", train, METH_VARARGS, NULL}, {NULL}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_recurrence", NULL, 0, methods};

PyMODINIT_FUNC PyInit__recurrence(void) { return PyModule_Create(&module); }
