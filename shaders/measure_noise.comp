#version 460
// Sums the subject's brightness and then, in a second dispatch, its noise. The host adds the groups' sums.

#include "bindings.glsl"
#include "backdrop.glsl"
#include "noise.glsl"
#include "subject.glsl"

const uint GROUPS = 256, GROUP_SIZE = 64;

layout(set = 1, binding = 0) buffer NoiseSums {
    float light_sums[GROUPS];  // of all pixels, and with no backdrop
    float pixel_counts[GROUPS];
    float brightness_sums[GROUPS];
    float noise_sums[GROUPS];
};

layout(push_constant) uniform NoiseConstants {
    uvec2 size;
    uint samples;
    bool brightness_is_known;
    bool all_is_subject;
    bool has_backdrop;
    float backdrop_radiance;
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

// A quarter of the subject's mean brightness.
float dark_level() {
    float sum = 0.0, count = 0.0;
    for (uint i = gl_LocalInvocationIndex; i < GROUPS; i += GROUP_SIZE) {
        sum += brightness_sums[i];
        count += pixel_counts[i];
    }
    return 0.25 * group_sum(sum) / max(group_sum(count), 1.0);
}

void main() {
    uint group = gl_WorkGroupID.x, thread = group * GROUP_SIZE + gl_LocalInvocationIndex;
    float dark = measure.brightness_is_known ? dark_level() : 0.0, light = 0.0, count = 0.0, sum = 0.0;
    for (uint i = thread; i < measure.size.x * measure.size.y; i += GROUPS * GROUP_SIZE) {
        ivec2 pixel = ivec2(i % measure.size.x, i / measure.size.x);
        vec4 mean = imageLoad(newest_mean, pixel);
        light += brightness(mean.rgb);
        if (!measure.all_is_subject && !shows_subject(mean)) continue;
        if (measure.has_backdrop) mean = with_grey_backdrop(mean, coverage_at(pixel, measure.size), measure.backdrop_radiance);
        count++;
        sum += measure.brightness_is_known ? relative_squared_error(mean, measure.samples, dark) : brightness(mean.rgb);
    }
    vec3 sums = vec3(group_sum(light), group_sum(count), group_sum(sum));
    if (gl_LocalInvocationIndex != 0) return;
    if (measure.brightness_is_known) {
        noise_sums[group] = sums.z;
    } else {
        light_sums[group] = sums.x;
        pixel_counts[group] = sums.y;
        brightness_sums[group] = sums.z;
    }
}
