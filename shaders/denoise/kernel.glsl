// The filter. Each pixel of each level becomes a weighted mean of its neighbours and of four filtered pixels of the level
// below, with weights that the network has chosen for it. The raw values, the sketch and the noise are filtered alike.
//
// The file that includes this defines RADIUS, and TAPS as the number of neighbours.

layout(set = 0, binding = 0) readonly buffer Results { uvec2 results[]; };
layout(set = 0, binding = 1) readonly buffer Values { vec4 values[]; };
layout(set = 0, binding = 2) readonly buffer Coarser { vec4 coarser[]; };

const int LOGITS = 4 + TAPS;

// Outside the tile all are zero, so that their ratios are those of the taps within.
void filter_at(ivec2 pixel, out vec4 raw, out vec4 sketch, out vec3 noise) {
    vec4 logits[(LOGITS + 3) / 4];
    [[unroll]] for (int plane = 0; plane < logits.length(); plane++) logits[plane] = from_halves(results[index_of(plane, pixel, denoise.size)]);
    float greatest = logits[1].x;
    [[unroll]] for (int i = 0; i < LOGITS; i++) {
        if (i >= 4 || denoise.has_coarser) greatest = max(greatest, logits[i / 4][i % 4]);
    }

    raw = sketch = vec4(0);
    noise = vec3(0);
    float total = 0.0;
    if (denoise.has_coarser) {
        [[unroll]] for (int corner = 0; corner < 4; corner++) {
            // With equal logits, this is bilinear interpolation.
            ivec2 beside = pixel + 2 * ivec2(corner % 2, corner / 2) - 1, tap = beside >> 1;
            vec2 nearness = mix(vec2(0.5), vec2(1.5), equal(tap, pixel >> 1));
            float weight = nearness.x * nearness.y * exp(logits[0][corner] - greatest);
            total += weight;
            if (is_within(tap, denoise.other_size)) {
                raw += weight * coarser[index_of(RAW, tap, denoise.other_size)];
                sketch += weight * coarser[index_of(SKETCH, tap, denoise.other_size)];
                noise += weight * coarser[index_of(NOISE, tap, denoise.other_size)].xyz;
            }
        }
    }
    int next = 4;
    [[unroll]] for (int i = 0; i < (2 * RADIUS + 1) * (2 * RADIUS + 1); i++) {
        ivec2 offset = ivec2(i % (2 * RADIUS + 1), i / (2 * RADIUS + 1)) - RADIUS, tap = pixel + offset;
        // A 5x5 kernel does without its corners.
        if (abs(offset.x * offset.y) < 4) {
            float weight = exp(logits[next / 4][next % 4] - greatest);
            total += weight;
            next++;
            if (is_within(tap, denoise.size)) {
                raw += weight * values[index_of(RAW, tap, denoise.size)];
                sketch += weight * values[index_of(SKETCH, tap, denoise.size)];
                noise += weight * values[index_of(NOISE, tap, denoise.size)].xyz;
            }
        }
    }
    raw /= total;
    sketch /= total;
    noise /= total;
}
