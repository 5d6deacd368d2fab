// The running mean, in which every sample has an equal vote.

#include "floats.glsl"
#include "noise.glsl"
#include "rejected.glsl"

// What a sample adds to the sum: its colour, and in alpha a term from which the noise is estimated.
vec4 contribution(vec3 colour, uint index) {
    // One NaN would spoil its pixel for good. Such a sample counts as black, and is reported.
    if (!is_finite(colour)) {
        count_rejected(1);
        return vec4(0);
    }
    return vec4(colour, noise_term(colour, index));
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
