// The running mean, in which every sample has an equal vote.

#include "floats.glsl"
#include "noise.glsl"

// The samples of one dispatch. The sum's alpha has a term from which the noise is estimated.
struct Samples {
    vec4 sum;
    uint usable;
};

const Samples NO_SAMPLES = Samples(vec4(0), 0);

void add_sample(inout Samples samples, vec3 colour, uint index) {
    // One NaN would spoil its pixel for good. Such a sample adds nothing, and so counts as black.
    if (is_finite(colour)) {
        samples.sum += vec4(colour, noise_term(colour, index));
        samples.usable++;
    }
}

// The mean of `held` samples and `count` more, whose total is `sum`. For one more sample x, this is
//
//     mean + (x - mean) / (held + 1)
//
// That is the exact mean and not a fading blend, because the weight shrinks as the samples add up.
vec4 add_to_mean(vec4 mean, uint held, vec4 sum, uint count) {
    vec4 change = (sum - float(count) * mean) / float(held + count);
    return add_with_dither(mean, change, held);
}
