#version 460
// Finds the picture's usual brightness. The network sees only ratios to that, and so cannot depend on the exposure.
// It is a power mean over the pixels that have light, which a lamp or a firefly hardly moves.

#include "denoise/step.glsl"
#include "noise.glsl"

// A first dispatch leaves each group's sums, and a second one of a single group adds those up.
layout(constant_id = 0) const bool IS_SECOND = false;

layout(set = 0, binding = 0, rgba32f) uniform readonly image2D newest_mean;
layout(set = 1, binding = 0) buffer Brightness {
    vec4 usual_brightness;  // in x
    vec2 group_sums[PICTURE_GROUPS];
};

shared vec2 terms[GROUP_SIZE];

void main() {
    // Of the fourth roots, and of the pixels.
    vec2 sums = vec2(0);
    if (IS_SECOND) {
        for (uint i = gl_LocalInvocationIndex; i < PICTURE_GROUPS; i += GROUP_SIZE) sums += group_sums[i];
    } else {
        for (uint i = first_in_picture(); is_in_picture(i); i += PICTURE_GROUPS * GROUP_SIZE) {
            float value = brightness(imageLoad(newest_mean, picture_pixel(i)).rgb);
            if (value > 0.0) sums += vec2(sqrt(sqrt(value)), 1);
        }
    }
    terms[gl_LocalInvocationIndex] = sums;
    barrier();
    if (gl_LocalInvocationIndex != 0) return;
    for (uint i = 1; i < GROUP_SIZE; i++) sums += terms[i];

    float root = sums.y > 0.0 ? sums.x / sums.y : 1.0;
    if (IS_SECOND) usual_brightness = vec4(max((root * root) * (root * root), 1e-30));
    else group_sums[own_group()] = sums;
}
