/* A bi-LSTM's recurrence, on vectors of LANES floats and with the instructions of TARGET. */

#define vec SIZED(vec)
#define ivec SIZED(ivec)
#define sigmoid SIZED(sigmoid)
#define hyperbolic_tangent SIZED(hyperbolic_tangent)
#define add_products SIZED(add_products)
#define exponential SIZED(exponential)
#define AT(pointer) (*(vec *)(pointer))
#define SPAN (LANES == 16 ? 4 : 2) /* AVX-512 has twice the registers */

typedef float vec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));

/* e^x = 2^n * 2^r, within 2^±40. A polynomial gives 2^r to 3e-6 on [-1/2, 1/2]. */
TARGET INLINE vec exponential(vec x) {
    const vec limit = (vec){0} + 40.0f;
    const float rounder = 0x1.8p23f + 127; /* added, it leaves n + 127 in the lowest bits */
    vec y = x * 1.44269504f;
    ivec beyond = (vec)((ivec)y & INT32_MAX) > limit;
    y = (vec)(((ivec)y & ~beyond) | ((((ivec)y & INT32_MIN) | (ivec)limit) & beyond));
    vec rounded = y + rounder, r = y - (rounded - rounder);
    vec power = 1.0f + r * (0.69314718f + r * (0.24022651f + r * (0.05550411f
              + r * (0.00961813f + r * 0.00133336f))));
    return power * (vec)((ivec)rounded << 23);
}

TARGET INLINE vec sigmoid(vec x) { return 1.0f / (1.0f + exponential(-x)); }

TARGET INLINE vec hyperbolic_tangent(vec x) { return 2.0f * sigmoid(2.0f * x) - 1.0f; }

/* out[s] = start[s] + in[s] @ matrix, for `height` values of s. Entries of in[s] lie `stride` apart.
 * Height and span are constants, so that height × span vectors of sums stay in registers.
 */
TARGET INLINE void add_products(int height, int span, float **out, float **start, float **in,
                                int stride, const float *matrix, int64_t depth, int columns) {
    for (int j = 0; j < columns; j += span * LANES) {
        vec sums[TALL][4];
        for (int s = 0; s < height; s++)
            for (int v = 0; v < span; v++)
                sums[s][v] = start ? AT(start[s] + j + v * LANES) : (vec){0};
        for (int64_t k = 0; k < depth; k++)
            for (int s = 0; s < height; s++)
                for (int v = 0; v < span; v++)
                    sums[s][v] += in[s][k * stride] * AT(matrix + k * columns + j + v * LANES);
        for (int s = 0; s < height; s++)
            for (int v = 0; v < span; v++) AT(out[s] + j + v * LANES) = sums[s][v];
    }
}

/* The same for any height up to TALL. */
TARGET INLINE void SIZED(add_rows)(int height, int span, float **out, float **start, float **in,
                                   int stride, const float *matrix, int64_t depth, int columns) {
#define OF(rows) \
    case rows: add_products(rows, span, out, start, in, stride, matrix, depth, columns); break
    switch (height) { OF(1); OF(2); OF(3); OF(4); OF(5); OF(6); }
#undef OF
}

TARGET INLINE void SIZED(step_forward)(const Pass *p, int64_t step) {
    const int n = p->units;
    float *gates[TALL], *projected[TALL], *last[TALL], *last_cells[TALL], *cells[TALL], *out[TALL];
    int going = 0;
    for (int s = 0; s < p->sentences; s++) {
        int64_t token = token_at(p, s, step), before = token_at(p, s, step - 1);
        if (token < 0) continue;
        expect(p, token_at(p, s, step + 1));
        projected[going] = p->projections + p->rows[token] * 8 * n;
        last[going] = row_or(p->hidden, before, 2 * n, p->zeros);
        last_cells[going] = row_or(p->cells, before, n, p->zeros);
        gates[going] = p->gates + token * 4 * n, cells[going] = p->cells + token * n;
        out[going++] = p->hidden + token * 2 * n;
    }
    SIZED(add_rows)(going, SPAN, gates, projected, last, 1, p->weights, step ? n : 0, 4 * n);
    for (int s = 0; s < going; s++) {
        float *g = gates[s];
        for (int j = 0; j < n; j += LANES) {
            vec input = AT(g + j) = sigmoid(AT(g + j));
            vec forget = AT(g + n + j) = sigmoid(AT(g + n + j));
            vec candidate = AT(g + 2 * n + j) = hyperbolic_tangent(AT(g + 2 * n + j));
            AT(g + 3 * n + j) = sigmoid(AT(g + 3 * n + j));
            AT(cells[s] + j) = forget * AT(last_cells[s] + j) + input * candidate;
        }
    }
    /* Apart from the loop above, so that no sentence waits for its own divisions. */
    for (int s = 0; s < going; s++)
        for (int j = 0; j < n; j += LANES)
            AT(out[s] + j) = AT(gates[s] + 3 * n + j) * hyperbolic_tangent(AT(cells[s] + j));
}

TARGET INLINE void SIZED(step_back)(const Pass *p, int64_t step) {
    const int n = p->units;
    float *d_gates[TALL], *d_lasts[TALL];
    int going = 0;
    for (int s = 0; s < p->sentences; s++) {
        int64_t token = token_at(p, s, step), before = token_at(p, s, step - 1);
        if (token < 0) continue;
        expect(p, before);
        int64_t in_group = token - p->offsets[0];
        float *d_next_cell = p->carried + 2 * s * n, *d_last = d_lasts[going] = d_next_cell + n;
        float *g = p->gates + token * 4 * n, *d = d_gates[going++] = p->d_gates + in_group * 4 * n;
        float *last_cell = row_or(p->cells, before, n, p->zeros);
        float *last = row_or(p->hidden, before, 2 * n, p->zeros);
        for (int j = 0; j < n; j += LANES) {
            vec input = AT(g + j), forget = AT(g + n + j);
            vec candidate = AT(g + 2 * n + j), output = AT(g + 3 * n + j);
            vec squashed = hyperbolic_tangent(AT(p->cells + token * n + j));
            vec d_hidden = AT(p->d_hidden + token * 2 * n + j) + AT(d_last + j);
            vec d_cell = AT(d_next_cell + j) + d_hidden * output * (1.0f - squashed * squashed);
            AT(d + j) = d_cell * candidate * input * (1.0f - input);
            AT(d + n + j) = d_cell * AT(last_cell + j) * forget * (1.0f - forget);
            AT(d + 2 * n + j) = d_cell * input * (1.0f - candidate * candidate);
            AT(d + 3 * n + j) = d_hidden * squashed * output * (1.0f - output);
            AT(d_next_cell + j) = d_cell * forget;
            AT(p->inputs + in_group * n + j) = AT(last + j);
        }
        float *d_projection = p->projections + p->rows[token] * 8 * n;
        for (int j = 0; j < 4 * n; j += LANES) AT(d_projection + j) += AT(d + j);
    }
    if (step) SIZED(add_rows)(going, 2, d_lasts, NULL, d_gates, 1, p->weights, 4 * n, n);
}

/* d_weights += inputs^T @ d_gates, while the group's gradients are still in the cache. */
TARGET INLINE void SIZED(add_weight_gradients)(const Pass *p, int64_t tokens) {
    const int n = p->units;
    for (int unit = 0; unit < n; unit += TALL) {
        const int height = n - unit < TALL ? n - unit : TALL;
        float *out[TALL], *in[TALL];
        for (int s = 0; s < height; s++)
            out[s] = p->d_weights + (unit + s) * 4 * n, in[s] = p->inputs + unit + s;
        SIZED(add_rows)(height, SPAN, out, out, in, n, p->d_gates, tokens, 4 * n);
    }
}

/* Over a pass of at most TALL sentences. */
TARGET INLINE void SIZED(one_group)(const Pass *p) {
    const int64_t steps = longest_of(p->offsets, p->sentences);
    if (!p->d_hidden) {
        for (int64_t step = 0; step < steps; step++) SIZED(step_forward)(p, step);
        return;
    }
    memset(p->carried, 0, TALL * 2 * p->units * sizeof(float));
    for (int64_t step = steps - 1; step >= 0; step--) SIZED(step_back)(p, step);
    SIZED(add_weight_gradients)(p, p->offsets[p->sentences] - p->offsets[0]);
}

TARGET static void SIZED(both_directions)(Pass p) {
    const int64_t n = p.units, tokens = p.offsets[p.sentences];
    memset(p.zeros, 0, n * sizeof(float));
    for (p.reverse = 0; p.reverse < 2; p.reverse++) {
        for (Py_ssize_t first = 0; first < p.sentences; first += group_at(first, p.sentences)) {
            Pass group = p;
            group.offsets += first, group.sentences = group_at(first, p.sentences);
            SIZED(one_group)(&group);
        }
        p.projections += 4 * n, p.weights += 4 * n * n, p.hidden += n;
        p.gates += tokens * 4 * n, p.cells += tokens * n;
        if (p.d_hidden) p.d_hidden += n, p.d_weights += 4 * n * n;
    }
}
