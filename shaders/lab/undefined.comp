#version 460
// Spoils the pixels that a change of layout has raced for.

#include "lab/tear.glsl"

layout(set = 0, binding = 0, rgba32f) uniform writeonly image2D display;

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (all(lessThan(pixel, tear.size)) && loses_the_race(pixel)) imageStore(display, ivec2(pixel), vec4(UNDEFINED.rgb, 1));
}
