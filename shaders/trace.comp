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

// A model's paths differ so much in length that they are traced a bounce at a time. A lane whose path
// has ended then starts its next sample, and does not wait for its neighbours. The spheres never set this.
bool path_goes_on = false;
Ray path_ray;

#ifdef MODEL
#include "path.glsl"
#else
#include "spheres.glsl"
#endif

vec3 take_sample(uvec2 pixel, uint index) {
    if (!path_goes_on) {
        seed_random(pixel, index, trace.seed);
        vec2 jitter = random2();
        if (OUTPUT == OUTPUT_RANDOM) return vec3(jitter, random2().x);
        // The very first sample shows the hard edges that jitter then smooths.
        if (index == 0) jitter = vec2(0.5);
        path_ray = camera_ray(vec2(pixel) + jitter);
    }
    return radiance(path_ray);
}

void main() {
    uvec2 pixel = trace.tile_origin + gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, trace.size))) return;

    // An empty image may hold anything, even NaN, and NaN times zero is NaN. So it is not read at all.
    vec4 mean = trace.samples_held == 0 ? vec4(0) : imageLoad(newest_mean, ivec2(pixel));

    vec4 sum = vec4(0);
    uint rejects = trace.sample_count;  // counted down, so that a loop which the driver cuts short shows too
    for (uint index = trace.first_sample; index < trace.first_sample + trace.sample_count;) {
        vec3 value = take_sample(pixel, index);
        if (path_goes_on) continue;
        // One NaN would poison its pixel for good. It adds zero instead, keeps its vote, and is counted.
        if (is_finite(value)) {
            sum += with_noise_term(value, index);
            rejects--;
        }
        index++;
    }
    if (rejects > 0 && atomicAdd(rejected.low, rejects) > ~rejects) atomicAdd(rejected.high, 1u);
    imageStore(next_mean, ivec2(pixel), add_to_mean(mean, trace.samples_held, sum, trace.sample_count));
}
