#version 460
// One invocation a pixel: read the newest mean, add samples, write the next mean.

#ifdef MODEL
#extension GL_EXT_buffer_reference : require
#endif

#include "bindings.glsl"
#include "constants.glsl"
#include "random.glsl"
#include "mean.glsl"
#include "camera.glsl"
#ifdef MODEL
#include "path.glsl"
#else
#include "spheres.glsl"
#endif

vec3 take_sample(uvec2 pixel, uint index) {
    seed_random(pixel, index, trace.seed);
    vec2 jitter = random2();
    if (OUTPUT == OUTPUT_RANDOM) return vec3(jitter, random2().x);
    // The very first sample shows the hard edges that jitter then smooths.
    if (index == 0) jitter = vec2(0.5);
    return radiance(camera_ray(vec2(pixel) + jitter));
}

void main() {
    uvec2 pixel = trace.tile_origin + gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, trace.size))) return;

    // An empty image may hold anything, even NaN, and NaN times zero is NaN. So it is not read at all.
    vec4 mean = trace.samples_held == 0 ? vec4(0) : imageLoad(newest_mean, ivec2(pixel));

    vec4 sum = vec4(0);
    uint rejects = 0;
    for (uint i = 0; i < trace.sample_count; i++) {
        uint index = trace.first_sample + i;
        vec3 value = take_sample(pixel, index);
        // One NaN would poison its pixel for good. It adds zero instead, keeps its vote, and is counted.
        if (is_finite(value)) sum += with_noise_term(value, index);
        else rejects++;
    }
    if (rejects > 0 && atomicAdd(rejected.low, rejects) > ~rejects) atomicAdd(rejected.high, 1u);
    imageStore(next_mean, ivec2(pixel), add_to_mean(mean, trace.samples_held, sum, trace.sample_count));
}
