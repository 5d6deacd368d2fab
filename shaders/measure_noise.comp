#version 460
// Sums the newest mean's brightness and then, in a second dispatch, its noise. The host adds the groups' sums.

#include "bindings.glsl"
#include "noise.glsl"

const uint GROUPS = 256, GROUP_SIZE = 64;

layout(set = 1, binding = 0) buffer NoiseSums {
    float brightness_sums[GROUPS];
    float noise_sums[GROUPS];
};

layout(push_constant) uniform NoiseConstants {
    uvec2 size;
    uint samples;
    bool brightness_is_known;
} measure;

shared float terms[GROUP_SIZE];

// Adds in a fixed order, unlike atomics, so that the answer repeats bit for bit.
float group_sum(float term) {
    barrier();
    terms[gl_LocalInvocationIndex] = term;
    barrier();
    float sum = 0.0;
    for (uint i = 0; i < GROUP_SIZE; i++) sum += terms[i];
    return sum;
}

void main() {
    uint group = gl_WorkGroupID.x, thread = group * GROUP_SIZE + gl_LocalInvocationIndex;
    uint pixels = measure.size.x * measure.size.y;
    float dark = 0.0, sum = 0.0;
    if (measure.brightness_is_known) {
        for (uint i = gl_LocalInvocationIndex; i < GROUPS; i += GROUP_SIZE) dark += brightness_sums[i];
        dark = 0.25 * group_sum(dark) / float(pixels);
    }
    for (uint i = thread; i < pixels; i += GROUPS * GROUP_SIZE) {
        vec4 mean = imageLoad(newest_mean, ivec2(i % measure.size.x, i / measure.size.x));
        sum += measure.brightness_is_known ? relative_squared_error(mean, measure.samples, dark) : brightness(mean.rgb);
    }
    sum = group_sum(sum);
    if (gl_LocalInvocationIndex != 0) return;
    if (measure.brightness_is_known) noise_sums[group] = sum;
    else brightness_sums[group] = sum;
}
