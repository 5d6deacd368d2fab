#version 460
// The trace. One invocation a pixel: take samples, and add them to the pixel's mean.

#include "bindings.glsl"
#include "constants.glsl"
#include "random.glsl"
#include "camera.glsl"
#include "mean.glsl"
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

    vec4 sum = vec4(0);
    for (uint i = 0; i < trace.sample_count; i++) {
        uint index = trace.first_sample + i;
        sum += contribution(take_sample(pixel, index), index);
    }
    imageStore(next_mean, ivec2(pixel), add_to_mean(mean, trace.samples_held, sum, trace.sample_count));
}
