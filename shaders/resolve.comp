#version 460
// From the linear mean to what the screen shows: exposure, tone map, sRGB.

#include "bindings.glsl"
#include "backdrop.glsl"
#include "noise.glsl"
#include "tonemap.glsl"

layout(set = 1, binding = 0, rgba32f) uniform writeonly image2D display;

layout(push_constant) uniform ResolveConstants {
    uvec2 size;
    uint samples;    // in the mean; with none, it is not read
    float exposure;  // a factor
    float dark;      // for the noise view
    float backdrop_radiance;  // that too
    vec3 backdrop;
} resolve;

const uint CONTENT_LIGHT = 0, CONTENT_COLOUR = 1, CONTENT_DATA = 2, CONTENT_NOISE = 3, CONTENT_NOISE_VALUES = 4;
layout(constant_id = 0) const uint CONTENT = CONTENT_LIGHT;
layout(constant_id = 1) const uint TONEMAP = TONEMAP_NONE;
layout(constant_id = 2) const bool ENCODE_SRGB = true;  // false when the blit will encode
layout(constant_id = 3) const uint BACKDROP = BACKDROP_NONE;

Coverage coverage(ivec2 pixel) {
    return BACKDROP == BACKDROP_NONE ? NO_BACKDROP : coverage_at(pixel, resolve.size);
}

// One pixel's estimate is a single random draw, so average it with its neighbours'.
float noise_around(ivec2 pixel) {
    float sum = 0.0;
    for (int i = 0; i < 9; i++) {
        ivec2 neighbour = clamp(pixel + ivec2(i % 3, i / 3) - 1, ivec2(0), ivec2(resolve.size) - 1);
        vec4 mean = with_grey_backdrop(imageLoad(newest_mean, neighbour), coverage(neighbour), resolve.backdrop_radiance);
        sum += relative_squared_error(mean, resolve.samples, resolve.dark);
    }
    return sqrt(sum / 9.0);
}

// Black at 0.1% and below, purple at 1%, orange at 10%, pale yellow at 100% and above.
vec3 heat(float noise) {
    float decades = log2(max(noise, 1e-3) / 1e-3) / log2(10.0);
    vec3 colour = mix(vec3(0), vec3(0.35, 0.1, 0.5), min(decades, 1.0));
    colour = mix(colour, vec3(0.95, 0.45, 0.1), clamp(decades - 1.0, 0.0, 1.0));
    return mix(colour, vec3(1, 1, 0.75), clamp(decades - 2.0, 0.0, 1.0));
}

vec3 linear_colour(ivec2 pixel) {
    if (resolve.samples == 0) return vec3(0);
    if (CONTENT >= CONTENT_NOISE) {
        float noise = noise_around(pixel);
        return CONTENT == CONTENT_NOISE ? from_srgb(heat(noise)) : vec3(noise);
    }
    vec3 mean = imageLoad(newest_mean, pixel).rgb;
    if (CONTENT == CONTENT_COLOUR) return mean;
    // Data is shown as it is, 0.5 as level 128, so undo the encoding that is to come.
    if (CONTENT == CONTENT_DATA) return from_srgb(mean);
    // At a model's edge it is the model's own colour that is tone mapped, and not a darker share of it.
    return tone_map(TONEMAP, resolve.exposure * mean / max(coverage(pixel).model, 1e-9));
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(uvec2(pixel), resolve.size))) return;
    vec3 colour = linear_colour(pixel);
    vec4 shown = composite(CONTENT == CONTENT_LIGHT ? BACKDROP : BACKDROP_NONE, colour, coverage(pixel), resolve.backdrop, pixel);
    if (ENCODE_SRGB) shown.rgb = to_srgb(shown.rgb);
    imageStore(display, pixel, shown);
}
