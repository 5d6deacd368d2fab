#version 460
// The trace for models. It does what ../trace.comp does, but a bounce at a time: a model's paths differ
// so much in length that an invocation whose path has ended should start its next one, and not wait for
// its neighbours.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require

#ifndef RAY_QUERIES
#define HAS_JOINT_WALK
#endif

#include "bindings.glsl"
#include "constants.glsl"
#include "random.glsl"
#include "camera.glsl"
#include "mean.glsl"
#include "rejected.glsl"
#include "model/path.glsl"
#include "model/film.glsl"
#ifdef HAS_JOINT_WALK
#include "model/joint_walk.glsl"
#endif

Hit trace_rays(Ray ray, bool has_ray) {
#ifdef HAS_JOINT_WALK
    if (SHADOWS_WAIT) return walk_jointly(ray, has_ray);
#endif
    return next_hit(ray);
}

Film film_at(uvec2 pixel) {
    vec4 mean = trace.samples_held == 0 ? vec4(0) : imageLoad(newest_mean, ivec2(pixel));
    return film_with(mean, pixel);
}

// A small picture has too few pixels to fill a GPU. Several invocations then share a pixel's samples, and leave their
// results for the first of them to add up. src/render/batch.rs dispatches that many times as many groups.
layout(constant_id = 6) const uint SHARED_RESULTS = 1;  // or enough for a whole group
shared PathResult shared_results[SHARED_RESULTS];
const bool SHARES_PIXELS = SHARED_RESULTS > 1;
const uint GROUP_SIZE = 64;

void main() {
    uint sharers = SHARES_PIXELS ? 1u << (findMSB((trace.sample_count - 1) / SAMPLES_A_SHARER) + 1) : 1;
    uint sharer = gl_LocalInvocationIndex % sharers, first_result = (gl_LocalInvocationIndex - sharer) * SAMPLES_A_SHARER;
    uint place_in_block = (gl_WorkGroupID.x % sharers * GROUP_SIZE + gl_LocalInvocationIndex) / sharers;
    uvec2 block = uvec2(gl_WorkGroupID.x / sharers, gl_WorkGroupID.y);
    uvec2 pixel = trace.tile_origin + 8 * block + uvec2(place_in_block % 8, place_in_block / 8);
    bool is_in_picture = all(lessThan(pixel, trace.size)), keeps_film = is_in_picture && sharer == 0;

    Film film = Film(vec4(0), vec4(0));
    if (keeps_film && !SHARES_PIXELS) film = film_at(pixel);

    uint index = trace.first_sample + sharer, end = is_in_picture ? trace.first_sample + trace.sample_count : 0;
    bool has_path = false, path_goes_on = false;
    Ray ray;
    while (index < end) {
        if (!has_path) {
            seed_random(pixel, index, trace.seed);
            ray = camera_ray(vec2(pixel) + jitter(index));
            start_path();
            has_path = path_goes_on = true;
        }
        Hit hit = trace_rays(ray, path_goes_on);
        if (path_goes_on) path_goes_on = bounce(ray, hit);
        // A path that has ended takes one more turn if its last shadow ray is still waiting.
        has_path = (path_goes_on || shadow_waits) && !traversal_cut_short;
        if (!has_path) {
            PathResult result = traversal_cut_short ? CUT_SHORT : result_of(path);
            if (SHARES_PIXELS) shared_results[first_result + index - trace.first_sample] = result;
            else add_result(film, result, index);
            index += sharers;
        }
    }
    // Lavapipe has ended the loop itself. It gets one sample a dispatch.
    if (!SHARES_PIXELS && index < end) add_result(film, CUT_SHORT, index);

    if (SHARES_PIXELS) {
        barrier();
        if (keeps_film) {
            film = film_at(pixel);
            for (uint i = 0; i < trace.sample_count; i++) add_result(film, shared_results[first_result + i], trace.first_sample + i);
        }
    }
    if (keeps_film) store(pixel, film);
}
