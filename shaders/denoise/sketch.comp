#version 460
// Makes the sketch: the albedo as far as the network trusts it, plus the glow, times a shading of the network's own.

#include "denoise/step.glsl"

layout(set = 0, binding = 0) readonly buffer Results { uvec2 results[]; };
layout(set = 0, binding = 1) buffer Values { vec4 values[]; };

void main() {
    ivec2 pixel = own_place();
    if (pixel.y >= denoise.size.y) return;
    vec4 trust = clamp(from_halves(results[index_of(TRUST_PLANE, pixel, denoise.size)]), -10.0, 10.0);
    vec4 log_shading = clamp(from_halves(results[index_of(SHADING_PLANE, pixel, denoise.size)]), -10.0, 10.0);
    vec4 log_albedo_and_glow = values[index_of(SKETCH, pixel, denoise.size)];
    vec3 albedo = exp(log_albedo_and_glow.rgb / (1.0 + exp(-trust.y)));
    // The glow has no colour of its own. What is seen in a mirror or through glass takes theirs.
    vec3 tint = 3.0 * albedo / (albedo.r + albedo.g + albedo.b);
    vec3 surface = albedo + exp(trust.z) * log_albedo_and_glow.a * tint;
    values[index_of(SKETCH, pixel, denoise.size)] = exp(log_shading) * vec4(surface, 1);
}
