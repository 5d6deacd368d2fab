#version 460
// The trace for models. It does what ../trace.comp does, but a bounce at a time: a model's paths differ
// so much in length that an invocation whose path has ended should start its next one, and not wait for
// its neighbours.

#extension GL_EXT_buffer_reference : require

#include "bindings.glsl"
#include "constants.glsl"
#include "random.glsl"
#include "camera.glsl"
#include "mean.glsl"
#include "rejected.glsl"
#include "model/path.glsl"
#include "model/film.glsl"

void main() {
    uvec2 pixel = trace.tile_origin + gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, trace.size))) return;

    vec4 mean = trace.samples_held == 0 ? vec4(0) : imageLoad(newest_mean, ivec2(pixel));

    PixelSamples samples = NO_PIXEL_SAMPLES;
    uint index = trace.first_sample, end = index + trace.sample_count;
    bool path_goes_on = false;
    Ray ray;
    while (index < end && !traversal_cut_short) {
        if (!path_goes_on) {
            seed_random(pixel, index, trace.seed);
            ray = camera_ray(vec2(pixel) + jitter(index));
            start_path();
        }
        path_goes_on = bounce(ray);
        if (!path_goes_on && !traversal_cut_short) {
            add_path(samples, path, index);
            index++;
        }
    }
    store(pixel, mean, samples, trace.sample_count);
}
