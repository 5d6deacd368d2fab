#version 460
// Holds the picture's mean to that of the raw one. Usually it is near enough already, and nothing changes.
//
// If not, the picture is scaled as far as its noise would have hidden. What is still missing lies in a few glints that
// were taken for fireflies, so the pixels that were changed the most get their raw values back.

#include "denoise/step.glsl"
#include "noise.glsl"

const float TOLERANCE = 0.007;
// Of the change that the denoiser has made to the average pixel.
const float MOST_SCALING = 0.05;

// Three dispatches: each group counts its pixels' changes, one group decides, and all carry that out.
const uint COUNT = 0, DECIDE = 1, CORRECT = 2;
layout(constant_id = 0) const uint STAGE = COUNT;

// A histogram of the changes, with a bin for each invocation: first of light taken away, then of light added.
const int OCTAVES = 32, LOWEST_OCTAVE = -8;
// It is counted in whole steps, whose sum does not depend on the order of the atomics.
const float STEPS_AN_OCTAVE = 256.0;

layout(set = 0, binding = 0, rgba32f) uniform readonly image2D newest_mean;
layout(set = 1, binding = 0) uniform Brightness { float usual_brightness; };
layout(set = 1, binding = 1) buffer Balance {
    float scaling;
    float raw_shares[2 * OCTAVES];  // for the pixels of each bin
    float group_light[PICTURE_GROUPS];
    float group_changes[PICTURE_GROUPS][2 * OCTAVES];
};
layout(set = 1, binding = 2, rgba32f) uniform image2D denoised;

shared uint steps[2 * OCTAVES];
shared float light[GROUP_SIZE], changes[2 * OCTAVES];

float loss_of(vec3 raw, vec3 clean) {
    return brightness(raw - clean) / usual_brightness;
}

int bin_of(float loss) {
    return clamp(int(log2(abs(loss) + 1e-9) - LOWEST_OCTAVE), 0, OCTAVES - 1) + (loss < 0.0 ? OCTAVES : 0);
}

float step_of(int bin) {
    return exp2(float(bin % OCTAVES + LOWEST_OCTAVE)) / STEPS_AN_OCTAVE;
}

void count(uint group, int own) {
    steps[own] = 0;
    barrier();
    float own_light = 0.0;
    for (uint i = first_in_picture(); is_in_picture(i); i += PICTURE_GROUPS * GROUP_SIZE) {
        vec3 raw = imageLoad(newest_mean, picture_pixel(i)).rgb;
        float loss = loss_of(raw, imageLoad(denoised, picture_pixel(i)).rgb);
        own_light += brightness(raw) / usual_brightness;
        atomicAdd(steps[bin_of(loss)], uint(min(abs(loss) / step_of(bin_of(loss)), 2.0 * STEPS_AN_OCTAVE) + 0.5));
    }
    light[own] = own_light;
    barrier();
    group_changes[group][own] = float(steps[own]) * step_of(own);
    if (own != 0) return;
    for (uint i = 1; i < GROUP_SIZE; i++) own_light += light[i];
    group_light[group] = own_light;
}

void decide(int own) {
    vec2 sums = vec2(0);
    for (uint group = 0; group < PICTURE_GROUPS; group++) sums += vec2(group_light[group], group_changes[group][own]);
    changes[own] = sums.y;
    barrier();

    float all_light = max(sums.x, 1e-9), taken = 0.0, added = 0.0, in_higher_bins = 0.0;
    for (int bin = 0; bin < OCTAVES; bin++) {
        taken += changes[bin];
        added += changes[OCTAVES + bin];
        if (bin > own % OCTAVES) in_higher_bins += changes[own / OCTAVES * OCTAVES + bin];
    }
    float excess = max(abs(taken - added) - TOLERANCE * all_light, 0.0);
    float by_scaling = min(excess, MOST_SCALING * min(taken + added, all_light));
    bool is_in_excess = (own < OCTAVES) == (taken > added);
    raw_shares[own] = is_in_excess ? clamp((excess - by_scaling - in_higher_bins) / max(sums.y, 1e-9), 0.0, 1.0) : 0.0;
    if (own == 0) scaling = 1.0 + sign(taken - added) * by_scaling / all_light;
}

void correct() {
    // There is scaling whenever there is any excess.
    if (scaling == 1.0) return;
    for (uint i = first_in_picture(); is_in_picture(i); i += PICTURE_GROUPS * GROUP_SIZE) {
        vec3 raw = imageLoad(newest_mean, picture_pixel(i)).rgb, clean = imageLoad(denoised, picture_pixel(i)).rgb;
        imageStore(denoised, picture_pixel(i), vec4(scaling * mix(clean, raw, raw_shares[bin_of(loss_of(raw, clean))]), 0));
    }
}

void main() {
    if (STAGE == COUNT) count(own_group(), int(gl_LocalInvocationIndex));
    if (STAGE == DECIDE) decide(int(gl_LocalInvocationIndex));
    if (STAGE == CORRECT) correct();
}
