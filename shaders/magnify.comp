#version 460
// Copies the pixels around one position for the magnifier. Outside the picture they are zero.

#include "bindings.glsl"

const int SIDE = 15;

layout(set = 1, binding = 0) writeonly buffer MagnifiedPixels { vec4 pixels[SIDE][SIDE]; };

layout(push_constant) uniform MagnifyConstants {
    uvec2 size;
    ivec2 centre;
} magnify;

void main() {
    ivec2 cell = ivec2(gl_GlobalInvocationID.xy);
    if (cell.x >= SIDE || cell.y >= SIDE) return;
    ivec2 pixel = magnify.centre + cell - SIDE / 2;
    bool inside = all(greaterThanEqual(pixel, ivec2(0))) && all(lessThan(pixel, ivec2(magnify.size)));
    pixels[cell.y][cell.x] = inside ? imageLoad(newest_mean, pixel) : vec4(0);
}
