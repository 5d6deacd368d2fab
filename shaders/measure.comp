#version 460
// Reads small answers out of the newest mean: its brightness, its noise, and the magnifier's pixels.

#include "bindings.glsl"
#include "noise.glsl"

const uint GROUPS = 256, GROUP_SIZE = 64, MAGNIFIER_SIDE = 15;

layout(set = 1, binding = 0) buffer Measurements {
    float brightness_sums[GROUPS];
    float noise_sums[GROUPS];
    vec4 magnified[MAGNIFIER_SIDE * MAGNIFIER_SIDE];
};

layout(push_constant) uniform MeasureConstants {
    uvec2 size;
    ivec2 centre;
    uint samples;
    uint task;
} measure;

const uint TASK_BRIGHTNESS = 0, TASK_NOISE = 1, TASK_MAGNIFY = 2;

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
    if (measure.task == TASK_MAGNIFY) {
        ivec2 pixel = measure.centre + ivec2(thread % MAGNIFIER_SIDE, thread / MAGNIFIER_SIDE) - int(MAGNIFIER_SIDE / 2);
        bool inside = all(lessThan(uvec2(pixel), measure.size));
        if (thread < magnified.length()) magnified[thread] = inside ? imageLoad(newest_mean, pixel) : vec4(0);
        return;
    }

    uint pixels = measure.size.x * measure.size.y;
    float dark = 0.0, sum = 0.0;
    if (measure.task == TASK_NOISE) {
        for (uint i = gl_LocalInvocationIndex; i < GROUPS; i += GROUP_SIZE) dark += brightness_sums[i];
        dark = 0.25 * group_sum(dark) / float(pixels);
    }
    for (uint i = thread; i < pixels; i += GROUPS * GROUP_SIZE) {
        vec4 mean = imageLoad(newest_mean, ivec2(i % measure.size.x, i / measure.size.x));
        sum += measure.task == TASK_NOISE ? relative_squared_error(mean, measure.samples, dark) : brightness(mean.rgb);
    }
    sum = group_sum(sum);
    if (gl_LocalInvocationIndex != 0) return;
    if (measure.task == TASK_NOISE) noise_sums[group] = sum;
    else brightness_sums[group] = sum;
}
