/* One step of plain training, on vectors of LANES floats and with the instructions of TARGET.
 *
 * It is what PyTorch does with bilstm.py's tagger, loop.py's loss and AdamW, up to rounding.
 */
#include "_recurrence.h"

TARGET INLINE void SIZED(drop)(float *out, const float *in, const int16_t *draws, int count,
                               float dropout) {
    const int16_t least = ceilf((dropout - 0.5f) * 65536);
    const float scale = 1 / (1 - dropout);
    for (int j = 0; j < count; j++) out[j] = in[j] * (draws[j] >= least ? scale : 0);
}

/* Each distinct word's input once, and each token's row among them. Gives their number. */
TARGET INLINE int64_t SIZED(gather)(const Step *t, const Desk *d) {
    int64_t count = 0;
    for (int64_t token = 0; token < t->offsets[t->sentences]; token++) {
        int64_t word = t->words[token], *slot = t->slots + word;
        /* A slot may be left from another batch, so it counts only if it points back. */
        if (t->by_token || *slot >= count || d->distinct[*slot] != word)
            d->distinct[*slot = count++] = word;
        d->rows[token] = *slot;
    }
    memset(d->inputs + count * t->width, 0, TALL * t->width * sizeof(float));
    for (int64_t row = 0; row < count; row++) {
        float *input = d->inputs + row * t->width;
        if (row + AHEAD < count)
            prefetch(t->vectors + d->distinct[row + AHEAD] * t->dimensions, t->dimensions);
        memcpy(input, t->vectors + d->distinct[row] * t->dimensions, t->dimensions * sizeof(float));
        if (t->dropout)
            SIZED(drop)(input, input, t->input_draws + row * t->dimensions, t->dimensions,
                        t->dropout);
        for (int j = t->dimensions; j < t->width; j++) input[j] = j < t->dimensions + 2;
    }
    return count;
}

/* out = left @ matrix, up to the next multiple of TALL rows. left[i][k] is at i*down + k*across.
 * All rows pass by one panel of the matrix at a time, copied so that the first cache holds it.
 */
TARGET INLINE void SIZED(multiply)(float *out, int64_t rows, float *left, int down, int across,
                                   const float *matrix, int64_t depth, int columns) {
    enum { WIDE = SPAN * LANES, DEEPEST = PANEL / WIDE };
    float panel[PANEL] __attribute__((aligned(64)));
    const int64_t even = 1 + (depth - 1) / (1 + (depth - 1) / DEEPEST);
    for (int64_t top = 0; top < depth; top += even)
        for (int j = 0; j < columns; j += WIDE) {
            const int64_t deep = depth - top < even ? depth - top : even;
            for (int64_t k = 0; k < deep; k++)
                for (int v = 0; v < WIDE; v += LANES)
                    AT(panel + k * WIDE + v) = AT(matrix + (top + k) * columns + j + v);
            for (int64_t row = 0; row < rows; row += TALL) {
                float *outs[TALL], *ins[TALL];
                for (int s = 0; s < TALL; s++) {
                    outs[s] = out + (row + s) * columns + j;
                    ins[s] = left + (row + s) * down + top * across;
                }
                add_products(TALL, SPAN, outs, top ? outs : NULL, ins, across, panel, deep, WIDE);
            }
        }
}

/* Turns a token's logits into the loss's gradient: of the classes, and then of the boundary. */
TARGET INLINE void SIZED(loss_gradient)(const Step *t, float *logits, int64_t id, int64_t labelled) {
    const int classes = t->classes;
    float highest = logits[0], sum = 0;
    for (int c = 1; c < classes; c++) highest = logits[c] > highest ? logits[c] : highest;
    for (int c = 0; c < classes; c++) sum += logits[c] = expf(logits[c] - highest);
    const int64_t label = t->labels[id];
    const float weight = label == IGNORED ? 0 : 1.0f / labelled, share = 1 / sum;
    for (int c = 0; c < classes; c++) logits[c] = weight * (logits[c] * share - (c == label));
    float error = t->asked[id] ? 1 / (1 + expf(-logits[classes])) - t->begins[id] : 0;
    logits[classes] = error / t->offsets[t->sentences];
}

/* Through the linear layer and the loss, and back again, for one token. */
TARGET INLINE void SIZED(head)(const Step *t, Layers w, Layers g, const float *hidden,
                               float *d_hidden, float *logits, int64_t token, int64_t labelled) {
    const int n = 2 * t->units;
    if (t->dropout) {
        SIZED(drop)(d_hidden, hidden, t->hidden_draws + token * n, n, t->dropout);
        hidden = d_hidden; /* each part is read before its gradient replaces it */
    }
    for (int c = 0; c <= t->classes; c++) {
        vec sum = {0};
        for (int j = 0; j < n; j += LANES) sum += AT(hidden + j) * AT(w.head + c * n + j);
        quad part = {0};
        for (int at = 0; at < LANES; at += 4) part += *(quad *)((float *)&sum + at);
        logits[c] = w.head_bias[c] + (part[0] + part[1]) + (part[2] + part[3]);
    }
    SIZED(loss_gradient)(t, logits, t->ids[token], labelled);
    for (int c = 0; c <= t->classes; c++) g.head_bias[c] += logits[c];
    for (int j = 0; j < n; j += LANES) {
        vec sum = {0};
        for (int c = 0; c <= t->classes; c++) {
            sum += logits[c] * AT(w.head + c * n + j);
            AT(g.head + c * n + j) += logits[c] * AT(hidden + j);
        }
        AT(d_hidden + j) = sum;
    }
    if (t->dropout) SIZED(drop)(d_hidden, d_hidden, t->hidden_draws + token * n, n, t->dropout);
}

TARGET INLINE void SIZED(adam)(const Step t, int64_t count) {
    const float rate = t.rate / t.correction1, scale = 1 / sqrtf(t.correction2);
    const float kept = 1 - t.rate * t.weight_decay;
    for (int64_t i = 0; i < count; i++) {
        float gradient = t.gradients[i];
        float mean = t.means[i] += (1 - t.beta1) * (gradient - t.means[i]);
        float square = t.squares[i] += (1 - t.beta2) * (gradient * gradient - t.squares[i]);
        t.weights[i] = kept * t.weights[i] - rate * mean / (sqrtf(square) * scale + 1e-8f);
    }
}

TARGET static void SIZED(train_step)(const Step t, const Desk d) {
    const int n = t.units;
    const Layers w = layers_of(&t, t.weights), g = layers_of(&t, t.gradients);
    const int64_t words = SIZED(gather)(&t, &d);
    SIZED(multiply)(d.projections, words, d.inputs, t.width, 1, w.input, t.dimensions + 2, 8 * n);
    memset(d.d_projections, 0, words * 8 * n * sizeof(float));
    memset(g.recurrent, 0, (g.end - g.recurrent) * sizeof(float));
    for (int side = 0; side < 8 * n * n; side += 4 * n * n)
        for (int gate = 0; gate < 4 * n; gate++)
            for (int unit = 0; unit < n; unit++)
                d.transposed[side + gate * n + unit] = w.recurrent[side + unit * 4 * n + gate];
    int64_t labelled = 0;
    for (int64_t token = 0; token < t.offsets[t.sentences]; token++)
        labelled += t.labels[t.ids[token]] != IGNORED;

    for (Py_ssize_t first = 0; first < t.sentences; first += group_at(first, t.sentences)) {
        int64_t start = t.offsets[first], offsets[TALL + 1];
        Pass p = d.pass;
        p.sentences = group_at(first, t.sentences), p.offsets = offsets, p.rows = d.rows + start;
        for (int s = 0; s <= p.sentences; s++) offsets[s] = t.offsets[first + s] - start;
        p.projections = d.projections, p.weights = w.recurrent;
        SIZED(both_directions)(p);
        for (int64_t token = 0; token < offsets[p.sentences]; token++)
            SIZED(head)(&t, w, g, p.hidden + token * 2 * n, d.d_hidden + token * 2 * n, d.logits,
                        start + token, labelled);
        p.projections = d.d_projections, p.weights = d.transposed;
        p.d_hidden = d.d_hidden, p.d_weights = g.recurrent;
        SIZED(both_directions)(p);
    }

    SIZED(multiply)(g.input, t.width, d.inputs, 1, t.width, d.d_projections, words, 8 * n);
    SIZED(adam)(t, w.end - t.weights);
}

#undef LANES
#undef TARGET
