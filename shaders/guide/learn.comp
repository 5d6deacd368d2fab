#version 460
// Traces paths all over the picture, only for the notes that they take.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#define LEARNING

layout(local_size_x = 64) in;

#include "constants.glsl"
#include "random.glsl"
#include "camera.glsl"
#include "floats.glsl"
#include "model/path.glsl"

// A round divides the picture into patches, so that a subgroup's paths start alike and take about as long.
vec2 place_in_picture(uint number) {
    const uint PATHS_A_PATCH = 32;
    uint patches = trace.sample_count / PATHS_A_PATCH, columns = 1u << ((findMSB(patches) + 1) / 2), own = number / PATHS_A_PATCH;
    return (vec2(own % columns, own / columns) + random2()) / vec2(columns, patches / columns) * vec2(trace.size);
}

void main() {
    uint number = trace.tile_origin.x + gl_GlobalInvocationID.x;
    // The digest changes these sums as it goes, so it gets copies.
    if (number == 0) {
        guide.children_before = guide.children_made;
        guide.is_plain = uint(has_nothing_to_find());
    }
    if (has_nothing_to_find()) return;
    // No picture has this row, so no sample shares these random numbers.
    seed_random(uvec2(number, NONE), trace.first_sample, trace.seed);
    Ray ray = camera_ray(place_in_picture(number));
    start_path();
    visit = NO_VISIT;
    while (true) {
        Hit hit = next_hit(ray);
        if (traversal_cut_short || !bounce(ray, hit)) break;
    }
}
