/* One direction of an LSTM's recurrence over sentences stored end to end, with no padding.
 *
 * Only the step-by-step part is here; lstm.py leaves the large matrix products to PyTorch.
 * Gates are in PyTorch's order: input, forget, candidate, output. `units` is a multiple of 16.
 */
#define Py_LIMITED_API 0x030B0000
#include <Python.h>
#include <stdint.h>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
#define BEST_FOR_THIS_CPU __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define BEST_FOR_THIS_CPU
#endif
#define INLINE static inline __attribute__((always_inline))

/* Sentences advance four at a time, so each weight is loaded once for four products. */
enum { GROUP = 4, LANES = 8 };
typedef float vec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));
#define AT(pointer) (*(vec *)(pointer))

typedef struct {
    float *gates;    /* (tokens, 4 units): input projections in, activations out */
    float *cells;    /* (tokens, units) */
    float *hidden;   /* (tokens, units): outputs going forward, their gradients going back */
    float *extra;    /* forward: each step's previous output; backward: gradients of the gates */
    float *weights;  /* forward: (units, 4 units); backward: (4 units, units) */
    int64_t *offsets;
    Py_ssize_t sentences, units;
    int reverse;
    float *idle;     /* zeros, then room to write: stands in for a sentence that has ended */
} Pass;

/* 1 / (1 + e^-x), where e^y = 2^n * 2^r and a polynomial gives 2^r to 3e-6 on [-1/2, 1/2]. */
INLINE vec sigmoid(vec x) {
    const vec limit = (vec){0} + 40.0f;
    vec y = x * -1.44269504f;
    ivec high = y > limit, low = y < -limit;
    y = (vec)(((ivec)y & ~(high | low)) | ((ivec)limit & high) | ((ivec)-limit & low));
    ivec biased = __builtin_convertvector(y + 127.5f, ivec);
    vec r = y - __builtin_convertvector(biased - 127, vec);
    vec power = 1.0f + r * (0.69314718f + r * (0.24022651f + r * (0.05550411f
              + r * (0.00961813f + r * 0.00133336f))));
    return 1.0f / (1.0f + power * (vec)(biased << 23));
}

INLINE vec hyperbolic_tangent(vec x) { return 2.0f * sigmoid(2.0f * x) - 1.0f; }

/* out[s] += in[s] @ weights, for each sentence s of a group. */
INLINE void add_products(float **out, float **in, const float *weights, int rows, int columns) {
    for (int j = 0; j < columns; j += 2 * LANES) {
        vec left[GROUP] = {0}, right[GROUP] = {0};
        for (int k = 0; k < rows; k++) {
            const float *row = weights + k * columns + j;
            vec a = AT(row), b = AT(row + LANES);
            for (int s = 0; s < GROUP; s++) {
                left[s] += in[s][k] * a;
                right[s] += in[s][k] * b;
            }
        }
        for (int s = 0; s < GROUP; s++) {
            AT(out[s] + j) += left[s];
            AT(out[s] + j + LANES) += right[s];
        }
    }
}

/* The token that a sentence reads at a step, or -1 where it has none. */
INLINE int64_t token_at(const Pass *p, Py_ssize_t sentence, int64_t step) {
    if (sentence >= p->sentences || step < 0) return -1;
    int64_t start = p->offsets[sentence], end = p->offsets[sentence + 1];
    if (step >= end - start) return -1;
    return p->reverse ? end - 1 - step : start + step;
}

INLINE int64_t longest_of_group(const Pass *p, Py_ssize_t first) {
    int64_t longest = 0;
    for (Py_ssize_t s = first; s < first + GROUP && s < p->sentences; s++)
        if (p->offsets[s + 1] - p->offsets[s] > longest) longest = p->offsets[s + 1] - p->offsets[s];
    return longest;
}

INLINE float *row_or(float *table, int64_t token, int width, float *otherwise) {
    return token < 0 ? otherwise : table + token * width;
}

BEST_FOR_THIS_CPU static void run_forward(const Pass *p) {
    const int n = p->units;
    float *zeros = p->idle, *unused = p->idle + 4 * n;
    for (Py_ssize_t first = 0; first < p->sentences; first += GROUP) {
        for (int64_t step = 0, steps = longest_of_group(p, first); step < steps; step++) {
            float *gates[GROUP], *last[GROUP];
            for (int s = 0; s < GROUP; s++) {
                gates[s] = row_or(p->gates, token_at(p, first + s, step), 4 * n, unused);
                last[s] = row_or(p->hidden, token_at(p, first + s, step - 1), n, zeros);
            }
            if (step > 0) add_products(gates, last, p->weights, n, 4 * n);
            for (int s = 0; s < GROUP; s++) {
                int64_t token = token_at(p, first + s, step);
                if (token < 0) continue;
                float *g = gates[s];
                float *last_cell = row_or(p->cells, token_at(p, first + s, step - 1), n, zeros);
                for (int j = 0; j < n; j += LANES) {
                    vec input = AT(g + j) = sigmoid(AT(g + j));
                    vec forget = AT(g + n + j) = sigmoid(AT(g + n + j));
                    vec candidate = AT(g + 2 * n + j) = hyperbolic_tangent(AT(g + 2 * n + j));
                    AT(g + 3 * n + j) = sigmoid(AT(g + 3 * n + j));
                    AT(p->cells + token * n + j) = forget * AT(last_cell + j) + input * candidate;
                    AT(p->extra + token * n + j) = AT(last[s] + j);
                }
                for (int j = 0; j < n; j += LANES)
                    AT(p->hidden + token * n + j) =
                        AT(g + 3 * n + j) * hyperbolic_tangent(AT(p->cells + token * n + j));
            }
        }
    }
}

BEST_FOR_THIS_CPU static void run_backward(const Pass *p) {
    const int n = p->units;
    float *zeros = p->idle, *unused = p->idle + 4 * n, *carried = p->idle + 8 * n;
    for (Py_ssize_t first = 0; first < p->sentences; first += GROUP) {
        for (int j = 0; j < GROUP * n; j++) carried[j] = 0;
        for (int64_t step = longest_of_group(p, first) - 1; step >= 0; step--) {
            float *d_gates[GROUP], *d_last[GROUP];
            for (int s = 0; s < GROUP; s++) {
                int64_t token = token_at(p, first + s, step);
                int64_t before = token < 0 ? -1 : token_at(p, first + s, step - 1);
                float *d = d_gates[s] = row_or(p->extra, token, 4 * n, zeros);
                d_last[s] = row_or(p->hidden, before, n, unused);
                if (token < 0) continue;
                float *g = p->gates + token * 4 * n, *last_cell = row_or(p->cells, before, n, zeros);
                for (int j = 0; j < n; j += LANES) {
                    vec input = AT(g + j), forget = AT(g + n + j);
                    vec candidate = AT(g + 2 * n + j), output = AT(g + 3 * n + j);
                    vec squashed = hyperbolic_tangent(AT(p->cells + token * n + j));
                    vec d_hidden = AT(p->hidden + token * n + j);
                    vec d_cell = AT(carried + s * n + j)
                               + d_hidden * output * (1.0f - squashed * squashed);
                    AT(d + j) = d_cell * candidate * input * (1.0f - input);
                    AT(d + n + j) = d_cell * AT(last_cell + j) * forget * (1.0f - forget);
                    AT(d + 2 * n + j) = d_cell * input * (1.0f - candidate * candidate);
                    AT(d + 3 * n + j) = d_hidden * squashed * output * (1.0f - output);
                    AT(carried + s * n + j) = d_cell * forget;
                }
            }
            if (step > 0) add_products(d_last, d_gates, p->weights, 4 * n, n);
        }
    }
}

static PyObject *call(PyObject *arguments, void (*run)(const Pass *)) {
    unsigned long long gates, cells, hidden, extra, weights, offsets;
    Pass p;
    if (!PyArg_ParseTuple(arguments, "KKKKKKnnp", &gates, &cells, &hidden, &extra, &weights,
                          &offsets, &p.sentences, &p.units, &p.reverse))
        return NULL;
    p.gates = (float *)gates, p.cells = (float *)cells, p.hidden = (float *)hidden;
    p.extra = (float *)extra, p.weights = (float *)weights, p.offsets = (int64_t *)offsets;
    if (!(p.idle = PyMem_Calloc((8 + GROUP) * p.units, sizeof(float)))) return PyErr_NoMemory();
    Py_BEGIN_ALLOW_THREADS
    run(&p);
    Py_END_ALLOW_THREADS
    PyMem_Free(p.idle);
    Py_RETURN_NONE;
}

static PyObject *forward(PyObject *self, PyObject *args) { return call(args, run_forward); }
static PyObject *backward(PyObject *self, PyObject *args) { return call(args, run_backward); }

static PyMethodDef methods[] = {
    {"forward", forward, METH_VARARGS, NULL}, {"backward", backward, METH_VARARGS, NULL}, {NULL}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_recurrence", NULL, 0, methods};

PyMODINIT_FUNC PyInit__recurrence(void) { return PyModule_Create(&module); }
