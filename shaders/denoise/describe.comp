#version 460
// Describes each pixel to the network in 24 numbers, and copies what is to be filtered.
//
// Differences are given in units of the local noise. So what the network has learned of telling detail from noise
// holds for any number of samples.

#include "denoise/step.glsl"

layout(set = 0, binding = 0, rgba32f) uniform readonly image2D newest_mean;
layout(set = 1, binding = 0, rgba32f) uniform readonly image2D auxiliary;
layout(set = 2, binding = 0) uniform Brightness { float usual_brightness; };
layout(set = 2, binding = 1) writeonly buffer Description { uvec2 description[]; };
layout(set = 2, binding = 2) writeonly buffer Values { vec4 values[]; };

#include "backdrop.glsl"
#include "noise.glsl"

// What counts as black: beside the usual brightness, and as an albedo.
const float DARK = 1.0 / 256.0, DARK_ALBEDO = 0.03;
const float LEAST_NOISE = 5e-4;
const float MOST_SAMPLES_TRAINED = 4096.0;
// As in src/render/passes.rs.
const uint FEWEST_AUXILIARY_SAMPLES = 16;

ivec2 in_picture(ivec2 pixel) {
    return denoise.tile_origin + clamp(pixel, ivec2(0), denoise.size - 1);
}

Coverage coverage_of(ivec2 pixel) {
    return denoise.has_backdrop ? coverage_at(in_picture(pixel), denoise.picture_size) : NO_BACKDROP;
}

// Returns the light and the backdrop's share. `error` has their estimated errors: see ../noise.glsl.
vec4 raw_at(ivec2 pixel, out vec2 error) {
    vec4 mean = imageLoad(newest_mean, in_picture(pixel));
    Coverage coverage = coverage_of(pixel);
    vec4 raw = vec4(mean.rgb, coverage.backdrop - coverage.shadow);
    // A single sample has no estimate. It is then taken to be all error.
    float unpaired = denoise.samples > 1 ? float(denoise.samples & 1u) / float(denoise.samples) : 0.0;
    error = abs(vec2(mean.a, coverage.noise) - unpaired * vec2(brightness(raw.rgb), raw.a));
    return raw;
}

// The albedo and the glow, and in `shape` the normal and the nearness: see ../passes/pass.glsl.
vec4 surface_at(ivec2 pixel, out vec4 shape) {
    shape = imageLoad(auxiliary, in_second_layer(in_picture(pixel), denoise.picture_size));
    return max(imageLoad(auxiliary, in_picture(pixel)), 0.0);
}

vec4 squashed(vec4 value) {
    return 0.5 * sign(value) * log(1.0 + min(abs(value), 1e6));
}

void main() {
    ivec2 pixel = own_place();
    if (pixel.y >= denoise.size.y) return;

    // The means of the 3x3 pixels around this one, and for the noise of the 5x5.
    vec4 raw_around = vec4(0), shape_around = vec4(0), shape;
    vec2 noise = vec2(0), error;
    float albedo_around = 0.0;
    bool is_near_glow = false;
    for (int y = -2; y <= 2; y++) {
        for (int x = -2; x <= 2; x++) {
            vec4 neighbour = raw_at(pixel + ivec2(x, y), error);
            noise += error / 25.0;
            if (max(abs(x), abs(y)) <= 1) raw_around += neighbour / 9.0;
        }
    }
    for (int i = 0; i < 9; i++) {
        vec4 neighbour = surface_at(pixel + ivec2(i % 3, i / 3) - 1, shape);
        albedo_around += brightness(neighbour.rgb) / 9.0;
        is_near_glow = is_near_glow || neighbour.a > 0.0;
        shape_around += shape / 9.0;
    }
    vec4 raw = raw_at(pixel, error), surface = surface_at(pixel, shape);

    vec4 scale = vec4(vec3(1.0 / usual_brightness), 1), scaled = raw * scale;
    raw_around *= scale;
    noise *= scale.zw;
    error *= scale.zw;
    float glow = min(surface.a / usual_brightness, 1e9), own_brightness = brightness(scaled.rgb);
    float local_brightness = max(brightness(raw_around.rgb), 0.0) + DARK;
    vec2 unit = noise + LEAST_NOISE * vec2(local_brightness, 1);
    vec3 log_albedo = log(surface.rgb + DARK_ALBEDO);
    float albedo_detail = (brightness(surface.rgb) - albedo_around) / (albedo_around + DARK_ALBEDO);
    float bend_in_depth = (shape.w - shape_around.w) / max(shape_around.w, 1e-30);

    vec4 planes[6] = vec4[](
        vec4(0.35 * log(clamp(scaled.rgb, 0.0, 1e9) + DARK), clamp(scaled.a, -1.0, 2.0)),
        squashed((scaled - raw_around) / unit.xxxy),
        vec4(min(error.x / (abs(own_brightness) + DARK), 2.0), 0.35 * log(unit.x / local_brightness) + 1.0,
             0.2 * log(unit.y / LEAST_NOISE), 0.25 * log(min(float(denoise.samples), MOST_SAMPLES_TRAINED)) - 1.0),
        vec4(0.7 * log_albedo + 1.0, 0.25 * log(1.0 + glow / DARK)),
        vec4(shape.xyz, squashed(vec4(50.0 * bend_in_depth)).x),
        squashed(vec4(vec3(albedo_detail * local_brightness, own_brightness - glow, error.x) / unit.x,
                      10.0 * distance(shape.xyz, shape_around.xyz))));
    [[unroll]] for (int plane = 0; plane < 6; plane++) description[index_of(plane, pixel, denoise.size)] = to_halves(planes[plane]);

    // A single sample has no estimate of its error, but it is right as far as it agrees with the glow.
    float all_noise = denoise.samples > 1 ? noise.x : abs(own_brightness - glow);
    // The auxiliary pass repeats the mean's first samples. A later one may have met the emitter that a neighbour shows.
    bool may_glow = denoise.samples > FEWEST_AUXILIARY_SAMPLES ? is_near_glow : surface.a > 0.0;
    vec2 relative_noise = max(vec2(all_noise, may_glow ? 0.0 : error.x) / local_brightness, noise.y);
    bool is_black = raw.rgb == vec3(0) && surface.a == 0.0;
    Coverage coverage = coverage_of(pixel);
    float most_model = max(coverage.model, min(length(shape.xyz), 1.0));
    // Where an outline is out of focus, it is chance which pixels' samples have met the model.
    if (most_model == 0.0 && denoise.has_lens) most_model = length(shape_around.xyz);
    values[index_of(RAW, pixel, denoise.size)] = raw;
    // sketch.comp makes the sketch from this.
    values[index_of(SKETCH, pixel, denoise.size)] = vec4(log_albedo, glow);
    values[index_of(NOISE, pixel, denoise.size)] = vec4(min(relative_noise, 1e3), 1, 0);
    values[index_of(UNFILTERED, pixel, denoise.size)] = vec4(is_black, most_model, coverage.model, coverage.backdrop);
}
