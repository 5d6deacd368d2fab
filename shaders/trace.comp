#version 460
// The trace. One invocation a pixel: take samples, and add them to the pixel's mean.

#include "bindings.glsl"
#include "constants.glsl"
#include "random.glsl"
#include "camera.glsl"
#include "mean.glsl"
#include "rejected.glsl"
#include "spheres.glsl"

// One sample: the light that comes along one random path through the pixel.
vec3 take_sample(uvec2 pixel, uint index) {
    seed_random(pixel, index, trace.seed);
    Ray ray = camera_ray(vec2(pixel) + jitter(index));
    return radiance(ray);
}

void main() {
    // Workgroups cover the picture in squares, so those at its edge reach past it.
    uvec2 pixel = trace.tile_origin + gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, trace.size))) return;

    // An empty image may hold anything, even NaN, and NaN times zero is NaN. So it is not read at all.
    vec4 mean = trace.samples_held == 0 ? vec4(0) : imageLoad(newest_mean, ivec2(pixel));

    Samples samples = NO_SAMPLES;
    for (uint index = trace.first_sample; index < trace.first_sample + trace.sample_count; index++) {
        add_sample(samples, take_sample(pixel, index), index);
    }
    count_rejected(trace.sample_count - samples.usable);
    imageStore(next_mean, ivec2(pixel), add_to_mean(mean, trace.samples_held, samples.sum, trace.sample_count));
}
