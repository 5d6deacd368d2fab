#version 460
// Makes a trace's write arrive late, by keeping what the image held before it.

#include "lab/tear.glsl"

// Set 0 is one of the frame's own. Set 1 has the same two roles, and what each image held before its last write.
layout(set = 0, binding = 0, rgba32f) uniform image2D newest_mean;
layout(set = 0, binding = 1, rgba32f) uniform readonly image2D next_mean;
layout(set = 1, binding = 0, rgba32f) uniform image2D before_newest;
layout(set = 1, binding = 1, rgba32f) uniform writeonly image2D before_next;

// The order is that of `Action` in src/lab/worst_case.rs.
const uint KEEP_NEXT = 0, KEEP_UNDEFINED = 1, EXCHANGE_NEWEST = 2;

void main() {
    ivec2 pixel = ivec2(tear.tile_origin + gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(uvec2(pixel), tear.size))) return;
    if (tear.action != EXCHANGE_NEWEST) {
        imageStore(before_next, pixel, tear.action == KEEP_NEXT ? imageLoad(next_mean, pixel) : UNDEFINED);
    } else if (loses_the_race(uvec2(pixel))) {
        // Done once, this takes the write back. Done again, it lets the write arrive.
        vec4 newest = imageLoad(newest_mean, pixel);
        imageStore(newest_mean, pixel, imageLoad(before_newest, pixel));
        imageStore(before_newest, pixel, newest);
    }
}
